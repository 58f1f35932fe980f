"""What a reviewer would object to in a study's design. It is said before the run and after."""

from normpot.studies import statistics
from normpot.studies.study import Contrast, Study


def _too_few_seeds(study: Study, contrast: Contrast, family: int) -> str | None:
    paired, level = study.is_paired(contrast), statistics.LEVEL / family
    a, b = (len(study.cells[arm].seeds) for arm in contrast[:2])
    if min(a, b) > 1 and statistics.smallest_p(a, b, paired) <= level:
        return None
    which = "The primary contrast" if contrast == study.primary else "A secondary contrast"
    # Holm's threshold eases only after other contrasts have passed a stricter one.
    ever = "can never be significant" if family == 1 else "cannot be significant on its own"
    return (
        f"{which} has too few seeds: with {min(a, b)} it {ever}. "
        f"It needs at least {statistics.fewest_seeds(paired, level)} in each arm."
    )


def _unlike(study: Study, contrast: Contrast) -> list[str]:
    a, b = (study.cells[arm] for arm in contrast[:2])
    pair, found = f"{a.name} and {b.name}", []
    configs = a.recipe.config.as_dict(), b.recipe.config.as_dict()
    if keys := [key for key in study.world.reward_parameters if configs[0][key] != configs[1][key]]:
        found.append(f"{pair} have different rewards ({', '.join(keys)}).")
    if a.recipe.steps != b.recipe.steps:
        found.append(f"{pair} train for different numbers of steps.")
    if (a.engine, a.episodes) != (b.engine, b.episodes):
        found.append(f"{pair} are evaluated on different engines or numbers of episodes.")
    if a.recipe == b.recipe and set(a.seeds) & set(b.seeds):
        found.append(f"{pair} are the same runs; give one a first_seed of its own.")
    return found


def about(study: Study) -> list[str]:
    found = [_too_few_seeds(study, study.primary, 1)]
    found += [_too_few_seeds(study, one, len(study.secondary)) for one in study.secondary]
    for contrast in (study.primary, *study.secondary):
        found += _unlike(study, contrast)
    return [caution for caution in dict.fromkeys(found) if caution]

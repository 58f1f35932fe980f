"""What a reviewer would object to in a study's design. It is said before the run and after."""

from normpot.engines.lab2d import meltingpot_import
from normpot.evaluation import governed
from normpot.studies.design.settings import Cell
from normpot.studies.design.sweeps import cell_name
from normpot.studies.review import idle
from normpot.studies.statistics import estimates
from normpot.studies.study import Contrast, Study


def too_few_seeds(study: Study, contrast: Contrast, family: int) -> str | None:
    """Says so if a contrast, as one of a `family` of so many, cannot get a verdict."""
    paired, level = study.is_paired(contrast), estimates.LEVEL / family
    a, b = (len(study.cells[arm].seeds) for arm in contrast[:2])
    if (smallest := estimates.smallest_p(a, b, paired, falls_back=True)) <= level:
        return None
    if contrast in study.margins and smallest <= 2 * level:
        return f"With {min(a, b)} seeds {contrast.a} and {contrast.b} cannot be shown to differ."
    which = "The primary contrast" if contrast == study.primary else "A secondary contrast"
    # Holm's threshold eases only after other contrasts have passed a stricter one.
    ever = (
        "can never be significant"
        if family == 1 or smallest == 1
        else "can pass the correction only if others pass it first"
    )
    return (
        f"{which} has too few seeds: with {min(a, b)} it {ever}. "
        f"It needs at least {estimates.fewest_seeds(paired, level, falls_back=True)} in each arm."
    )


def _too_few_for_trends(study: Study) -> list[str]:
    named = [(sweep, trend) for sweep in study.sweeps for trend in sweep.trends]
    found = []
    for sweep, trend in named:
        paired, level = study.is_paired_in(sweep, trend), estimates.LEVEL / len(named)
        cells = (cell_name(arm, sweep.points[0]) for arm in (trend.a, trend.b or trend.a))
        a, b = (len(study.cells[name].seeds) for name in cells)
        has_two_arms = bool(trend.b)
        if estimates.smallest_p(a, b, paired, has_two_arms) > level:
            found.append(
                f"The trend with {trend.parameter} has too few seeds to be significant on its own. "
                f"It needs at least {estimates.fewest_seeds(paired, level, has_two_arms)}."
            )
    return found


def _unlike(study: Study, contrast: Contrast) -> list[str]:
    a, b = (study.cells[arm] for arm in contrast[:2])
    pair, found = f"{a.name} and {b.name}", []
    configs = a.config.as_dict(), b.config.as_dict()
    if keys := [
        key for key in study.world.measures.reward_parameters if configs[0][key] != configs[1][key]
    ]:
        found.append(f"{pair} have different rewards ({', '.join(keys)}).")
    if a.experiment.steps_in_all != b.experiment.steps_in_all:
        found.append(f"{pair} train for different numbers of steps.")
    if a.config.episode_timesteps != b.config.episode_timesteps:
        found.append(f"{pair} have episodes of different lengths, so their sums differ.")
    if (a.engine, a.episodes) != (b.engine, b.episodes):
        found.append(f"{pair} are evaluated on different engines or numbers of episodes.")
    trained = [one for one in (a.experiment, b.experiment) if not one.policy]
    if len({(one.curve_points, one.curve_episodes, one.engine) for one in trained}) > 1:
        found.append(f"{pair} have curves with different points, episodes or engines.")
    if (
        not (a.experiment.policy or b.experiment.policy)
        and a.experiment.learns_online != b.experiment.learns_online
    ):
        found.append(f"Of {pair}, one is scored while it learns and the other afterwards.")
    if (
        a.eval_overrides or b.eval_overrides
    ) and contrast.metric in study.world.measures.speed_metrics:
        found.append(f"{contrast.metric} is measured in training, where `evaluate` does not apply.")
    same_runs = _share_runs(a, b) and a.eval_overrides == b.eval_overrides
    if same_runs:
        found.append(f"{pair} are the same runs; give one a first_seed of its own.")
    if not same_runs and a.seeds != b.seeds and set(a.seeds) & set(b.seeds):
        found.append(f"{pair} share only some seeds, so they are not paired.")
    return found + a.config.cautions_against(b.config)


def _share_runs(a: Cell, b: Cell) -> bool:
    return (
        a.experiment.key == b.experiment.key
        and a.seeds[0] <= b.seeds[-1]
        and b.seeds[0] <= a.seeds[-1]
    )


def _about_tested(study: Study, name: str) -> list[str]:
    cell = study.cells[name]
    found = [
        f"--set {key} does not reach {name}, which sets it itself."
        for key in study.overrides
        if key in study.arms.get(name, {})
    ]
    swept = (
        other for other in study.cells.values() if other.name != name and study.is_swept(other.name)
    )
    if any(_share_runs(cell, other) for other in swept):
        found.append(f"{name} shares runs with a sweep, so it does not confirm it on fresh seeds.")
    return found


def about(study: Study) -> list[str]:
    contrasts = study.primary, *study.secondary
    found = [too_few_seeds(study, study.primary, 1)]
    found += [too_few_seeds(study, one, len(study.secondary)) for one in study.secondary]
    for contrast in contrasts:
        found += _unlike(study, contrast)
    for name in dict.fromkeys(name for contrast in contrasts for name in contrast[:2]):
        found += _about_tested(study, name)
    found += _too_few_for_trends(study) + idle.in_study(study)
    on_lua = any(engine == "lua" for cell in study.cells.values() for engine, _ in cell.evaluations)
    if on_lua and (version := meltingpot_import.other_version()):
        found.append(f"It runs on Melting Pot {version}, which normpot was not checked against.")
    for cell in study.cells.values():
        experiment = cell.experiment
        if cell.shares_players:
            found.append(
                f"The runs of {cell.name} share players, so they are not independent and get no "
                f"verdict; +{len(cell.seeds)} trains partners of their own."
            )
        if cell.eval_overrides:
            unlearnt = governed.unlearnt(study.world, experiment.config, cell.config)
            found += [f"{cell.name}: {caution}" for caution in unlearnt]
        if (
            experiment.learns_online
            and cell.episodes * experiment.config.episode_timesteps >= experiment.steps
        ):
            found.append(
                "Learners are scored on all of their training, from its first episode; "
                "lower evaluation_episodes."
            )
        for episodes in (cell.episodes, cell.experiment.curve_episodes):
            found += cell.config.cautions(episodes)
    return [caution for caution in dict.fromkeys(found) if caution]

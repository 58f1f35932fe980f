"""The methods paragraph of a manuscript, made from what a study has stored about itself."""

import collections
import pathlib
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from normpot.core import governance, text
from normpot.studies.design import quantities
from normpot.studies.design.sweeps import spelled
from normpot.studies.reporting import answer, settling, wording
from normpot.studies.reporting.figures import Subject
from normpot.studies.reporting.paper import latex


class Cite(NamedTuple):
    """A reference: its key in `references.bib`, and how plain text gives it."""

    key: str
    plain: str


Pieces = Iterator[str | Cite]  # Together they read as prose.
_PPO, _PQN = (
    Cite("schulman2017", "Schulman et al., 2017"),
    Cite("gallici2025", "Gallici et al., 2025"),
)
_LEARNERS = {
    "ppo": ("proximal policy optimisation on symbolic observations", _PPO),
    "recurrent_ppo": ("recurrent proximal policy optimisation", _PPO),
    "conv_ppo": ("proximal policy optimisation on pixels", _PPO),
    "pqn": ("parallel Q-learning on symbolic observations", _PQN),
    "conv_pqn": ("parallel Q-learning on pixels", _PQN),
}
_INSTITUTIONS = {
    "inequity_aversion": Cite("hughes2018", "Hughes et al., 2018"),
    "reputation": Cite("mckee2021", "McKee et al., 2021"),
    "peer_sanction": Cite("koster2022", "Köster et al., 2022"),
    "contract": Cite("haupt2022", "Haupt et al., 2022"),
}
_VERSIONS = {"normpot": "normpot", "python": "Python", "jax": "JAX", "dm-meltingpot": "Melting Pot"}


def _by_sentence(
    subject: Subject, sentence_of: Callable[[Mapping[str, Any]], Any]
) -> dict[Any, str]:
    """Returns each distinct description of an arm, with the arms that it is about."""
    arms = collections.defaultdict(list)
    for arm in dict.fromkeys([*subject.arms, *subject.pair]):
        if found := sentence_of(subject.results["cells"][arm]):
            arms[found].append(f"“{subject.name(arm)}”")
    count = len({*subject.arms, *subject.pair})
    return {
        found: "every arm" if len(names) == count else text.listed(names)
        for found, names in arms.items()
    }


def _world(subject: Subject) -> Pieces:
    yield from ("We used normpot", Cite("normpot", ""), ", an extension of Melting Pot")
    yield Cite("agapiou2022", "Agapiou et al., 2022")
    yield f", with the world {subject.world.name}. "
    if len(subject.world.engines) > 1:
        yield "That world runs both on Melting Pot's Lua engine and, rewritten, on JAX. "
    names = set[str]()
    for arm in dict.fromkeys([*subject.arms, *subject.pair]):
        cell = subject.results["cells"][arm]
        own = {k: v for k, v in cell["recipe"]["config"].items() if k not in governance.PADDING}
        institutions = own.pop(governance.KEY, [])
        names.update(institutions)
        listed = text.listed([subject.name(one) for one in institutions] or [""])
        has = f"the institution{'s' * (len(institutions) > 1)} {listed}"
        has = has if institutions else "no added institution"
        yield f"The arm “{subject.name(arm)}” had {has}"
        if own:
            yield f", with {_settings(subject, own)}"
        if changed := cell.get("evaluate"):
            yield f", and was evaluated with {_settings(subject, changed)}"
        yield ". "
    yield "The world's and the institutions' other settings had their defaults. "
    for name in filter(names.__contains__, _INSTITUTIONS):
        yield from (f"The institution {name} follows", _INSTITUTIONS[name], ". ")


def _settings(subject: Subject, values: Mapping[str, Any]) -> str:
    def setting(key: str, value: object) -> str:
        is_a_map = isinstance(value, str) and "\n" in value
        return f"a custom {key}" if is_a_map else f"{subject.name(key)} = {spelled(value)}"

    return text.listed([setting(*item) for item in values.items()])


def _training(subject: Subject, defaults: Mapping[str, Any]) -> Pieces:
    def how(cell: Mapping[str, Any]) -> tuple[str, str] | None:
        recipe = cell["recipe"]
        if recipe["policy"]:
            return None
        learner, words = recipe["learner"], [f"for {settling.frames(recipe['steps'])}"]
        words.append(f"on {wording.ENGINES[recipe['engine']]}")
        if "continue_from" in recipe:
            words.append(f"starting from {recipe['continue_from']}")
        if "shared_weights" in learner:
            shares = learner["shared_weights"]
            words.append("with shared weights" if shares else "with separate weights for each")
        if "learning_rate" in learner:
            words.append(f"at an initial learning rate of {learner['learning_rate']:g}")
        return recipe["agent"], ", ".join(words)

    for (agent, words), arms in _by_sentence(subject, how).items():
        name, cited = _LEARNERS.get(agent, (f"the learner {agent}", ""))
        yield from (f"In {arms}, the learning players trained with {name}", cited, f" {words}. ")

    recipes = (subject.results["cells"][arm]["recipe"] for arm in subject.arms)
    learners = [one["learner"] for one in recipes if not one["policy"]]

    def opening(key: str, holds: Callable[[Any], object] = bool) -> str:
        """Returns how to open a sentence about the learners that have a setting, if any has."""
        count = sum(bool(holds(one.get(key))) for one in learners)
        return "" if not count else "In training, " if count == len(learners) else "In some arms, "

    if where := opening("critic", lambda critic: critic == "central"):
        yield f"{where}the critic was centralised, as in MAPPO"
        yield Cite("yu2022", "Yu et al., 2022")
        yield ", while each player acted on its own view and learnt from its own reward. "
    if where := opening("first_episode_frames"):
        yield f"{where}some episodes were cut short, most of all early on. "
    if where := opening("first_discount"):
        yield f"{where}the discount rose to its final value over the first fifth of the budget. "

    def policy(cell: Mapping[str, Any]) -> str | None:
        if "checkpoint" in cell["recipe"]:
            return "a policy that had been trained beforehand"
        return cell["recipe"]["policy"] and f"the policy {cell['recipe']['policy']}"

    for words, arms in _by_sentence(subject, policy).items():
        yield f"In {arms}, the players followed {words}. "

    def scored(cell: Mapping[str, Any]) -> str:
        config = defaults | cell["recipe"]["config"] | cell.get("evaluate", {})
        episodes = text.counted(cell["evaluation_episodes"], "episode")
        played = f"{episodes} on {wording.ENGINES[cell['evaluation_engine']]}"
        if not cell["recipe"]["policy"] and cell["recipe"]["agent"] in subject.world.online_agents:
            played = f"the last {episodes} of its training"
        length = text.counted(config["episode_timesteps"], "frame")
        seeds = text.counted(len(cell["seeds"]), "seed")
        return f"{seeds}, and scored each on {played}, of up to {length} each"

    for words, arms in _by_sentence(subject, scored).items():
        yield f"For {arms} we ran {words}. "
    if failed := len(subject.results["failures"]):
        yield f"A further {text.counted(failed, 'run')} failed. "


def _tuning(subject: Subject) -> Pieces:
    tuned = subject.results.get("tuning", {})
    for arm, found in tuned.items():
        goals = zip(found["directions"], found["metrics"], strict=True)
        goal = " and separately to ".join(f"{way} “{subject.label(one)}”" for way, one in goals)
        yield f"We tuned “{subject.name(arm)}” to {goal}, "
        if generations := found.get("generations"):
            yield "with CMA-ES"
            yield Cite("hansen2016", "Hansen, 2016")
            yield f" over {len(generations)} generations of {len(generations[0])} candidates. "
            continue
        trials = len((found.get("shorter") or [found])[0]["trials"])
        yield f"over {text.listed(list(map(subject.name, found['space'])))}, "
        yield f"in {trials} trials of {text.counted(len(found['seeds']), 'seed')} each, with Optuna"
        yield Cite("akiba2019", "Akiba et al., 2019")
        is_tie = found.get("ties", {}).get("told_apart") is False
        yield ". " + "These trials could not be told apart. " * is_tie
    if tuned:
        yield "Tuning used other seeds than those that we report. "
    if "pilots" in subject.results:
        yield "The budget was chosen on pilot seeds, before the reported seeds were run. "


def _sweeps(subject: Subject) -> Pieces:
    for sweep in subject.results["sweeps"]:
        swept = sweep["parameters"].items()
        each = [f"{subject.name(key)} over {text.listed(values)}" for key, values in swept]
        arms = text.listed([f"“{subject.name(arm)}”" for arm in sweep["points"][0]["arms"]])
        yield f"In {arms} we also swept {', and '.join(each)}. "
    if trends := subject.results["trends"]:
        along = text.listed(list(dict.fromkeys(subject.name(one["parameter"]) for one in trends)))
        yield f"Trends with {along} were tested on the least-squares slope of each seed. "


def _audit(audit: Mapping[str, Any]) -> Pieces:
    if changes := [one["change"] for one in audit["checks"].values() if "contrast" in one]:
        yield f"We repeated the primary comparison {text.listed(changes)}. "
    if audit["deviation"]:
        yield "To test whether the outcome can be exploited, one player trained against the fixed "
        yield from ("others", Cite("lanctot2017", "Lanctot et al., 2017"), ". ")
    if audit["schelling"]:
        yield "We mixed the two arms' trained players to measure the incentive to defect"
        yield from (Cite("schelling1973", "Schelling, 1973"), ". ")


def _statistics(subject: Subject, manifest: Mapping[str, Any]) -> Pieces:
    rows = subject.results["contrasts"]
    a, b = map(subject.name, subject.pair)
    yield (
        f"The primary comparison, which was named in advance, was “{a}” minus “{b}” in "
        f"“{subject.label(subject.metric)}”"
    )
    if quantities.is_from_curves(subject.measures, subject.metric):
        recipe = subject.results["cells"][subject.pair[0]]["recipe"]
        yield (
            f", which comes from {recipe['curve_points']} evaluations of "
            f"{text.counted(recipe['curve_episodes'], 'episode')} along each run, on "
            f"{wording.ENGINES[recipe['engine']]}"
        )
    definition = subject.measures.metrics[subject.source].definition
    yield f". “{subject.label(subject.source)}” is defined as follows: {definition.rstrip('.')}"
    yield f". The unit of analysis was the {wording.unit(subject.results)}. "
    tested = [row for row in rows if not answer.has_no_test(row)]
    if not tested:
        yield "Seeds were too few for a test. "
        return
    paired = "Wilcoxon's signed-rank test", Cite("wilcoxon1945", "Wilcoxon, 1945")
    unpaired = "the Mann–Whitney test", Cite("mann1947", "Mann and Whitney, 1947")
    if any(row["paired"] for row in tested):
        yield from ("Arms with the same seeds were compared by ", *paired, ". ")
    if any(map(answer.fell_back, tested)):
        yield from (
            "With fewer than 9 pairs of seeds, arms had to differ by both ",
            *unpaired,
            " and ",
        )
        yield from (*paired, ". ")
    if not all(row["same_seeds"] for row in tested):
        yield from ("Arms with different seeds were compared by ", *unpaired, ". ")
    yield "Tests were two-sided at 5%, and a significant result also had to hold for the "
    yield from ("studentised statistic", Cite("brunner2000", "Brunner and Munzel, 2000"))
    yield ". Differences are Hodges–Lehmann estimates"
    yield Cite("hodges1963", "Hodges and Lehmann, 1963")
    yield ", and their intervals invert the test. "
    if len(rows) > 2:
        yield f"The {len(rows) - 1} secondary comparisons were corrected by Holm's method"
        yield from (Cite("holm1979", "Holm, 1979"), ". ")
    if any("margin" in row for row in rows):
        yield "Equivalence within a margin that was fixed in advance took two one-sided tests"
        yield from (Cite("schuirmann1987", "Schuirmann, 1987"), ". ")
    if manifest["extended"]:
        yield "Seeds were added after first results had been computed. "
    if manifest.get("ladder_changed"):
        yield "The limit on the budget was changed after first results had been computed. "


def _shorter_seeds(primary: Mapping[str, Any]) -> str:
    own = [one for one in primary["by_budget"] if not one["pilot"]]
    return f"{len(own[0]['seeds_a'])} seeds of each arm" if len(own) > 1 else "some of the seeds"


def _settling(subject: Subject) -> Pieces:
    primary = subject.results["contrasts"][0]
    if primary.get("settled") is None:
        return
    if primary["changes"]:
        yield f"We also trained {_shorter_seeds(primary)} for a quarter of the budget. "
    if primary["settled"]:
        yield (
            "From there to the full budget, the arms' levels, their difference and the players' "
            "conduct stayed within margins that had been fixed in advance. "
        )
    else:
        was = "was still changing" if settling.is_changing(primary) else "is not shown to be stable"
        yield f"The primary result {was}, so it holds for this budget only. "


def _versions(manifest: Mapping[str, Any]) -> Pieces:
    for used in manifest["versions"]:
        named = [f"{words} {used[key]}" for key, words in _VERSIONS.items() if key in used]
        device = "a CPU" if used.get("device", "cpu") == "cpu" else "a GPU"
        yield f"Runs were made with {text.listed(named)}, on {device}. "


def files(
    subject: Subject, manifest: Mapping[str, Any], audit: Mapping[str, Any] | None = None
) -> dict[str, str]:
    """Returns the paragraph as LaTeX and as plain text, and the references that it cites."""
    defaults = manifest["defaults"]
    pieces = [
        *_world(subject),
        *_training(subject, defaults),
        *_tuning(subject),
        *_sweeps(subject),
        *_statistics(subject, manifest),
        *_settling(subject),
        *(_audit(audit) if audit else ()),
        *_versions(manifest),
    ]
    cited = {one.key for one in pieces if isinstance(one, Cite)}
    entries = pathlib.Path(__file__).with_name("references.bib").read_text().strip().split("\n\n")
    as_latex = (
        rf"~\cite{{{one.key}}}" if isinstance(one, Cite) else latex.escaped(one) for one in pieces
    )
    as_text = (
        f" ({one.plain})" * bool(one.plain) if isinstance(one, Cite) else one for one in pieces
    )
    return {
        "methods.tex": "".join(as_latex).strip() + "\n",
        "methods.txt": "".join(as_text).strip() + "\n",
        "references.bib": "".join(
            f"{one}\n\n" for one in entries if re.split("[{,]", one)[1] in cited
        ),
    }

"""What a study's verdict holds for, in plain words: its measure, its budget and its arms."""

from collections.abc import Mapping
from typing import Any

from normpot.core import governance, text
from normpot.studies.design import quantities
from normpot.studies.design.sweeps import spelled
from normpot.studies.reporting.answer import is_about_learning, primary_cells
from normpot.studies.results.stored import Results
from normpot.studies.results.world_description import world_of

_MOST_DIFFERENCES = 4


def _measure(results: Results) -> str:
    """Names the primary metric, and says what it cannot show."""
    measures, row = world_of(results).measures, results["contrasts"][0]
    metric = row["metric"]
    if is_about_learning(results):
        return (
            f"The measure is {metric}, the mean height of the learning curve, so starting or "
            "ending higher raises it too."
        )
    if quantities.is_area(measures, metric):
        return f"The measure is {metric}, the mean height of the curve."
    if metric in measures.reference_metrics[:1]:
        reached = (results["arms"][row[side]][measures.reference_metrics[1]] for side in "ab")
        counts = [f"{one['seeds'].count(1)} of {len(one['seeds'])}" for one in reached]
        return (
            f"The measure is {metric}. A run that never gets there counts as its whole budget; "
            f"{counts[0]} and {counts[1]} runs got there."
        )
    if metric in measures.reference_metrics:
        return f"The measure is {metric}."
    return f"The measure is {metric}, at the end of each run."


def _budget_of(cell: Mapping[str, Any], defaults: Mapping[str, Any]) -> str:
    experiment = cell["recipe"]
    length = text.counted((defaults | experiment["config"])["episode_timesteps"], "frame")
    if experiment["policy"]:
        episodes = text.counted(cell["evaluation_episodes"], "episode")
        played = f"played {episodes} of up to {length}"
        if "checkpoint" in experiment:
            return f"{played}, with a policy that was trained beforehand, elsewhere"
        return f"{played}, with no training beforehand"
    if taken := cell.get("steps_taken"):
        trained = f"trained for {text.counted(taken, 'step')}"
    else:
        trained = f"had a budget of {text.counted(experiment['steps'], 'step')}"
    if "continue_from" in experiment:
        trained = f"continued from {experiment['continue_from']} and {trained}"
    if frames := cell.get("evaluate", {}).get("episode_timesteps"):
        length += f", and was evaluated in episodes of up to {text.counted(frames, 'frame')}"
    return f"{trained}, in episodes of up to {length}"


def _budget(results: Results, defaults: Mapping[str, Any]) -> str:
    """Returns each arm's steps and episode length. `defaults` are the world's, as stored."""
    row = results["contrasts"][0]
    cells = primary_cells(results)
    taken = [cell.get("steps_taken") or 0 for cell in cells]
    if min(taken) < max(taken) < 1.001 * min(taken):  # Runs stop only between updates.
        cells = [{**cell, "steps_taken": None} for cell in cells]
    a, b = (_budget_of(cell, defaults) for cell in cells)
    if a == b:
        return f"Each run {a}."
    return f"Each run of {row['a']} {a}. Each run of {row['b']} {b}."


def _settings(cell: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    experiment = cell["recipe"]
    own = {
        key: experiment["config"][key]
        for key in experiment["config"]
        if key not in governance.PADDING
    }
    if "continue_from" in experiment:
        own["continue_from"] = experiment["continue_from"]
    return {
        "policy": experiment["policy"] or experiment["agent"],
        **defaults,
        governance.KEY: [],
        **own,
    }


def _against(key: str, a: Mapping[str, Any], b: Mapping[str, Any]) -> str:
    def said(settings: Mapping[str, Any]) -> str:
        label = key.partition(".")[0]
        listed = [*a[governance.KEY], *b[governance.KEY]]
        if label in listed and label not in settings[governance.KEY]:
            return f"no {label}"
        return spelled(settings.get(key, "its default")).replace("[]", "none") or "nothing"

    first, second = said(a), said(b)
    return f"({first} against {second})"


def _differences(results: Results, defaults: Mapping[str, Any]) -> str:
    """Names the settings that tell the two arms apart, in training or at evaluation."""
    cells = primary_cells(results)
    a, b = (_settings(cell, defaults) for cell in cells)
    learners = not any(cell["recipe"]["policy"] for cell in cells)
    if learners and a["policy"] == b["policy"]:
        a, b = a | cells[0]["recipe"]["learner"], b | cells[1]["recipe"]["learner"]
    trial_a, trial_b = (cell.get("evaluate", {}) for cell in cells)
    changed, found = [key for key in trial_a | trial_b if key not in governance.PADDING], []
    for key in a | b:
        if a.get(key) != b.get(key):
            name = "agent" if key == "policy" and learners else key
            stage = " in training" if key in changed else ""
            found.append(f"{name}{stage} {_against(key, a, b)}")
    a, b = a | trial_a, b | trial_b
    found += [
        f"{key} at evaluation {_against(key, a, b)}" for key in changed if a.get(key) != b.get(key)
    ]
    if len(found) > _MOST_DIFFERENCES:
        found[_MOST_DIFFERENCES - 1 :] = [f"{len(found) - _MOST_DIFFERENCES + 1} more settings"]
    return f"The arms differ in {', '.join(found)}." if found else ""


def _checkpoints(results: Results) -> str:
    if not any("checkpoint" in cell["recipe"] for cell in primary_cells(results)):
        return ""
    return (
        "All seeds of a checkpoint play the same policy, so the result holds for that policy, "
        "and not for the way that it was trained."
    )


def sentences(results: Results, defaults: Mapping[str, Any]) -> str:
    """Returns what the verdict holds for: the measure, the budget and what the arms are."""
    found = [
        _measure(results),
        _budget(results, defaults),
        _checkpoints(results),
        _differences(results, defaults),
    ]
    return " ".join(filter(None, found))

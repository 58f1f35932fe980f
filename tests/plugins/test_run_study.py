"""`normpot.run_study` in a script without a guard."""

import json

import pytest

import normpot

STUDY = {
    "world": "grid_trust",
    "seeds": 2,
    "evaluation_episodes": 1,
    "curve_points": 1,
    "set": {"episode_timesteps": 20},
    "arms": {"script": {"policy": "sustainable"}, "idle": {"policy": "noop"}},
    "primary": {"a": "script", "b": "idle", "metric": "harvest"},
}
RUN = f"""
arms = normpot.run_study({STUDY}, "out", workers=2)["arms"]["script"]
print(json.dumps({{"harvest": arms["harvest"]["mean"]}}))
"""


def test_a_script_without_a_guard_runs_once_and_its_study_can_be_resumed(tmp_path, python):
    (tmp_path / "script.py").write_text(f"import json, normpot\n{RUN}")
    output, errors = python("script.py")
    assert json.loads(output)["harvest"] > 0 and "one process" not in errors
    before = (tmp_path / "out" / "results.json").read_text()
    assert normpot.run_study(tmp_path / "out" / "study.toml", "out") == json.loads(before)


@pytest.mark.parametrize(
    ("study", "words"),
    [
        (STUDY | {"arms": {"own": {"policy": print}}}, "as you registered it"),
        (STUDY | {"seeds": "2M"}, "seeds must be"),
        (7, "a path or a dictionary"),
    ],
)
def test_a_bad_study_is_refused_with_nothing_written(tmp_path, study, words):
    with pytest.raises(normpot.InputError, match=words):
        normpot.run_study(study, "out")
    assert not list(tmp_path.iterdir())

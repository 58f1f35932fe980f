"""Parts that a script or a notebook defines: on every core, audited, and kept through edits."""

import json
import pathlib
import re

import commands
import nbclient
import nbformat
import pytest
from scripted_study import SCRIPT

pytestmark = pytest.mark.slow


def test_a_scripts_own_parts_run_in_workers_and_survive_an_unrelated_edit(tmp_path, python):
    def run(source, status=0):
        (tmp_path / "script.py").write_text(source)
        return python("script.py", status=status, PYTHONHASHSEED="random")

    def stored():
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/runs/*/*")}

    (tmp_path / "rates.py").write_text("WAGE = 1\n")
    audit = 'print(json.dumps(normpot.audit(study, only="budget")["checks"]["budget"]["outcome"]))'
    output, errors = run(SCRIPT + audit)
    means, outcome = map(json.loads, output.splitlines())
    # The script has raised the wage to 3. Two players get that and a bonus of 2, for 4 frames.
    assert means == {"net_return": 40, "elsewhere": 1}
    assert outcome == "inconclusive" and "one process" not in errors
    before = stored()
    assert run(f"# A comment.\n{SCRIPT}print()")[0].strip() == output.splitlines()[0]
    assert stored() == before
    errors = run(SCRIPT.replace("ALWAYS = 2", "ALWAYS = 4"), status=1)[1]
    assert "the institution bonus from a script or notebook, or something that it uses," in errors
    for path in (tmp_path / "out").rglob("*.*"):
        assert b"cloudpickle" not in path.read_bytes()
    refusal = python("-m", "normpot", "audit", "out", status=2)[1]
    assert "from a script or notebook; define it in Python" in refusal


def test_a_scripts_own_learner_and_edited_config_run_in_workers(tmp_path, python):
    learner = (commands.HERE.parent / "examples/fishery/fishery/reinforce.py").read_text()
    source = f"""{learner}
config = normpot.get_config("coins")
normpot.register("my_coins")(config)
arms = {{"mine": {{"agent": "reinforce", "num_worlds": 2}}, "idle": {{"policy": "noop"}}}}
study = {{"world": "my_coins", "seeds": 1, "steps": 20, "arms": arms, "curve_points": 1}}
study |= {{"set": {{"episode_timesteps": 10}}, "evaluation_episodes": 1, "curve_episodes": 1}}
study["primary"] = {{"a": "mine", "b": "idle", "metric": "collective_return"}}
print(normpot.run_study(study, "out", workers=1, films=False)["failures"])
"""
    for _ in range(2):  # The second run finds its folder unchanged.
        output, errors = python("-c", source)
        assert output == "[]\n" and "one process" not in errors


def test_a_part_that_cannot_be_copied_runs_in_the_scripts_own_process(tmp_path, python):
    (tmp_path / "rates.py").write_text("WAGE = 1\n")
    source = SCRIPT.replace("[True]", "[True, __import__('threading').Lock()]")
    output, errors = python("-c", source)
    assert json.loads(output) == {"net_return": 40, "elsewhere": 0}
    assert "one process, since the metric elsewhere from a script or notebook uses" in errors


SHORTER = {'"seeds": 10': '"seeds": 6', "200_000": "100_000", '"learner", "networks"': '"networks"'}


@pytest.mark.parametrize(
    "cuts",
    [pytest.param(SHORTER, id="short"), pytest.param({}, id="whole", marks=pytest.mark.long)],
)
def test_the_example_notebook_goes_from_an_idea_to_an_audited_verdict(cuts, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(commands.HERE.parent))
    for name in ("JAX_DISABLE_MOST_OPTIMIZATIONS", "XLA_FLAGS"):  # They slow its training sixfold.
        monkeypatch.delenv(name, raising=False)
    notebook = nbformat.read(commands.HERE.parent / "examples" / "first_study.ipynb", 4)
    for whole, short in cuts.items():
        (cell,) = (cell for cell in notebook.cells if whole in cell.source)
        cell.source = cell.source.replace(whole, short)
    nbclient.NotebookClient(notebook, timeout=900, resources={"metadata": {"path": "."}}).execute()
    outputs = [one for cell in notebook.cells for one in cell.get("outputs", ())]
    pages = [one.data["text/html"] for one in outputs if "text/html" in one.get("data", ())]
    (card,) = (page for page in pages if 'class="verdict' in page)
    assert re.search("is higher in the restitution arm.*data:image/png", card, re.DOTALL)
    assert any("It holds with" in page for page in pages)
    assert any("image/png" in one.get("data", ()) for one in outputs)
    assert "one process" not in "".join(one.get("text", "") for one in outputs)
    assert [path.name for path in tmp_path.iterdir()] == ["paper"]
    assert pathlib.Path("paper/audit.tex").exists()


def test_a_part_that_changes_its_own_values_is_named_and_keeps_its_folder(tmp_path, python):
    (tmp_path / "rates.py").write_text("WAGE = 1\n")
    source = SCRIPT.replace("return os.", "return ALWAYS.setdefault(0, True) and os.")
    source = source.replace("[True]", "{}")
    output, errors = python(
        "-c", f"{source}print(normpot.run_study('out/study.toml', 'out') == study)"
    )
    assert output.endswith("True\n")
    assert errors.count("the metric elsewhere from a script or notebook changes a value") == 1

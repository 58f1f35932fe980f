"""Every example, and every command and Python block of the manual, runs.

A page runs from top to bottom in a folder of its own. Work is cut short, so this checks that the
manual can be followed, and not its figures.
"""

import operator
import pathlib
import re
import runpy
import shlex
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

ROOT = pathlib.Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BY_CI = ("make ", "pip install", ". .venv", "normpot install-meltingpot")  # `.ci/run` does these.
SHORT = ["--set=episode_timesteps=10"]
YARD = "--set=ascii_map=" + "\n".join(["PPP1PP"] * 6)
FEW_WORLDS = [f"--set={setting}" for setting in ("num_worlds=2", "minibatches=1", "hidden_size=4")]
TUTORIAL = [*SHORT, *FEW_WORLDS, "--set=steps=100", "--set=seeds=2", "--workers=1"]
CUTS = {
    "evaluate": [*SHORT, "--episodes=1"],
    "train": [*SHORT, "--episodes=1", "--steps=40"],
    "play": [*SHORT, "--fps=240"],
    "record": SHORT,
    "compare-engines": ["--frames=30"],
}


@pytest.fixture(autouse=True)
def newcomer(tmp_path, monkeypatch, forget_plugins):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    (tmp_path / "examples").symlink_to(ROOT / "examples")


def run_command(line, normpot_cli):
    words = [word for word in shlex.split(line, comments=True) if word != "--paused"]
    if words[0] == "python":
        subprocess.run([sys.executable, *words[1:], *CUTS["play"], YARD], check=True, timeout=300)
        return
    assert words.pop(0) == "normpot", line
    target = words.pop() if ">" in words else None
    words = [word for word in words if word != ">"] + CUTS.get(words[0], [])
    if words[0] == "study":
        plugin = words[words.index("--plugin") :][:2] if "--plugin" in words else []
        is_run = words[1] == "price.toml" and "--out" in words
        words = [*words, *TUTORIAL] if is_run else [*words[:2], *plugin, "--dry-run"]
    if words[0] == "design":  # `tests/studies/test_design.py` runs one in a small world.
        words.append("--dry-run")
    if words[0] == "report" and not pathlib.Path(words[1]).exists():  # The tutorial made it.
        return
    if words[0] == "audit":
        if words[1] != "runs/price":  # That study was only planned.
            return
        words = [word.replace("networks,schelling", "networks") for word in words]
        words += ["--workers=1"]
    if words[1:2] == ["normative_harvest"] and words[0] in CUTS:
        words += {"train": [YARD, *FEW_WORLDS], "compare-engines": []}.get(words[0], [YARD])
    if "--set episodes=" in line:
        words.remove("--steps=40")
    status, output, errors = normpot_cli(*words)
    assert status == 0, (line, errors)
    if target:
        pathlib.Path(target).write_text(output)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_can_be_followed(page, normpot_cli):
    text, names = page.read_text(), {}
    for kind, block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if kind == "python":
            exec(block, names)
        elif file := re.match(r"# (\w+\.(py|toml))\n", block):
            pathlib.Path(file[1]).write_text(block)
        elif kind == "toml":
            pathlib.Path("study.toml").write_text(block)
            assert normpot_cli("study", "study.toml", "--dry-run")[0] == 0
        elif not kind:
            for line in block.replace("\\\n", " ").splitlines():
                if not line.startswith(BY_CI):
                    run_command(line, normpot_cli)
    for link, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        assert (target := page.parent / link if link else page).exists(), link
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if heading else []
        anchors = [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in titles]
        assert not heading or heading in anchors, heading


def _as_in_the_manual(rows):
    said = "from {:.0f} at 2 million steps to {:.0f} at 20 million".format(*rows[0][::2])
    return said in (ROOT / "docs/findings.md").read_text() and pathlib.Path("budget.png").exists()


# What each example is meant to show, of the numbers in each line that it prints.
SHOWS = {
    "acme_training": lambda rows: rows[0][0] == rows[0][-1] == 200,  # One whole episode.
    # Nobody offends without eating, and some are fined.
    "clean_before_eating": lambda rows: min(rows[2]) < 0 and all(map(operator.le, *rows[1::-1])),
    "effect_against_budget": _as_in_the_manual,
    # Beyond R_eval, the nth sanction costs 2(n - 1).
    "graduated_fines": lambda rows: rows[1][0] - rows[2][0] == rows[0][0] * (rows[0][0] - 1) > 0,
    "gymnasium_vector": lambda rows: rows[0][:6] == [2, 3, 2, 88, 88, 3] and len(rows[0]) == 8,
    # A fine is 10, and its zapper gains or loses 5.
    "last_apple": lambda rows: (
        len(rows) > 2 and rows[-1][0] == -5 * rows[-2][0] - 15 * rows[-2][1] < 0
    ),
    "meltingpot_scenario": lambda rows: rows[0][0] < 0,  # Grey, it is sanctioned.
    "own_agent": lambda rows: rows[1][1] < rows[0][1] / 2,  # Patience destroys less.
    "pettingzoo_loop": lambda rows: sorted(rows) == [[0], [1], [2], [3]],  # Each leaves once.
    "stock_substrate": lambda rows: rows[0] == rows[1] and rows[0][1:] != rows[2][1:],
}


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.stem)
def test_an_example_shows_what_it_is_meant_to(path, capsys):
    runpy.run_path(str(path), run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    rows = [[float(one) for one in re.findall(r"-?\d+\.?\d*", line)] for line in lines]
    assert SHOWS[path.stem](rows), lines

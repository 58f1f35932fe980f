"""`normpot report --paper`: its figures are vectors, its LaTeX compiles, and text stays text."""

import re
import shutil
import subprocess

import invented_results
import pytest

import normpot
from normpot.studies.reporting import paper
from normpot.studies.reporting.paper import latex

needs_latex = pytest.mark.skipif(
    not all(map(shutil.which, ("pdflatex", "pdftotext"))), reason="it needs LaTeX and Poppler"
)
NASTY = r"[50%] & $x_1^2$ \input{/etc/passwd} #~ <a|b> -- ?`é"


def output(*words, cwd=None):
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout


def compiled(folder):
    """Compiles a folder's `paper.tex`, and returns the text of the result without its spaces."""
    pdflatex = "pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper"
    for words in pdflatex, ("bibtex", "paper"), pdflatex, pdflatex:
        log = output(*words, cwd=folder)
    assert "undefined" not in log
    return re.sub(r"\s", "", output("pdftotext", "-raw", "paper.pdf", "-", cwd=folder))


@needs_latex
def test_an_audited_and_tuned_study_compiles_with_any_labels(public_goods, normpot_cli, tmp_path):
    arms = {"fined": {"institutions": ["patrol"], "patrol.amount": {"low": 1, "high": 2}}}
    document = {"title": NASTY, "world": "public_goods", "seeds": 6, "steps": 20_000}
    document |= {"arms": arms | {"free": {}}, "tune": {"trials": 2, "seeds": 1}}
    document["primary"] = {"a": "fined", "b": "free", "metric": "collective_return"}
    normpot.audit(normpot.run_study(document, tmp_path), only="learner")
    labels = f"--label=fined={NASTY}", "--label=collective_return=Yield of θ"
    status, said, _ = normpot_cli("report", tmp_path, "--paper", *labels)
    assert status == 0 and f"For a paper: {tmp_path / 'paper'}" in said
    folder = tmp_path / "paper"
    for figure in (tmp_path / "figures").glob("*.svg"):
        file = folder / f"{figure.stem}.pdf"
        assert re.search(r"Page size: +234 x", output("pdfinfo", file))  # 3.25 inches.
        assert len(output("pdfimages", "-list", file).splitlines()) == 2  # Its heading alone.
        assert "Type 3" not in output("pdffonts", file)
    assert "Yield of θ" in output("pdftotext", folder / "primary.pdf", "-")
    assert "{patrol.upkeep} & {0 in " in (folder / "settings.tex").read_text()  # A default.
    text = compiled(folder)
    shown = re.sub(r"\s", "", NASTY).partition("^")[0].replace("_", "")
    assert text.replace("_", "").count(shown) >= 4 and "root:" not in text
    assert r"\input{/etc/passwd}#" in text and "<a|b>--?" in text
    for words in (
        "Werepeatedtheprimarycomparisonwithpqn",
        "ProximalPolicyOptimizationAlgorithms",
        "Optuna",
        "Yieldofθ",
    ):
        assert words.lower() in text.lower()


@needs_latex
@pytest.mark.filterwarnings("error:constrained_layout")
@pytest.mark.parametrize("world", ["normative_harvest", "survival"])
def test_a_sweep_with_failures_compiles(world, tmp_path):
    sweeps = "[[sweeps]]\nepisode_timesteps = [100, 200]\nlearning_rate = [0.1, 0.2]\n"
    sweeps *= world == "normative_harvest"
    sweeps += (
        '[[contrasts]]\na = "one"\nb = "two"\nmetric = ["equality", "peace"]\nmargin = [1, 1]\n'
    )
    results, manifest = invented_results.of(world, "net_return", sweeps=sweeps, failed=[("one", 0)])
    paper.write(results, manifest, None, {}, tmp_path)
    assert "Afurther1runfailed." in compiled(tmp_path)
    assert not (tmp_path / "audit.tex").exists()
    swept = "episode_timesteps over 100 and 200, and learning_rate over 0.1 and 0.2"
    assert (swept in (tmp_path / "methods.txt").read_text()) == (world == "normative_harvest")
    assert "{steps} & {" in (tmp_path / "settings.tex").read_text()
    for figure in tmp_path.glob("*.pdf"):
        assert len(output("pdfimages", "-list", figure).splitlines()) == 2


def methods_of(*args, **kwargs):
    def value(arm, seed, metric, point):
        return seed + 40.0 * (arm == "one")

    results, manifest = invented_results.of("normative_harvest", *args, value=value, **kwargs)
    subject = paper.figures.Subject(results, {"one": "Posted"})
    return paper.methods.files(subject, manifest)


def test_the_methods_are_those_of_the_study():
    arms = "enable_treatment_condition = true", 'agent = "pqn"\ninstitutions = ["reputation"]\n'
    arms = arms[0], arms[1] + 'reputation.rule = "eaten"\nfirst_seed = 50'
    found = methods_of("r_eval", seeds=10, settings="steps = 3e6", arms=arms)
    for words in (
        "the world normative_harvest",
        "In some arms, the critic was centralised",
        "The arm “Posted” had no added institution, with enable_treatment_condition = true.",
        "The arm “two” had the institution reputation, with reputation.rule = [eaten].",
        "In “Posted”, the learning players trained with proximal policy optimisation on symb",
        "Q-learning on symbolic observations (Gallici et al., 2025) for 3 million frames, on JAX",
        "For every arm we ran 10 seeds, and scored each on 6 episodes on Melting Pot (Lua)",
        "Arms with different seeds were compared by the Mann–Whitney test",
        "made with normpot 0,",
    ):
        assert words in found["methods.txt"]
    cited = set(re.findall(r"\\cite\{(\w+)\}", found["methods.tex"]))
    assert cited == set(re.findall(r"^@\w+\{(\w+),", found["references.bib"], re.MULTILINE))
    assert {"mckee2021", "mann1947"} <= cited and not {"wilcoxon1945", "holm1979"} & cited


@pytest.mark.parametrize(
    ("seeds", "words"),
    [(3, "too few for a test"), (7, "had to differ by both"), (9, "compared by Wilcoxon's")],
)
def test_the_methods_name_the_test_that_was_used(seeds, words):
    assert words in methods_of("r_eval", seeds=seeds)["methods.txt"]


def test_a_line_break_or_a_control_character_cannot_end_a_cell():
    assert latex.escaped("a\n\nb\0c") == "a  b c"


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["--label=a=b"], "add --paper"), (["--paper", "--label=fined"], "takes NAME=TEXT")],
)
def test_a_wrong_label_is_refused(refusal, tmp_path, words, cause):
    assert cause in refusal("report", tmp_path, *words)


def test_the_settings_have_melting_pots_values_and_those_of_the_evaluation():
    arms = "own_coin_reward = 3", "evaluate.coin_growth = 0.5"
    results, manifest = invented_results.of("coins", "net_return", arms=arms)
    rows = dict(paper.tables.of_settings(paper.figures.Subject(results), manifest["defaults"]).rows)
    assert rows["own_coin_reward"] == "3 in “one”; 1 in “two”"
    assert (rows["other_coin_harm"], rows["num_players"]) == ("-2", "2")
    assert rows["coin_growth, in evaluation"] == "0.5 in “two”"

"""Rebuild a study's report and figures from its results, and write those for a paper."""

import argparse
import pathlib

from etils import epy

from normpot.core.errors import InputError, brief

with epy.lazy_imports():
    from normpot.core import files
    from normpot.studies import loaded, suite
    from normpot.studies.reporting import paper, report, wording
    from normpot.studies.running import folder as study_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=pathlib.Path, metavar="DIR")
    parser.add_argument(
        "--paper",
        action="store_true",
        help="also write vector figures, LaTeX tables and a methods paragraph into DIR/paper",
    )
    parser.add_argument(
        "--label",
        action="append",
        default=[],
        metavar="NAME=TEXT",
        help="what the paper calls an arm, a metric or a setting; repeatable",
    )


def _labels(args: argparse.Namespace) -> dict[str, str]:
    if args.label and not args.paper:
        raise InputError("--label is for the paper's figures and tables; add --paper")
    for label in (one for one in args.label if "=" not in one):
        raise InputError(f'--label takes NAME=TEXT, such as "fined=Fine of 2", not {brief(label)}')
    return {name.strip(): text.strip() for name, text in (one.split("=", 1) for one in args.label)}


def run(args: argparse.Namespace) -> None:
    labels = _labels(args)
    is_suite = (args.folder / suite.MANIFEST).exists()
    folders = (
        suite.folders(args.folder).values() if is_suite else [study_folder.StudyFolder(args.folder)]
    )
    for folder in folders:
        folder.read("results.json")  # A folder without results is refused before it is touched.
    if args.paper:
        loaded.load(args.folder).write_paper(args.folder / paper.FOLDER, labels)
    for folder in folders:
        with files.sole_use(folder.path), folder.blaming_damage():
            print(wording.summary(report.build(folder), folder.read("study.json")), end="\n\n")
    if is_suite:
        suite.write_report(args.folder)
    print(f"Report: {args.folder / 'report.html'}")
    if args.paper:
        print(f"For a paper: {args.folder / paper.FOLDER}")

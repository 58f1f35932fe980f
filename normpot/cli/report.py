"""Rebuild a study's report and figures from its results."""

import argparse
import pathlib

from etils import epy

with epy.lazy_imports():
    from normpot.core import files
    from normpot.studies import suite
    from normpot.studies.reporting import report, wording
    from normpot.studies.running import folder as study_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=pathlib.Path, metavar="DIR")


def run(args: argparse.Namespace) -> None:
    is_suite = (args.folder / suite.MANIFEST).exists()
    folders = (
        suite.folders(args.folder).values() if is_suite else [study_folder.StudyFolder(args.folder)]
    )
    for folder in folders:
        folder.read("results.json")  # A folder without results is refused before it is touched.

    for folder in folders:
        with files.sole_use(folder.path), folder.blaming_damage():
            print(wording.summary(report.build(folder), folder.read("study.json")), end="\n\n")
    if is_suite:
        suite.write_report(args.folder)
    print(f"Report: {args.folder / 'report.html'}")

"""Measure speed and growth beside stock Melting Pot, or how competent the learners are."""

import argparse
import functools
import itertools
import json
import pathlib
import sys
from typing import Any

from etils import epy

from normpot.cli import options
from normpot.core import accelerators, files, runtime, text
from normpot.core.errors import InputError, unknown
from normpot.core.workers import MAX_WORKERS
from normpot.engines.lab2d import meltingpot_import

with epy.lazy_imports():
    from normpot.bench import (
        commands,
        dilemmas,
        growth,
        interfaces,
        learners,
        learners_figure,
        speed,
        studies,
        worlds,
    )

_OUT = pathlib.Path("runs/bench-learners")
_PARTS = {
    "speed": "Speed on one core; the ratio is to stock Allelopathic Harvest in the same round",
    "dilemmas": "The twins on one core; the ratio is to the same stock substrate in the same round",
    "institutions": "PPO in the commons on one core; the ratio is to no institution",
    "interfaces": "Evaluation and the adapters under an institution; the ratio is to stock",
    "batches": "Short studies in batches as on a GPU; these counts do not depend on the machine",
    "gpu": "Whole studies on this machine's GPUs, from the command to the report",
    "worlds": "The other worlds, in frames a second on one core; memory is after so many frames",
    "workers": "Four runs of a study",
    "start-up": "Start of a command",
    "commands": "The slowest commands that train nothing, on a small and a large input",
    "growth": "Growth; work, time and memory are multiples of the first case of their kind",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", action="append", choices=_PARTS, help="repeatable; default: all")
    repeats = options.count("repeats", 1, 1000)
    parser.add_argument("--repeats", type=repeats, default=5, metavar="N", help="default: 5")
    options.add_json(parser)
    group = parser.add_argument_group("competence: `normpot bench learners`, which takes hours")
    group.add_argument("kind", nargs="?", choices=["learners"], help="in place of the speeds")
    group.add_argument("--learner", action="append", help="ppo, ppo-own-critic or pqn; repeatable")
    group.add_argument("--world", action="append", help="repeatable; default: all")
    group.add_argument(
        "--seeds", type=options.count("seeds", 1, 500), metavar="N", help="default: 10"
    )
    group.add_argument("--workers", type=options.count("workers", 1, MAX_WORKERS), metavar="N")
    group.add_argument("--out", type=pathlib.Path, metavar="DIR", help=f"default: {_OUT}")


def _speed(repeats: int) -> Any:
    return speed.measure(repeats, seconds=1.5)


def _measure(part: str, repeats: int) -> Any:
    if part == "speed":  # It pins its process to one core.
        return growth.in_new_process(functools.partial(_speed, repeats))
    parts = {
        "workers": commands.workers,
        "start-up": commands.start_up,
        "commands": commands.slowest,
        "dilemmas": dilemmas.measure,
        "institutions": dilemmas.institutions,
        "interfaces": interfaces.measure,
        "batches": studies.batches,
        "gpu": studies.on_a_gpu,
    }
    return (parts | {"growth": growth.measure, "worlds": worlds.measure})[part](repeats)


def _table(rows: list[dict[str, Any]]) -> str:
    def shown(value: Any) -> str:
        return str(value) if isinstance(value, str | int) else text.number(value)

    rows = [
        {key: value for key, value in row.items() if key not in ("target", "details")}
        for row in rows
    ]
    header = [key.replace("_", " ") for key in rows[0]]
    words = len(list(itertools.takewhile(lambda one: isinstance(one, str), rows[0].values())))
    return text.table([header, *([shown(value) for value in row.values()] for row in rows)], words)


def _learners(args: argparse.Namespace) -> None:
    if args.only:
        raise InputError("--only picks among the speeds; pick here with --learner and --world")
    chosen = []
    for kind, known in (("learner", learners.LEARNERS), ("world", learners.SUITES)):
        chosen.append(list(dict.fromkeys(getattr(args, kind) or known)))
        for name in set(chosen[-1]) - set(known):
            raise unknown(kind, name, known)
    meltingpot_import.require()
    out = args.out or _OUT
    rows = learners.measure(out, args.seeds or 10, chosen[0], chosen[1], args.workers)
    files.write_atomically(out / "learners.json", found := json.dumps({"learners": rows}, indent=1))
    for name, by_time in (("frames.png", False), ("cpu-time.png", True)):
        files.write_atomically(out / name, learners_figure.png(rows, by_time))
    print(found if args.json else _table(rows))
    print(f"The curves are in {out / 'frames.png'} and {out / 'cpu-time.png'}", file=sys.stderr)


def run(args: argparse.Namespace) -> None:
    if args.kind:
        return _learners(args)
    if any([args.learner, args.world, args.seeds, args.workers, args.out]):
        raise InputError("that option is for `normpot bench learners`")
    if not meltingpot_import.is_installed():
        print(
            "Ratios, Lua and pixels need Melting Pot; run: normpot install-meltingpot",
            file=sys.stderr,
        )
    results: dict[str, Any] = {
        "device": accelerators.backend(),
        "cores": runtime.num_cores(),
    }
    for part in dict.fromkeys(args.only or _PARTS):
        print(f"Measuring {part}...", file=sys.stderr)
        results[part] = rows = _measure(part, args.repeats)
        if rows and not args.json:
            print(f"{_PARTS[part]} (JAX on {results['device']})\n{_table(rows)}\n", flush=True)
    if args.json:
        print(json.dumps(results, indent=1))

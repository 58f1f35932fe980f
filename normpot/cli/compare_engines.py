"""Check, frame by frame and draw by draw, that a world is the same in JAX as in Lua."""

import argparse
import json

from etils import epy

from normpot.cli import options
from normpot.core.registry import get_world

with epy.lazy_imports():
    from normpot.testing import twins


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_world(parser)
    parser.add_argument(
        "--frames", type=options.count("frames", 3, 10**9), default=100_000, metavar="N"
    )
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    world = get_world(args.world)

    comparisons = twins.compare_engines(world, options.overrides(args), args.frames, args.seed)
    agree = all(one.agrees for one in comparisons)
    if args.json:
        plays = [one._asdict() | {"unlikely": one.unlikely} for one in comparisons]
        print(json.dumps({"agree": agree, "plays": plays}, indent=1))
        return int(not agree)
    for one in comparisons:
        print(f"{one.play} play, {one.frames:,} frames" if one.frames else "before play")
        for name, count in one.counts.items():
            print(f"  {name}: {count:,}")
        for name, (lua, jax) in one.rates.items():
            print(f"  {name}: {lua:,} in Lua, {jax:,} in JAX")
        differences = [f"{name} in {count:,} frames" for name, count in one.differences.items()]
        print(f"  differences: {', '.join(differences) or 'none'}")
        print(
            f"  further apart than chance allows, of {len(one.draws)} kinds of "
            f"draw: {'; '.join(one.unlikely) or 'none'}"
        )
    print("The engines agree." if agree else "The engines DIFFER.")
    return int(not agree)

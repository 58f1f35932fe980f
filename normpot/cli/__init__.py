"""The `normpot` command. Each module here is one subcommand, with `add_arguments` and `run`.

They import JAX and the other slow libraries inside `run`, which keeps `--help` and `list` fast.
"""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from normpot.core import compilation_cache, plugins, runtime
from normpot.core.errors import InputError, unknown
from normpot.core.version import VERSION
from normpot.evaluation import policies

_COMMANDS = {
    name: importlib.import_module(f"normpot.cli.{name.replace('-', '_')}")
    for name in (
        "list",
        "study",
        "report",
        "audit",
        "design",
        "train",
        "evaluate",
        "events",
        "play",
        "record",
        "replay",
        "bench",
        "compare-engines",
        "install-meltingpot",
    )
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def _parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="normpot",
        description="Institutions for Melting Pot, and what they do to learning agents.",
    )
    parser.add_argument("--version", action="version", version=f"normpot {VERSION}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        if name not in ("bench", "install-meltingpot"):
            command.add_argument(
                "--plugin",
                action="append",
                default=[],
                metavar="FILE.py|MODULE",
                help="code that registers parts of your own; repeatable",
            )
    return parser


def _configure_jax(args: argparse.Namespace) -> None:
    if args.command in ("list", "report", "install-meltingpot"):
        return
    if args.command == "bench" and not args.kind:  # It times compilation too.
        os.environ[compilation_cache.SWITCH] = "off"
    runtime.cache_compilations()
    named = getattr(args, "policy", None) or ""
    if not any(map(policies.is_external, [named] if isinstance(named, str) else named)):
        runtime.use_32_bits()


def main(argv: Sequence[str] | None = None) -> int:
    runtime.configure()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal has α.
    words = sys.argv[1:] if argv is None else argv
    try:
        if words and not words[0].startswith("-") and words[0] not in _COMMANDS:
            raise unknown("command", words[0], _COMMANDS)
        args = _parser().parse_args(words)
        _configure_jax(args)
        for plugin in getattr(args, "plugin", ()):
            plugins.load(plugin)
        with plugins.blaming():
            status: int = _COMMANDS[args.command].run(args) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # As after `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, OSError) as error:
        print("normpot:", *str(error).splitlines(), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nnormpot: interrupted", file=sys.stderr)
        return 130

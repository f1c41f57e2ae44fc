"""Every command's flags, as its parser has them."""

import argparse

from manual.reference.declarations import flag_table
from manual.reference.markdown import Blocks, code, table
from manual.reference.source import doc
from schedlab.cli.main import command_line
from schedlab.cli.parsing import Parser, add_options, flags_of
from schedlab.cli.train import add_training_options
from schedlab.envs.registry import WORLDS, world_options
from schedlab.envs.suite import SuiteOptions
from schedlab.train.options import TrainOptions


def page() -> Blocks:
    yield "# Commands"
    yield (
        "A flag is also a key of a `--config` file, and a keyword of [the command's Python call](api.md). "
        "A mistake gets a line or two that name the cause, and the exit status 2."
    )
    for parser in command_line().commands.values():
        for command in parser.commands.values() or [parser]:
            yield from _command(command)
    yield "## The worlds' flags"
    yield "A command that takes a WORLD takes that world's flags too."
    for world in WORLDS:
        options = world_options(world)
        yield from (f"### {world}", doc(options), flag_table(flags_of(options)))


def _command(parser: Parser) -> Blocks:
    name, further = parser.prog.removeprefix("schedlab "), []
    # These flags are added only as a command is parsed. `add_world` binds whether it takes suites.
    if any(getattr(add, "args", ()) == (True,) for add in parser.by_world):
        add_options(parser, SuiteOptions)
    if parser.by_world:
        further.append("[the world's flags](#the-worlds-flags)")
    if add_training_options in parser.by_world:
        add_options(parser, TrainOptions)
        further.append("[the learner's settings](learners.md)")
    words = [_word(action) for action in parser._actions if not action.option_strings]
    yield f"## {name}"
    yield f"```text\n{' '.join([parser.prog, *words])} [FLAGS]\n```"
    yield f"{parser.description}" + (f" It also takes {' and '.join(further)}." if further else "")
    positional, usual, *groups = (each._group_actions for each in parser._action_groups)
    yield _table("argument", [*positional, *(action for action in usual if action.dest != "help")])
    for group, actions in zip(parser._action_groups[2:], groups, strict=True):
        yield from (group.description or "", _table(group.title or "", actions))


def _word(action: argparse.Action) -> str:
    return {"?": "[{}]", "*": "[{} ...]"}.get(str(action.nargs), "{}").format(action.metavar)


def _table(title: str, actions: list[argparse.Action]) -> str:
    def row(action: argparse.Action) -> tuple[str, str]:
        metavar, about = str(action.metavar or ""), (action.help or "").replace("%%", "%")
        choices = f". One of {code(*metavar[1:-1].split(','))}" if metavar.startswith("{") else ""
        return code(*action.option_strings or [metavar]), about + choices

    return table((title, "meaning"), map(row, actions))

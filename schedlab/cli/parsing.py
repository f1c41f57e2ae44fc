"""Flags from `Settings` classes. Values stay text here, and the Python calls check them."""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn

import msgspec

from schedlab.envs.registry import WORLDS, world_options
from schedlab.errors import SchedlabError, unknown_name
from schedlab.settings import Settings, flag

# Options that hold a list between commas.
LISTS = ("columns", "partition", "experts")


class Once(argparse.Action):
    """argparse would keep only the last of a repeated flag's values."""

    def __call__(self, parser: Any, namespace: Any, value: Any, option: str | None = None) -> None:
        if option and getattr(namespace, self.dest, self.default) not in (self.default, value):
            raise _repeated(option, getattr(namespace, self.dest), value)
        setattr(namespace, self.dest, value)


class Joined(argparse.Action):
    """Each use of the flag adds to the list."""

    def __call__(self, parser: Any, namespace: Any, value: Any, option: str | None = None) -> None:
        earlier = getattr(namespace, self.dest, None)
        setattr(namespace, self.dest, value if earlier is None else f"{earlier},{value}")


class Parser(argparse.ArgumentParser):
    def __init__(self, **keywords: Any) -> None:
        super().__init__(allow_abbrev=False, argument_default=argparse.SUPPRESS, **keywords)
        self.register("action", None, Once)
        self.by_world: list[Callable[[Parser, str | None], None]] = []
        """Each adds flags, given the user's own world if the command names one."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Which flags a command has depends on its first word, where that is a world of the user's."""
        own = args[0] if args and args[0] not in WORLDS and not args[0].startswith("-") else None
        for add_flags in self.by_world:
            add_flags(self, own)
        known, rest = super().parse_known_args(args, namespace)
        if self.by_world and rest and getattr(known, "world", own) not in (own, *WORLDS):
            self.error("write WORLD straight after the command, so that its options are known")
        return known, rest

    def error(self, message: str) -> NoReturn:
        raise SchedlabError(f"{message}. See `{self.prog} --help`.")

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            raise unknown_name("command", value, action.choices)

    def parse(self, arguments: Sequence[str] | None) -> dict[str, Any]:
        """Unknown flags are passed on: they may be those of a user's learner, or get a suggestion."""
        known, rest = self.parse_known_args(arguments)
        values, words = dict(vars(known)), iter(rest)
        for word in words:
            name, has_value, value = word[2:].partition("=")
            name = name.replace("-", "_")
            if word.startswith("--") and "run" in known and name not in known:
                value = value if has_value else next(words, "")
                if values.setdefault(name, value) != value:
                    raise _repeated(flag(name), values[name], value)
            elif "policies" in values and not word.startswith("-"):
                values["policies"].append(word)  # argparse takes no positional after a flag.
            else:
                self.error(f"unexpected argument '{word}'")
        return values


def _repeated(option: str, first: object, second: object) -> SchedlabError:
    return SchedlabError(f"{option} takes one value, but got '{first}' and '{second}'. Keep one.")


def add_command(commands: Any, name: str, summary: str, run: Callable[..., None]) -> Parser:
    parser: Parser = commands.add_parser(
        name, help=summary, description=summary[0].upper() + summary[1:] + "."
    )
    parser.set_defaults(run=run)
    return parser


def add_world(parser: Parser, *, optional: bool = False) -> None:
    names = f"{', '.join(WORLDS)}, an installed package's world or FILE.py:NAME"
    parser.add_argument("world", metavar="WORLD", nargs="?" if optional else None, help=names)
    parser.by_world.append(_add_world_options)


def _add_world_options(parser: Parser, own: str | None) -> None:
    if own:
        add_options(parser.add_argument_group(f"the world {own}"), world_options(own))
        return
    meanings = defaultdict(list)
    for world in WORLDS:
        for name, *_, description in _described(world_options(world)):
            meanings[name].append(f"{world}: {description}")
    shared = parser.add_argument_group("several worlds")
    for name, each in meanings.items():
        if len(each) > 1:
            _add_value(shared, name, ". ".join(each))
    for name in WORLDS:
        add_options(parser.add_argument_group(f"the {name} world"), world_options(name))


def add_options(group: Any, kind: type[Settings], defaults: Mapping[str, str] | None = None) -> None:
    """`defaults` overrides what the help gives as a field's default."""
    for field in _described(kind):
        name, default, choices, is_list, description = field
        if flag(name) in group._option_string_actions:
            continue
        if default is False:
            group.add_argument(flag(name), action="store_true", help=description)
            continue
        shown = (defaults or {}).get(name, default)
        description += "" if shown is None else f" (default: {shown})"
        metavar = "{" + ",".join(choices) + "}" if choices else name.rpartition("_")[2].upper()
        _add_value(group, name, description, metavar, is_list=is_list)


def _add_value(
    group: Any, name: str, description: str, metavar: str | None = None, *, is_list: bool = False
) -> None:
    action = "append" if is_list else Joined if name in LISTS else Once
    group.add_argument(flag(name), action=action, metavar=metavar, help=description.replace("%", "%%"))


def add_config(parser: Parser) -> None:
    parser.add_argument("--config", metavar="FILE.toml", help="a file of options, which flags override")


def _described(kind: type[Settings]) -> Iterable[tuple[str, Any, Sequence[str], bool, str]]:
    declared: Any = msgspec.inspect.type_info(kind)
    for field in declared.fields:
        annotated = next(
            (each for each in getattr(field.type, "types", [field.type]) if hasattr(each, "extra")), None
        )
        choices = getattr(annotated.type if annotated else field.type, "values", ())
        schema = (annotated and annotated.extra_json_schema) or {}
        default = None if field.default is msgspec.NODEFAULT else field.default
        is_list = _admits_list(field.type)
        yield field.name, default, [*map(str, choices)], is_list, schema.get("description", "")


def _admits_list(declared: Any) -> bool:
    inner = [declared.type] if hasattr(declared, "extra") else getattr(declared, "types", ())
    return isinstance(declared, msgspec.inspect.ListType) or any(map(_admits_list, inner))

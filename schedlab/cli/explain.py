"""`schedlab explain`"""

from collections.abc import Sequence

import schedlab
from schedlab.cli.compare import POLICY_HELP
from schedlab.cli.parsing import Commands, Parser, add_by_owner, add_command, add_options, flags_of
from schedlab.cli.printing import wrapped
from schedlab.envs.registry import WORLDS, world_options
from schedlab.eval.explain.options import ExplainOptions
from schedlab.settings import Value


def add_to(commands: Commands) -> None:
    summary = "show what drives a policy, why a job waited, and the nearest short formula"
    parser = add_command(commands, "explain", summary, explain)
    parser.add_argument("policy", metavar="POLICY", help=POLICY_HELP)
    about = f"{', '.join(WORLDS)} or FILE.py:NAME; a run tells its own, and the options that it had"
    parser.add_argument("--world", dest="in_world", metavar="WORLD", help=about)
    add_options(parser, ExplainOptions)
    parser.by_world.append(_add_world_options)


def _add_world_options(parser: Parser, policy: str | None, words: Sequence[str]) -> None:
    """A run's world isn't known before its checkpoint is read, so without --world all worlds' flags join."""
    named = Parser(prog=parser.prog, add_help=False)
    named.add_argument("--world", default=None)
    world = named.parse_known_args(words)[0].world
    group = parser.add_argument_group(f"the {world} world" if world else "worlds")
    add_by_owner(group, {name: flags_of(world_options(name)) for name in ([world] if world else WORLDS)})


def explain(policy: str, in_world: str | None = None, **options: Value) -> None:
    explanation = schedlab.explain(policy, world=in_world, **options)
    for line in explanation.text.splitlines():
        print(line if line.startswith(" ") else wrapped(line))

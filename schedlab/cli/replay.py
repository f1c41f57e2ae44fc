"""`schedlab replay`"""

import schedlab
from schedlab.cli.compare import POLICY_HELP
from schedlab.cli.parsing import Commands, add_command, add_config, add_options, add_world
from schedlab.cli.printing import print_facts
from schedlab.eval.options import ReplayOptions
from schedlab.settings import Value


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "replay", "play one policy over a whole trace, and write a row a job", run)
    add_world(parser)
    parser.add_argument("policy", metavar="POLICY", help=POLICY_HELP)
    add_options(parser, ReplayOptions)
    add_config(parser)


def run(world: str, policy: str, **options: Value) -> None:
    replay = schedlab.replay(world, policy, **options)
    print_facts({name: f"{value:,.3f}" for name, value in replay.measures.items()})
    for note in replay.notes:
        print(f"Note: {note}")
    print(f"Wrote {len(replay.jobs):,} jobs to {replay.out}")

"""`schedlab check`"""

import sys

from schedlab.cli.parsing import Commands, add_command, add_config, add_world
from schedlab.errors import SchedlabError
from schedlab.settings import Value


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "check", "test that a world keeps the rules and hides the future", run)
    add_world(parser)
    add_config(parser)


def run(world: str, config: str | None = None, **options: Value) -> None:
    from schedlab.eval import conformance, leaks  # They import Numba, which help shouldn't wait for.

    print(f"Checking {world}. Rules and baselines compile on first use, which is slow.", file=sys.stderr)
    made = conformance.named_world(world, config, options)
    try:
        conformance.check_rules(made)
        findings = leaks.check_leaks(made)
    except AssertionError as error:
        raise SchedlabError(f"{world} fails the check: {error}.") from error
    print(
        f"{world} passes: episodes finish, pass the audit and repeat by seed, "
        "rewards add up to the objective, and Gymnasium accepts it."
    )
    print(findings)

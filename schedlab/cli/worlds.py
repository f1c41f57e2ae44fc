"""`schedlab list`, `bench` and `check`"""

import sys
from collections.abc import Mapping
from itertools import groupby

import schedlab
from schedlab.cli.parsing import Commands, add_command, add_options, add_world
from schedlab.cli.printing import print_facts, print_json, wrapped
from schedlab.errors import SchedlabError
from schedlab.settings import Value, reject_unknown
from schedlab.train.options import BenchOptions


def add_to(commands: Commands) -> None:
    parser = add_command(
        commands, "list", "show the worlds, with their policies and agents", show, config=False
    )
    parser.add_argument(
        "world", metavar="WORLD", nargs="?", help="show only this one, which may be FILE.py:NAME"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")

    parser = add_command(commands, "bench", "measure the speed of simulation and training", bench)
    add_world(parser, optional=True)
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_options(parser, BenchOptions)

    parser = add_command(commands, "check", "test that a world keeps the rules and hides the future", check)
    add_world(parser)


def show(world: str | None = None, json: bool = False, **unknown: str) -> None:
    reject_unknown(unknown)
    worlds = schedlab.list_worlds(world)
    if json:
        print_json(worlds)
        return
    for name, facts in worlds.items():
        if "broken" in facts:
            print(f"{name} is broken: {facts['broken']}\n")
            continue
        print(wrapped(f"{name} ({facts['env_id']}): {facts['summary']}"))
        if len(facts["rule_sets"]) == 1:  # The heading has said it.
            del facts["rule_sets"]
        agents, default = facts["agents"], str(facts["default_agent"])
        agents[default] = f"{agents.get(default, '')} The default.".strip()
        for group, entries in facts.items():
            if isinstance(entries, dict) and entries:
                print(f"\n  {group.replace('_', ' ')}")
                _print_entries(entries)
        print()


def _print_entries(entries: Mapping[str, str], indent: str = "    ") -> None:
    """Neighbours with one description, as a world's line-ups are, share it."""
    alone: dict[str, str] = {}
    for about, group in groupby(entries, entries.__getitem__):
        names = list(group)
        if about and len(names) > 1:
            print(wrapped(f"{about}\n{', '.join(names)}", indent))
        else:
            alone |= dict.fromkeys(names, about)
    print_facts(alone, indent)


def bench(json: bool = False, **options: Value) -> None:
    worlds = schedlab.bench(**options)
    if json:
        print_json(worlds)
        return
    for name, metrics in worlds.items():
        print(name)
        shown = {label: _rounded(value) for label, value in metrics.items() if value is not None}
        print_facts(shown, indent="  ")


def _rounded(value: object) -> object:
    return f"{value:,.{0 if value >= 100 else 2}f}" if isinstance(value, float) else value


def check(world: str, config: str | None = None, **options: Value) -> None:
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

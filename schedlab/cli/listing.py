"""`schedlab list`"""

import schedlab
from schedlab.cli.parsing import Commands, add_command
from schedlab.cli.printing import print_facts, print_json
from schedlab.settings import reject_unknown


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "list", "show the worlds, with their policies and agents", run)
    parser.add_argument(
        "world", metavar="WORLD", nargs="?", help="show only this one, which may be FILE.py:NAME"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(world: str | None = None, json: bool = False, **unknown: str) -> None:
    reject_unknown(unknown)
    worlds = schedlab.list_worlds(world)
    if json:
        print_json(worlds)
        return
    for name, facts in worlds.items():
        if "broken" in facts:
            print(f"{name} is broken: {facts['broken']}\n")
            continue
        print(f"{name} ({facts['env_id']}): {facts['summary']}")
        if len(facts["rule_sets"]) == 1:  # The heading has said it.
            del facts["rule_sets"]
        agents, default = facts["agents"], str(facts["default_agent"])
        agents[default] = f"{agents.get(default, '')} The default.".strip()
        for group, entries in facts.items():
            if isinstance(entries, dict) and entries:
                print(f"\n  {group.replace('_', ' ')}")
                print_facts(entries, indent="    ")
        print()

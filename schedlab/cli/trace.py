"""`schedlab trace inspect | convert | generate`"""

from typing import Any

import schedlab
from schedlab.cli.parsing import add_command, add_config, add_options
from schedlab.cli.printing import print_facts, print_json
from schedlab.traces.options import ConvertOptions, GenerateOptions, InspectOptions


def add_to(commands: Any) -> None:
    parser = commands.add_parser("trace", help="inspect, convert or generate a workload")
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    inspecting = add_command(actions, "inspect", "show what a log holds, and what reading it drops", inspect)
    inspecting.add_argument("--json", action="store_true", help="print JSON")
    converting = add_command(actions, "convert", "write a log's valid jobs as plain CSV", convert)
    generating = add_command(actions, "generate", "write a synthetic workload as plain CSV", generate)
    generating.add_argument("world", metavar="WORLD", nargs="?", help="batch, the default")
    for reading in (inspecting, converting):
        reading.add_argument("path", metavar="FILE", help="SWF or CSV, plain or compressed")
    for action, kind in (
        (inspecting, InspectOptions),
        (converting, ConvertOptions),
        (generating, GenerateOptions),
    ):
        add_options(action, kind)
        add_config(action)


def inspect(path: str, json: bool = False, **options: Any) -> None:
    found = schedlab.inspect_trace(path, **options)
    if json:
        print_json(found)
        return
    facts = {"format": found["format"]} | {
        name: f"{found[name]:,}" for name in ("jobs", "processors", "users")
    }
    facts["span"] = f"{found['span_s'] / 86400:,.1f} days"
    facts["offered load"] = "unknown" if found["load"] is None else f"{found['load']:.2f}"
    for name in ("dropped", "adjusted"):
        facts[name] = "; ".join(f"{count:,} {reason}" for reason, count in found[name].items()) or "none"
    print_facts(facts)


def convert(path: str, **options: Any) -> None:
    print(f"Wrote {schedlab.convert_trace(path, **options)}")


def generate(**options: Any) -> None:
    print(f"Wrote {schedlab.generate_trace(**options)}")

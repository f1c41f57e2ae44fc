"""`schedlab trace fetch | inspect | convert | generate`"""

import warnings
from typing import Any

import schedlab
from schedlab.cli import fetch
from schedlab.cli.parsing import add_command, add_config, add_options
from schedlab.cli.printing import print_facts, print_json
from schedlab.errors import TraceWarning
from schedlab.traces.families import DEFAULT, FAMILIES, commands_of, options_of
from schedlab.traces.options import LIGHT_LOAD


def add_to(commands: Any) -> None:
    parser = commands.add_parser("trace", help="fetch, inspect, convert or generate a workload")
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    fetch.add_to(actions)
    inspecting = add_command(actions, "inspect", "show what a log holds, and what reading it drops", inspect)
    inspecting.add_argument("--json", action="store_true", help="print JSON")
    inspecting.add_argument(
        "--plot", metavar="FILE.png", nargs="?", const=True, help="draw the workload; by default under runs/"
    )
    converting = add_command(actions, "convert", "write a log's valid jobs as plain CSV", convert)
    generating = add_command(actions, "generate", "write a synthetic workload as plain CSV", generate)
    generating.add_argument(
        "world", metavar="WORLD", nargs="?", help=f"{', '.join(FAMILIES)}; by default {DEFAULT}"
    )
    for reading in (inspecting, converting):
        reading.add_argument(
            "path", metavar="FILE", help="a trace in any format, plain or compressed, or a folder"
        )
        reading.add_argument("--world", help="whose trace it is, where the content can't tell")
    jobs = ", ".join(f"{options_of(family).GenerateOptions().jobs} for {family}" for family in FAMILIES)
    for options in map(options_of, FAMILIES):
        add_options(inspecting, options.InspectOptions)
        add_options(converting, options.ConvertOptions)
        add_options(generating, options.GenerateOptions, {"jobs": jobs})
    for action in (inspecting, converting, generating):
        add_config(action)


def inspect(
    path: str,
    json: bool = False,
    world: str | None = None,
    config: str | None = None,
    plot: str | bool | None = None,
    **options: object,
) -> None:
    from schedlab.traces.commands import world_for  # pandas is too slow to import for `--help`.

    world = world or world_for(path, config, options)
    found = schedlab.inspect_trace(path, world=world, config=config, plot=plot, **options)
    if json:
        print_json(found)
        return
    lines = {"format": found["format"]} | commands_of(world).describe(found)
    lines |= {"dropped": found["dropped"], "adjusted": found["adjusted"]}
    print_facts({name: _counts(each) if isinstance(each, dict) else each for name, each in lines.items()})
    for caveat in found.get("caveats", ()):
        print(f"Note: {caveat}")
    if (load := found.get("load")) is not None and load < LIGHT_LOAD:
        print(
            f"Warning: the load is only {load:.2g}. Below {LIGHT_LOAD}, jobs compete in bursts at "
            "most, so scheduling may hardly matter. Use a smaller cluster, or a busier part of the trace."
        )
    if "plot" in found:
        print(f"Wrote {found['plot']}")


def convert(path: str, **options: Any) -> None:
    with warnings.catch_warnings(record=True, action="always", category=TraceWarning) as caught:
        out = schedlab.convert_trace(path, **options)
    for warning in caught:
        print(f"Note: {warning.message}")
    print(f"Wrote {out}")


def generate(**options: Any) -> None:
    print(f"Wrote {schedlab.generate_trace(**options)}")


def _counts(by_name: dict[str, int]) -> str:
    return "; ".join(f"{count:,} {name}" for name, count in by_name.items()) or "none"

"""`schedlab trace fetch | inspect | convert | generate`"""

import shlex
import warnings
from pathlib import Path
from typing import Any

import schedlab
from schedlab.cli.parsing import add_command, add_options
from schedlab.cli.printing import print_facts, print_json, print_table, wrapped
from schedlab.errors import SchedlabError, TraceWarning
from schedlab.settings import Value, flag
from schedlab.traces import catalogue
from schedlab.traces.families import DEFAULT, FAMILIES, commands_of, options_of
from schedlab.traces.fetching import FetchOptions, fetch_trace
from schedlab.traces.options import LIGHT_LOAD


def add_to(commands: Any) -> None:
    parser = commands.add_parser("trace", help="fetch, inspect, convert or generate a workload")
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    fetching = add_command(actions, "fetch", "download a public trace or suite, and check it", fetch)
    fetching.add_argument("name", metavar="NAME", nargs="?", help="without it, the traces are listed")
    add_options(fetching, FetchOptions)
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
    # After --plot, argparse takes the trace for that flag's value.
    for reading, count in ((inspecting, "?"), (converting, None)):
        about = "a trace in any format, plain or compressed, or a folder"
        reading.add_argument("path", metavar="FILE", nargs=count, help=about)
        reading.add_argument("--world", help="whose trace it is, where the content can't tell")
    jobs = ", ".join(f"{options_of(family).GenerateOptions().jobs} for {family}" for family in FAMILIES)
    for options in map(options_of, FAMILIES):
        add_options(inspecting, options.InspectOptions)
        add_options(converting, options.ConvertOptions)
        add_options(generating, options.GenerateOptions, {"jobs": jobs})


def inspect(
    path: str | None = None,
    json: bool = False,
    world: str | None = None,
    config: str | None = None,
    plot: str | bool | None = None,
    **options: object,
) -> None:
    from schedlab.traces.commands import PICTURES, world_for  # pandas is too slow to import for `--help`.

    if path is None:
        if not isinstance(plot, str) or Path(plot).suffix.lower() in PICTURES:
            raise SchedlabError("name the trace, as in `schedlab trace inspect site.txt --plot`.")
        path, plot = plot, True
    world = world or world_for(path, config, options)
    found = schedlab.inspect_trace(path, world=world, config=config, plot=plot, **options)
    if json:
        print_json(found)
        return
    lines = {"format": found["format"]} | commands_of(world).describe(found)
    lines |= {"dropped": found["dropped"], "adjusted": found["adjusted"]}
    print_facts({name: _counts(each) if isinstance(each, dict) else each for name, each in lines.items()})
    for caveat in found.get("caveats", ()):
        print(wrapped(f"Note: {caveat}"))
    if (load := found.get("load")) is not None and load < LIGHT_LOAD:
        warning = (
            f"Warning: the load is only {load:.2g}. Below {LIGHT_LOAD}, jobs compete in bursts at "
            "most, so scheduling may hardly matter. Play it on a smaller cluster, or at a higher load."
        )
        print(wrapped(warning))
    if "plot" in found:
        print(f"Wrote {found['plot']}")


def convert(path: str, **options: Value) -> None:
    with warnings.catch_warnings(record=True, action="always", category=TraceWarning) as caught:
        out = schedlab.convert_trace(path, **options)
    for warning in caught:
        print(wrapped(f"Note: {warning.message}"))
    print(f"Wrote {out}")


def generate(**options: Value) -> None:
    print(f"Wrote {schedlab.generate_trace(**options)}")


def _counts(by_name: dict[str, int]) -> str:
    return "; ".join(f"{count:,} {name}" for name, count in by_name.items()) or "none"


def fetch(name: str | None = None, **options: Value) -> None:
    known = catalogue.load()
    if name is None:
        _list(known)
        return
    path = fetch_trace(name, **options)
    if suite := known.suites.get(name.lower()):
        print(f"{path} is ready, and the traces' checksums are right. Next:")
        for command in ("compare", "train"):
            print("  schedlab", shlex.join([command, suite.world, "--suite", str(path)]))
        return
    trace = known.find(name)
    flags = ["--nodes", str(path.with_name(trace.nodes))] if trace.nodes else []
    flags += [word for option, value in trace.options.items() for word in (flag(option), str(value))]
    # Only a flag tells whose trace a folder is.
    world = ["--world", trace.world] if path.is_dir() else []
    print(f"\n{path} is ready, and its checksum is right. Next:")
    print("  schedlab", shlex.join(["trace", "inspect", str(path), *world, *flags]))
    print("  schedlab", shlex.join(["train", trace.world, "--trace", str(path), *flags]))


def _list(known: catalogue.Catalogue) -> None:
    rows = [(name, each.world, each.about, each.megabytes) for name, each in known.traces.items()]
    for name, suite in known.suites.items():
        megabytes = sum(known.traces[trace].megabytes for trace in suite.traces)
        rows.append((name, suite.world, suite.about, round(megabytes)))
    cells = [((*texts, f"{megabytes:,g}"), "") for *texts, megabytes in rows]
    print_table(("name", "world", "holds", "about MB"), cells, text_columns=3)
    print("\nDownload one with `schedlab trace fetch NAME`.")

"""`schedlab trace fetch | inspect | convert | generate`"""

import warnings
from typing import Any

import schedlab
from schedlab.cli import fetch
from schedlab.cli.parsing import add_command, add_config, add_options
from schedlab.cli.printing import print_facts, print_json
from schedlab.errors import TraceWarning
from schedlab.traces import options as kinds

# Each world's options for inspect, convert and generate.
OPTIONS: dict[str, tuple[Any, Any, Any]] = {
    "batch": (kinds.InspectOptions, kinds.ConvertOptions, kinds.GenerateOptions),
    "dag": (kinds.DagInspectOptions, kinds.PlainConvertOptions, kinds.DagGenerateOptions),
    "gpu": (kinds.GpuInspectOptions, kinds.GpuConvertOptions, kinds.GpuGenerateOptions),
    "edge": (kinds.EdgeInspectOptions, kinds.PlainConvertOptions, kinds.EdgeGenerateOptions),
    "pods": (kinds.PodsInspectOptions, kinds.PlainConvertOptions, kinds.PodsGenerateOptions),
}
JOBS = ", ".join(f"{generating().jobs} for {world}" for world, (_, _, generating) in OPTIONS.items())
COUNTS = (
    *("jobs", "stages", "tasks", "processors", "executors", "users", "tenants", "models"),
    *("access_points", "services", "nodes", "shapes"),
)
RESOURCES = {"gpus": "GPUs", "cores": "cores", "memory_gib": "memory"}
UNITS = RESOURCES | {"memory_gib": "GiB"}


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
        "world", metavar="WORLD", nargs="?", help="batch (the default), dag, gpu, edge or pods"
    )
    for reading in (inspecting, converting):
        reading.add_argument(
            "path", metavar="FILE", help="a trace in any format, plain or compressed, or a folder"
        )
        reading.add_argument(
            "--world", help="whose trace it is, where the content can't tell: edge for KaiS's"
        )
    for each_action in OPTIONS.values():
        for action, kind in zip((inspecting, converting, generating), each_action, strict=True):
            add_options(action, kind, {"jobs": JOBS})
    for action in (inspecting, converting, generating):
        add_config(action)


def inspect(path: str, json: bool = False, **options: Any) -> None:
    found = schedlab.inspect_trace(path, **options)
    if json:
        print_json(found)
        return
    counts = {name.replace("_", " "): f"{found[name]:,}" for name in COUNTS if name in found}
    facts = {"format": found["format"]} | counts
    facts |= _capacity(found) if "capacity" in found else _demand(found) if "asked" in found else _load(found)
    for name in ("clusters", "partitions", "dropped", "adjusted"):
        if name in found:
            facts[name] = "; ".join(f"{count:,} {what}" for what, count in found[name].items()) or "none"
    print_facts(facts)
    for caveat in found.get("caveats", ()):
        print(f"Note: {caveat}")
    if (load := found.get("load")) is not None and load < kinds.LIGHT_LOAD:
        print(
            f"Warning: the load is only {load:.2g}. Below {kinds.LIGHT_LOAD}, jobs compete in bursts at "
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


def _load(found: dict[str, Any]) -> dict[str, str]:
    span = _days(found["span_s"])
    loads = [] if found["load"] is None else [f"{found['load']:.2f}"]
    if offered := found.get("offered_gpus"):
        loads.append(f"{offered:,.1f} GPUs")
    if offered := found.get("offered_cores"):
        loads.append(f"{offered:,.2f} cores")
        # Requests often span minutes.
        span = f"{found['span_s']:,.0f} s"
    return {"span": span, "offered load": ", or ".join(loads) or "unknown"}


def _demand(found: dict[str, Any]) -> dict[str, str]:
    facts = {"asked": _amounts(found["asked"]), "span": _days(found["span_s"])}
    if found["peak_gpus"]:
        facts["peak"] = f"{found['peak_gpus']:,.1f} GPUs at once, if no pod waits"
    if found["load"] is None:
        return facts | {"load": "unknown without --nodes"}
    each = ", ".join(
        f"{load:.2f} of the {RESOURCES.get(name, name)}" for name, load in found["loads"].items()
    )
    return facts | {"load": f"{found['load']:.2f} if no pod leaves: {each}"}


def _capacity(found: dict[str, Any]) -> dict[str, str]:
    models = ", ".join(f"{count:,} {model}" for model, count in found["gpus_by_model"].items())
    return {"capacity": _amounts(found["capacity"]), "GPUs": models or "none"}


def _amounts(amounts: dict[str, float]) -> str:
    return ", ".join(f"{round(amount, 1):,.15g} {UNITS.get(name, name)}" for name, amount in amounts.items())


def _days(span: float | None) -> str:
    return "none: a pool without arrival times" if span is None else f"{span / 86400:,.1f} days"

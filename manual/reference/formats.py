"""The files that schedlab reads and writes."""

from manual import ROOT
from manual.reference.declarations import toml_file
from manual.reference.limits import limit_table
from manual.reference.markdown import Blocks, capital, code, link_to, table
from manual.reference.source import attribute_docs, details, doc, named
from schedlab.traces.io import units
from schedlab.traces.io.layout import Layout
from schedlab.traces.registry import FORMATS

MOST_SPELLINGS = 8
SACCT = "traces.batch.sacct_cells"
NODES_EXAMPLE = "examples/slurm/cluster.toml"


def page() -> Blocks:
    yield "# Formats"
    yield (
        "These are [the tables](#tables) and logs that each world reads, its cluster files, and those that "
        "schedlab writes: [run folders](#run-folders), [checkpoints](#checkpoints), [ONNX](#onnx), "
        "[comparisons](#comparisons) and [replays](#replays)."
    )
    yield details("traces.io.source")
    yield f"Reading a trace drops or adjusts the rows that can't be played. {details('traces.cleaning')}"
    yield from _tables()
    yield from _traces("batch", "batch.entries")
    yield from _nodes()
    yield from _traces("dag", "dag.graph")
    yield from _traces("gpu", "gpu.rows")
    yield f"The built-in models are {code(*named('traces.gpu.speeds:BUILT_IN'))}."
    yield from _cluster_file("gpu", "envs.gpu.cluster:Cluster")
    yield from ("## shared GPUs", "They take the traces and the cluster files of [gpu](#gpu).")
    yield from _traces("edge", "edge.rows")
    yield from ("### Networks", doc("traces.edge.networks"))
    yield from _cluster_file("edge", "envs.edge.cluster:Cluster")
    yield from ("## federation", f"It takes any trace of [batch](#batch). {details('traces.federation')}")
    yield from _cluster_file("federation", "envs.federation.cluster:Federation")
    yield from _traces("pods", "pods.rows")
    yield from ("### Extended resources", doc("traces.pods.extended"))
    yield "A cluster with mechanisms has [a file of its own](mechanisms.md#a-cluster-file)."
    yield from ("## Adding a format", details("traces.registry"))
    yield from _stored()


def _tables() -> Blocks:
    yield from ("## Tables", details("traces.io.table"), details("traces.io.cells"))
    yield from ("### Units", details("traces.io.units"))
    kinds = {
        "time": units.SECONDS,
        "memory": units.GIGABYTES,
        "CPU": named("traces.pods.plain_csv:MILLICORES"),
    }
    yield table(("of", "units"), ((name, code(*known)) for name, known in kinds.items()))
    yield from ("### Local times", details("traces.io.clocks"))
    yield from ("### Repeated and stray rows", details("traces.io.slips"))
    yield from ("### Limits", "A size counts the unpacked text.", limit_table())


def _traces(family: str, cleaning: str) -> Blocks:
    """The family's own CSV comes first."""
    yield from (f"## {family}", doc(f"traces.{cleaning}"))
    keys = [key for key in FORMATS if key.startswith(f"{family}.")]
    for key in sorted(keys, key=lambda key: (not key.endswith(".csv"), key.endswith(".speeds"))):
        module = named(f"traces.{family}.{FORMATS[key]}")
        yield f"### CSV for {family}" if key.endswith(".csv") else f"### {capital(module.ABOUT)}"
        yield doc(module)
        if key.endswith(".csv"):
            yield f"{link_to(f'examples/worlds/{family}.csv')} is a small one."
        if key == "batch.sacct":
            yield f"This exports all that is read:\n\n```sh\n{named(f'{SACCT}:COMMAND')}\n```"
            fields = named(f"{SACCT}:LAYOUT").fields.items()
            rows = ((code(name), code(*field.names)) for name, field in fields if field.names)
            yield table(("field", "from the first of these columns"), rows)
        elif key.endswith((".csv", ".sites")):
            for layout in getattr(module, "LAYOUTS", None) or [module.LAYOUT]:
                yield from _columns(layout)


def _columns(layout: Layout) -> Blocks:
    needs = "; or else ".join(code(*fields) for fields in (layout.required, *layout.instead))
    title = f" An optional first line gives its version: `# schedlab {layout.title} v{layout.version}`."
    noun = (
        f"A table of {layout.title.split()[0]}" if layout.title.startswith(("pods", "nodes")) else "A table"
    )
    yield f"{noun} needs {needs}." + (title if layout.title else "")
    rows = []
    for name, field in layout.fields.items():
        others = [each for each in field.names if each != name]
        more = " and more" if others[MOST_SPELLINGS:] else ""
        rows.append((code(name), field.holds, code(*others[:MOST_SPELLINGS]) + more))
    yield table(("field", "holds", "also found as"), rows)


def _nodes() -> Blocks:
    yield from ("## nodes", "`--cluster` gives the nodes that a log of [batch](#batch) plays on.")
    yield from ("### Slurm's configuration", doc("traces.batch.cluster.slurm_conf"))
    yield from _cluster_file("nodes", "traces.batch.cluster.toml_file:File")
    yield f"A fuller example:\n\n```toml\n{(ROOT / NODES_EXAMPLE).read_text(encoding='utf-8')}```"
    yield from ("### Alea's machines", doc("traces.batch.cluster.machines"))
    yield from ("### Without a cluster file", doc("traces.batch.cluster.from_log"))
    yield doc("traces.batch.cluster.inferring")


def _cluster_file(name: str, kind: str) -> Blocks:
    yield from (f"### Cluster file for {name}", f"{link_to(f'examples/worlds/{name}.toml')} is a small one.")
    yield from toml_file(named(kind))


def _stored() -> Blocks:
    yield from ("## Suites", details("envs.suite"))
    yield from ("## Run folders", details("train.folder"), "### Resuming", details("train.resuming"))
    yield from ("## Checkpoints", doc("agents.checkpoint_file"))
    metadata = named("agents.metadata:Metadata")
    meanings = attribute_docs(metadata)
    rows = ((code(name), meanings.get(name, "")) for name in metadata.__struct_fields__)
    yield table(("key of the metadata", "holds"), rows)
    yield f"`load_policy` and ONNX play the built-in network for you. {details('agents.scorer')}"
    yield from ("## ONNX", doc("deploy.onnx_file"))
    yield from ("## Comparisons", "Beside `report.html` and `config.toml`, `compare` writes these files.")
    yield details("eval.writing")
    yield from ("### results.csv", doc("eval.standings:Standings.results"))
    yield from ("## Replays", details("eval.replaying"))
    yield from ("## Sweeps", attribute_docs(named("train.sweep.sweeping:Sweep"))["results"])

"""The workloads that a world plays without `--trace`."""

from importlib.resources import files
from itertools import takewhile

from manual.reference.markdown import Blocks, code, link_to, table
from manual.reference.source import doc
from schedlab.envs.registry import WORLDS

# By world and then by name, where under `traces` each is described.
GENERATORS = {
    "batch": {"bursty": "batch.bursty", "lublin": "batch.lublin"},
    "dag": {"": "dag.generator"},
    "gpu": {name: f"gpu.{name}" for name in ("elastic", "mixed", "philly", "dl2", "finetune")},
    "edge": {"": "edge.generator"},
    "federation": {"": "federation:generate"},
    "pods": {"timed and fill": "pods.generator", "with mechanisms": "pods.deployments"},
}


def page() -> Blocks:
    yield "# Generators"
    yield (
        "Without `--trace`, a world generates its jobs, and [`--scenario`](commands.md#the-worlds-flags) "
        "picks among its models. [`schedlab trace generate`](commands.md#trace-generate) writes such jobs to "
        "a file. No generator holds rows of anyone's trace."
    )
    for world in WORLDS:
        yield f"## {world}"
        yield table(("scenario's cluster", "about"), _clusters(world))
        for name, source in GENERATORS.get(world, {}).items():
            path = f"schedlab/traces/{source.partition(':')[0].replace('.', '/')}.py"
            yield from (name and f"### {name}", doc(f"traces.{source}"))
            yield f"The numbers are in {link_to(path)}."


def _clusters(world: str) -> list[tuple[str, str]]:
    """Each file's opening comment says what it is."""
    folder, rows = files(f"schedlab.envs.{world}") / "scenarios", []
    for name in sorted(each.name for each in folder.iterdir()) if folder.is_dir() else ():
        lines = (folder / name).read_text(encoding="utf-8").splitlines()
        about = " ".join(line.lstrip("# ") for line in takewhile(lambda line: line.startswith("#"), lines))
        link = link_to(f"schedlab/envs/{world}/scenarios/{name}", code(name.removesuffix(".toml")))
        rows.append((link, about))
    return rows

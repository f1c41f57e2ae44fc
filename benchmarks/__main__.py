"""Take the measurements that are missing or outdated, and write docs/results.md and the README's figures.

The machine should be otherwise idle. Each measurement is stored in benchmarks/measured as soon as it is made,
so an interrupted command goes on where it stopped. A timing is outdated by any change to its world's source,
and a comparison by its world's `version` in the plan. Either is outdated by other settings.
"""

import argparse
import sys
from collections.abc import Callable, Sequence
from fnmatch import fnmatch
from pathlib import Path

import msgspec

from benchmarks import page
from benchmarks.agenda import Agenda, briefly
from benchmarks.plan import PLAN, Plan, read_plan, read_recorded
from benchmarks.running import ROOT, Stage, run
from benchmarks.store import Store
from schedlab.cli.main import INTERRUPTED, MISTAKE
from schedlab.envs.engine.threads import all_cores
from schedlab.errors import SchedlabError, unknown_name
from schedlab.files import sole_writer

# These drop what they spend on compiling, so that can be done beforehand.
WARM = ("speed", "release", "bursts", "peers", "growth", "sb3")
PARTS = (*WARM, "start", "scenarios", "papers", "agents")
# These share the machine, as they count CPU time or none.
SHARING = ("bursts", "scenarios", "papers")


def main(arguments: Sequence[str] | None = None) -> int:
    chosen = _parser().parse_args(arguments)
    try:
        with sole_writer(chosen.out):
            return _benchmark(chosen)
    except (SchedlabError, OSError, msgspec.MsgspecError) as error:
        print(f"benchmarks: {error}", file=sys.stderr)
        return MISTAKE
    except KeyboardInterrupt:
        print("benchmarks: interrupted. The same command goes on from here.", file=sys.stderr)
        return INTERRUPTED


def _benchmark(chosen: argparse.Namespace) -> int:
    store, plan = Store(chosen.root / "benchmarks/measured"), read_plan(chosen.plan)
    stages = [each if chosen.again else each.left(store) for each in _stages(chosen)]
    if chosen.compile:
        wanted = briefly(each for stage in stages if stage.name in WARM for each in stage.measurements)
        return int(bool(run(Stage("", wanted, chosen.processes), Store(chosen.out / "brief"), chosen.out)))
    for stage in (each for each in stages if each.measurements):
        print(f"{stage.name}: {len(stage.measurements)} to measure, about {stage.seconds / 60:.0f} min")
    print(f"In all, about {sum(stage.seconds for stage in stages) / 60:.0f} min.", flush=True)
    for name, recorded in read_recorded().items():
        if recorded.is_outdated(plan):
            print(f"[{name}] in recorded.toml is outdated. Copy its figures from: {recorded.command}")
    if chosen.estimate:
        return 0
    failed = [name for stage in stages for name in run(stage, store, chosen.out)]
    page.write(plan, store.records(), chosen.root)
    print(f"Wrote {page.PAGE}" + (f", but couldn't measure {', '.join(failed)}" if failed else ""))
    return int(bool(failed))


def _stages(chosen: argparse.Namespace) -> list[Stage]:
    agenda = Agenda(_narrowed(read_plan(chosen.plan), chosen), chosen.seconds, chosen.repeats, chosen.out)
    for part in set(chosen.parts) - {*PARTS, "page"}:
        raise unknown_name("part", part, [*PARTS, "page"])
    parts = ["cuda"] * (chosen.device == "cuda") + [*dict.fromkeys(chosen.parts or PARTS)]
    return [
        Stage(
            part,
            [each for each in getattr(agenda, part)() if fnmatch(each.name, chosen.only)],
            chosen.processes if part in SHARING else 1,
        )
        for part in parts
        if part != "page"
    ]


def _narrowed(plan: Plan, chosen: argparse.Namespace) -> Plan:
    for world in set(chosen.worlds or ()) - plan.worlds.keys():
        raise unknown_name("world", world, plan.worlds)
    plan.worlds = {world: plan.worlds[world] for world in chosen.worlds or plan.worlds}
    plan.scenarios = {name: each for name, each in plan.scenarios.items() if each.world in plan.worlds}
    return plan


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add, count, amount = parser.add_argument, _positive(int), _positive(float)
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}, or page for none; all by default")
    add("--worlds", nargs="+", metavar="WORLD", help="measure only these")
    add("--only", default="*", metavar="PATTERN", help="measure only what matches, such as 'start/train-*'")
    add("--again", action="store_true", help="measure also what isn't outdated")
    add("--compile", action="store_true", help="only compile what the timings need, on every core")
    add("--estimate", action="store_true", help="only say how long it would take, apart from compiling")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="cuda adds a GPU's speed to any parts")
    add("--processes", type=count, default=all_cores(), help="bursts or comparisons at once; one a core")
    add("--seconds", type=amount, default=1.0, help="how long each rate is timed; 1")
    add("--repeats", type=count, default=3, help="how often timings that take turns are repeated; 3")
    add("--plan", type=Path, default=PLAN, help="a file like benchmarks/plan.toml")
    add("--out", type=Path, default=ROOT / "runs/benchmarks", help="for logs and runs; runs/benchmarks")
    add("--root", type=Path, default=ROOT, help="where the figures and the page go; this repository")
    return parser


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def positive(text: str) -> float:
        if not 0 < (value := kind(text)) < float("inf"):
            raise ValueError(text)
        return value

    return positive


if __name__ == "__main__":
    sys.exit(main())

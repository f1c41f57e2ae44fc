"""The results page, its picture and the README's figures, from whatever has been measured."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import median

from benchmarks import chart, headlines, roster
from benchmarks.plan import Peer, Plan, read_peers, read_recorded, read_sources
from benchmarks.store import Record, Records
from benchmarks.studies import tables
from benchmarks.studies.plan import read_study
from benchmarks.templating import template, tidied
from schedlab.files import write_atomically

PAGE, PICTURE, README = "docs/results.md", "docs/pictures/results.png", "README.md"
BETWEEN_MARKERS = re.compile(r"(?<=<!-- results -->\n).*?(?=<!-- /results -->)", re.S)
TIMED = ("speed", "release", "peers", "sb3", "bursts", "growth", "start")


def write(plan: Plan, records: Records, root: Path) -> None:
    write_atomically(root / PAGE, render(plan, records).encode())
    write_atomically(root / PICTURE, chart.drawn(headlines.found(plan, records)))
    if (readme := root / README).exists():
        text = BETWEEN_MARKERS.sub(lambda _: for_readme(plan, records), readme.read_text("utf-8"))
        write_atomically(readme, text.encode())


def for_readme(plan: Plan, records: Records) -> str:
    summary = headlines.table(headlines.found(plan, records), has_gains=True)
    return f"\n{tidied(template('readme.md.jinja').render(summary=summary, **_speed(plan, records)))}\n"


def render(plan: Plan, records: Records) -> str:
    results = [*tables.measured(plan, records)]
    page = template("results.md.jinja").render(
        plan=plan,
        recorded=read_recorded(),
        summary=headlines.table(headlines.found(plan, records), has_gains=False),
        studies={world: read_study(world) for world in plan.worlds},
        comparisons={(each.world, each.name): tables.markdown(each) for each in results},
        against_papers=[row for each in results for row in tables.against_papers(each)],
        agents=read_sources()["agents"],
        baselines={world: roster.baseline_rows(world, plan, records) for world in plan.worlds},
        papers=list(roster.papers(plan, records)),
        **_speed(plan, records),
    )
    return tidied(page)


def _speed(plan: Plan, records: Records) -> dict[str, object]:
    def of(part: str) -> Records:
        return {name.split("/")[1]: each for name, each in records.items() if name.startswith(f"{part}/")}

    def ordered(part: str, names: Iterable[str]) -> Records:
        return {name: records[f"{part}/{name}"] for name in names if f"{part}/{name}" in records}

    bursts: dict[tuple[int, int], list[Record]] = defaultdict(list)
    for world in plan.worlds:
        for each in (each for each in of("bursts").values() if each.arguments["world"] == world):
            bursts[each.arguments["jobs"], each.arguments["kinds"]].append(each)
    machines = defaultdict(list)
    for part in filter(of, TIMED):
        machines[", or from ".join(sorted({each.machine for each in of(part).values()}))].append(part)
    return {
        **{part: ordered(part, plan.worlds) for part in ("speed", "cuda", "release", "sb3", "growth")},
        "machines": machines,
        "learners": ordered("release", plan.learners),
        "timed": of("peers"),
        "peers": [(peer, _beside(peer, records)) for peer in read_peers()],
        "bursts": bursts,
        "starts": [*ordered("start", plan.starts).values()],
    }


def _beside(peer: Peer, records: Records) -> float | None:
    """Our figure on one thread that is most like the peer's."""
    if peer.baseline:
        record = records.get(f"peers/{peer.world}-{peer.baseline}")
        return record.figures[peer.figure] if record else None
    if peer.figure == "ppo_steps_per_s":
        record = records.get(f"sb3/{peer.world}")
        return median(record.figures["ppo"]) if record else None
    record = records.get(f"speed/{peer.world}")
    return record.figures["one"][peer.figure] if record else None

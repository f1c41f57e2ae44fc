"""The measurements that each part of the page needs, and about how long they take."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from benchmarks import fingerprints, roster
from benchmarks.bursts import AGENT, ARRAYS, STANDARD
from benchmarks.plan import Options, Plan, read_peers
from benchmarks.store import Measurement
from benchmarks.studies.plan import read_study

# The smaller burst of each kind: its jobs, and how many arrays they form.
BURSTS = {"arrays": (5000, ARRAYS), "different": (500, 0)}
BURST_LIMIT_S, BATCH_STEPS, LEARNING_S = 40, 4000, 8
# Beside the release, a turn is so short that three of them can be 40% off.
TURNS_PER_REPEAT = 3
# Each simulator's world, and how many jobs it plays.
SIMULATORS = {"accasim": ("batch", 2000), "simgrid": ("dag", 10)}
MARKS = ("jumanji", "pufferlib")


@dataclass(frozen=True)
class Agenda:
    plan: Plan
    seconds: float
    repeats: int
    folder: Path = Path()
    """Where the measurements work."""

    def speed(self) -> Iterator[Measurement]:
        for world in self.plan.worlds:
            arguments = {"world": world, "seconds": self.seconds}
            yield _timing(f"speed/{world}", "speed:on_cpu", arguments, 10 + 10 * self.seconds)

    def cuda(self) -> Iterator[Measurement]:
        for world in self.plan.worlds:
            yield _timing(f"cuda/{world}", "speed:on_gpu", {"world": world, "seconds": self.seconds}, 30)

    def release(self) -> Iterator[Measurement]:
        def of(world: str, as_released: Options) -> Options:
            return {"commit": self.plan.release, "world": world, "as_released": as_released}

        for world, planned in self.plan.worlds.items():
            turns = TURNS_PER_REPEAT * self.repeats
            arguments = of(world, planned.as_released) | {"steps": BATCH_STEPS, "repeats": turns}
            yield _timing(f"release/{world}", "release:steps", arguments, 6 + 4 * turns)
        for agent, each in self.plan.learners.items():
            if each.world in self.plan.worlds:
                seconds = LEARNING_S * self.seconds
                arguments = of(each.world, each.as_released) | {"agent": agent, "seconds": seconds}
                yield _timing(f"release/{agent}", "release:learning", arguments, 40 + 2 * seconds)

    def bursts(self) -> Iterator[Measurement]:
        """Neighbours are of different worlds, so that two processes don't compile the same."""
        worlds = self.plan.worlds
        players = [(world, policy) for policy in (STANDARD, AGENT) for world in worlds]
        players += [(world, policy) for world, each in worlds.items() for policy in each.bursts]
        for kind, (jobs, kinds) in BURSTS.items():
            for world, policy in players:
                arguments = {"world": world, "policy": policy, "jobs": jobs, "kinds": kinds}
                arguments["limit"] = BURST_LIMIT_S
                yield _timing(f"bursts/{world}-{policy}-{kind}", "bursts:costs", arguments, 15)

    def peers(self) -> Iterator[Measurement]:
        """Those that aren't installed keep the figures that they have."""
        for name, (world, jobs) in SIMULATORS.items():
            if world in self.plan.worlds and find_spec(name):
                arguments: Options = {"jobs": jobs, "repeats": self.repeats}
                yield _timing(f"peers/{name}", f"peers:{name}", arguments, 5 + 3 * self.repeats, world)
        for name in MARKS if (self.folder / "peers").exists() else ():
            yield Measurement(f"peers/{name}", "peers:mark", {"name": name, "seconds": self.seconds}, 8)
        if "gpu" in self.plan.worlds and "SCHEDLAB_DATA" in os.environ:
            yield _timing("peers/gpu", "peers:gpu_simulators", {}, 15, "gpu")
        peers = {(peer.world, peer.baseline): peer for peer in read_peers() if peer.baseline}
        for (world, baseline), peer in peers.items():
            if world in self.plan.worlds:
                arguments = {"world": world, "baseline": baseline, "options": peer.options}
                arguments |= {"unit": peer.figure.removesuffix("_per_s"), "repeats": self.repeats}
                yield _timing(f"peers/{world}-{baseline}", "speed:episode_rates", arguments, 3)

    def sb3(self) -> Iterator[Measurement]:
        for world in self.plan.worlds:
            arguments = {"world": world, "repeats": self.repeats}
            yield _timing(f"sb3/{world}", "speed:beside_sb3", arguments, 15 + self.repeats)

    def growth(self) -> Iterator[Measurement]:
        for world, planned in self.plan.worlds.items():
            growth = planned.growth
            arguments = {"world": world, "options": growth.options, "size": growth.size, "jobs": growth.jobs}
            arguments["repeats"] = self.repeats
            yield _timing(f"growth/{world}", "growth:growth", arguments, 4 + self.repeats)

    def start(self) -> Iterator[Measurement]:
        for name, command in self.plan.starts.items():
            if (world := command.split()[1]) in self.plan.worlds and _has_data(command):
                yield _timing(f"start/{name}", "start:cold_and_warm", {"command": command}, 60, world)

    def scenarios(self) -> Iterator[Measurement]:
        return (self._result(roster.of_scenario(*each)) for each in self.plan.scenarios.items())

    def papers(self) -> Iterator[Measurement]:
        wanted = (row.measurement for paper in roster.papers(self.plan, {}) for row in paper.rows)
        return (self._result(each) for each in wanted if _has_data(each.arguments))

    def agents(self) -> Iterator[Measurement]:
        for world, planned in self.plan.worlds.items():
            study = read_study(world)
            for name, comparison in study.comparisons.items():
                arguments = {"world": world, "name": name, "settings": study.settings_of(name)}
                arguments["folder"] = f"studies/{world}-{planned.version}"
                minutes = 2 + sum(run.seeds * run.minutes for run in study.runs_of(comparison).values())
                mark = fingerprints.of_results(planned.version, comparison.runs)
                if _has_data(arguments):
                    yield Measurement(
                        f"agents/{world}-{name}", "studies.measuring:rows", arguments, 60 * minutes, mark
                    )

    def _result(self, measurement: Measurement) -> Measurement:
        version = self.plan.worlds[measurement.arguments["world"]].version
        return replace(measurement, fingerprint=fingerprints.of_results(version))


def _timing(name: str, function: str, arguments: Options, seconds: float, world: str = "") -> Measurement:
    return Measurement(
        name, function, arguments, seconds, fingerprints.of_source(world or arguments["world"])
    )


def _has_data(settings: object) -> bool:
    return "SCHEDLAB_DATA" in os.environ or "$SCHEDLAB_DATA" not in str(settings)


def briefly(timings: Iterable[Measurement]) -> list[Measurement]:
    """Just enough of them to compile schedlab's kernels."""

    def brief(timing: Measurement) -> Measurement:
        least = {"seconds": 0.001, "repeats": 1, "steps": 1}
        least |= {"jobs": 16} if timing.name.startswith("bursts/") else {}
        return replace(
            timing, arguments={name: least.get(name, each) for name, each in timing.arguments.items()}
        )

    return [brief(each) for each in timings if each.fingerprint and not each.name.endswith("-different")]

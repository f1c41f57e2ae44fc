"""A study: the runs to train, and the comparisons to make of them."""

import os
from pathlib import Path
from string import Template

import msgspec

from benchmarks.plan import Options

FOLDER = Path(__file__).parent


class Run(msgspec.Struct, forbid_unknown_fields=True):
    minutes: float
    """For each seed."""
    seeds: int = 1
    options: Options = {}
    """Of `train`. `$SCHEDLAB_DATA` may begin a path, and `$RUNS/NAME/seed-$SEED` is an earlier run."""


class Comparison(msgspec.Struct, forbid_unknown_fields=True):
    title: str
    label: str = ""
    """Its workload in a word or three. With one, the default agent's result there is a headline."""
    default_agent: str = ""
    """Among its runs, if that isn't the first."""
    runs: list[str] = []
    """Those of the study, or `pretrained:WORLD`."""
    options: Options = {}
    """The world's."""
    show: list[str] = []
    """Baselines for the page, beside the best."""
    measures: list[str] = []
    """For the page, beside the objective."""
    pairs: list[tuple[str, str]] = []
    """Further gains: a policy's, and over whom."""
    note: str = ""


class Study(msgspec.Struct, forbid_unknown_fields=True):
    runs: dict[str, Run]
    comparisons: dict[str, Comparison]
    note: str = ""

    def runs_of(self, comparison: Comparison) -> dict[str, Run]:
        """In the order of training."""
        return {name: run for name, run in self.runs.items() if name in comparison.runs}

    def settings_of(self, name: str) -> Options:
        """All that a comparison's figures follow from. How they are shown isn't among it."""
        comparison = self.comparisons[name]
        runs = {name: self.runs.get(name) for name in comparison.runs}
        settings = {"runs": runs, "options": comparison.options, "pairs": comparison.pairs}
        return dict(msgspec.json.decode(msgspec.json.encode(settings)))


def read_study(world: str, folder: Path = FOLDER) -> Study:
    return msgspec.toml.decode((folder / f"{world}.toml").read_bytes(), type=Study)


def expanded(options: Options, **names: object) -> Options:
    def of(value: object) -> object:
        if isinstance(value, dict):
            return expanded(value, **names)
        return Template(value).substitute(os.environ, **names) if isinstance(value, str) else value

    return {name: of(value) for name, value in options.items()}

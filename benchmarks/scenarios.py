"""Every baseline of a scenario against its default scheduler, in each measure, and agents trained there."""

from pathlib import Path

import numpy as np

import schedlab
from benchmarks.plan import Options, read_sources
from benchmarks.store import Figures
from examples.two_regimes import two_regimes
from schedlab.agents.catalogue import standard_in
from schedlab.agents.policy import NO_OWN_CODE
from schedlab.envs.registry import make_world
from schedlab.eval.contenders import gather
from schedlab.eval.statistics import Bootstrap
from schedlab.eval.trial import Trial, run_trial
from schedlab.settings import CONFIG

# Beside a world's objective. In any other measure, lower is better.
HIGHER_IS_BETTER = ("within_limit_pct", "availability_pct", "accuracy_pct")
SHIFTS = "shifts.csv"


def standings(world: str, options: Options, minutes: dict[str, float]) -> Figures:
    """On the test split's windows. Each agent has one seed, and one core for its `minutes`."""
    if options.get("trace") == SHIFTS:
        two_regimes().to_csv(SHIFTS, index=False)
    runs = {agent: _trained(world, options, agent, each) for agent, each in minutes.items()}
    made = make_world(world, options)
    trials = {
        each.name: run_trial(made, each, "test", 1) for each in gather(made, [*runs.values()], NO_OWN_CODE)
    }
    windows, (objective, label, sign), default = (
        made.splits.windows("test"),
        made.objective,
        standard_in(made),
    )
    bootstrap = Bootstrap(len(windows.episodes), windows.block)
    baselines = [trial for trial in trials.values() if trial.contender.kind == "baseline"]
    best = max(baselines, key=lambda trial: np.nan_to_num(sign * trial.windows.mean(), nan=-np.inf))

    def gain(trial: Trial, rival: Trial, measure: str) -> object:
        way = sign if measure == objective else 1 if measure in HIGHER_IS_BETTER else -1
        return bootstrap.gain(_in_windows(trial, measure), _in_windows(rival, measure), way)

    own = {name: source.measure for name, source in read_sources()[world].items() if source.measure}
    agents = {}
    for agent, run in runs.items():
        trial = trials.pop(run.name)
        rivals = {"default": trials[default], "best": best}
        if experts := getattr(trial.policy, "experts", None):
            rivals |= {name: trials[name] for name in experts}
        agents[agent] = {name: gain(trial, rival, objective) for name, rival in rivals.items()}
    return {
        "objective": objective,
        "label": label,
        "default": default,
        "best": best.name,
        "agents": agents,
        "baselines": {
            name: {
                measure: gain(trial, trials[default], measure)
                for measure in (objective, own.get(name, objective))
            }
            for name, trial in trials.items()
        },
    }


def _in_windows(trial: Trial, measure: str) -> np.ndarray:
    rows = trial.episodes[trial.episodes.episode != "continuous"]
    return np.asarray(rows.reindex(columns=[measure]).to_numpy(float).reshape(1, -1))


def _trained(world: str, options: Options, agent: str, minutes: float) -> Path:
    out = Path("runs", "-".join([world, *map(str, options.values()), agent, f"{minutes:g}min"]))
    chosen: Options = options | {"agent": agent, "minutes": minutes, "threads": 1, "device": "cpu"}
    return schedlab.train_agent(world, out=out, resume=(out / CONFIG).exists(), **chosen).out

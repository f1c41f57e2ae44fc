"""Every baseline of a scenario against its default scheduler, in each measure, and agents trained there."""

from pathlib import Path

import schedlab
from benchmarks.plan import Options, read_sources
from benchmarks.store import Figures
from examples.two_regimes import two_regimes
from schedlab.agents.catalogue import standard_in
from schedlab.agents.policy import NO_OWN_CODE
from schedlab.envs.registry import make_world
from schedlab.eval.contenders import gather
from schedlab.eval.standings import Standings
from schedlab.eval.statistics import ratio_of
from schedlab.eval.trial import Trial, run_trial
from schedlab.settings import CONFIG

# Beside a world's objective. In any other measure, lower is better.
HIGHER_IS_BETTER = ("within_limit_pct", "availability_pct", "accuracy_pct")
SHIFTS = "shifts.csv"


def standings(world: str, options: Options, minutes: dict[str, float]) -> Figures:
    """On the test split's replays. Each agent has one seed, and one core for its `minutes`."""
    if options.get("trace") == SHIFTS:
        two_regimes().to_csv(SHIFTS, index=False)
    runs = {agent: _trained(world, options, agent, each) for agent, each in minutes.items()}
    made = make_world(world, options)
    trials = {
        each.name: run_trial(made, each, "test", 1) for each in gather(made, [*runs.values()], NO_OWN_CODE)
    }
    (objective, label, *_), default = made.objective, standard_in(made)
    table = Standings(made, "test", list(trials.values()))
    best = table.best_baseline

    def gain(trial: Trial, rival: Trial, measure: str) -> object:
        if measure == objective:
            return table.gain(trial, rival)
        way = 1 if measure in HIGHER_IS_BETTER else -1
        return ratio_of(trial.sample(measure), rival.sample(measure)).gain(way)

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
        "replays": table.played,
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


def _trained(world: str, options: Options, agent: str, minutes: float) -> Path:
    out = Path("runs", "-".join([world, *map(str, options.values()), agent, f"{minutes:g}min"]))
    chosen: Options = options | {"agent": agent, "minutes": minutes, "threads": 1, "device": "cpu"}
    return schedlab.train_agent(world, out=out, resume=(out / CONFIG).exists(), **chosen).out

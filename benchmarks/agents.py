"""Training each agent's seeds, and judging them as `schedlab compare` does."""

from pathlib import Path
from typing import Any

import schedlab
from schedlab.agents.policy import NO_OWN_CODE
from schedlab.envs.registry import make_world
from schedlab.eval.contenders import gather
from schedlab.eval.standings import Standings
from schedlab.eval.statistics import Bootstrap, percent_gain
from schedlab.eval.trial import Trial, run_trial
from schedlab.settings import CONFIG
from schedlab.train.validation import Validator


def train(world: str, agent: str, minutes: float, seeds: int) -> dict[str, Any]:
    out = _folder(world, agent, minutes, seeds)
    options: dict[str, Any] = {"agent": agent, "minutes": minutes, "seeds": seeds}
    run = schedlab.train_agent(
        world, out=out, resume=(out / CONFIG).exists(), threads=1, device="cpu", **options
    )
    return {"steps": run.steps}


def judge(world: str, minutes: dict[str, float], seeds: int) -> dict[str, Any]:
    """One world serves the test part and the validation part, so that its baselines are tuned once."""
    made = make_world(world, {})
    contenders = gather(made, [_folder(world, *each, seeds) for each in minutes.items()], NO_OWN_CODE)
    standings = Standings(made, "test", [run_trial(made, each, "test", 1) for each in contenders])
    name, score = Validator(made, 1).best_baseline
    return {"validation": {"baseline": name, "score": score}, **summary(standings)}


def summary(standings: Standings) -> dict[str, Any]:
    """Every agent's gain over every baseline, so that the page can choose among them."""
    world, windows = standings.world, standings.windows
    measure, label, sign = world.objective
    bootstrap = Bootstrap(len(windows.episodes), windows.block)
    baselines = [trial for trial in standings.trials if trial.contender.kind == "baseline"]

    def in_one_piece(trial: Trial) -> float:
        return float(trial.continuous.reindex(columns=[measure])[measure].mean(skipna=False))

    def scores(trial: Trial) -> dict[str, Any]:
        return {
            "windows": bootstrap.mean(trial.windows),
            "one_piece": in_one_piece(trial),
            "unfinished": int((~trial.episodes.finished).sum()),
        }

    def gain(trial: Trial, rival: Trial) -> dict[str, Any]:
        return {
            "windows": bootstrap.gain(trial.windows, rival.windows, sign),
            "one_piece": percent_gain(in_one_piece(trial), in_one_piece(rival), sign),
        }

    agents = {}
    for trial in standings.trials:
        if cards := [member.metadata for member in trial.contender.members if member.metadata]:
            agents[cards[0].config["agent"]] = scores(trial) | {
                "gains": {rival.name: gain(trial, rival) for rival in baselines},
                "curves": [
                    [(point.seconds, point.validation) for point in metadata.curve] for metadata in cards
                ],
            }
    finishing = [trial for trial in baselines if trial.continuous.finished.all()] or baselines
    return {
        "workload": world.description,
        "objective": label,
        "sign": sign,
        "windows": len(windows.episodes),
        "best": standings.best_baseline.name,
        "best_in_one_piece": max(finishing, key=lambda trial: sign * in_one_piece(trial)).name,
        "baselines": {trial.name: scores(trial) for trial in baselines},
        "agents": agents,
    }


def _folder(world: str, agent: str, minutes: float, seeds: int) -> Path:
    """Another budget is another run, since step sizes and curricula follow the share that is spent."""
    return Path("runs", f"{world}-{agent}-{seeds}x{minutes:g}min")

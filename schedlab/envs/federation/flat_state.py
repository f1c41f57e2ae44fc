"""The whole federation as one vector, as RLSK (Huang, Xiao and Wu, 2020) reads it."""

import numpy as np

from schedlab.envs.federation.state import State
from schedlab.envs.kinds import Feature

RESOURCES = ("cpus", "memory", "gpus")
IN_USE = Feature("of cluster", 1, "what running jobs hold")
JOB = {name: Feature("of all", 0.01, "what the job asks for") for name in RESOURCES} | {
    "estimate": Feature("s", 600, "the job's expected duration")
}
FITS = Feature("flag", 1, "whether the cluster is large enough for the job, and the guard allows it")


def flat_inputs(clusters: int) -> dict[str, Feature]:
    numbers = range(1, clusters + 1)
    in_use = {f"{name}_used_{number}": IN_USE for number in numbers for name in RESOURCES}
    return in_use | JOB | {f"fits_{number}": FITS for number in numbers}


def clusters_with(inputs: int) -> str:
    clusters = (inputs - len(JOB)) // (len(RESOURCES) + 1)
    return f"{clusters} cluster{'s' * (clusters > 1)}"


def paper_state(batch: State) -> np.ndarray:
    """[envs, inputs], in natural units."""
    specs, job = batch.specs, arriving_jobs(batch)
    in_use = (specs["capacity"] - batch.sites["free"]) * specs["per_unit"]
    asked = job["need"] * specs["per_federal_unit"][0]
    estimate = batch.broker["estimate"][:, None]
    return np.hstack([in_use.reshape(len(job), -1), asked, estimate, fitting_clusters(batch, job)])


def arriving_jobs(batch: State) -> np.ndarray:
    """A finished environment shows its last one."""
    index = np.minimum(batch.broker["sent"], batch.turn["length"] - 1)
    return np.asarray(batch.table[batch.turn["first"] + index])


def fitting_clusters(batch: State, jobs: np.ndarray) -> np.ndarray:
    """Those that are large enough, less any that the guard keeps from the decision at hand."""
    fits = np.asarray((jobs["need"][:, None] <= batch.specs["capacity"]).all(2))
    choices = batch.turn["choices"]
    for env in np.flatnonzero((choices > 0) & (choices < fits.sum(1))):
        fits[env] = np.isin(np.arange(fits.shape[1]), batch.legal[env, : choices[env]])
    return fits

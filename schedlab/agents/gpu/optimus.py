"""Optimus: one pair for each job, then whichever task saves the most time for its dominant resource.

`optimus` reads neither speeds nor work left. It fits its formula to eight trial sizes and those that a job
has run at, and a curve to the losses that it has seen.
"""

import numpy as np

from schedlab.agents.gpu import fits
from schedlab.agents.gpu.planner import Plan, Planner, Replan, add, has_elastic_jobs, has_room, start_plan
from schedlab.envs.arrays import Record, Table, record
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.gpu.exclusive.jobs import loss, profile_of, shape_of, trained_seconds
from schedlab.envs.gpu.exclusive.state import State
from schedlab.envs.world import World

# The sizes that a new job is tried at, as powers of its most workers and servers.
TRIALS = (0.0, 0.0), (0.0, 0.5), (0.25, 0.25), (0.25, 0.75), (0.5, 0.5), (0.5, 1.0), (0.75, 0.25), (1.0, 1.0)
# What is taken to be left of a job whose loss can't be fitted, or that has outlived its fit.
UNFITTED_S, LEAST_LEFT_S = 4 * 3600.0, 600.0

OUTLOOK = record(trained="f8", left="f8", gain="f8", wants_server="i8")
# Each job's fit, and its outlook.
Models = tuple[Table, Table]


class Optimus(Planner[Models]):
    """Fits each job's speed and loss as it runs, and adds the task that saves the most time."""

    def suits(self, world: World) -> bool:
        return has_elastic_jobs(world)

    def planning(self, simulator: Simulator) -> tuple[Replan[Models], Models]:
        size = (simulator.envs, simulator.length)
        return _by_marginal_gain, (np.zeros(size, fits.FIT), np.zeros(size, OUTLOOK))


@rule
def _by_marginal_gain(state: State, plan: Plan, env: int, own: Models) -> bool:
    models, outlooks, active = own[0][env], own[1][env], plan.active[: plan.notes.active]
    start_plan(state, plan, True)
    for index in active:
        _learn(state, state.jobs[index], models[index], outlooks[index], index >= plan.notes.seen)
        if plan.targets[index].workers == 0:
            _give_a_pair(state, plan, index)
    for index in active:
        _weigh(state, plan, index, models[index], outlooks[index])
    while True:
        best = active[0]
        for index in active:
            if outlooks[index].gain > outlooks[best].gain:
                best = index
        if outlooks[best].gain <= 0:
            return True
        servers, gpu_type = outlooks[best].wants_server, plan.targets[best].type
        if has_room(state, plan, best, gpu_type, 1 - servers, servers):
            add(state, plan, best, gpu_type, 1 - servers, servers)
        _weigh(state, plan, best, models[best], outlooks[best])


@rule
def _learn(state: State, job: Record, fit: Record, outlook: Record, is_new: bool) -> None:
    profile = profile_of(state, job)
    if is_new:
        fits.forget(fit)
        outlook.trained = -1.0
        for workers, servers in TRIALS:
            servers_tried = round(profile.most_servers**servers) if profile.most_servers else 0
            _measure(state, profile, fit, round(profile.most_workers**workers), servers_tried)
    is_resized = job.held_workers and (job.held_workers != fit.workers or job.held_servers != fit.servers)
    if is_resized:
        fit.workers, fit.servers = job.held_workers, job.held_servers
        _measure(state, profile, fit, job.held_workers, job.held_servers)
    if is_new or is_resized:
        fits.refit_speed(fit)
    trained = trained_seconds(state, job)
    if trained > outlook.trained:
        fits.see_loss(fit, trained, loss(state, job))
        converged = fits.convergence(fit)
        outlook.trained = trained
        outlook.left = max(converged - trained, LEAST_LEFT_S) if converged else UNFITTED_S


@rule
def _measure(state: State, profile: Record, fit: Record, workers: int, servers: int) -> None:
    speed = 0.0
    for gpu_type in range(state.config.types):
        speed = max(speed, shape_of(state, profile, gpu_type, workers, servers).speed)
    fits.see_speed(fit, workers, servers, speed * profile.per_best)


@rule
def _give_a_pair(state: State, plan: Plan, index: int) -> None:
    """On the type that it has, or else on the fastest with room."""
    job = state.jobs[index]
    profile, best, highest = profile_of(state, job), -1, 0.0
    servers = min(profile.most_servers, 1)
    for gpu_type in range(state.config.types):
        speed = shape_of(state, profile, gpu_type, 1, servers).speed
        speed *= 1e9 if job.held_workers and job.held_type == gpu_type else 1.0
        if speed > highest and has_room(state, plan, index, gpu_type, 1, servers):
            best, highest = gpu_type, speed
    if best >= 0:
        add(state, plan, index, best, 1, servers)


@rule
def _weigh(state: State, plan: Plan, index: int, fit: Record, outlook: Record) -> None:
    profile, target, config = profile_of(state, state.jobs[index]), plan.targets[index], state.config
    outlook.gain = 0.0
    for servers in range(2 if target.workers else 0):
        workers = 1 - servers
        if target.workers + workers > profile.most_workers or target.servers + servers > profile.most_servers:
            continue
        saved = fits.time_per_work(fit, target.workers, target.servers)
        saved -= fits.time_per_work(fit, target.workers + workers, target.servers + servers)
        cpus = profile.server_cpus if servers else profile.worker_cpus
        share = max(workers * profile.gpus * config.per_gpu, cpus * config.per_cpu, 1e-9)
        gain = outlook.left * saved / share
        if gain > outlook.gain and has_room(state, plan, index, target.type, workers, servers):
            outlook.gain, outlook.wants_server = gain, servers

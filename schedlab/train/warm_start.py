"""Preparing a new agent: the scale of its inputs, and a first policy copied from a teacher."""

import numpy as np
import torch

from schedlab.agents.checkpoint_file import checksum
from schedlab.agents.decisions import Decisions
from schedlab.agents.hardware import torch_threads
from schedlab.agents.heuristic import RandomChoice
from schedlab.agents.network import Agent
from schedlab.agents.policy import OwnCode, Policy
from schedlab.agents.scorer import as_policy, is_built_in, standardise
from schedlab.agents.team import Team
from schedlab.cache import Arrays
from schedlab.envs.engine.jit import cpu_kernel
from schedlab.envs.engine.kernels import reset_body
from schedlab.envs.engine.streams import derive_rng
from schedlab.eval.keeping import is_ours, kept_play
from schedlab.progress import doing
from schedlab.settings import code_in
from schedlab.train.learner import Task
from schedlab.train.optimiser import Adam, descend

ENVS = 128
BATCHES = 48
STEPS_PER_BATCH = 4
# Neighbouring decisions are much alike, so only one in this many is kept. Odd, as kinds may alternate.
STRIDE = 7
LEARNING_RATE = 0.02

# Decisions, and the teacher's actions.
Batch = tuple[Decisions, torch.Tensor]


def warm_start(task: Task, agent: Agent, teacher: Policy | None, networks: OwnCode) -> None:
    """If all the code is schedlab's, the result is kept on disk for runs that would work out the same."""
    # On one thread, the built-in network's sums don't depend on the cores that a process has.
    threads, settings = 1 if is_built_in(agent) else task.threads, task.settings

    def work_out() -> Arrays:
        with torch_threads(threads), doing("Imitating the teacher" if teacher else "Scaling the inputs"):
            _warm_start(task.on_cpu, agent, teacher)
        return {name: value.numpy() for name, value in agent.state_dict().items()}

    if code_in(networks._asdict()) or not is_ours(task.world):
        work_out()
        return
    network = networks.encoder, checksum("", agent.state_dict()), threads
    purpose = repr(
        ("warm start", network, task.seed, settings.load_spread, teacher and settings.imitation_updates)
    )
    episodes = task.episodes(derive_rng(task.seed, 0), ENVS)
    weights = kept_play(purpose, task.world, teacher or RandomChoice(), episodes, work_out)
    agent.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})


def own_decisions(task: Task, agent: Agent) -> Decisions:
    """A sample of those that the agent meets when it plays."""
    batches = _demonstrations(task.on_cpu, agent, as_policy(agent), derive_rng(task.seed, 0))
    return Decisions.join([decisions for decisions, _ in batches])


def _demonstrations(task: Task, agent: Agent, teacher: Policy, rng: np.random.Generator) -> list[Batch]:
    if len(roles := task.world.rules.roles) == 1:
        return _watch(task, agent, teacher, rng)
    team = Team(dict.fromkeys(roles, teacher))
    return [batch for role in roles for batch in _watch_role(task, agent, team, role, rng)]


def _warm_start(task: Task, agent: Agent, teacher: Policy | None) -> None:
    rng = derive_rng(task.seed, 0)
    batches = _demonstrations(task, agent, teacher or RandomChoice(), rng)
    standardise(agent, Decisions.join([decisions for decisions, _ in batches]))
    if teacher is None:
        return
    optimiser = Adam(agent.parameters(), LEARNING_RATE)
    updates = task.settings.imitation_updates
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.1, updates)
    for index in rng.integers(len(batches), size=updates):
        decisions, actions = batches[index]
        loss = -decisions.log_softmax(agent(decisions))[decisions.offsets[:-1] + actions].mean()
        descend(optimiser, loss)
        schedule.step()
    optimiser.zero_grad()  # The learner must get the same agent from here as from the disk.


def _watch(task: Task, agent: Agent, teacher: Policy, rng: np.random.Generator) -> list[Batch]:
    """As `task.endless` would play, but that observes every step, and is slower to compile."""
    simulator, seen, taken = task.simulator(ENVS), [], []
    see, act = agent.sight(simulator), teacher.actor(simulator)
    reset = cpu_kernel(reset_body(task.world.rules))
    simulator.reset(task.episodes(rng, ENVS))
    upcoming = task.episodes(rng, ENVS)
    for step in range(BATCHES * STEPS_PER_BATCH * STRIDE):
        actions = act()
        if step % STRIDE == 0:
            seen.append(see(simulator.observe()).kept())
            taken.append(torch.from_numpy(actions))
        if ended := np.flatnonzero(simulator.step(actions)["status"]).tolist():
            for env in ended:
                reset(env, env + 1, simulator.batch, upcoming)
            upcoming[ended] = task.episodes(rng, len(ended))
    return _batched(seen, taken)


def _watch_role(task: Task, agent: Agent, team: Team, role: str, rng: np.random.Generator) -> list[Batch]:
    """By itself, since a role that decides seldom would be lost among the others' decisions."""
    simulator, seen, taken = task.simulator(ENVS), [], []
    others = [team.spell(simulator, other) for other in team.players if other != role]
    see = agent.sight(simulator)
    act, stride = team.actor(simulator), STRIDE if role == task.world.rules.roles[0] else 1
    simulator.reset(task.episodes(rng, ENVS))
    for step in range(BATCHES * STEPS_PER_BATCH * stride):
        while (simulator.running & ~simulator.deciding(role)).any():
            for spell in others:
                spell()
        if not simulator.running.all():
            simulator.reset(task.episodes(rng, ENVS))
            continue
        actions = act()
        if step % stride == 0:
            seen.append(see(simulator.observe()).kept())
            taken.append(torch.from_numpy(actions))
        simulator.step(actions)
    return _batched(seen, taken)


def _batched(seen: list[Decisions], taken: list[torch.Tensor]) -> list[Batch]:
    firsts = range(min(BATCHES, len(seen)))
    return [(Decisions.join(seen[first::BATCHES]), torch.cat(taken[first::BATCHES])) for first in firsts]

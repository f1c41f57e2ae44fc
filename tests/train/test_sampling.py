"""The compiled graph networks, held to torch."""

import copy

import numpy as np
import pytest
import torch

from schedlab.agents.scorer import add_start
from schedlab.agents.start.baselines import never_idle
from schedlab.agents.start.formula import StartRule
from schedlab.train.recipe import make_recipe
from schedlab.train.sampling import stepped
from schedlab.train.sampling.compiled import CompiledSampler, new_sampler
from schedlab.train.sampling.stepped import SteppedSampler
from tests.dags import trace_of
from tests.edges import SMALL

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("one_baseline")]

ENVS = 18


def deep_jobs(folder):
    """A chain that is higher than the encoder's levels, with forks, and a small job."""
    rows = ["deep,,s0,,3,1", *(f"deep,,s{n},s{n - 1},2,{n}" for n in range(1, 12)), "deep,,side,s0,4,2"]
    rows += ["deep,,end,side s11,1,1", "flat,,a,,5,2", "flat,,b,,3,1", "flat,,c,a b,2,3"]
    return {"trace": trace_of(folder, rows), "executors": 6, "jobs": 4}


def set_up(world, options, has_start=False, threads=1):
    recipe = make_recipe(world, options | {"imitate": "none", "threads": threads})
    task = recipe.task()
    torch.manual_seed(0)
    actor = recipe.untrained_agent(task)
    if has_start:
        add_start(actor, dict.fromkeys(actor.networks, StartRule()) | never_idle(task.world))
    for name, scales in actor.named_buffers():
        scales.copy_(torch.rand_like(scales) + name.endswith("spread"))
    for name, weights in actor.named_parameters():
        weights.data += 0.1 * torch.randn_like(weights) + 5 * (name.endswith("stop") and not has_start)
    return task, actor


def begun(kind, task, actor):
    simulator = task.simulator(ENVS)
    simulator.reset(task.episodes(np.random.default_rng(0), ENVS))
    role, gauge = ("orchestration", "cluster.cost_mb") if task.world.name == "edge" else ("", "turn.elapsed")
    while (others := simulator.running & ~simulator.deciding(role)).any():
        with simulator.only(others):
            simulator.step(np.zeros(ENVS, int))
    sampler = kind(task, simulator, actor, [role], gauge)
    sampler.refresh()
    return sampler


def replay(monkeypatch, tape):
    actions = iter(tape.steps["action"].T.astype(np.int64))

    def as_on_the_tape(actor, decisions, memory, rng):
        taken, logs = (
            next(actions) * (decisions.offsets.diff() > 0).numpy(),
            decisions.log_softmax(actor(decisions, memory)),
        )
        return taken, logs.numpy().take(decisions.offsets.numpy()[:-1] + taken, mode="clip")

    monkeypatch.setattr(stepped, "sampled", as_on_the_tape)


@pytest.mark.parametrize(("world", "has_start"), [("dag", False), ("dag", True), ("edge", False)])
def test_compiled_networks_play_and_learn_as_torch_does(monkeypatch, tmp_path, world, has_start):
    options = {"agent": "decima", **deep_jobs(tmp_path)} if world == "dag" else {"agent": "kais", **SMALL}
    task, actor = set_up(world, options, has_start)
    fast, slow = begun(new_sampler, task, actor), begun(SteppedSampler, task, copy.deepcopy(actor))
    assert isinstance(fast, CompiledSampler)
    rng, blocks, limits = (
        np.random.default_rng(1),
        {fast: [], slow: []},
        np.where(np.arange(ENVS) % 3, np.inf, fast.read_gauge() + 9),
    )
    while fast.deciding.any() and len(blocks[fast]) < 4:
        block, tape = fast.play(rng, 11, limits)
        replay(monkeypatch, tape)
        expected, seen = slow.play(rng, 11, limits)
        torch.testing.assert_close(block, expected)
        noted = tape.steps["log_probability"].T[block.taken]
        assert noted == pytest.approx(seen.log_probabilities[block.taken], abs=1e-4)
        gains = rng.standard_normal(block.taken.shape, np.float32)
        blocks[fast].append((tape, gains))
        blocks[slow].append((seen, gains))
    assert (fast.simulator.turns["status"] == slow.simulator.turns["status"]).all()

    for sampler in blocks:
        torch.manual_seed(2)
        for weights in sampler.actor.parameters():  # Far enough for some ratios to be clipped.
            weights.data += 0.05 * torch.randn_like(weights)
    assert fast.backward(blocks[fast], 0.1, 0.01) == pytest.approx(
        slow.backward(blocks[slow], 0.1, 0.01), rel=1e-3
    )
    errors = {
        name: float((own.grad - torchs.grad).norm() / (torchs.grad.norm() + 1e-9))
        for (name, own), torchs in zip(actor.named_parameters(), slow.actor.parameters(), strict=True)
        if not name.startswith("networks.dispatch")
    }
    assert not {name: error for name, error in errors.items() if not error < 1e-3}


def test_draws_follow_the_probabilities_and_threads_change_nothing(tmp_path):
    found = []
    for threads in (1, 3):
        sampler = begun(
            new_sampler, *set_up("dag", {"agent": "decima", **deep_jobs(tmp_path)}, threads=threads)
        )
        block, tape = sampler.play(np.random.default_rng(0), 200, np.full(ENVS, np.inf))
        sampler.backward([(tape, np.ones(block.taken.shape, np.float32))], 0, 1)
        found.append([each.grad for each in sampler.actor.parameters()])
    torch.testing.assert_close(*found, rtol=0, atol=0)
    # The surprise of what was drawn is, on average, the entropy.
    _, entropy, _ = sampler.backward([(tape, np.ones(block.taken.shape, np.float32))], 0, 1)
    assert -tape.steps["log_probability"].T[block.taken].sum() == pytest.approx(entropy, rel=0.05)

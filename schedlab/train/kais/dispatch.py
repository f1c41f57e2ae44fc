"""The coordinated multi-agent actor-critic: access points share one actor, and one critic sees them all."""

import os
from concurrent.futures import Future
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from schedlab.agents.critic import Critic, summarise
from schedlab.agents.decisions import Decisions
from schedlab.agents.hardware import torch_threads
from schedlab.agents.network import Agent
from schedlab.agents.scorer import Scorer
from schedlab.agents.team import InRole
from schedlab.envs.edge.features import DISPATCH
from schedlab.envs.engine.simulator import Observation, Simulator
from schedlab.envs.engine.threads import helper_thread
from schedlab.train.kais.gradient import Dispatched, DispatchGradient
from schedlab.train.kais.recorder import CONTEXT, FEATURES, Recorder
from schedlab.train.kais.trainer import Trainer, lead_over_others
from schedlab.train.learner import Task
from schedlab.train.optimiser import Adam, descend
from schedlab.train.policy_gradient import advantages
from schedlab.train.sampling.scorer import Sizes

CRITIC_UPDATES, CRITIC_BATCH, CRITIC_RATE = 8, 1024, 0.003
# The critic's unit, in requests.
VALUE_SCALE = 10
# Simulators number their helpers from 1.
CRITIC_THREAD = 0


class Dispatch(Trainer):
    def __init__(self, task: Task, simulator: Simulator, actor: Agent) -> None:
        scorer = actor.networks[DISPATCH.name]
        assert isinstance(scorer, Scorer)
        self.actor = scorer
        super().__init__(task, simulator, self.actor.parameters())
        recorder = Recorder(simulator, self.settings.hidden, actor.start.get(DISPATCH.name))
        self.width, hosts = recorder.width, simulator.batch.tables.nodes
        self.notes, self.chooser = recorder.notes, InRole(recorder, DISPATCH.role).whole_chooser(simulator)
        self.notes.cursors["notes_imbalance"] = self.settings.paper_reward
        self.cores = np.bincount(hosts["place"], hosts["cores"]).astype(np.float32)
        self.critic = Critic(self.width, CONTEXT + len(self.cores)).to(task.torch_device)
        self.critic_optimiser = Adam(self.critic.parameters(), CRITIC_RATE, fused=True)
        sizes = Sizes(FEATURES, CONTEXT, self.settings.hidden, self.width > FEATURES)
        self.gradient = DispatchGradient(scorer, sizes, simulator.most_choices)
        self._fitting: Future[None] | None = None

    def await_critic(self) -> None:
        """It learns on a thread of its own, since nothing needs it until the next frame has been played."""
        if self._fitting:
            self._fitting.result()

    def play_frame(self, rng: np.random.Generator) -> np.ndarray:
        """Dispatch a frame's requests, learn from them, and return what each environment earned."""
        simulator, cursors, cluster = self.simulator, self.notes.cursors, self.simulator.batch.cluster
        before = self.earned(simulator.turns["total_reward"], cluster["cost_mb"]) - cluster["next"]
        while simulator.deciding(DISPATCH.role).any():
            cursors["steps"], cursors["rows"], cursors["seed"] = 0, 0, rng.integers(2**62, size=len(cursors))
            self.notes.weights[:] = self.actor.raw_weights().numpy(force=True).ravel()
            with self.task.timing("simulation"):
                simulator.play(self.chooser)
            with self.task.timing("learning"):
                self._learn(rng)
        after = self.earned(simulator.turns["total_reward"], cluster["cost_mb"]) - cluster["next"]
        return np.asarray(after - before)

    def _learn(self, rng: np.random.Generator) -> None:
        counts = self.notes.cursors["steps"]
        noted = np.arange(counts.max()) < counts[:, None]
        steps = self.notes.steps[:, : counts.max()]
        decisions = self._decisions(steps["choices"][noted], noted)
        backlogs = np.log1p(self.notes.backlogs[:, : counts.max()][noted] / self.cores)
        states = torch.cat([summarise(decisions), torch.from_numpy(backlogs)], 1).to(self.task.torch_device)
        gains = self._gains(steps, noted, states, rng)
        gains /= gains.std() + 1e-9
        taken = steps["action"][noted], steps["log_probability"][noted], gains.astype(np.float32)
        seen = decisions.candidates.numpy().ravel(), decisions.context.numpy(), decisions.offsets.numpy()
        backward = partial(self.gradient.backward, Dispatched(*seen, *taken))
        for chosen in np.array_split(rng.permutation(len(gains)), min(self.settings.minibatches, len(gains))):
            self.update(
                partial(backward, np.sort(chosen), self.settings.clip, self.entropy_weight), len(chosen)
            )

    def _decisions(self, choices: np.ndarray, noted: np.ndarray) -> Decisions:
        """One environment's after another's."""
        notes, kinds = self.notes, np.zeros(len(choices), np.int64)
        rows = [
            each[: count * self.width]
            for each, count in zip(notes.candidates, notes.cursors["rows"], strict=True)
        ]
        candidates = np.concatenate(rows).reshape(-1, self.width)
        context = notes.context[:, : noted.shape[1]][noted]
        return Decisions.of(Observation(candidates, context, np.pad(choices.cumsum(), (1, 0)), kinds, kinds))

    def _rewards(self, steps: np.ndarray, noted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Less 1 for each request, and the requests of each step: one with a single target goes unasked."""
        cluster = self.simulator.batch.cluster

        def rise(name: str, now: np.ndarray) -> np.ndarray:
            return np.diff(np.where(noted, steps[name], now[:, None]), append=now[:, None])

        sent = rise("request", cluster["next"])
        if self.settings.paper_reward:
            missed = rise("dropped", cluster["dropped"]) / np.maximum(sent, 1)
            return sent * np.expm1(-missed - steps["imbalance"]), sent
        rewards = rise("total_reward", self.simulator.turns["total_reward"])
        return self.earned(rewards, rise("cost_mb", cluster["cost_mb"])) - sent, sent

    def _gains(
        self, steps: np.ndarray, noted: np.ndarray, states: Tensor, rng: np.random.Generator
    ) -> np.ndarray:
        settings, counts = self.settings, noted.sum(1)
        # An environment's last state stands for those that follow it.
        latest = counts.cumsum() - counts + np.minimum(np.arange(noted.shape[1] + 1)[:, None], counts - 1)
        self.await_critic()
        with torch.no_grad():
            values = torch.cat([self.critic(each) for each in torch.split(states, 4 * CRITIC_BATCH)]).cpu()[
                latest
            ]
        rewards, sent = (
            torch.from_numpy(each.T.astype(np.float32, "C")) for each in self._rewards(steps, noted)
        )
        never = torch.zeros_like(sent, dtype=torch.bool)
        gains = advantages(rewards / VALUE_SCALE, values, sent, never, settings.gamma, settings.gae_lambda)
        returns = torch.from_numpy((gains + values[:-1]).numpy().T[noted])
        batches = torch.from_numpy(rng.integers(len(states), size=(CRITIC_UPDATES, CRITIC_BATCH)))
        # Under torchrun, updates are exchanged one at a time.
        if self.task.threads > 1 and self.task.processes.size == 1:
            self._fitting = helper_thread(CRITIC_THREAD, os.getpid()).submit(
                self._fit_critic, states, returns, batches
            )
        else:
            self._fit_critic(states, returns, batches)
        if settings.no_pairing:
            return np.asarray(gains.numpy().T[noted])
        sequences = noted.nonzero()[0] // settings.rollouts
        requests = sequences * self.simulator.length + steps["request"][noted]
        return lead_over_others(gains.numpy().T[noted], requests)

    @torch_threads(1)
    def _fit_critic(self, states: Tensor, returns: Tensor, batches: Tensor) -> None:
        returns = returns.to(states.device)
        for rows in batches.to(states.device):
            values = self.critic(states.index_select(0, rows))
            loss = nn.functional.mse_loss(values, returns.index_select(0, rows))
            descend(self.critic_optimiser, loss)
            self.metrics["value"].append(loss.item())

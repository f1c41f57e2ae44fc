"""The edge world through PettingZoo's turn-based API."""

from typing import ClassVar

import gymnasium
import numpy as np
import pandas as pd
from gymnasium import spaces

from schedlab import settings
from schedlab.agents.lookup import find_one
from schedlab.agents.policy import Policy
from schedlab.agents.team import Team
from schedlab.envs.arrays import FINISHED
from schedlab.envs.edge.features import DISPATCH
from schedlab.envs.edge.orchestration import PICK_NODE
from schedlab.envs.groups import make_endless
from schedlab.envs.padding import INPUT_BOUND, EnvOptions, Padding
from schedlab.envs.registry import make_world
from schedlab.envs.rendering.modes import METADATA, MODES, Rendered, checked_mode, rendered
from schedlab.errors import SchedlabError
from schedlab.eval.tuning import tuned
from schedlab.files import PathLike

try:
    from pettingzoo import AECEnv
except ImportError:
    raise SchedlabError("this needs PettingZoo: pip install 'schedlab[multiagent]'.") from None

FEATURES, CONTEXT = len(DISPATCH.candidate_inputs), len(DISPATCH.context_inputs)
# PettingZoo's `api_test` demands that reset() takes this, which means nothing.
API_TEST_OPTIONS = {"options": 1}
# PettingZoo expects this mode too. It prints the text after every turn.
HUMAN = "human"


class MultiAgentEdge(AECEnv):  # type: ignore[misc]
    """Each access point is an agent, which dispatches its own requests. All earn the same rewards."""

    metadata: ClassVar[dict[str, object]] = METADATA | {
        "name": "schedlab_edge_v0",
        "render_modes": [*MODES, HUMAN],
    }

    def __init__(
        self, orchestrator: PathLike | Policy = "hpa", render_mode: str | None = None, **options: object
    ) -> None:
        """Takes the world's options, `split`, `slots` and `load_spread`."""
        super().__init__()
        chosen = settings.build(EnvOptions, options | {"node_slots": 0})
        endless = make_endless(make_world("edge", options, EnvOptions), 1, chosen)
        self.render_mode = HUMAN if render_mode == HUMAN else checked_mode(render_mode)
        self._padding = Padding(endless.simulator, chosen)
        self.simulator, self._draw, self._rng = endless.simulator, endless.draw, np.random.default_rng()
        world, slots = self.simulator.world, self._padding.slots
        # The engine would also cut an episode off in the orchestrator's turn, which no agent can observe.
        self._step_limit = int(self.simulator.turns["step_limit"][0])
        self.simulator.turns["step_limit"] = np.iinfo(np.int64).max
        team = tuned(world, find_one(world, ("greedy", orchestrator)))
        assert isinstance(team, Team)
        self._team, self._orchestrate = team, team.spell(self.simulator, PICK_NODE.role)
        self.possible_agents = [f"ap_{place}" for place in range(self.simulator.batch.config["places"][0])]
        self.action_spaces = {agent: spaces.Discrete(slots) for agent in self.possible_agents}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=spaces.Box(-INPUT_BOUND, INPUT_BOUND, (CONTEXT + slots * FEATURES,)),
                action_mask=spaces.MultiBinary(slots),
            )
            for agent in self.possible_agents
        }

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "spaces.Discrete[np.int64]":
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, object] | None = None) -> None:
        if options and options != API_TEST_OPTIONS:
            raise SchedlabError(
                f"reset() has no option {min(options)!r}. Give it when you make the environment."
            )
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self.simulator.reset(self._draw(self._rng, 1))
        self.agents = list(self.possible_agents)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self._next_turn(0.0)

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        """The request's features, then each slot's. An agent whose turn it isn't has no request."""
        seen = self._padding.pad(self.simulator.observe())
        flat = np.concatenate([seen["context"][0, :CONTEXT], seen["candidates"][0, :, :FEATURES].ravel()])
        is_asked = agent == self._asked
        return {"observation": flat * is_asked, "action_mask": seen["mask"][0] * is_asked}

    def step(self, action: int | None) -> None:
        if not getattr(self, "agents", None):
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset().")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        actions, masked = self._padding.unpad(action)
        before, self._cumulative_rewards[agent] = self.simulator.turns["score"][0], 0.0
        self.simulator.step(actions)
        with self._team.at_work():
            self._orchestrate()
        self._next_turn(float(self.simulator.turns["score"][0] - before))
        self.infos[agent]["masked_action"] = bool(masked[0])

    def render(self) -> Rendered | None:
        if self.render_mode == HUMAN:
            print(rendered(self._padding, "ansi")[0])
            return None
        return rendered(self._padding, self.render_mode)[0] if self.render_mode else None

    def close(self) -> None:
        """Nothing is open."""

    def schedule(self) -> pd.DataFrame:
        """What the finished episode did: a row a request."""
        return self.simulator.schedule(0)

    def _next_turn(self, reward: float) -> None:
        turn = self.simulator.turns[0]
        self.agent_selection = self._asked = self.agents[turn.actor if turn.choices else 0]
        finished = bool(turn.status == FINISHED)
        self.rewards = dict.fromkeys(self.agents, reward)
        self.terminations = dict.fromkeys(self.agents, finished)
        self.truncations = dict.fromkeys(self.agents, not finished and int(turn.steps) >= self._step_limit)
        self.infos: dict[str, dict[str, object]] = {
            agent: {"score": float(turn.score), "elapsed": float(turn.elapsed)} for agent in self.agents
        }
        self._accumulate_rewards()
        if self.render_mode == HUMAN:
            self.render()

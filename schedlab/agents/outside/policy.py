"""A policy that is shown just what a Gymnasium environment would show it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from schedlab import plugins
from schedlab.agents.policy import Actor, Policy
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.padding import EnvOptions, Padded, Padding
from schedlab.errors import SchedlabError

# From the observations of some environments, and which those are, to their actions.
Act = Callable[[Padded, np.ndarray], object]


@dataclass(eq=False)
class OutsidePolicy(Policy):
    name: str
    begin: Callable[[int], Act]
    """Given how many environments there are."""
    space: spaces.Dict | None = None
    """The one that it was trained on, if it says."""
    plays_in_turn: bool = False
    hint: str = ""
    setting: Callable[[], AbstractContextManager[None]] = nullcontext

    def at_work(self) -> AbstractContextManager[None]:
        return self.setting()

    def actor(self, simulator: Simulator) -> Actor:
        padding, act = self.padding(simulator), self.begin(simulator.envs)

        def actions() -> np.ndarray:
            running, slots = np.flatnonzero(simulator.running), np.zeros(simulator.envs, np.int64)
            seen = {name: array[running] for name, array in padding.pad(simulator.observe()).items()}
            try:
                chosen = np.asarray(act(seen, running))
            except SchedlabError:
                raise
            except Exception as error:
                raise SchedlabError(f"{self.name} failed: {plugins.last_words(error)} {self.hint}") from error
            is_slot = chosen.dtype.kind in "iu" and 0 <= chosen.min() <= chosen.max() < padding.slots
            if chosen.size != len(running) or not is_slot:
                raise SchedlabError(
                    f"{self.name} must give a whole number from 0 to {padding.slots - 1} for an observation, "
                    f"not {chosen.squeeze().tolist()!r:.60}. {self.hint}"
                )
            slots[running] = chosen.ravel()
            return padding.unpad(slots)[0]

        return actions

    def padding(self, simulator: Simulator) -> Padding:
        options = EnvOptions() if self.space is None else _options_of(self.space)
        simulator.shows_graph |= options.node_slots > 0
        padding = Padding(simulator, options)
        if self.space is not None and (ours := _shapes(padding.observation_space)) != _shapes(self.space):
            raise SchedlabError(
                f"{self.name} was trained on observations of {_shapes(self.space)}, and these are of {ours}. "
                "Give the options of its environment or, if that had wrappers, a function that applies them."
            )
        return padding


def _options_of(space: spaces.Dict) -> EnvOptions:
    shapes = {name: each.shape or (1,) for name, each in space.items()}
    slots = shapes.get("mask", (EnvOptions().slots,))[0]
    if "nodes" in shapes and "edges" in shapes:
        return EnvOptions(slots=slots, node_slots=shapes["nodes"][0], edge_slots=shapes["edges"][-1])
    return EnvOptions(slots=slots, node_slots=0)


def _shapes(space: spaces.Dict) -> str:
    return ", ".join(f"{name} {list(space[name].shape or ())}" for name in sorted(space.keys()))

"""The decisions of a rollout, in blocks of neighbouring steps, within a budget of memory."""

import numpy as np

from schedlab.agents.network import Decisions

# Neighbouring steps share most of their graphs, so they are learned from together.
STEPS_PER_BLOCK = 8


class Reservoir:
    """Past the budget it keeps a random sample of the blocks, since graphs can be of any size."""

    def __init__(self, rng: np.random.Generator, budget: int = 2**30) -> None:
        self.blocks: dict[int, list[Decisions]] = {}
        """By their first step."""
        self._rng, self._room, self._steps = rng, budget, 0
        # A block stays while its lot is below the bar, which comes down as room runs out.
        self._lots: dict[int, float] = {}
        self._bar = 1.0

    def add(self, decisions: Decisions) -> None:
        first = self._steps - self._steps % STEPS_PER_BLOCK
        if first == self._steps and (lot := self._rng.random()) < self._bar:
            self.blocks[first], self._lots[first] = [], lot
        self._steps += 1
        if first in self.blocks:
            self.blocks[first].append(decisions.kept())
            self._room -= _bytes(decisions)
        while self._room < 0 and len(self.blocks) > 1:
            unlucky = max(self._lots, key=self._lots.__getitem__)
            self._bar = self._lots.pop(unlucky)
            self._room += sum(map(_bytes, self.blocks.pop(unlucky)))


def _bytes(decisions: Decisions) -> int:
    return sum(array.nbytes for array in (*decisions, *(decisions.graph or ())))

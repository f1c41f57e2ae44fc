"""The dispatcher's policy gradient, compiled."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from schedlab.agents.scorer import Scorer
from schedlab.envs.arrays import Table
from schedlab.envs.engine.jit import Data, compile_cached
from schedlab.train.sampling.scorer import Sizes, scorer_layers, scorer_rules, to_slopes
from schedlab.train.sampling.weights import FlatWeights
from schedlab.train.softmax import softmax


class Dispatched(NamedTuple):
    """B decisions, none of which has a Stop."""

    candidates: Table
    """Flat."""
    context: Table
    offsets: Table
    actions: Table
    log_probabilities: Table
    gains: Table


class DispatchGradient:
    def __init__(self, actor: Scorer, sizes: Sizes, most_choices: int) -> None:
        # An update is too short to share among threads.
        self.weights = FlatWeights(partial(scorer_layers, actor, sizes), threads=1, shares=1)
        self._kernel, self._scores = (
            _kernel(sizes, self.weights.places),
            np.zeros((2, most_choices), np.float32),
        )

    def backward(
        self, noted: Dispatched, chosen: np.ndarray, clip: float, entropy_weight: float
    ) -> np.ndarray:
        """Of the mean loss of the `chosen` decisions. Return their summed losses."""
        shared = self.weights.values, noted, chosen, self._scores, (float(clip), float(entropy_weight))
        return self.weights.backward(lambda _, *outputs: self._kernel(*outputs, shared), 1 / len(chosen))


@cache
def _kernel(sizes: Sizes, places: tuple[int, ...]) -> Callable[..., None]:
    (score, score_back), width = scorer_rules(sizes, places), sizes.row

    def dispatch_gradient(gradient: Table, sums: Table, shared: Data) -> None:
        weights, noted, chosen, scores, terms = shared
        for index in range(len(chosen)):
            at = chosen[index]
            first, choices = noted.offsets[at], noted.offsets[at + 1] - noted.offsets[at]
            candidates, logs, chances = (
                noted.candidates[first * width :],
                scores[0][:choices],
                scores[1][:choices],
            )
            for choice in range(choices):
                logs[choice] = 0
            score(weights, noted.context[at], candidates, logs)
            softmax(logs, chances, choices)
            to_slopes(
                logs, chances, (noted.actions[at], noted.log_probabilities[at], noted.gains[at]), terms, sums
            )
            score_back(weights, gradient, noted.context[at], candidates, chances)

    return compile_cached(dispatch_gradient)

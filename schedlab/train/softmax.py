"""`Decisions.log_softmax` and a draw from it, as rules."""

import math

import numpy as np

from schedlab.envs.arrays import Table
from schedlab.envs.engine.jit import rule

_ZERO, _ONE = np.float32(0), np.float32(1)


@rule
def softmax(logs: Table, chances: Table, others: int) -> None:
    """Stop, which follows the `others`, competes with the best of them alone."""
    top, total = logs[0], _ZERO
    for index in range(1, others):
        top = max(top, logs[index])
    for index in range(others):
        chances[index] = math.exp(logs[index] - top)
        total += chances[index]
    goes_on, log_goes_on = _ONE, _ZERO
    if others < len(logs):
        lead = logs[others] - top
        lesser = math.exp(-abs(lead))
        log_goes_on = -max(lead, _ZERO) - math.log(_ONE + lesser)
        goes_on = (lesser if lead > 0 else _ONE) / (_ONE + lesser)
        logs[others], chances[others] = log_goes_on + lead, (_ONE if lead > 0 else lesser) / (_ONE + lesser)
    shift, share = log_goes_on - top - math.log(total), goes_on / total
    for index in range(others):
        logs[index] += shift
        chances[index] *= share


@rule
def draw(chances: Table, luck: float) -> int:
    action, passed = 0, 0.0 + chances[0]
    while passed <= luck and action + 1 < len(chances):
        action += 1
        passed += chances[action]
    return action

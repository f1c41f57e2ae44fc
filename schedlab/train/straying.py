"""Scaling an agent's scores, so that sampling explores as far as is wanted. Its best choices stay."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from schedlab.agents.decisions import Decisions
from schedlab.agents.network import Agent
from schedlab.agents.scorer import scorer_in

FACTORS = 2 ** np.arange(-8, 10, 0.25)


@torch.no_grad()
def scale_to_stray(agent: Agent, sample: Decisions, share: float) -> None:
    """In each kind of decision, that `share` of the sampled choices is then not a best one."""
    scores = agent(sample)
    for index, kind in enumerate(agent.kinds):
        is_its = (sample.kinds == index) & (sample.offsets.diff() > 1)
        if is_its.any():
            straying = partial(_straying, sample.take(is_its.nonzero()[:, 0]), scores[is_its[sample.owner]])
            factor = min(FACTORS, key=lambda factor: abs(straying(factor) - share))
            scorer_in(agent, kind.name).output.mul_(float(factor))


def _straying(decisions: Decisions, scores: Tensor, factor: float) -> float:
    top = torch.segment_reduce(scores, "max", offsets=decisions.offsets)
    chances = decisions.log_softmax(float(factor) * scores).exp()
    return float(chances[scores < top[decisions.owner]].sum() / len(top))

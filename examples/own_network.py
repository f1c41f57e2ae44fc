"""A torch network of your own, which also sees a summary of the other candidates.

schedlab train batch --agent ppo --network examples/own_network.py:DeepSet --out runs/deep-set
schedlab compare batch runs/deep-set --network examples/own_network.py:DeepSet
"""

import torch
from torch import nn


class DeepSet(nn.Module):
    def __init__(self, candidate_features, context_features, units=32):
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(candidate_features, units), nn.ReLU())
        self.summarise = nn.Linear(units + context_features, units)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(units, 1))

    def forward(self, candidates, context, owner):
        """candidates [N, F] and context [B, G]; owner [N] is each candidate's decision. Gives N scores."""
        embedded = self.embed(candidates / 4)
        total = torch.zeros(len(context), embedded.shape[1]).index_add(0, owner, embedded)
        mean = total / torch.bincount(owner, minlength=len(context)).clamp(min=1)[:, None]
        summary = self.summarise(torch.cat([mean, context / 4], dim=1))
        return self.score(embedded + summary[owner])

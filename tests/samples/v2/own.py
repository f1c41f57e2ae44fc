"""A user's network, whose digest the run `own-network` holds."""

import torch


class Linear(torch.nn.Module):
    def __init__(self, candidate_features, context_features):
        super().__init__()
        self.layer = torch.nn.Linear(candidate_features, 1)

    def forward(self, candidates, context, owner):
        return self.layer(candidates)[:, 0]

"""Telling that training has blown up, before its weights are judged or saved."""

from schedlab.train.learner import Learner

# The product of two larger weights is no 32-bit float.
LARGEST_WEIGHT = 1e18


def has_wild_weights(learner: Learner) -> bool:
    """Quick enough for every iteration."""
    return not all((each.abs() < LARGEST_WEIGHT).all() for each in learner.agent.parameters())


def has_diverged(learner: Learner) -> bool:
    """Adam stands still for good once a moment is infinite. A user's own state may well hold infinity."""
    state = learner.state()
    return (
        has_wild_weights(learner)
        or any(each.isnan().any() for each in (*learner.agent.buffers(), *state.values()))
        or any(each.isinf().any() for name, each in state.items() if name.startswith("optimiser."))
    )

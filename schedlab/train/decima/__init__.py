"""Decima's learner: policy gradients, where rollouts of the same arrivals are each other's baseline."""

"""What the edge world adds to evaluation: it needs tuned baselines, which `envs` may not import."""

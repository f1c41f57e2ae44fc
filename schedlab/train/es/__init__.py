"""Evolution strategies: mirrored perturbations of the built-in network play whole episodes, compiled."""

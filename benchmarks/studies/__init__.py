"""How each world's agents do against its baselines. `WORLD.toml` plans the runs and the comparisons."""

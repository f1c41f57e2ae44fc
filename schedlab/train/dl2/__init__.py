"""DL2 (Peng et al., 2021): an actor-critic with prioritised replay and job-aware exploration."""

"""Jobs that have their GPUs to themselves."""

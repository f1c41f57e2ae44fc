"""Train cluster schedulers."""

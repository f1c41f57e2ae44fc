"""What all observers share. An observer turns another simulator's records into a world's features."""

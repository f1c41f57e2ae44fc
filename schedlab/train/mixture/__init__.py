"""Learning which baseline to follow: evolution strategies over the weights of a `Mixture`."""

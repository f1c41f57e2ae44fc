"""`schedlab explain`: what drives a policy, why one job waited, and the nearest short formula."""

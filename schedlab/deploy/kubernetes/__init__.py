"""A policy as an extender of kube-scheduler."""

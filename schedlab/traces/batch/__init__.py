"""Logs of rigid jobs."""

"""Rigid jobs with user estimates on P processors. docs/batch.md is the manual."""

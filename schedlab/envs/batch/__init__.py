"""Rigid jobs with user estimates on P processors. docs/worlds/batch.md is the manual."""

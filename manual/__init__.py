"""The tools that make the manual: `reference` writes docs/reference from the code, and `site` the website."""

from pathlib import Path

ROOT = Path(__file__).parents[1]

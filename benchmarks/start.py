"""The seconds on one core until `train` begins to learn, or until another command ends."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

CACHES = ("NUMBA_CACHE_DIR", "SCHEDLAB_CACHE")


def cold_and_warm(command: str) -> dict[str, float]:
    """With no kernel or tuned value on disk, and then a second time. Its children inherit its one core."""
    psutil.Process().cpu_affinity(psutil.Process().cpu_affinity()[:1])
    words = [os.path.expandvars(word) for word in command.split()]
    with TemporaryDirectory() as folder:
        environment = os.environ | {name: str(Path(folder, name)) for name in CACHES}
        return {run: _seconds([*words, "--device", "cpu"], environment) for run in ("cold", "warm")}


def _seconds(words: list[str], environment: dict[str, str]) -> float:
    is_training = words[0] == "train"
    command = [sys.executable, "-m", "benchmarks.first_iteration" if is_training else "schedlab", *words]
    with TemporaryDirectory() as folder:
        began = time.time()
        output = subprocess.check_output(command, cwd=folder, env=environment)
        return (float(output.split()[-1]) if is_training else time.time()) - began

"""Speed beside an earlier release. That is unpacked in the working folder, where it keeps its kernels."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.plan import Options
from benchmarks.running import ROOT
from benchmarks.store import Figures

THREADS = 2
STEPPING, LEARNERS = (Path(__file__).with_name(name) for name in ("stepping.py", "learners.py"))


def steps(commit: str, world: str, as_released: Options, steps: int, repeats: int) -> Figures:
    """Each side's rounds of so many steps of a batch. The first round compiles and builds queues up."""
    sides = {
        "release": start(commit, STEPPING, world, "{}", 1),
        "one": start(None, STEPPING, world, json.dumps(as_released), 1),
        "two": start(None, STEPPING, world, json.dumps(as_released), THREADS),
    }
    with ExitStack() as stack:
        for process in sides.values():
            stack.enter_context(process)
        rounds = [{side: _ask(each, steps) for side, each in sides.items()} for _ in range(1 + repeats)][1:]
    return {side: {key: [each[side][key] for each in rounds] for key in rounds[0][side]} for side in sides}


def learning(commit: str, agent: str, world: str, as_released: Options, seconds: float) -> Figures:
    """One side after the other, each on two threads."""
    figures = {}
    for side, (source, given) in {"release": (commit, {}), "two": (None, as_released)}.items():
        flags = [f"{name}={value}" for name, value in given.items()]
        flags += [f"--threads={THREADS}", f"--seconds={seconds}"]
        output, _ = start(source, LEARNERS, world, agent, *flags).communicate()
        figures[side] = json.loads(output.splitlines()[-1])
    return figures


def start(commit: str | None, *words: object) -> "subprocess.Popen[str]":
    """Python, with that commit's schedlab, or else with this one."""
    return subprocess.Popen(
        [sys.executable, "-P", *map(str, words)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | ({"PYTHONPATH": str(_unpacked(commit))} if commit else {}),
    )


def _ask(process: "subprocess.Popen[str]", steps: int) -> Figures:
    assert process.stdin
    assert process.stdout
    print(steps, file=process.stdin, flush=True)
    return dict(json.loads(process.stdout.readline()))


def _unpacked(commit: str) -> Path:
    folder = Path(commit, "schedlab").resolve()
    if not folder.exists():
        archive, staged = subprocess.check_output(["git", "-C", ROOT, "archive", commit]), mkdtemp(dir=".")
        subprocess.run(["tar", "-xC", staged], input=archive, check=True)
        if not folder.exists():  # Another measurement may have been quicker.
            Path(staged).rename(commit)
    return folder.parent

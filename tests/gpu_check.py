"""Hold every rule set on the GPU to the CPU, and write the speed figures: `make gpu-check`.

It needs no installation and no network, and it ends in time whatever happens: what is still running then
is stopped, and reported. The status is 1 if a check failed, 2 if none can run, and 3 if time ran out.
"""

# It imports only the standard library, and runs as a script, so that it can say what else is missing.
import argparse
import json
import os
import re
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PASSED, FAILED, UNFINISHED, SKIPPED = "passed", "FAILED", "unfinished", "skipped"
# The checks run side by side for at most this share of the time. The timings then have the machine alone.
CHECKING_SHARE = 0.6
# So many processes share each rule set's baselines.
SHARDS = 3


class Session:
    """Runs the tasks of gpu_tasks.py, each in a process, and keeps what they report in a file."""

    def __init__(self, out, versions, site):
        self.out, self.versions, self.results, self._lock = out, versions, [], Lock()
        path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH"), site]))
        self._environment = os.environ | {"PYTHONPATH": path, "OMP_WAIT_POLICY": "PASSIVE"}

    def run(self, deadline, *task):
        """Its results, with one more if it didn't end by itself."""
        began, command = time.monotonic(), [sys.executable, "-m", "tests.gpu_tasks", *map(str, task)]
        output, ending = b"", (UNFINISHED, "time ran out")
        if began < deadline:
            try:
                done = subprocess.run(
                    command, cwd=ROOT, env=self._environment, capture_output=True, timeout=deadline - began
                )
                output = done.stdout
                ending = done.returncode and (FAILED, done.stderr.decode() or f"status {done.returncode}")
            except subprocess.TimeoutExpired as late:
                output = late.stdout or b""
        results = [json.loads(line) for line in output.splitlines()]
        if ending:
            results.append({"name": " ".join(map(str, task)), "outcome": ending[0], "detail": ending[1]})
        self._note(results)
        return results

    def _note(self, results):
        with self._lock:
            self.results += results
            self.out.write_text(json.dumps({"versions": self.versions, "results": self.results}, indent=1))
            for result in results:
                detail = str(result["detail"] or "").strip().rpartition("\n")[2]
                print(f"{result['outcome']:10} {result['name']}  {detail}".rstrip(), flush=True)


def installed_versions():
    """By the requirement as pyproject.toml words it, with None for what is missing."""
    wanted = [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["cuda"], "pytest"]
    return {each.partition(";")[0]: _version(re.match(r"[\w-]+", each)[0]) for each in wanted}


def _version(package):
    return next((found.version for found in metadata.distributions(name=package)), None)


def declare_schedlab(site):
    """Checkpoints note schedlab's version, which only an installation would tell."""
    (folder := Path(site, f"schedlab-{PROJECT['version']}.dist-info")).mkdir()
    (folder / "METADATA").write_text(f"Name: schedlab\nVersion: {PROJECT['version']}\n")


def check(session, names, processes, deadline):
    """What matters most goes first."""
    tasks = [("essentials", name) for name in names] + [("commands",)]
    tasks += [("rehearsal", name) for name in names]
    tasks += [("baselines", name, shard, SHARDS) for shard in range(SHARDS) for name in names]
    with ThreadPoolExecutor(processes) as pool:
        list(pool.map(lambda task: session.run(deadline, *task), tasks))


def measure(session, names, device, deadline):
    """One may take twice its share of the time that is left, so that a slow one can't use up all."""
    for index, name in enumerate(names):
        now = time.monotonic()
        session.run(min(deadline, now + 2 * (deadline - now) / (len(names) - index)), "speed", name, device)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CASE", help="of tests/gpu_cases.py; all by default")
    parser.add_argument("--minutes", type=float, default=9, help="the limit for everything; 9")
    parser.add_argument("--processes", type=int, default=os.cpu_count(), help="checks at once; one a core")
    parser.add_argument("--out", type=Path, default=ROOT / "runs/gpu-check.json", help="runs/gpu-check.json")
    chosen, began, versions = parser.parse_args(arguments), time.monotonic(), installed_versions()
    deadline = began + 60 * chosen.minutes
    chosen.out.parent.mkdir(parents=True, exist_ok=True)
    if missing := [name for name, version in versions.items() if version is None]:
        print(f"This Python lacks {', '.join(missing)}. Not all are needed, so the checks try without.")
        print("To add one, `pip install --target DIR` it on a like machine, and put DIR on PYTHONPATH.")
    with TemporaryDirectory() as site:
        declare_schedlab(site)
        session = Session(chosen.out, versions, site)
        *_, found = session.run(deadline, "machine", *chosen.names)
        if found["outcome"] != PASSED:
            print("Nothing was checked.")
            return 2
        names = found["detail"]["cases"]
        check(session, names, chosen.processes, began + CHECKING_SHARE * (deadline - began))
        measure(session, names, "cuda", deadline)
        outcomes = [result["outcome"] for result in session.results]
        measure(session, names, "cpu", deadline)  # For comparison, as far as time allows.
    counts = ", ".join(f"{outcomes.count(each)} {each}" for each in dict.fromkeys(outcomes))
    print(f"{counts}, in {time.monotonic() - began:.0f} s. Figures and tracebacks are in {chosen.out}.")
    return 1 if FAILED in outcomes else 3 if UNFINISHED in outcomes else 0


if __name__ == "__main__":
    sys.exit(main())

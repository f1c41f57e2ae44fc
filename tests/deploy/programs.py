"""Starting, awaiting and stopping the programs of a test, all on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
import urllib3
import yaml

SAMPLES = Path(__file__).parents[1] / "samples" / "v1"
PATIENCE_S = 180


def require(name, is_installed):
    """For what `make simulators` installs."""
    if not is_installed:
        assert not os.environ.get("SCHEDLAB_SIMULATORS"), f"{name} is missing"
        pytest.skip(f"`make simulators` installs {name}")


def free_ports(count):
    with ExitStack() as held:
        listeners = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


def eventually(check, *programs):
    """Polls until `check` gives something true, and gives that. Fails at once if a program has ended."""
    deadline, pause = time.monotonic() + PATIENCE_S, 0.005
    while not (found := check()):
        for program in programs:
            assert program.process.poll() is None, f"it ended:\n{program.output[-3000:]}"
        assert time.monotonic() < deadline, "\n".join(["in vain", *(p.output[-3000:] for p in programs)])
        time.sleep(pause)
        pause = min(2 * pause, 0.2)
    return found


def answers(http, url):
    try:
        return http.request("GET", url, retries=False, timeout=5).status == 200
    except urllib3.exceptions.HTTPError:
        return False


def write_kubeconfig(path, server, token="none", authority=None):
    cluster = {"server": server} | ({"certificate-authority": str(authority)} if authority else {})
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    path.write_text(yaml.safe_dump(config))
    return path


def read_metrics(text):
    samples = (line.rpartition(" ") for line in text.splitlines() if not line.startswith("#"))
    return {name: float(value) for name, _, value in samples}


def _heed_interrupts():
    """A shell starts its background jobs with SIGINT ignored, and their children would inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Program:
    def __init__(self, log, *command):
        self.log = log
        with log.open("w") as stream:
            self.process = subprocess.Popen(
                [*map(str, command)], stdout=stream, stderr=subprocess.STDOUT, preexec_fn=_heed_interrupts
            )

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Served(Program):
    """`schedlab serve`, in a process of its own."""

    def __init__(self, log, policy, kubeconfig, port, *flags, http=None):
        options = ("--kubeconfig", kubeconfig, "--port", port, *flags)
        super().__init__(log, sys.executable, "-m", "schedlab", "serve", policy, *options)
        self.url = f"{'https' if '--tls-cert' in flags else 'http'}://127.0.0.1:{port}"
        self.http = http or urllib3.PoolManager()

    def await_ready(self):
        eventually(lambda: answers(self.http, f"{self.url}/readyz"), self)

    def metrics(self):
        return read_metrics(self.http.request("GET", f"{self.url}/metrics").data.decode())

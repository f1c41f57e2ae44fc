import signal

import pytest
import torch

from schedlab import train_agent
from schedlab.agents import checkpoint
from schedlab.train.es.learner import Es
from schedlab.train.registry import find_learner
from schedlab.train.validation import Validator
from tests.toy import TOY


def last(folder):
    return checkpoint.load(folder / "last.safetensors")


def signal_in(monkeypatch, owner, method, call, *signals):
    """At the start of that call of it, counted from 0."""
    real, calls = getattr(owner, method), iter(range(10**6))

    def signalled(*arguments):
        for number in signals if next(calls) == call else ():
            signal.raise_signal(number)
        return real(*arguments)

    monkeypatch.setattr(owner, method, signalled)


@pytest.mark.parametrize(
    ("agent", "signals", "status"),
    [
        ("es --pairs 2", [signal.SIGINT], 130),
        ("es --pairs 2", [signal.SIGTERM, signal.SIGTERM], 143),
        ("ppo --envs 4 --horizon 8", [signal.SIGTERM], 143),
        ("sb3-ppo --envs 4 --horizon 8", [signal.SIGTERM], 143),
    ],
)
def test_a_signal_ends_the_iteration_and_saves(cli, tmp_path, monkeypatch, agent, signals, status):
    signal_in(monkeypatch, find_learner(agent.split()[0]), "improve", 2, *signals)
    result = cli("train", TOY, "--agent", *agent.split(), "--minutes", 60, "--out", "run")
    assert (result[0], "run is saved" in result[2]) == (status, True)
    assert last(tmp_path / "run").metadata.iterations == 3
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_second_ctrl_c_stops_at_once(cli, tmp_path, monkeypatch):
    signal_in(monkeypatch, Es, "improve", 2, signal.SIGINT, signal.SIGINT)
    assert cli("train", TOY, "--pairs", 2, "--minutes", 60, "--out", "run")[0] == 130
    assert last(tmp_path / "run").metadata.iterations == 1


@pytest.mark.parametrize(
    ("owner", "method", "call"),
    [(Es, "improve", 0), (Validator, "__init__", 0), (Es, "improve", 1), (Validator, "judge", 1)],
)
def test_a_signal_at_a_seeds_start_or_end_stops_the_run_which_resumes_as_if_unbroken(
    tmp_path, monkeypatch, owner, method, call
):
    options = {"steps": 96, "pairs": 2, "validations": 1, "seeds": 2}
    whole = train_agent(TOY, out=tmp_path / "whole", **options).out
    signal_in(monkeypatch, owner, method, call, signal.SIGTERM)
    with pytest.raises(KeyboardInterrupt) as stop:
        train_agent(TOY, out=tmp_path / "parts", **options)
    assert (stop.value.code, (tmp_path / "parts" / "seed-1").exists()) == (143, False)
    parts = train_agent(TOY, resume=True, out=tmp_path / "parts").out
    for seed in ("seed-0", "seed-1"):
        assert [point.steps for point in last(parts / seed).metadata.curve] == [0, 96]
        for name in ("best.safetensors", "last.safetensors"):
            resumed, unbroken = (checkpoint.load(run / seed / name).weights for run in (parts, whole))
            torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)


def test_sigterm_before_training_leaves_nothing_in_the_way(cli, tmp_path, monkeypatch):
    signal_in(monkeypatch, Es, "__init__", 0, signal.SIGTERM)
    assert cli("train", TOY, "--pairs", 2, "--out", "run")[0] == 143
    assert not list(tmp_path.iterdir())


def test_a_program_keeps_its_own_handler_of_sigterm(tmp_path, monkeypatch):
    heard = []
    signal_in(monkeypatch, Es, "improve", 0, signal.SIGTERM)
    before = signal.signal(signal.SIGTERM, lambda *_: heard.append(True))
    try:
        assert (train_agent(TOY, steps=96, pairs=2, out=tmp_path).steps, heard) == (96, [True])
    finally:
        signal.signal(signal.SIGTERM, before)

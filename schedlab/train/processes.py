"""The processes that `torchrun` has started for one run, and their gradients. Without it, there is one."""

import atexit
import os
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

import torch
from torch import Tensor, distributed
from torch.distributed import PrefixStore, ProcessGroup, Store  # type: ignore[attr-defined]
from torch.distributed.rendezvous import rendezvous
from torch.optim import Optimizer

from schedlab.errors import SchedlabError
from schedlab.train.optimiser import parameters_of

# The others wait while the first compiles, tunes the baselines and validates.
PATIENCE = timedelta(hours=6)


@dataclass(frozen=True)
class Processes:
    rank: int = 0
    size: int = 1
    local_rank: int = 0
    local_size: int = 1
    """Those on this machine."""
    group: ProcessGroup | None = None

    def broadcast(self, content: bytes) -> bytes:
        """The first process's content, in all of them. torch's calls for objects would send pickles."""
        length = torch.tensor(len(content))
        with _connected():
            distributed.broadcast(length, 0, self.group)
            buffer = bytearray(content if self.rank == 0 else int(length))
            distributed.broadcast(torch.frombuffer(buffer, dtype=torch.uint8), 0, self.group)
        return bytes(buffer)

    def total(self, values: Tensor) -> Tensor:
        if self.size == 1:
            return values
        summed = values.to("cpu", copy=True)
        with _connected():
            distributed.all_reduce(summed, group=self.group)
        return summed.to(values.device)

    def share_of(self, count: int) -> slice:
        return slice(count * self.rank // self.size, count * (self.rank + 1) // self.size)


ALONE = Processes()


def is_under_torchrun() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


@cache
def joined() -> Processes:
    """Gradients are a few thousand numbers, so Gloo carries them, from a GPU too."""
    if not is_under_torchrun():
        return ALONE
    rank, size, local_rank, local_size = (
        int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")
    )
    if not distributed.is_initialized():
        store, *_ = next(rendezvous("env://", timeout=PATIENCE))
        fresh = PrefixStore(_name_of_attempt(store, rank, size), store)
        distributed.init_process_group("gloo", timeout=PATIENCE, world_size=size, rank=rank, store=fresh)
        atexit.register(distributed.destroy_process_group)
    group = distributed.new_group(backend="gloo", timeout=PATIENCE)
    return Processes(rank, size, local_rank, local_size, group)


def _name_of_attempt(store: Store, rank: int, size: int) -> str:
    """torchrun's store outlives a restart, and holds the dead processes' addresses.

    Its count of restarts differs between machines, so the first process makes up a name. The others ask
    under the latest name that they see, until the answer shows that it is a living process's.
    """
    own = secrets.token_hex(8)
    if rank == 0:
        store.set("schedlab/attempt", own)
        for other in range(1, size):
            store.set(store.get(f"{own}/asks/{other}").decode(), own)
        return own
    while not store.check([own]):
        store.set(f"{store.get('schedlab/attempt').decode()}/asks/{rank}", own)
        time.sleep(0.05)
    return store.get(own).decode()


@contextmanager
def _connected() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise SchedlabError("another process of this run has stopped, so this one does too.") from error


class SharedGradients:
    """Every step of a learner's optimisers is taken by all processes, on the mean gradient.

    A process may have more steps to take than another, or take its optimisers in another order.
    So each exchange has room for every parameter, and one that has run out of steps follows in `finish`.
    """

    def __init__(self, processes: Processes) -> None:
        self._processes, self._is_following = processes, False
        self._optimisers: list[Optimizer] = []

    def share(self, optimisers: Iterable[Optimizer]) -> None:
        """They all begin with the first process's parameters."""
        for optimiser in optimisers:
            self._optimisers.append(optimiser)
            optimiser.register_step_pre_hook(self._before_step)
            for parameter in parameters_of(optimiser):
                parameter.data.copy_(self._processes.total(parameter.data * (self._processes.rank == 0)))

    def finish(self) -> None:
        """Take the steps that others still take. It follows every iteration, but a learner may be earlier."""
        while self._optimisers and self._exchange(None):
            pass

    def _before_step(self, optimiser: Optimizer, *_: object) -> None:
        if not self._is_following:
            self._exchange(optimiser)

    def _exchange(self, own: Optimizer | None) -> bool:
        """Give `own` its mean gradients, and step the others on theirs. Return whether anybody steps."""
        pieces = [
            _counted(parameter, parameter.grad if optimiser is own else None)
            for optimiser in self._optimisers
            for parameter in parameters_of(optimiser)
        ]
        pieces.append(torch.tensor([float(own is not None)]))
        *sums, stepping = torch.split(self._processes.total(torch.cat(pieces)), [*map(len, pieces)])
        for optimiser in self._optimisers:
            means = {parameter: _mean(parameter, sums.pop(0)) for parameter in parameters_of(optimiser)}
            if optimiser is own:
                own_means = means
            elif any(mean is not None for mean in means.values()):
                self._follow(optimiser, means)
        if own:
            _set_gradients(own_means)
        return bool(stepping)

    def _follow(self, optimiser: Optimizer, means: dict[Tensor, Tensor | None]) -> None:
        """This process's own gradients stay, since its step with them may be yet to come."""
        waiting = {parameter: parameter.grad for parameter in means}
        _set_gradients(means)
        self._is_following = True
        optimiser.step()
        self._is_following = False
        _set_gradients(waiting)


def _counted(parameter: Tensor, gradient: Tensor | None) -> Tensor:
    """The gradient, and then a 1 if there is one. Every process must send the same type of number."""
    if gradient is None:
        return torch.zeros(parameter.numel() + 1)
    return torch.cat([gradient.flatten().float().cpu(), torch.ones(1)])


def _mean(parameter: Tensor, summed: Tensor) -> Tensor | None:
    return (summed[:-1] / summed[-1]).view_as(parameter).to(parameter) if summed[-1] else None


def _set_gradients(gradients: dict[Tensor, Tensor | None]) -> None:
    for parameter, gradient in gradients.items():
        parameter.grad = gradient

"""One agent on several traces. Each trace has a learner, and they take iterations in turn."""

import json
from collections.abc import Mapping

import numpy as np
from torch import Tensor
from torch.optim import Optimizer

from schedlab.agents.network import Agent
from schedlab.envs.engine.simulator import Simulator
from schedlab.errors import SchedlabError
from schedlab.train.learner import Learner, Task


class SuiteLearner(Learner):
    """Each learner takes up the `state` of the one before it, as it would in a resumed run."""

    def __init__(self, kind: type[Learner], tasks: Mapping[str, Task], agent: Agent) -> None:
        first, *others = tasks.values()
        super().__init__(first, agent)
        for task in others:
            task.seconds, task.now, task.gradients = first.seconds, first.now, first.gradients
        self.learners = {name: kind(task, agent) for name, task in tasks.items()}
        self._turns = list(self.learners.values())
        self._latest = self._turns[0]
        self.averages_gradients = kind.averages_gradients  # type: ignore[misc]
        self.notices = list(dict.fromkeys(notice for each in self._turns for notice in each.notices))
        self._require_same_shapes()

    def improve(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        learner = self._turns[iteration % len(self._turns)]
        if learner is not self._latest:
            learner.restore(_shared(self._latest) | _own(learner))
            self._latest = learner
        return learner.improve(iteration, progress)

    def named_optimisers(self) -> dict[str, Optimizer]:
        return {
            _prefix(trace) + name: optimiser
            for trace, learner in self.learners.items()
            for name, optimiser in learner.named_optimisers().items()
        }

    def state(self) -> dict[str, Tensor]:
        return _shared(self._latest) | {
            _prefix(trace) + name: value
            for trace, learner in self.learners.items()
            for name, value in _own(learner).items()
        }

    def restore(self, state: dict[str, Tensor]) -> None:
        shared = {name: value for name, value in state.items() if not name.startswith("trace/")}
        for trace, learner in self.learners.items():
            prefix = _prefix(trace)
            own = {name.removeprefix(prefix): each for name, each in state.items() if name.startswith(prefix)}
            learner.restore(shared | own)

    @property
    def tail_weight(self) -> float:
        return self._latest.tail_weight

    def worth_of_episodes(self, played: Simulator) -> np.ndarray:
        return self._latest.worth_of_episodes(played)

    def has_diverged(self) -> bool:
        return super().has_diverged() or self._latest.has_diverged()

    def _require_same_shapes(self) -> None:
        first, *others = self.learners
        shapes = {
            trace: {name: value.shape for name, value in _shared(learner).items()}
            for trace, learner in self.learners.items()
        }
        for other in others:
            for name in shapes[first].keys() & shapes[other].keys():
                if shapes[first][name] != shapes[other][name]:
                    raise SchedlabError(
                        f"{type(self._latest).__name__}'s state '{name}' has one shape on '{first}' and "
                        f"another on '{other}'. Name it in the learner's `per_trace`, or train on each alone."
                    )


def _prefix(trace: str) -> str:
    """In quotes, so that no trace's prefix begins another's."""
    return f"trace/{json.dumps(trace)}/"


def _shared(learner: Learner) -> dict[str, Tensor]:
    return {name: each for name, each in learner.state().items() if not name.startswith(learner.per_trace)}


def _own(learner: Learner) -> dict[str, Tensor]:
    return {name: each for name, each in learner.state().items() if name.startswith(learner.per_trace)}

"""Train cluster schedulers by reinforcement learning, and see honestly whether they beat the heuristics.

The names in `__all__` are the public API, with `MultiAgentEdge` and `serve`, which need extras. Each is
imported on first use, so `import schedlab` stays quick.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from schedlab.envs.registry import register_with_gymnasium
from schedlab.errors import SchedlabError as SchedlabError

if TYPE_CHECKING:
    from schedlab.agents.heuristic import heuristic as heuristic
    from schedlab.agents.network import Decisions as Decisions
    from schedlab.agents.sb3_policy import CandidatePolicy as CandidatePolicy
    from schedlab.benchmark import bench as bench
    from schedlab.deploy.export import export as export
    from schedlab.deploy.kubernetes.serving import serve as serve
    from schedlab.deploy.portable import load_policy as load_policy
    from schedlab.envs.sb3_env import Sb3VecEnv as Sb3VecEnv
    from schedlab.eval.comparison import compare as compare
    from schedlab.eval.conformance import check_world as check_world
    from schedlab.eval.edge.multiagent import MultiAgentEdge as MultiAgentEdge
    from schedlab.eval.replaying import replay as replay
    from schedlab.listing import list_worlds as list_worlds
    from schedlab.traces.commands import convert_trace as convert_trace
    from schedlab.traces.commands import generate_trace as generate_trace
    from schedlab.traces.commands import inspect_trace as inspect_trace
    from schedlab.traces.fetching import fetch_trace as fetch_trace
    from schedlab.train.learner import Learner as Learner
    from schedlab.train.learner import Task as Task
    from schedlab.train.training import train_agent as train_agent

_HOMES = {
    "CandidatePolicy": "agents.sb3_policy",
    "Decisions": "agents.network",
    "Learner": "train.learner",
    "MultiAgentEdge": "eval.edge.multiagent",
    "Sb3VecEnv": "envs.sb3_env",
    "Task": "train.learner",
    "bench": "benchmark",
    "check_world": "eval.conformance",
    "compare": "eval.comparison",
    "convert_trace": "traces.commands",
    "export": "deploy.export",
    "fetch_trace": "traces.fetching",
    "generate_trace": "traces.commands",
    "heuristic": "agents.heuristic",
    "inspect_trace": "traces.commands",
    "list_worlds": "listing",
    "load_policy": "deploy.portable",
    "replay": "eval.replaying",
    "serve": "deploy.kubernetes.serving",
    "train_agent": "train.training",
}
__all__ = ["SchedlabError", *(name for name in _HOMES if name not in ("MultiAgentEdge", "serve"))]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'schedlab' has no attribute '{name}'")
    return resolve_name(f"schedlab.{_HOMES[name]}:{name}")


def __dir__() -> list[str]:
    return __all__


register_with_gymnasium()

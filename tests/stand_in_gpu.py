"""A GPU for torch that computes on the CPU, and refuses what a real one would.

torch's fake tensors have no values, so no learner's loop can run on them.
"""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from schedlab.envs.engine.simulator import Simulator

CPU, CUDA = torch.device("cpu"), torch.device("cuda")
# These take tensors of both devices.
CROSSING = ("copy_", "_has_compatible_shallow_copy_type", "backward")


def is_there(tensor):
    return getattr(tensor.untyped_storage(), "on_gpu", False)


def put_there(result, there=True):
    for tensor in filter(torch.is_tensor, tree_leaves(result)):
        tensor.untyped_storage().on_gpu = there
    return result


def names_gpu(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


class StandInGpu(TorchFunctionMode):
    """A tensor's storage is marked with its device."""

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        keywords, name = dict(keywords or {}), function.__name__
        tensors = [each for each in tree_leaves((arguments, keywords)) if torch.is_tensor(each)]
        if name == "__get__" and (asked := function.__self__.__name__) in ("device", "is_cpu"):
            return (CUDA if is_there(tensors[0]) else CPU) if asked == "device" else not is_there(tensors[0])
        if name in ("to", "cpu"):
            return self._moved(function, arguments, keywords)
        if function is torch._C._nn._parse_to or name in ("__set__", "device"):
            return function(*arguments, **keywords)
        there = any(map(is_there, tensors))
        if name in ("numpy", "__array__") and there and not keywords.get("force"):
            raise TypeError("NumPy can't read a tensor on the GPU")
        if (device := keywords.get("device")) is not None:
            result = function(*arguments, **keywords | {"device": CPU})
            return (
                put_there(result.clone(), names_gpu(device))
                if is_there(result) != names_gpu(device)
                else result
            )
        if name in CROSSING:
            return function(*arguments, **keywords)
        is_indexing_there = name in ("__getitem__", "__setitem__") and is_there(arguments[0])
        checked = [each for each in arguments[2:] if torch.is_tensor(each)] if is_indexing_there else tensors
        if there and not all(is_there(each) or each.dim() == 0 for each in checked):
            raise RuntimeError(f"{name} got tensors on both the CPU and the GPU")
        result = function(*arguments, **keywords)
        return put_there(result) if there else result

    def _moved(self, function, arguments, keywords):
        tensor, *targets = arguments
        there = is_there(tensor) and function.__name__ != "cpu"
        for target in (*targets, keywords.get("device")):
            if torch.is_tensor(target) or isinstance(target, str | torch.device):
                there = is_there(target) if torch.is_tensor(target) else names_gpu(target)
        keywords = {name: CPU if names_gpu(value) else value for name, value in keywords.items()}
        result = function(tensor, *(CPU if names_gpu(each) else each for each in targets), **keywords)
        return put_there(result if there == is_there(tensor) else result.clone(), there)


class ResidentStandIn(Simulator):
    """It shows what `ResidentSimulator` does, but plays on the CPU."""

    def observe(self):
        seen = super().observe()
        return seen._replace(candidates=uploaded(seen.candidates), context=uploaded(seen.context))

    def graph(self):
        graph = super().graph()
        return graph and graph._replace(nodes=uploaded(graph.nodes))


def uploaded(array):
    return torch.from_numpy(array).to(CUDA)

"""Train cluster schedulers by reinforcement learning, and see honestly whether they beat the heuristics.

`__init__.pyi` lists the public API. Each name is imported on first use, so `import schedlab` stays quick.
"""

import lazy_loader

from schedlab.envs.registry import register_with_gymnasium

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# Those need extras.
__all__ = [name for name in _names if name not in ("MultiAgentEdge", "record_dataset", "serve")]

register_with_gymnasium()

"""The modes of `render()`."""

from pkgutil import resolve_name

import numpy as np
from gymnasium.error import ResetNeeded

from schedlab.envs.padding import Padding
from schedlab.envs.rendering.frames import frame_of
from schedlab.errors import unknown_name

Rendered = np.ndarray | str
# Imported late, as the picture's colours come from matplotlib.
MODES = {"rgb_array": "picture:painted", "ansi": "text:written"}
METADATA = {"render_modes": list(MODES), "render_fps": 20}


def checked_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in MODES:
        raise unknown_name("render_mode", str(mode), MODES)
    return mode


def rendered(padding: Padding, mode: str) -> list[Rendered]:
    """A frame for each environment of its simulator."""
    simulator, render = padding.simulator, resolve_name(f"{__package__}.{MODES[mode]}")
    if not simulator.turns["resets"].all():
        raise ResetNeeded("There is nothing to render yet. Call reset().")
    described, frames = simulator.describe(), []
    for env, choices in enumerate(simulator.turns["choices"]):
        actions = padding.actions_for(np.arange(choices), choices)
        frames.append(
            render(frame_of(simulator, env, described, np.where(actions < padding.slots, actions, -1)))
        )
    return frames

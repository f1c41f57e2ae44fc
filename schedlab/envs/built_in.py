"""What the worlds that come with schedlab have in common."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING, ClassVar

import pandas as pd

from schedlab.envs.presets import read_preset
from schedlab.envs.world import Objective, World

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEAN_JCT = Objective("mean_jct_s", "mean JCT (s)", sign=-1)


class BuiltInWorld(World):
    """A subclass that gives a `name` has `preset.toml`, `future.py` and `pictures.py` in that folder."""

    is_guarded = False
    picture: ClassVar[str]
    """The `module:NAME` of what draws it. It is imported late, as matplotlib is slow to import."""

    def __init_subclass__(cls, name: str = "") -> None:
        if name:
            cls.name, cls.preset, folder = name, read_preset(name), f"schedlab.envs.{name}"
            cls.leak_test, cls.picture = f"{folder}.future:forks", f"{folder}.pictures:draw"

    def draw(self, timelines: Mapping[str, pd.DataFrame]) -> "Figure":
        figure: Figure = resolve_name(self.picture)(timelines, self)
        return figure

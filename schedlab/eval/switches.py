"""Which baseline a mixture followed when, in the unshaken replay."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from schedlab.agents.mixture import Mixture
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.world import World
from schedlab.eval.charts import OWN_COLOURS
from schedlab.eval.standings import Standings

MOST_SWITCHES, COLUMNS = 10**6, 400
UNITS = (("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 1))


def spells(world: World, mixture: Mixture, episode: np.ndarray) -> pd.DataFrame:
    """A row for each time that it followed one `baseline`, with its `start`, `end` and `decisions`."""
    simulator = Simulator(world, 1, int(episode["length"][0]))
    simulator.reset(episode)
    chooser, notes = mixture.following().noting(simulator, MOST_SWITCHES)
    simulator.play(chooser)
    switches, turn = notes.switches[0, : notes.memory["switches"][0]], simulator.turns[0]
    if not len(switches):  # It never had a choice to look at, and so followed the first.
        switches = np.zeros(1, switches.dtype)
    return pd.DataFrame(
        {
            "baseline": pd.Categorical.from_codes(switches["expert"], list(mixture.experts)),
            "start": switches["elapsed"],
            "end": np.append(switches["elapsed"][1:], turn["elapsed"]),
            "decisions": np.diff(switches["step"], append=turn["steps"]),
        }
    )


def followed(standings: Standings) -> Figure | None:
    mixtures = {trial.name: trial.policy for trial in standings.trials if isinstance(trial.policy, Mixture)}
    if not mixtures:
        return None
    world, heights = standings.world, [1 + len(each.experts) for each in mixtures.values()]
    figure = Figure(figsize=(10, 0.6 + 0.45 * sum(heights)), layout="constrained")
    panels = figure.subplots(len(mixtures), squeeze=False, height_ratios=heights)[:, 0]
    for panel, (name, mixture) in zip(panels, mixtures.items(), strict=True):
        table = spells(world, mixture, world.splits.unshaken(standings.split).episodes)
        _draw(panel, table, has_time=world.tail is not None)
        panel.set_title(name, loc="left")
    return figure


def _draw(panel: Axes, table: pd.DataFrame, has_time: bool) -> None:
    """A row a baseline, filled to the share of each stretch of time in which it was followed."""
    last = max(table.end.iloc[-1], 1e-9)
    unit, size = next((each for each in UNITS if last >= 3 * each[1]), UNITS[-1]) if has_time else ("jobs", 1)
    edges, labels = np.linspace(0, last, COLUMNS + 1), []
    for row, name in enumerate(table.baseline.cat.categories):
        is_its = (table.baseline == name).to_numpy()
        so_far = np.interp(edges, [0, *table.end], [0, *((table.end - table.start) * is_its).cumsum()])
        shares = np.diff(so_far) / np.diff(edges)
        colour = OWN_COLOURS[row % len(OWN_COLOURS)]
        panel.stairs(row + 0.4 - 0.8 * shares, edges / size, baseline=row + 0.4, fill=True, color=colour)
        labels.append(f"{name}: {table.decisions[is_its].sum() / table.decisions.sum():.0%}")
    panel.set_yticks(range(len(labels)), labels)
    panel.set(xlim=(0, last / size), ylim=(len(labels) - 0.5, -0.5), xlabel=unit)
    panel.spines[["top", "right"]].set_visible(False)

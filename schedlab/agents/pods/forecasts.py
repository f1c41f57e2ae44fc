"""A node's next reading of CPU use, from its last eight."""

import math
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np

from schedlab.agents.heuristic import choices_without_stop
from schedlab.agents.pods.specialist import Specialist, guarded
from schedlab.agents.policy import for_all_kinds
from schedlab.envs.arrays import Table, record, rows
from schedlab.envs.engine.jit import rule
from schedlab.envs.engine.kernels import Choose
from schedlab.envs.engine.simulator import Chooser, Simulator
from schedlab.envs.engine.streams import derive_rng
from schedlab.envs.kinds import Kind
from schedlab.envs.pods.composed.features import OVERCOMMITS, Features
from schedlab.envs.pods.composed.state import NODE_SHIFT, State
from schedlab.envs.pods.mechanisms.usage import READINGS
from schedlab.envs.world import World

UNITS = 4
EPISODES, WINDOWS_EACH, UPDATES, BATCH = 8, 1024, 150, 256
# Each gate's unit has a row of: the reading's weight, the units' weights, and a bias. The output is last.
WEIGHTS = (4 * UNITS + 1, UNITS + 2)
KNOWN = record(digest="f8", forecast="f8")
Readings = tuple[float, ...]
_FITTED: WeakKeyDictionary[World, np.ndarray] = WeakKeyDictionary()


@rule
def readings(node: Features) -> Readings:
    """The oldest first."""
    older = node.reading_8, node.reading_7, node.reading_6, node.reading_5
    return older + (node.reading_4, node.reading_3, node.reading_2, node.reading_1)  # noqa: RUF005


@rule
def autoregressive(node: Features) -> float:
    """Of the first order. Infinite where the readings aren't autocorrelated."""
    seen, mean, lagged, squares = readings(node), 0.0, 0.0, 0.0
    for at in range(READINGS):
        mean += seen[at] / READINGS
    for at in range(READINGS):
        squares += (seen[at] - mean) * (seen[at] - mean)
        lagged += (seen[at] - mean) * (seen[at - 1] - mean) if at else 0.0
    return mean + lagged / squares * (seen[READINGS - 1] - mean) if lagged > 0 else math.inf


@rule
def grey(seen: Readings, count: int) -> float:
    """GM(1,1) on the first `count` readings: each is fitted as b - a z, where z is their running sum."""
    total, steps, sum_z, sum_x, sum_zz, sum_zx = seen[0], count - 1, 0.0, 0.0, 0.0, 0.0
    for at in range(1, count):
        z, total = total + seen[at] / 2, total + seen[at]
        sum_z, sum_x, sum_zz, sum_zx = sum_z + z, sum_x + seen[at], sum_zz + z * z, sum_zx + z * seen[at]
    spread = steps * sum_zz - sum_z * sum_z
    a = (sum_z * sum_x - steps * sum_zx) / spread if spread > 1e-12 else 0.0
    b = (sum_x + a * sum_z) / steps
    if not 1e-6 < abs(a) < 1:
        return float(b if abs(a) < 1 else seen[count - 1])
    return float((seen[0] - b / a) * (1 - math.exp(a)) * math.exp(-a * count))


@rule
def _weighed(row: Table, reading: float, hidden: Table) -> float:
    total = row[0] * reading + row[UNITS + 1]
    for unit in range(UNITS):
        total += row[1 + unit] * hidden[unit]
    return float(total)


@rule
def _sigmoid(value: float) -> float:
    return (1 + math.tanh(value / 2)) / 2


@rule
def lstm(seen: Readings, weights: Table, room: Table) -> tuple[float, float]:
    """What it forecast for the last reading, and its forecast of the next."""
    hidden, cell, new, before, after = room[:UNITS], room[UNITS : 2 * UNITS], room[2 * UNITS :], 0.0, 0.0
    for unit in range(UNITS):
        hidden[unit] = cell[unit] = 0.0
    for at in range(READINGS):
        for unit in range(UNITS):
            added = _sigmoid(_weighed(weights[unit], seen[at], hidden))
            added *= math.tanh(_weighed(weights[2 * UNITS + unit], seen[at], hidden))
            cell[unit] = cell[unit] * _sigmoid(_weighed(weights[UNITS + unit], seen[at], hidden)) + added
            shown = _sigmoid(_weighed(weights[3 * UNITS + unit], seen[at], hidden))
            new[unit] = shown * math.tanh(cell[unit])
        for unit in range(UNITS):
            hidden[unit] = new[unit]
        before, after = after, _weighed(weights[4 * UNITS], seen[at], hidden)
    return before, after


@rule
def blended(seen: Readings, weights: Table, room: Table) -> float:
    before, after = lstm(seen, weights, room)
    last = seen[READINGS - 1]
    greys_error, lstms_error = abs(grey(seen, READINGS - 1) - last) + 1e-6, abs(before - last) + 1e-6
    return float((lstms_error * grey(seen, READINGS) + greys_error * after) / (greys_error + lstms_error))


@rule
def _best_fit(node: Features, pod: Features, known: tuple[float, float]) -> float:
    forecast, ceiling = known
    use = forecast + node.newcomers
    return -use if use <= ceiling or node.cpu_asked <= 1 else math.inf


@cache
def _on_forecasts(kind: Kind) -> Choose:
    describe, survey, score = kind.describe, kind.survey, guarded(kind, _best_fit, OVERCOMMITS, False, False)

    @rule
    def best_fit_on_forecasts(state: State, env: int, data: tuple[Table, ...]) -> int:
        """A node's forecast is kept until its readings change. `windows` may take samples of those."""
        knobs, weights, forecasts, scratch, windows = data
        pod, count = survey(state), choices_without_stop(state)
        best, lowest = count % state.turn.choices, math.inf
        for index in range(count):
            node = describe(state, state.legal[index])
            known = forecasts[env, state.legal[index] >> NODE_SHIFT]
            seen, digest = readings(node), 0.0
            for at in range(READINGS):
                digest = math.pi * digest + seen[at]
            if known.digest != digest + 1:
                known.digest, known.forecast = digest + 1, blended(seen, weights, scratch[env])
                for at in range(READINGS if len(windows) else 0):
                    windows[env, (state.turn.steps + index) % WINDOWS_EACH, at] = seen[at]
            value = score(state, node, pod, (known.forecast, knobs[0].ceiling))
            if value < lowest:
                best, lowest = index, value
        return int(best)

    return best_fit_on_forecasts


class GreyLstm(Specialist):
    def chooser(self, simulator: Simulator, kind: Kind) -> Chooser:
        if kind.follow_up:
            return super().chooser(simulator, kind)
        if simulator.world not in _FITTED:
            _FITTED[simulator.world] = fit_lstm(self._windows(simulator.world))
        return self.with_weights(simulator, _FITTED[simulator.world], np.zeros((0, WINDOWS_EACH, READINGS)))

    def with_weights(self, simulator: Simulator, weights: np.ndarray, windows: np.ndarray) -> Chooser:
        forecasts = np.zeros(simulator.batch.nodes.shape, KNOWN)
        scratch = rows(simulator.envs, 3 * UNITS, np.dtype(np.float64))
        choose = _on_forecasts(simulator.world.rules.kinds[0])
        return Chooser(choose, (self.knob_record(), weights, forecasts, scratch, windows))

    def _windows(self, world: World) -> np.ndarray:
        """Readings from the training split, where it plays with an LSTM that forecasts no change."""
        simulator = Simulator(world, EPISODES, world.splits.window_length("train"))
        windows, first = np.zeros((EPISODES, WINDOWS_EACH, READINGS)), self.variants()[0]
        assert isinstance(first, GreyLstm)
        recording = first.with_weights(simulator, no_change(), windows)
        choosers = [recording, *(self.chooser(simulator, kind) for kind in world.rules.kinds[1:])]
        simulator.reset(world.splits.sample(derive_rng(0), EPISODES))
        simulator.play(for_all_kinds(choosers))
        return windows[windows.any(2)]


def no_change() -> np.ndarray:
    weights = np.zeros(WEIGHTS)
    weights[-1, 0] = 1
    return weights


def fit_lstm(windows: np.ndarray) -> np.ndarray:
    """It learns what to add to each reading of the `windows` to get the next."""
    import torch  # It is slow to import, and no other heuristic needs it.

    from schedlab.agents.hardware import torch_threads

    if len(windows) == 0:
        return no_change()
    with torch.random.fork_rng(devices=[]), torch_threads(1), torch.enable_grad():
        torch.manual_seed(0)
        network, output = torch.nn.LSTM(1, UNITS, batch_first=True), torch.nn.Linear(UNITS, 1)
        optimiser = torch.optim.Adam([*network.parameters(), *output.parameters()], 0.03)
        series = torch.tensor(windows, dtype=torch.float32)[..., None]
        for update in range(UPDATES):
            optimiser.param_groups[0]["lr"] = 0.03 * (1 - update / UPDATES)
            batch = series[torch.randint(len(series), (BATCH,))]
            optimiser.zero_grad()
            (output(network(batch[:, :-1])[0]) - batch.diff(dim=1)).square().mean().backward()
            optimiser.step()
    own = {name: value.numpy() for name, value in network.state_dict().items()}
    gates = np.column_stack([own["weight_ih_l0"], own["weight_hh_l0"], own["bias_ih_l0"] + own["bias_hh_l0"]])
    return np.vstack([gates, [1, *output.weight.tolist()[0], output.bias.item()]])

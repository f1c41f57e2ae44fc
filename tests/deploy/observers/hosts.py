"""A world as the host simulator. Its rules run as plain Python, so that a test meets every decision."""

import numpy as np

from schedlab.agents.checkpoint import new_metadata
from schedlab.deploy.portable import new_observer
from schedlab.envs.arrays import RUNNING
from schedlab.envs.engine.simulator import Simulator
from schedlab.traces.splits import EPISODE
from tests.plain import begin, take


def observer_for(world, encoder=None, **cluster):
    return new_observer(new_metadata(world, {}, encoder), **cluster)


class Host:
    unknown = ()
    """Features that no host can tell, which an observer gives as 0."""

    def __init__(self, world, length, first=0, load=1.0):
        self.rules, self.rng = world.rules, np.random.default_rng(0)
        self.simulator = Simulator(world, 1, length, threads=1, shows_graph=True)
        self.state = self.rules.view(self.simulator.batch, 0)
        begin(self.simulator.world, self.state, np.array([(first, length, load, 0)], EPISODE)[0])
        self.checked = []

    @property
    def is_running(self):
        return self.state.turn.status == RUNNING

    @property
    def legal(self):
        return self.state.legal[: self.state.turn.choices].tolist()

    def any_index(self):
        return int(self.rng.integers(self.state.turn.choices))

    def act(self, index):
        take(self.simulator.world, self.state, self.legal[index])

    def check(self, decision):
        """It must be what the world shows its own policies."""
        kind, seen = self.rules.kinds[self.state.turn.kind], self.simulator.describe()
        assert (decision.kind, len(decision.candidates)) == (kind.name, len(seen.candidates))
        names, rows = ["stop", *kind.candidate._fields], seen.candidates.copy()
        rows[:, [names.index(name) for name in self.unknown]] = 0
        _assert_alike(decision.candidates, names, rows)
        _assert_alike([decision.context], list(kind.context._fields), seen.context)
        assert (decision.graph is not None) == bool(self.rules.graph and kind.has_graph)
        if decision.graph:
            self._check_graph(decision.graph)
        self.checked.append(decision)

    def take_lone_choices(self, round_number):
        """An observer's round asks about none of them."""
        while self.is_running and self.state.cluster.rounds == round_number and len(self.legal) == 1:
            self.act(0)

    def never_varied(self):
        """The features that kept one value, for which a match says little."""
        values = {}
        for decision in self.checked:
            for features in (*decision.candidates, decision.context):
                for name, value in features.items():
                    values.setdefault(name, set()).add(value)
        names = {name for kind in self.rules.kinds for name in (*kind.candidate_inputs, *kind.context_inputs)}
        return {name for name in names if len(values.get(name, ())) < 2}

    def _check_graph(self, given):
        graph, inputs = self.simulator.graph(), self.rules.graph.node_inputs
        scaled = [[node[name] / feature.scale for name, feature in inputs.items()] for node in given["nodes"]]
        np.testing.assert_allclose(np.log2(1 + np.array(scaled)), graph.nodes, atol=1e-4)
        places = graph.edges.T.tolist(), graph.part.tolist(), graph.anchors.tolist()
        assert (given["edges"], given["node_part"], given["candidate_node"]) == places


def _assert_alike(given, names, rows):
    assert all(list(features) == names for features in given)
    differs = ~np.isclose([list(features.values()) for features in given], rows[:, : len(names)], rtol=1e-9)
    assert [name for name, column in zip(names, differs.T, strict=True) if column.any()] == []

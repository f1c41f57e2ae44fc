"""`LevelEncoder` and `NeighbourEncoder` as rules. Backward passes work a layer out again, which is cheap.

`forward(weights, inputs, edges, first, last, encoding)` embeds those nodes, which the edges join.
`backward(weights, gradient, inputs, edges, count, encoding, slopes)` begins from the embeddings' slopes.
"""

from schedlab.agents.graphs.encoders import LEVELS
from schedlab.agents.graphs.reader import WIDTH
from schedlab.envs.arrays import Table
from schedlab.envs.engine import simd
from schedlab.envs.engine.jit import Rule, rule
from schedlab.train.sampling.tape import Encoding
from schedlab.train.sampling.vectors import (
    Vector,
    add_to,
    affine,
    affine_back,
    asinh,
    asinh_back,
    leaked,
    leaky,
)


@rule
def get(vectors: Table, index: int) -> Vector:
    return simd.load(vectors, index * WIDTH, simd.zeros(WIDTH))


@rule
def put(vectors: Table, index: int, vector: Vector) -> None:
    simd.store(vectors, index * WIDTH, vector)


@rule
def layer(weights: Table, at: int, inputs: Vector) -> Vector:
    return leaky(affine(weights, at, inputs, simd.zeros(WIDTH)))


@rule
def layer_back(weights: Table, gradient: Table, at: int, inputs: Vector, slopes: Vector) -> Vector:
    return affine_back(weights, gradient, at, inputs, leaked(layer(weights, at, inputs), slopes))


@rule
def perceptron(weights: Table, at: tuple[int, ...], inputs: Vector) -> Vector:
    return layer(weights, at[1], layer(weights, at[0], inputs))


@rule
def perceptron_back(
    weights: Table, gradient: Table, at: tuple[int, ...], inputs: Vector, slopes: Vector
) -> Vector:
    units = layer(weights, at[0], inputs)
    slopes = leaked(units, layer_back(weights, gradient, at[1], units, slopes))
    return affine_back(weights, gradient, at[0], inputs, slopes)


def by_levels(features: int, places: tuple[int, ...]) -> tuple[Rule, Rule]:
    prepare, tell, absorb = places[:2], places[2:4], places[4:]

    @rule
    def forward(
        weights: Table, inputs: Table, edges: Table, first: int, last: int, encoding: Encoding
    ) -> None:
        embeddings, heard, heights = encoding.embeddings, encoding.heard, encoding.heights
        for node in range(first, last):
            own = simd.load(inputs, node * features, simd.zeros(features))
            put(embeddings, node, perceptron(weights, prepare, own))
            put(heard, node, simd.zeros(WIDTH))
            heights[node] = 0
        for height in range(1, _measure(edges, heights) + 1):
            for at in range(len(edges)):
                parent, child = edges[at].source, edges[at].target
                if heights[parent] == height:
                    put(encoding.told, child, get(embeddings, child))
                    add_to(heard, parent * WIDTH, perceptron(weights, tell, get(embeddings, child)))
            for node in range(first, last):
                if heights[node] == height:
                    add_to(embeddings, node * WIDTH, perceptron(weights, absorb, get(heard, node)))

    @rule
    def backward(
        weights: Table,
        gradient: Table,
        inputs: Table,
        edges: Table,
        count: int,
        encoding: Encoding,
        slopes: Encoding,
    ) -> None:
        heights, top = encoding.heights, 0
        for node in range(count):
            top = max(top, int(heights[node]))
        for height in range(top, 0, -1):
            for node in range(count):
                if heights[node] == height:
                    heard, slope = get(encoding.heard, node), get(slopes.embeddings, node)
                    put(slopes.heard, node, perceptron_back(weights, gradient, absorb, heard, slope))
            for at in range(len(edges)):
                parent, child = edges[at].source, edges[at].target
                if heights[parent] == height:
                    told, slope = get(encoding.told, child), get(slopes.heard, parent)
                    slope = perceptron_back(weights, gradient, tell, told, slope)
                    add_to(slopes.embeddings, child * WIDTH, slope)
        for node in range(count):
            own = simd.load(inputs, node * features, simd.zeros(features))
            perceptron_back(weights, gradient, prepare, own, get(slopes.embeddings, node))

    return forward, backward


@rule
def _measure(edges: Table, heights: Table) -> int:
    """Raise heights from 0 to those above the sinks, and return the highest."""
    top, has_risen = 0, True
    while has_risen:
        has_risen = False
        # Parents mostly come before their children, so one pass from the end mostly settles it.
        for at in range(len(edges) - 1, -1, -1):
            least = min(int(heights[edges[at].target]) + 1, LEVELS)
            if heights[edges[at].source] < least:
                heights[edges[at].source], top, has_risen = least, max(top, least), True
    return top


def by_neighbours(features: int, places: tuple[int, ...]) -> tuple[Rule, Rule]:
    prepare, tell, absorb = places[0], places[1:3], places[3:]

    @rule
    def forward(
        weights: Table, inputs: Table, edges: Table, first: int, last: int, encoding: Encoding
    ) -> None:
        for node in range(first, last):
            own = simd.load(inputs, node * features, simd.zeros(features))
            put(encoding.embeddings, node, layer(weights, prepare, own))
            put(encoding.told, node, perceptron(weights, tell, own))
            put(encoding.heard, node, simd.zeros(WIDTH))
        for at in range(len(edges)):
            add_to(encoding.heard, edges[at].source * WIDTH, get(encoding.told, edges[at].target))
        for node in range(first, last):
            absorbed = perceptron(weights, absorb, asinh(get(encoding.heard, node)))
            add_to(encoding.embeddings, node * WIDTH, absorbed)

    @rule
    def backward(
        weights: Table,
        gradient: Table,
        inputs: Table,
        edges: Table,
        count: int,
        encoding: Encoding,
        slopes: Encoding,
    ) -> None:
        for node in range(count):
            heard = get(encoding.heard, node)
            slope = perceptron_back(weights, gradient, absorb, asinh(heard), get(slopes.embeddings, node))
            put(slopes.heard, node, asinh_back(heard, slope))
            put(slopes.told, node, simd.zeros(WIDTH))
        for at in range(len(edges)):
            add_to(slopes.told, edges[at].target * WIDTH, get(slopes.heard, edges[at].source))
        for node in range(count):
            own = simd.load(inputs, node * features, simd.zeros(features))
            layer_back(weights, gradient, prepare, own, get(slopes.embeddings, node))
            perceptron_back(weights, gradient, tell, own, get(slopes.told, node))

    return forward, backward

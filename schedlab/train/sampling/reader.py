"""`GraphReader` as rules over a tape: its nodes' embeddings, and its parts' summaries and shares."""

from collections.abc import Callable
from functools import cache

from schedlab.agents.graphs.encoders import LevelEncoder, NeighbourEncoder
from schedlab.agents.graphs.reader import WIDTH, GraphReader
from schedlab.envs.arrays import Table
from schedlab.envs.engine import simd
from schedlab.envs.engine.jit import Rule, rule
from schedlab.train.sampling import encoders
from schedlab.train.sampling.encoders import get, layer, layer_back, perceptron, perceptron_back, put
from schedlab.train.sampling.tape import Encoding, Tape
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
from schedlab.train.sampling.weights import Layer, layers_of

ENCODERS: dict[type, Callable[..., tuple[Rule, Rule]]] = {
    LevelEncoder: encoders.by_levels,
    NeighbourEncoder: encoders.by_neighbours,
}


def reader_layers(reader: GraphReader) -> list[Layer]:
    encoder, ((first, bias, _), second) = reader.encoder, layers_of(reader.of_part)
    assert isinstance(encoder, LevelEncoder | NeighbourEncoder)
    assert first is not None
    of_part = Layer(first[:-WIDTH], bias), Layer(first[-WIDTH:]), second
    return [*of_part, *layers_of(reader.of_whole, encoder.prepare, encoder.tell, encoder.absorb)]


@rule
def row_of(encodings: Encoding, at: int) -> Encoding:
    a, b, c, d, e, f, g = encodings
    return Encoding(a[at], b[at], c[at], d[at], e[at], f[at], g[at])


@cache
def reader_rules(encoder: type, features: int, places: tuple[int, ...]) -> tuple[Rule, Rule]:
    """`places` are those of the `reader_layers`."""
    of_inputs, of_embedding, of_units, of_whole = places[0], places[1], places[2], places[3:5]
    embed, embed_back = ENCODERS[encoder](features, places[5:])

    @rule
    def part_units(weights: Table, inputs: Vector, embedding: Vector) -> Vector:
        units = affine(weights, of_inputs, inputs, simd.zeros(WIDTH))
        return leaky(affine(weights, of_embedding, embedding, units))

    @rule
    def encode(weights: Table, tape: Tape, env: int, since: tuple[int, int, int], encoding: Encoding) -> None:
        """The parts, nodes and edges that have been noted `since` so many."""
        cursor, inputs, owners = tape.cursors[env], tape.nodes[env], tape.owners[env]
        embed(weights, inputs, tape.edges[env][since[2] : cursor.edges], since[1], cursor.nodes, encoding)
        for part in range(since[0], cursor.parts):
            put(encoding.sums, part, simd.zeros(WIDTH))
        for node in range(since[1], cursor.nodes):
            own = simd.load(inputs, node * features, simd.zeros(features))
            units = part_units(weights, own, get(encoding.embeddings, node))
            add_to(encoding.sums, owners[node] * WIDTH, layer(weights, of_units, units))
        for part in range(since[0], cursor.parts):
            put(encoding.summaries, part, asinh(get(encoding.sums, part)))
            put(encoding.shares, part, perceptron(weights, of_whole, get(encoding.summaries, part)))

    @rule
    def encode_back(
        weights: Table, gradient: Table, tape: Tape, env: int, encoding: Encoding, slopes: Encoding
    ) -> None:
        """From the slopes that the heads gave to embeddings, summaries and shares."""
        cursor, inputs, owners = tape.cursors[env], tape.nodes[env], tape.owners[env]
        for part in range(cursor.parts):
            summary, slope = get(encoding.summaries, part), get(slopes.shares, part)
            add_to(
                slopes.summaries, part * WIDTH, perceptron_back(weights, gradient, of_whole, summary, slope)
            )
            put(slopes.sums, part, asinh_back(get(encoding.sums, part), get(slopes.summaries, part)))
        for node in range(cursor.nodes):
            own = simd.load(inputs, node * features, simd.zeros(features))
            embedding = get(encoding.embeddings, node)
            units = part_units(weights, own, embedding)
            slope = leaked(
                units, layer_back(weights, gradient, of_units, units, get(slopes.sums, owners[node]))
            )
            affine_back(weights, gradient, of_inputs, own, slope)
            add_to(
                slopes.embeddings,
                node * WIDTH,
                affine_back(weights, gradient, of_embedding, embedding, slope),
            )
        embed_back(weights, gradient, inputs, tape.edges[env][: cursor.edges], cursor.nodes, encoding, slopes)

    return encode, encode_back

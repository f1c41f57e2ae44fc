"""Noting a decision's graph on the tape. A part that the last decision had too is only referred to."""

from functools import cache
from typing import NamedTuple

import numpy as np

from schedlab.envs.arrays import AnyState, Table
from schedlab.envs.engine.graphs import graph_writer
from schedlab.envs.engine.jit import Rule, rule
from schedlab.envs.kinds import NO_NODE
from schedlab.envs.rules import Rules
from schedlab.train.sampling.tape import Room, Tape

NEW = -1


class Scratch(NamedTuple):
    """All have a leading axis of environments."""

    nodes: Table
    by_node: Table
    """[envs, 2 nodes]: ids, then parts."""
    edges: Table
    by_part: Table
    """[envs, 3 members]: first nodes, owners, then digests."""
    anchors: Table
    digests: Table
    """Of the tape's parts."""
    firsts: Table
    """Their first nodes."""


def new_scratch(envs: int, room: Room, node: int) -> Scratch:
    sizes = 2 * room.nodes, 2 * room.edges, 3 * room.members, room.rows, room.members, room.members
    nodes = np.zeros((envs, room.nodes * node), np.float32)
    return Scratch(nodes, *(np.zeros((envs, size), np.int64) for size in sizes))


@rule
def _find(digest: int, members: Table, digests: Table, start: int) -> int:
    """Its place among the members, which mostly keep their order."""
    for ahead in range(len(members)):
        at = start + ahead - (len(members) if start + ahead >= len(members) else 0)
        if digests[members[at]] == digest:
            return at
    return NEW


@cache
def graph_noter(rules: Rules) -> Rule:
    """`note(state, env, tape, scratch, scales)`, where `scales` are the nodes' centres and spreads."""
    assert rules.graph
    write, width = graph_writer(rules), len(rules.graph.node_inputs)

    @rule
    def note_graph(state: AnyState, env: int, tape: Tape, scratch: Scratch, scales: Table) -> None:
        turn, cursor, members = state.turn, tape.cursors[env], tape.members[env]
        by_node, by_part, nodes, parts = scratch.by_node[env], scratch.by_part[env], turn.nodes, turn.parts
        sources, targets = scratch.edges[env][: turn.edges], scratch.edges[env][turn.edges :]
        seen = scratch.nodes[env]
        part_of, first, digest = by_node[nodes:], by_part[:parts], by_part[2 * parts :]
        anchors, digests, firsts = scratch.anchors[env], scratch.digests[env], scratch.firsts[env]
        graph = seen, (sources, targets), part_of, first, by_part[parts:], digest, anchors
        write(state, env, graph, seen, by_node, (0, 0, 0, 0), (nodes, turn.edges, parts, turn.choices))

        begin = tape.steps[env, cursor.steps - 1].member if cursor.steps else cursor.members
        earlier, own, known, found = (
            members[begin : cursor.members],
            members[cursor.members :],
            cursor.parts,
            0,
        )
        for part in range(parts):
            at = _find(digest[part], earlier, digests, found)
            if at != NEW:
                own[part], found = earlier[at], at
                continue
            own[part], digests[cursor.parts], firsts[cursor.parts] = cursor.parts, digest[part], cursor.nodes
            for node in range(first[part], first[part + 1] if part + 1 < parts else nodes):
                for column in range(width):
                    value = (seen[node * width + column] - scales[0, column]) / scales[1, column]
                    tape.nodes[env, cursor.nodes * width + column] = value
                tape.owners[env, cursor.nodes] = cursor.parts
                cursor.nodes += 1
            cursor.parts += 1
        for at in range(turn.edges):
            part = part_of[sources[at]]
            if own[part] >= known:
                edge, shift = tape.edges[env, cursor.edges], firsts[own[part]] - first[part]
                edge.source, edge.target = sources[at] + shift, targets[at] + shift
                cursor.edges += 1
        for at in range(turn.choices):
            node = anchors[at]
            if node != NO_NODE:
                node += firsts[own[part_of[node]]] - first[part_of[node]]
            tape.anchors[env, cursor.rows + at] = node

    return note_graph

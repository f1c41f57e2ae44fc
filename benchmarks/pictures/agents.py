"""Each agent as boxes that lead downwards, with what it learns from at the foot."""

from collections.abc import Iterator
from itertools import pairwise
from xml.sax.saxutils import escape

# A box is its colour, its heading, and lines of text. A row's boxes each lead to those of the next row.
Box = tuple[str, ...]
Diagram = list[list[Box]]

WIDTH, MARGIN, GAP, LINE = 400, 10, 22, 18
SEEN, NETWORK, CHOICE, LEARNING = "#e3f0fa", "#e2f4ec", "#fdf0dc", "#f1f2f4"
INK, STROKE = "#1c2329", "#5b6570"

DIAGRAMS: dict[str, Diagram] = {
    "decima": [
        [(SEEN, "Each job's graph of stages")],
        [(NETWORK, "Graph network", "embeds each stage from its children")],
        [(NETWORK, "Summaries", "one for each job, and one of all jobs")],
        [(CHOICE, "First choice", "which stage?"), (CHOICE, "Second choice", "how many executors?")],
        [(LEARNING, "Learns by policy gradients", "against other rollouts of the same arrivals")],
    ],
    "dl2": [
        [(SEEN, "The jobs, and the grants that each could get")],
        [(NETWORK, "Actor", "scores every grant")],
        [
            (CHOICE, "One more grant", "a worker or a server,", "and then it asks again"),
            (CHOICE, "Stop", "the round ends, and", "the jobs run"),
        ],
        [(LEARNING, "Learns as an actor-critic", "from a replay buffer of recent decisions")],
    ],
    "kais": [
        [(SEEN, "Every request", "its possible targets"), (SEEN, "Every frame", "the graph of nodes")],
        [
            (NETWORK, "Dispatcher", "one actor, shared by", "all access points"),
            (NETWORK, "Orchestrator", "a graph network", "over neighbouring nodes"),
        ],
        [
            (CHOICE, "Where to send it?", "a node, or the cloud"),
            (CHOICE, "Which replica?", "to add or to remove"),
        ],
        [
            (LEARNING, "Learns every frame", "with a central critic"),
            (LEARNING, "Learns every episode", "by policy gradients"),
        ],
    ],
    "rlsk": [
        [(SEEN, "Every cluster", "the shares in use"), (SEEN, "The job", "its demands and estimate")],
        [(NETWORK, "Value network", "two hidden layers, and a value for each cluster")],
        [(CHOICE, "The cluster with the highest value", "among those that are large enough")],
        [(LEARNING, "Learns the values", "from the returns that followed each choice")],
    ],
}


def draw(diagram: Diagram) -> str:
    """It has a background of its own, so that it reads on a dark page too."""
    shapes: list[str] = []
    top, spans = MARGIN, []
    for row in diagram:
        height = LINE * (max(map(len, row)) - 1) + 16
        width = (WIDTH - MARGIN) // len(row) - MARGIN
        middles = [MARGIN + width // 2 + column * (width + MARGIN) for column in range(len(row))]
        for box, middle in zip(row, middles, strict=True):
            shapes += _box(box, middle, top, width, height)
        spans.append((top, top + height, middles))
        top += height + GAP
    for (_, start, above), (end, _, below) in pairwise(spans):
        shapes += [_arrow(x, start, end) for x in max(above, below, key=len)]
    height = top - GAP + MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {height}" '
            f'font-family="sans-serif" font-size="13" text-anchor="middle" fill="{INK}">',
            f'<rect width="{WIDTH}" height="{height}" rx="10" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def _box(box: Box, middle: int, top: int, width: int, height: int) -> Iterator[str]:
    colour, *lines = box
    place = f'x="{middle - width // 2}" y="{top}" width="{width}" height="{height}"'
    yield f'<rect {place} rx="8" fill="{colour}" stroke="{STROKE}"/>'
    for number, line in enumerate(lines):
        y, weight = top + 22 + LINE * number, "normal" if number else "bold"
        yield f'<text x="{middle}" y="{y}" font-weight="{weight}">{escape(line)}</text>'


def _arrow(x: int, start: int, end: int) -> str:
    return f'<path d="M{x} {start}V{end - 8}h-4l4 7 4-7h-4" fill="{STROKE}" stroke="{STROKE}"/>'

"""A frame as text for a terminal."""

from itertools import accumulate, zip_longest

import numpy as np

from schedlab.envs.rendering.frames import Frame

MARGIN, COLUMNS, ROWS = 12, 80, 8
SHADES, LEVELS = "·░▒▓█", " ▁▂▃▄▅▆▇█"
WIDTH = 100


def written(frame: Frame) -> str:
    scene, fullness = frame.scene, frame.fullness(ROWS, COLUMNS)
    lines = [f"{frame.title}: {frame.workload}", " | ".join(map(": ".join, frame.figures.items())), ""]
    lines.append(f"{'':{MARGIN}}in use of {scene.caption}")
    names = scene.names if len(scene.names) == len(fullness) else [""] * len(fullness)
    if scene.lanes == 1:
        lines.append(_line("", fullness[0], LEVELS))
    else:
        lines += [_line(name, row, SHADES) for name, row in zip(names, fullness, strict=True)][::-1]
    for name, counts in zip(("waiting", "under way"), frame.counts(COLUMNS), strict=True):
        lines.append(f"{_line(name, counts / max(counts.max(), 1), LEVELS)} ≤ {counts.max():,}")
    since, now = frame.time(frame.since), frame.time(frame.now)
    lines += [f"{'':{MARGIN}}{since}{now:>{COLUMNS - len(since)}}", "", frame.question, *_table(frame.table)]
    # Names come from traces, and mustn't steer the terminal.
    return "".join("".join(filter(str.isprintable, line)).rstrip() + "\n" for line in lines)


def _line(name: str, shares: np.ndarray, marks: str) -> str:
    steps = np.ceil((shares * (len(marks) - 1)).round(6)).astype(int)
    return f"{name[: MARGIN - 1]:{MARGIN}}" + "".join(marks[step] for step in steps)


def _table(rows: list[list[str]]) -> list[str]:
    widths = [2 + max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    fitting = [width for width, end in zip(widths, accumulate(widths), strict=True) if end <= WIDTH]
    return ["".join(map(str.rjust, row, fitting)) for row in rows]

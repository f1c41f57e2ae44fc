"""A frame as pixels. Pillow draws it, since matplotlib would take too long for a video."""

from functools import cache, lru_cache
from itertools import zip_longest
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from schedlab.envs.palette import job_colours
from schedlab.envs.rendering.frames import Frame
from schedlab.envs.rendering.scenes import WAITS

# Video codecs want multiples of 16.
WIDTH, HEIGHT, LEFT, RIGHT = 800, 608, 24, 776
COLUMNS = (RIGHT - LEFT) // 2
LANES_TOP, LANES_HEIGHT, COUNTS_TOP, COUNTS_HEIGHT, AXIS, TABLE_TOP, ROW = 126, 216, 368, 56, 439, 466, 18
INK, FAINT, WAITING, RUNNING = "#1f2933", "#6b7785", "#e69f00", "#0072b2"
PANEL, GREY = (243, 245, 248), (200, 206, 214)
TICKS = 5


def painted(frame: Frame) -> np.ndarray:
    image, scene = Image.new("RGB", (WIDTH, HEIGHT), "white"), frame.scene
    after = _write(image, (LEFT, 32), frame.title, 19, is_bold=True)
    _write(image, (after + 12, 32), frame.workload[:105], 12, FAINT)
    left = LEFT
    for label, value in frame.figures.items():
        ends = _write(image, (left, 62), label, 11, FAINT), _write(image, (left, 86), value, 19)
        left = max(*ends, left + 50) + 22

    legend = f"a colour is a {scene.coloured_by}" if frame.is_coloured else "darker is fuller"
    _write(image, (LEFT, LANES_TOP - 7), f"{scene.caption}; {legend}", 12, FAINT)
    _paste(image, _coloured(frame) if frame.is_coloured else _shaded(frame), LANES_TOP, LANES_HEIGHT)
    _name_lanes(image, frame)
    _counts(image, frame)
    for tick, moment in enumerate(frame.moments(TICKS if frame.now else 1)):
        along = tick / (TICKS - 1)
        _write(image, (LEFT + along * (RIGHT - LEFT), AXIS), frame.time(moment), 11, FAINT, align=along)
    _write(image, (LEFT, TABLE_TOP), frame.question, 13, is_bold=True)
    _table(image, frame.table)
    return np.array(image)


def _coloured(frame: Frame) -> np.ndarray:
    """Each column stacks the bars of a lane, lowest colour first."""
    start, end, lane, share, colour = map(np.asarray, frame.spans(COLUMNS))
    order = np.argsort(colour, kind="stable")
    widths = (end - start)[order]
    bar = np.repeat(order, widths)
    column = end[bar] - np.repeat(widths.cumsum(), widths) + np.arange(len(bar))
    order = np.argsort(cell := column * frame.scene.lanes + lane[bar], kind="stable")
    bar, column, cell = bar[order], column[order], cell[order]
    below = share[bar].cumsum() - share[bar]
    below -= below[np.searchsorted(cell, cell)]

    changes = np.zeros((LANES_HEIGHT + 1, COLUMNS), int)
    for level, sign in ((below, 1), (below + share[bar], -1)):
        height = (lane[bar] + level.round(6).clip(0, 1)) * LANES_HEIGHT / frame.scene.lanes
        np.add.at(changes, (np.rint(height).astype(int), column), sign * (bar + 1))
    colours = np.where((colour == WAITS)[:, None], GREY, 255 * job_colours(colour)[:, :3])
    palette = np.vstack([PANEL, colours]).astype(np.uint8)
    return palette.take(changes.cumsum(0)[:-1], 0, mode="clip")


def _shaded(frame: Frame) -> np.ndarray:
    fullness = frame.fullness(LANES_HEIGHT, COLUMNS)
    return np.asarray(matplotlib.colormaps["Blues"](fullness, bytes=True)[..., :3])


def _name_lanes(image: Image.Image, frame: Frame) -> None:
    height, pen = LANES_HEIGHT / frame.scene.lanes, ImageDraw.Draw(image)
    for place, name in enumerate(reversed(frame.scene.names) if height >= ROW else ()):
        top, width = LANES_TOP + round(place * height), _stencil(name[:24], 11, False)[0].width
        pen.line((LEFT, top, RIGHT, top), "white", 2)
        pen.rectangle((LEFT, top, LEFT + width + 8, top + 16), "white")
        _write(image, (LEFT + 2, top + 12), name[:24], 11)


def _counts(image: Image.Image, frame: Frame) -> None:
    """Each has its own scale, as either may dwarf the other."""
    pen, (waiting, started) = ImageDraw.Draw(image), frame.counts(COLUMNS)
    across, floor = np.linspace(LEFT, RIGHT - 1, COLUMNS), COUNTS_TOP + COUNTS_HEIGHT
    queue, running = (
        np.column_stack([across, floor - (COUNTS_HEIGHT - 2) * each / max(each.max(), 1)]).ravel().tolist()
        for each in (waiting, started)
    )
    pen.rectangle((LEFT, COUNTS_TOP, RIGHT - 1, floor), PANEL)
    pen.polygon([LEFT, floor, *queue, RIGHT - 1, floor], WAITING)
    pen.line(running, RUNNING, 2)
    after = _write(image, (LEFT, COUNTS_TOP - 7), f"waiting, up to {waiting.max():,}", 12, "#b57d00")
    _write(image, (after + 20, COUNTS_TOP - 7), f"under way, up to {started.max():,}", 12, RUNNING)


def _table(image: Image.Image, rows: list[list[str]]) -> None:
    for row in range(1, len(rows), 2):
        top = TABLE_TOP + 6 + ROW * row
        ImageDraw.Draw(image).rectangle((LEFT, top, RIGHT - 1, top + ROW - 1), PANEL)
    right = LEFT - 8
    for column in zip_longest(*rows, fillvalue=""):
        right += 14 + max(46, *(_stencil(cell, 11, False)[0].width for cell in column))
        if right > RIGHT:
            return
        for row, cell in enumerate(column):
            _write(image, (right, TABLE_TOP + 19 + ROW * row), cell, 11, INK if row else FAINT, align=1)


def _paste(image: Image.Image, pixels: np.ndarray, top: int, height: int) -> None:
    panel = Image.fromarray(pixels[::-1]).resize((RIGHT - LEFT, height), Image.Resampling.NEAREST)
    image.paste(panel, (LEFT, top))


def _write(
    image: Image.Image,
    at: tuple[float, int],
    text: str,
    size: int,
    colour: str = INK,
    *,
    is_bold: bool = False,
    align: float = 0,
) -> int:
    """On a baseline. `align` is the share of it that lies to the left. Gives where it ends."""
    stencil, ascent = _stencil(text, size, is_bold)
    left = round(at[0] - align * stencil.width)
    image.paste(colour, (left, at[1] - ascent), stencil)
    return left + stencil.width


@lru_cache(4096)
def _stencil(text: str, size: int, is_bold: bool) -> tuple[Image.Image, int]:
    """Setting text takes most of a frame's time, and most of it stays from frame to frame."""
    font = _font(size, is_bold)
    ascent, descent = font.getmetrics()
    stencil = Image.new("L", (round(font.getlength(text)) + 1, ascent + descent))
    ImageDraw.Draw(stencil).text((0, 0), text, 255, font)
    return stencil, ascent


@cache
def _font(size: int, is_bold: bool) -> ImageFont.FreeTypeFont:
    file = Path(matplotlib.get_data_path(), "fonts", "ttf", f"DejaVuSans{'-Bold' * is_bold}.ttf")
    return ImageFont.truetype(file, size, layout_engine=ImageFont.Layout.BASIC)

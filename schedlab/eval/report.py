"""`report.html`: one file that needs no network."""

import base64
import io
from collections.abc import Sequence
from importlib.resources import files

import jinja2
import matplotlib
from matplotlib.figure import Figure

from schedlab import settings
from schedlab.eval import charts
from schedlab.eval.standings import Standings
from schedlab.eval.table import number, readable


def render_report(standings: Standings, verdict: str, notes: Sequence[str]) -> str:
    # A policy's name may hold dollar signs, which would otherwise be typeset.
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 10}):
        pictures = {
            chart.__name__: _data_url(chart(standings))
            for chart in (charts.gains, charts.learning_curves, charts.tail, charts.schedule, followed)
        }
    source = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    template = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined).from_string(source)
    return template.render(
        standings=standings,
        world=standings.world,
        table=readable(standings.results),
        ranges=[f"{number(row.ci_low)} to {number(row.ci_high)}" for row in standings.results.itertuples()],
        options={
            settings.flag(name): value for name, value in settings.as_dict(standings.world.options).items()
        },
        verdict=verdict,
        notes=notes,
        pictures=pictures,
    )


def followed(standings: Standings) -> Figure | None:
    if not any(trial.contender.kind == "learned" for trial in standings.trials):
        return None
    from schedlab.eval import switches  # It imports torch, which baselines don't need.

    return switches.followed(standings)


def _data_url(figure: Figure | None) -> str | None:
    if figure is None:
        return None
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=160)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()

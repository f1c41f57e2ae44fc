"""`report.html`: one file that needs no network."""

from collections.abc import Iterator, Mapping, Sequence

import jinja2
from matplotlib.figure import Figure

from schedlab import settings
from schedlab.eval import (
    aggregate_pictures,
    aggregates,
    charts,
    fidelity,
    meanings,
    payer_pictures,
    payers,
    record_pictures,
)
from schedlab.eval.aggregates import Runs
from schedlab.eval.board import folder_name
from schedlab.eval.figures import Figures, drawing
from schedlab.eval.overall import OWN_BEST, Overall
from schedlab.eval.overall_verdict import table_by_trace
from schedlab.eval.standings import Standings
from schedlab.eval.table import notes_on_results, readable
from schedlab.eval.verdict import verdict_on
from schedlab.eval.waits import PERCENTILE
from schedlab.eval.what_if import WhatIf

# More pictures of who pays would bury the rest. `waits.csv` has every policy.
MOST_DUELS = 4


def render_report(standings: Standings, verdict: str, notes: Sequence[str], figures: Figures) -> str:
    with drawing():
        return _rendered("workload.html", **_section_of(standings, verdict, notes, figures))


def render_suite(
    overall: Overall,
    runs: Mapping[str, Runs],
    verdict: str,
    notes: Sequence[str],
    own_notes: Mapping[str, Sequence[str]],
    figures: Figures,
) -> str:
    colours = aggregate_pictures.highlighted(overall, runs)
    with drawing():
        drawn = {
            "gains": charts.gains_by_trace(overall),
            "aggregates": aggregate_pictures.intervals(overall, aggregates.aggregates(runs), colours),
            "profiles": aggregate_pictures.profiles(overall, runs, colours),
        }
        return _rendered(
            "suite.html",
            overall=overall,
            world_name=next(iter(overall.standings.values())).world.name,
            verdict=verdict,
            notes=notes,
            table=readable(overall.summary),
            by_trace=table_by_trace(overall),
            reference=overall.against or OWN_BEST,
            has_few_traces=len(overall.standings) < aggregates.FEW_TRACES,
            pictures={name: figures.shown(name, figure) for name, figure in drawn.items()},
            sections=_sections(overall.standings, own_notes, figures),
        )


def render_what_if(
    what_if: WhatIf, notes: Sequence[str], own_notes: Mapping[str, Sequence[str]], figures: Figures
) -> str:
    with drawing():
        picture = figures.shown("proposals", record_pictures.proposals(what_if))
        sections = _sections(what_if.standings, own_notes, figures)
        return _rendered("what_if.html", what_if=what_if, notes=notes, picture=picture, sections=sections)


def _sections(
    standings: Mapping[str, Standings], notes: Mapping[str, Sequence[str]], figures: Figures
) -> dict[str, str]:
    sections = {}
    for number, (name, each) in enumerate(standings.items(), 1):
        # Numbered, as names may differ only in what a folder's can't hold.
        own = figures.within(f"{number}-{folder_name(name)}")
        values = _section_of(each, verdict_on(each), [*notes[name], *notes_on_results(each)], own)
        sections[name] = _rendered("section.html", **values)
    return sections


def _rendered(template: str, **values: object) -> str:
    loader = jinja2.PackageLoader(__package__, "templates")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    return pages.get_template(template).render(values, payers=payers, limits=fidelity, percentile=PERCENTILE)


def _section_of(
    standings: Standings, verdict: str, notes: Sequence[str], figures: Figures
) -> dict[str, object]:
    """What the templates show of one workload."""
    drawn = (
        charts.gains,
        charts.learning_curves,
        charts.tail,
        charts.schedule,
        followed,
        record_pictures.by_period,
    )
    return {
        "standings": standings,
        "world": standings.world,
        "table": readable(standings.results, with_ranges=True),
        "options": {
            settings.flag(name): value for name, value in settings.as_dict(standings.world.options).items()
        },
        "verdict": verdict,
        "notes": notes,
        "pictures": {chart.__name__: figures.shown(chart.__name__, chart(standings)) for chart in drawn},
        "policies": meanings.of_policies(standings),
        "measures": meanings.of_measures(standings),
        "closest": record_pictures.closest(standings),
        "who_pays": list(_who_pays(standings, figures)),
    }


def followed(standings: Standings) -> Figure | None:
    if not any(trial.contender.kind == "learned" for trial in standings.trials):
        return None
    from schedlab.eval import switches  # It imports torch, which baselines don't need.

    return switches.followed(standings)


def _who_pays(standings: Standings, figures: Figures) -> Iterator[dict[str, object]]:
    tail, usual = standings.world.tail, charts.highlighted(standings)
    for number, duel in enumerate(standings.duels[:MOST_DUELS], 1):
        if tail and duel.rival and (costs := duel.costs) and not standings.is_unjudged(duel.subject):
            own, rival = duel.subject.name, duel.rival.name
            colours = {
                each.name: usual.get(each, charts.KIND_COLOURS["baseline"])
                for each in (duel.subject, duel.rival)
            }
            yield {
                "names": (own, rival),
                "picture": figures.shown(f"who_pays_{number}", payer_pictures.picture(costs, tail, colours)),
                "worst_off": payer_pictures.worst_off(costs, tail, rival),
                "longest": payer_pictures.longest({own: costs.own, rival: costs.rival}, tail),
            }

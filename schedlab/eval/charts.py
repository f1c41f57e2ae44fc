"""The report's charts."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from schedlab.agents.catalogue import standard_in
from schedlab.envs.checks.outcomes import picture_of
from schedlab.envs.suite_entries import ALL
from schedlab.eval.overall import Overall
from schedlab.eval.rollout import play
from schedlab.eval.standings import Standings
from schedlab.eval.trial import Trial
from schedlab.eval.tuning import validation_score
from schedlab.eval.units import shortened
from schedlab.eval.waits import TIMES
from schedlab.traces.picture import FINER_TIME_TICKS, TIME_TICKS

KIND_COLOURS = {"learned": "#0072b2", "baseline": "#666666", "oracle": "#cc79a7", "recorded": "#009e73"}
OWN_COLOURS = ("#0072b2", "#009e73", "#56b4e9", "#332288", "#999933")
BEST_BASELINE_COLOUR, STANDARD_COLOUR, FAINT = "#d55e00", "#222222", "#cccccc"
TO_BEAT_COLOUR = "#e69f00"
WORST_GAIN_SHOWN = -150
# The curves of earlier checkpoints come from windows.
FIRST_FORMAT_WITH_REPLAYS = 3
TAIL_TICKS = TIME_TICKS | FINER_TIME_TICKS | {604800: "1 week"}


def gains(standings: Standings) -> Figure:
    results = standings.results.dropna(subset="gain")
    figure, axes = chart(height=0.9 + 0.28 * len(results))
    near = results[results.gain >= WORST_GAIN_SHOWN]
    left = max(min(near.gain_low.min(), -5) * 1.08, WORST_GAIN_SHOWN)
    for place, row in enumerate(results.itertuples()):
        colour = KIND_COLOURS[row.kind]
        if row.gain < left:
            label = f"◀ {row.gain:+,.0f}%"
            axes.annotate(label, (left, place), (4, 0), textcoords="offset points", va="center", color=colour)
        else:
            axes.plot([max(row.gain_low, left), row.gain_high], [place, place], color=colour, linewidth=2)
            axes.plot(row.gain, place, "o", color=colour)
    axes.axvline(0, color=BEST_BASELINE_COLOUR, linewidth=1)
    axes.set_yticks(range(len(results)), results.policy)
    axes.set(xlim=(left, None), ylim=(len(results) - 0.4, -0.6))
    axes.set_xlabel(f"% better than {standings.reference.name}")
    legend(axes, {kind: colour for kind, colour in KIND_COLOURS.items() if kind in set(results.kind)})
    return figure


def gains_by_trace(overall: Overall) -> Figure | None:
    """Of the policies that the verdict is about, each over its rivals."""
    campaigns = [each for each in overall.campaigns if each.is_against_one or not overall.against]
    traces, campaigns = list(overall.standings), campaigns[: len(OWN_COLOURS)]
    figure, axes = chart(height=0.9 + (0.2 + 0.1 * len(campaigns)) * (len(traces) + 1))
    colours = {}
    for index, (campaign, colour) in enumerate(zip(campaigns, OWN_COLOURS, strict=False)):
        shift = 0.6 * ((index + 0.5) / len(campaigns) - 0.5)
        for place, some in enumerate([*([trace] for trace in traces), traces]):
            is_unjudged = any(
                overall.standings[each].is_unjudged(campaign.duels[each].subject) for each in some
            )
            if not is_unjudged:
                gain, low, high = np.clip(campaign.on(some).gain, WORST_GAIN_SHOWN, -WORST_GAIN_SHOWN)
                axes.plot([low, high], [place + shift] * 2, color=colour, linewidth=2)
                axes.plot(gain, place + shift, "o" if len(some) == 1 else "D", color=colour)
                colours[campaign.subject.name] = colour
    axes.axvline(0, color=BEST_BASELINE_COLOUR, linewidth=1)
    names = [shortened(trace) + " (held out)" * (trace in overall.held_out) for trace in traces]
    axes.set_yticks(range(len(traces) + 1), [*names, ALL])
    rival = overall.against or "the trace's best other baseline"
    axes.set(ylim=(len(traces) + 0.6, -0.6), xlabel=f"% better than {rival}")
    legend(axes, colours)
    return figure if colours else None


def learning_curves(standings: Standings) -> Figure | None:
    """Only runs that were validated on this workload's replays, since the baselines' lines are."""
    world, colours = standings.world, highlighted(standings)
    figure, axes = chart(height=3.6)
    shown = {}
    for trial, colour in colours.items():
        for metadata in (member.metadata for member in trial.contender.members if not member.players):
            is_comparable = (
                metadata
                and metadata.format >= FIRST_FORMAT_WITH_REPLAYS
                and not metadata.traces
                and metadata.is_of(world)
                and metadata.metric == world.objective.measure
            )
            if metadata and metadata.curve and is_comparable:
                points = [(point.seconds / 60, point.validation) for point in metadata.curve]
                axes.plot(*np.array(points, float).T, ".-", color=colour)
                shown[trial.name] = colour
    if not shown:
        return None
    scores = {
        trial: validation_score(world, trial.policy, threads=1)
        for trial in standings.trials
        if trial.contender.kind != "learned"
    }
    # The best on validation, which training had to beat, needn't be the best in the table.
    to_beat = max((trial for trial in scores if trial.contender.kind == "baseline"), key=scores.__getitem__)
    for trial, colour in ({to_beat: TO_BEAT_COLOUR} | colours).items():
        if trial in scores:
            axes.axhline(scores[trial] * world.objective.sign, color=colour, linestyle="--", linewidth=1)
            shown[trial.name] = colour
    axes.set(xlabel="minutes of training", ylabel=f"{world.objective.label}, validation")
    low, high = axes.dataLim.intervaly
    if 0 < 4 * low < high:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter("{x:,g}")
        axes.minorticks_off()
    legend(axes, shown)
    return figure


def tail(standings: Standings) -> Figure | None:
    shares = {
        trial: trial.waits.times.longer.to_numpy() / trial.waits.replays.jobs.sum()
        for trial in standings.trials
        if trial.waits
    }
    if standings.world.tail is None or not shares:
        return None
    figure, axes = chart(height=3.8)
    colours, (_, noun, verb) = highlighted(standings), standings.world.tail
    waits = [trial.waits.replays for trial in shares if trial.waits]
    longest = max(1, *(each.longest.max() for each in waits))
    # The axis begins where the best baseline's line begins to fall, or else at a second.
    usual = shares[standings.best_baseline]
    short = min(1, TIMES[np.argmax(usual <= 0.9 * usual[0])] if usual[0] > usual[-1] else 1)
    least = min(longest / 10, *(TIMES[np.argmax(each < 1)] for each in shares.values()))
    shortest = max(min(short, longest / 100), least)
    for trial, longer in shares.items():
        line = np.where(longer > 0, 100 * longer, np.nan)
        if trial in colours:
            axes.plot(TIMES, line, color=colours[trial], zorder=3)
        else:
            axes.plot(TIMES, line, color=FAINT, linewidth=0.8)
    # A dropped job takes for ever, so no line falls below the share of those.
    floors = [max(1, each.dropped.sum() / 2) / max(2, each.jobs.sum()) for each in waits]
    axes.set_ylim(100 * min(floors), 110)
    axes.set(xscale="log", yscale="log", xlabel=noun, ylabel=f"jobs that {verb} longer")
    if min(floors) > 0.01:
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.set_xticks(list(TAIL_TICKS), list(TAIL_TICKS.values()))
    axes.set_xlim(shortest, longest * 1.2)
    axes.yaxis.set_major_formatter("{x:g}%")
    axes.minorticks_off()
    others = {"others": FAINT} if len(colours) < len(standings.trials) else {}
    legend(axes, {trial.name: colour for trial, colour in colours.items()} | others)
    return figure


def schedule(standings: Standings) -> Figure | None:
    """A window of middling difficulty for the best baseline, so the picture isn't picked to flatter."""
    world, replays, scores = standings.world, standings.replays, standings.best_baseline.scores
    difficulty = (scores.stretches if replays.are_shaken else scores.replays)[0]
    middle = np.argsort(difficulty)[len(difficulty) // 2]
    episode = replays.episodes[[0 if replays.are_shaken else middle]]
    episode["length"] = length = world.splits.window_length(standings.split)
    if replays.are_shaken:
        episode["first"] += min(replays.parts[middle].start, replays.lead_in + replays.jobs - length)
        episode["load"] = 1
    duel = standings.duels[0]
    # The second is drawn in the best baseline's colour.
    pair = sorted(
        filter(None, (duel.subject, duel.rival)), key=lambda trial: trial is standings.best_baseline
    )
    plays = {trial.name: play(world, trial.policy, episode, threads=1) for trial in pair}
    timelines = {name: each.timeline(0) for name, each in plays.items() if np.isfinite(each.scores[0])}
    return picture_of(world, timelines) if timelines else None


def highlighted(standings: Standings) -> dict[Trial, str]:
    own, standard, colours = cycle(OWN_COLOURS), standard_in(standings.world), {}
    for trial in standings.trials:
        if trial is standings.best_baseline:
            colours[trial] = BEST_BASELINE_COLOUR
        elif not trial.contender.built_in:
            colours[trial] = next(own)
        elif trial.contender.kind == "oracle":
            colours[trial] = KIND_COLOURS["oracle"]
        elif trial.name == standard:
            colours[trial] = STANDARD_COLOUR
    return colours


def chart(height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(10, height), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#eeeeee")
    axes.ticklabel_format(useOffset=False)
    return figure, axes


def legend(axes: Axes, colours: dict[str, str]) -> None:
    lines = [Line2D([], [], color=colour, linewidth=2) for colour in colours.values()]
    axes.legend(lines, list(colours), frameon=False, loc="upper left", bbox_to_anchor=(1, 1))

"""`schedlab sweep`"""

import shlex
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

import schedlab
from schedlab.cli.parsing import Commands, add_command, add_options, add_world
from schedlab.cli.printing import print_table, wrapped
from schedlab.cli.train import add_training_options, compare_command
from schedlab.eval.units import number, percent
from schedlab.settings import Value
from schedlab.train.sweep.options import DEFAULT_SEEDS, SweepOptions

if TYPE_CHECKING:
    import pandas as pd

SETTING_WIDTH, MOST_ROWS = 32, 20
COLUMNS = ("#", "setting", "validation", "sd", "gain", "with train")


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "sweep", "train at many settings, and choose on validation", run)
    about = f"It takes every option of train, and --seeds is {DEFAULT_SEEDS} by default."
    add_options(parser.add_argument_group("the sweep", about), SweepOptions)
    add_world(parser, takes_suites=True)
    parser.by_world.append(add_training_options)


def run(world: str, **options: Value) -> None:
    sweep = schedlab.sweep(world, **options)
    results = sweep.results
    if sweep.winners[1:]:
        _print_wrapped(
            f"The settings play {len(sweep.winners)} workloads, on which the baselines score differently. "
            "Scores compare only within one, so each has its own best."
        )
    for workload, winner in enumerate(sweep.winners, 1):
        rows = results[results.workload == workload]
        first = rows.iloc[0]
        _print_wrapped(
            f"{first.metric} on validation; {first.baseline} has {number(first.baseline_validation)}"
        )
        print()
        print_table(COLUMNS, _rows(rows[:MOST_ROWS]), text_columns=2)
        if len(rows) > MOST_ROWS:
            print(f"and {len(rows) - MOST_ROWS} more")
        _print_wrapped(winner.verdict)
        print(f"\nJudge it on test:\n  {compare_command(world, winner.options, winner.config, winner.out)}")
    for row in results[results.failure.notna()].itertuples():
        _print_wrapped(f"Left out: {row.setting}: {row.failure}")
    print(f"\nTable:        {sweep.out / 'sweep.csv'}")
    print(f"TensorBoard:  tensorboard --logdir {shlex.quote(str(sweep.out))}")


def _rows(results: "pd.DataFrame") -> Iterator[tuple[list[str], str]]:
    for row in results.itertuples():
        setting = textwrap.fill(row.setting, SETTING_WIDTH, break_on_hyphens=False)
        figures = [number(row.validation), number(row.seed_sd), percent(row.gain), number(row.with_train)]
        yield [row.run.partition("-")[0], setting, *figures], "bold cyan" if row.rank == 1 else ""


def _print_wrapped(text: str) -> None:
    print("\n" + wrapped(text))

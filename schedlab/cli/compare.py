"""`schedlab compare` and `replay`"""

import shlex

import schedlab
from schedlab.cli.parsing import Commands, add_command, add_options, add_world
from schedlab.cli.printing import print_facts, print_table, wrapped
from schedlab.envs.suite_entries import ALL
from schedlab.eval.options import CompareOptions, ReplayOptions
from schedlab.settings import Value

POLICY_HELP = "a name from `schedlab list`, pretrained:NAME, a run folder, a checkpoint or FILE.py:NAME"
STYLES = {"learned": "bold cyan", "baseline": "", "oracle": "italic magenta", "recorded": "green"}


def add_to(commands: Commands) -> None:
    summary = "compare policies with the baselines, and write a report"
    parser = add_command(commands, "compare", summary, compare)
    add_world(parser, takes_suites=True)
    about = f"{POLICY_HELP}; all baselines join unless a baseline is named"
    parser.add_argument("policies", metavar="POLICY", nargs="*", default=[], help=about)
    add_options(parser, CompareOptions)

    summary = "play one policy over a whole trace, and write a row a job"
    parser = add_command(commands, "replay", summary, replay)
    add_world(parser)
    parser.add_argument("policy", metavar="POLICY", help=POLICY_HELP)
    add_options(parser, ReplayOptions)


def compare(world: str, policies: list[str], **options: Value) -> None:
    comparison = schedlab.compare(world, *policies, **options)
    from schedlab.eval.table import readable  # It imports pandas, which help shouldn't wait for.

    results, by_trace = comparison.results, comparison.by_trace
    print(f"\n{wrapped(comparison.heading)}\n")
    if (proposals := comparison.proposals) is not None:
        print_table(list(proposals), [(list(row), "") for row in proposals.to_numpy()], text_columns=1)
    else:
        table = readable(results if by_trace is None else results[results.trace == ALL])
        print_table(list(table), [(list(row), STYLES[row[1]]) for row in table.to_numpy()], text_columns=2)
    if by_trace is not None:
        print()
        print_table(list(by_trace), [(list(row), "") for row in by_trace.to_numpy()], text_columns=3, keys=2)
    for sentence in (*comparison.verdict.splitlines(), *(f"Note: {note}" for note in comparison.notes)):
        print("\n" + wrapped(sentence))
    print(f"\nReport:       {comparison.out / 'report.html'}")
    if comparison.proposals is None:
        print(f"For a paper:  {comparison.out / 'results.tex'} and .md")
    print(f"TensorBoard:  tensorboard --logdir {shlex.quote(str(comparison.out))}")


def replay(world: str, policy: str, **options: Value) -> None:
    replay = schedlab.replay(world, policy, **options)
    print_facts({name: f"{value:,.3f}" for name, value in replay.measures.items()})
    for note in replay.notes:
        print(wrapped(f"Note: {note}"))
    print(f"Wrote {len(replay.jobs):,} jobs to {replay.out}")

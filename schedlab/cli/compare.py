"""`schedlab compare`"""

import shlex
import textwrap

import schedlab
from schedlab.cli.parsing import Commands, add_command, add_config, add_options, add_world
from schedlab.cli.printing import print_table
from schedlab.eval.options import CompareOptions
from schedlab.settings import Value

POLICY_HELP = "a name from `schedlab list`, pretrained:NAME, a run folder, a checkpoint or FILE.py:NAME"
STYLES = {"learned": "bold cyan", "baseline": "", "oracle": "italic magenta"}


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "compare", "compare policies with the baselines, and write a report", run)
    add_world(parser)
    parser.add_argument(
        "policies",
        metavar="POLICY",
        nargs="*",
        default=[],
        help=f"{POLICY_HELP}; all baselines join unless one is named",
    )
    add_options(parser, CompareOptions)
    add_config(parser)


def run(world: str, policies: list[str], **options: Value) -> None:
    comparison = schedlab.compare(world, *policies, **options)
    from schedlab.eval.table import readable  # It imports pandas, which help shouldn't wait for.

    table = readable(comparison.results)
    print(f"\n{comparison.heading}\n")
    print_table(list(table), [(list(row), STYLES[row[1]]) for row in table.to_numpy()], text_columns=2)
    for sentence in (*comparison.verdict.splitlines(), *(f"Note: {note}" for note in comparison.notes)):
        print("\n" + textwrap.fill(sentence, 100, break_on_hyphens=False))
    print(f"\nReport:       {comparison.out / 'report.html'}")
    print(f"TensorBoard:  tensorboard --logdir {shlex.quote(str(comparison.out))}")

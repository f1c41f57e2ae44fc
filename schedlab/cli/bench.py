"""`schedlab bench`"""

import schedlab
from schedlab.cli.parsing import Commands, add_command, add_config, add_options, add_world
from schedlab.cli.printing import print_facts, print_json
from schedlab.settings import Value
from schedlab.train.options import BenchOptions


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "bench", "measure the speed of simulation and training", run)
    add_world(parser, optional=True)
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_options(parser, BenchOptions)
    add_config(parser)


def run(json: bool = False, **options: Value) -> None:
    worlds = schedlab.bench(**options)
    if json:
        print_json(worlds)
        return
    for name, metrics in worlds.items():
        print(name)
        print_facts(
            {label: _rounded(value) for label, value in metrics.items() if value is not None}, indent="  "
        )


def _rounded(value: object) -> object:
    return f"{value:,.{0 if value >= 100 else 2}f}" if isinstance(value, float) else value

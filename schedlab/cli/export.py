"""`schedlab export`"""

import schedlab
from schedlab.cli.parsing import Commands, add_command, add_config, add_options
from schedlab.deploy.export_options import ExportOptions
from schedlab.settings import Value


def add_to(commands: Commands) -> None:
    parser = add_command(
        commands, "export", "write a policy as ONNX, or as kube-scheduler's configuration", run
    )
    parser.add_argument("folder", metavar="RUN", help="a run folder, a checkpoint or pretrained:NAME")
    add_options(parser, ExportOptions)
    add_config(parser)


def run(folder: str, **options: Value) -> None:
    print(f"Wrote {schedlab.export(folder, **options)}")

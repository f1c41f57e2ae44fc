"""`schedlab serve`"""

import logging
from typing import Any

import schedlab
from schedlab.cli.compare import POLICY_HELP
from schedlab.cli.parsing import add_command, add_config, add_options
from schedlab.deploy.kubernetes.options import ServeOptions


def add_to(commands: Any) -> None:
    parser = add_command(commands, "serve", "place pods for kube-scheduler, as its extender", run)
    parser.add_argument("policy", metavar="POLICY", help=f"of the pods world: {POLICY_HELP}")
    add_options(parser, ServeOptions)
    add_config(parser)


def run(policy: str, **options: Any) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("schedlab").setLevel(logging.INFO)
    schedlab.serve(policy, **options)

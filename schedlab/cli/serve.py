"""`schedlab serve`"""

import logging

import schedlab
from schedlab.cli.compare import POLICY_HELP
from schedlab.cli.parsing import Commands, add_command, add_config, add_options
from schedlab.deploy.kubernetes.options import ServeOptions
from schedlab.progress import log
from schedlab.settings import Value


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "serve", "place pods for kube-scheduler, as its extender", run)
    parser.add_argument("policy", metavar="POLICY", help=f"of the pods world: {POLICY_HELP}")
    add_options(parser, ServeOptions)
    add_config(parser)


def run(policy: str, **options: Value) -> None:
    log.handlers.clear()  # A server's lines carry the time.
    log.setLevel(logging.INFO)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    schedlab.serve(policy, **options)

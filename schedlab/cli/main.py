"""The `schedlab` command. A command imports what it needs only when it runs, so help is quick."""

import gc
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib.metadata import version
from typing import TextIO

from schedlab.cli import compare, deploy, explain, sweep, trace, train, worlds
from schedlab.cli.parsing import Parser
from schedlab.cli.printing import wrapped
from schedlab.errors import SchedlabError
from schedlab.progress import log
from schedlab.stopping import Terminated, terminating_as_on_interrupt

MISTAKE, INTERRUPTED = 2, 130
# At Python's default, collecting garbage takes a fifth of the time of importing torch and Numba.
OBJECTS_PER_COLLECTION = 100_000


def command_line() -> Parser:
    parser = Parser(
        prog="schedlab",
        description="Train cluster schedulers, and see honestly whether they beat the heuristics.",
        epilog="Start with `schedlab train batch`. Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"schedlab {version('schedlab')}")
    commands = parser.add_subparsers(metavar="COMMAND")
    for module in (train, compare, sweep, explain, trace, worlds, deploy):
        module.add_to(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    parser = command_line()
    try:
        with terminating_as_on_interrupt(), _showing_progress(), redirect_stdout(_Output(sys.stdout)):
            values = parser.parse(sys.argv[1:] if arguments is None else arguments)
            values.pop("run", parser.print_help)(**values)
            sys.stdout.flush()
    except SchedlabError as error:
        return _fail(str(error))
    except BrokenPipeError:  # As in `schedlab list | head`.
        pass
    except OSError as error:
        return _fail(f"{error.filename or 'a file'}: {error.strerror or error}.")
    except MemoryError as error:
        return _fail(f"out of memory ({error}). Use fewer environments or shorter episodes.")
    except KeyboardInterrupt as interrupt:
        status = Terminated.STATUS if isinstance(interrupt, Terminated) else INTERRUPTED
        return _fail(f"interrupted. {interrupt}".strip(), status)
    return 0


def _fail(message: str, status: int = MISTAKE) -> int:
    """In a file or a pipe it stays one line, which a search can find."""
    line = f"schedlab: {message}"
    print(wrapped(line) if sys.stderr.isatty() else line, file=sys.stderr)
    return status


@contextmanager
def _showing_progress() -> Iterator[None]:
    """The logger's lines go to standard error, unless the caller has given the logger a level of its own."""
    handler, level = _ErrorLines(), log.level
    log.addHandler(handler)
    log.setLevel(level or logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


class _ErrorLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        """To whatever the standard error is by now, since a progress bar replaces it."""
        print(self.format(record), file=sys.stderr, flush=True)


class _Output:
    """The standard output, whose failures otherwise name no file."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._named():
            return self._stream.write(text)

    def flush(self) -> None:
        with self._named():
            self._stream.flush()

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # Python would try to write what is left as it exits, and fail again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            error.filename = "the standard output"
            raise

"""The `nextgram` command."""

import atexit
import errno
import gc
import io
import os
import signal
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from nextgram import __version__

# Each command's module, which is imported only when it is needed. A module keeps its own imports
# of the engine inside its commands, so that --help answers at once.
_COMMANDS = {
    "train": "train",
    "count": "counts",
    "prune": "prune",
    "score": "score",
    "eval": "score",
    "filter": "filter",
    "surprisal": "surprisal",
    "predict": "predict",
    "generate": "predict",
    "mix": "mix",
    "convert": "model_files",
    "info": "model_files",
    "verify": "model_files",
    "compare": "compare",
    "pairs": "pairs",
    "neural": "neural",
    "index": "index",
    "overlap": "index_overlap",
    "lmplz": "lmplz",
    "build_binary": "build_binary",
    "query": "query",
    "demo": "demo",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        members = vars(import_module(f"nextgram.cli.{_COMMANDS[cmd_name]}")).values()
        return next(m for m in members if isinstance(m, click.Command) and m.name == cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        from nextgram.errors import NextgramError

        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: click.echo(f"Warning: {message}", err=True)
            try:
                return super().invoke(ctx)
            except NextgramError as error:
                raise click.ClickException(str(error)) from error
            except MemoryError as error:
                raise click.ClickException("out of memory") from error
            except BrokenPipeError:
                _discard_output()
                ctx.exit(0)
            except OSError as error:
                if error.errno == errno.EBADF:
                    _discard_output()
                    raise click.ClickException("standard input or output is closed") from error
                if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                    raise
                _discard_output()
                raise click.ClickException(f"cannot write the output: {error.strerror}") from error


def _discard_output() -> None:
    """The rest cannot be written, so the flush at exit must not complain either."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="nextgram")
def command() -> None:
    """Fast n-gram language models. Wherever a file is read, - is standard input.

    \b
    Example:
      nextgram train corpus.txt -o model.ngm
      nextgram eval model.ngm test.txt
    """


def _stand_in_for_closed_streams() -> None:
    """Input and output get files that fail when they are used, and no other takes their place."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        access = os.O_RDONLY if name == "stdout" else os.O_WRONLY
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))


def main() -> None:
    _stand_in_for_closed_streams()
    # Unwinding removes partial files. What nohup ignores stays ignored.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):  # UTF-8 in every locale, as inputs are
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    # Collecting garbage during imports and at exit only slows a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    command(prog_name="nextgram")

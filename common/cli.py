"""What every command shares: flags from a signature, one-line errors, exit statuses and progress bars."""

import io
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, NoReturn

import tyro
from rich.console import Console
from rich.progress import Progress

from common.errors import InputError, UsageError

Inputs = Annotated[
    tyro.conf.Positional[list[Path]], tyro.conf.arg(metavar="INPUT...", help="Images, or folders of them.")
]
Out = Annotated[Path, tyro.conf.arg(aliases=["-o"], help="A folder, or for one image a file name.")]
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def describe(error: Exception) -> str:
    """One line that names the file and the cause."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).splitlines())


def print_json(fields: dict[str, Any]) -> None:
    print(json.dumps(fields))


def progress[T](items: Iterable[T], title: str, total: int | None = None) -> Iterator[T]:
    """Yield the items, with a bar on stderr if that is a terminal."""
    hidden = not console.is_terminal or total == 1
    # Lines printed meanwhile go above the bar, unless they are on their way to a file or a pipe.
    with Progress(console=console, transient=True, disable=hidden, redirect_stdout=sys.stdout.isatty()) as bar:
        yield from bar.track(items, total, description=title)


def run(*commands: Callable[..., int | None]) -> NoReturn:
    """Call the command, or the one that is named. Exit 0: all done; 1: some input failed; 2: wrong usage."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # file names need not be valid text
    try:
        config: Any = tyro.conf.FlagCreatePairsOff, tyro.conf.OmitArgPrefixes
        if len(commands) == 1:
            sys.exit(tyro.cli(commands[0], config=config) or 0)
        sys.exit(tyro.extras.subcommand_cli_from_dict({one.__name__: one for one in commands}, config=config) or 0)
    except BrokenPipeError:
        sys.exit(1)
    except (InputError, OSError) as error:
        console.print(f"error: {describe(error)}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)

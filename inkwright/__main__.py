"""The `inkwright` command."""

from common.cli import run
from common.errors import InputError
from inkwright.commands.redact import redact
from inkwright.commands.scan import scan


def ui(port: int = 7860) -> None:
    """Open a web page for all the jobs, on this computer only."""
    try:
        from inkwright.web.server import serve

        serve(port)
    except ModuleNotFoundError as error:
        raise InputError(f"the web page needs {error.name}: pip install '.[ui]'") from error


def main() -> None:
    run(redact, scan, ui)


if __name__ == "__main__":
    main()

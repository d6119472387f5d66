"""`python -m dewarp.export`"""

from common import export
from common.cli import run

if __name__ == "__main__":
    run(export.command("dewarp"))

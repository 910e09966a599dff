"""The `phantompuck` command: its subcommands, and what its exit status means."""

import gc
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from phantompuck.app.commands.calibrate import calibrate
from phantompuck.app.commands.doctor import doctor
from phantompuck.app.commands.flash import flash
from phantompuck.app.commands.init import init
from phantompuck.app.commands.paper import paper
from phantompuck.app.commands.recordings import animate, report, rerun
from phantompuck.app.commands.replay import replay
from phantompuck.app.commands.running import learn, play
from phantompuck.app.commands.setup import setup
from phantompuck.app.commands.stored import export, faults, forget, status
from phantompuck.app.commands.track import track
from phantompuck.app.options import Command, Group
from phantompuck.core.errors import BadInput, RigFault

GC_THRESHOLDS = 10_000, 3
"""Python's own make it collect so often that this takes a tenth of the start-up."""

app = typer.Typer(
    cls=Group,
    help="An air-hockey robot that learns to aim from its own misses.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_GROUPS: dict[str, tuple[Callable[..., None], ...]] = {
    "Run the robot": (learn, play),
    "See what it has learned": (status, faults, forget, export),
    "Set up a rig": (init, flash, doctor, calibrate, setup),
    "Work on recordings": (track, replay, rerun, report, animate),
    "Study the method": (paper,),
}
for group, commands in _GROUPS.items():
    for command in commands:
        app.command(cls=Command, rich_help_panel=group)(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"phantompuck {version('phantompuck')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # The matrices are small, so more threads only take time from the control loop.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(*GC_THRESHOLDS)
    try:
        app()
    except BadInput as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    except RigFault as fault:
        print(fault, file=sys.stderr)
        sys.exit(1)

"""The options that commands share."""

import errno
import functools
import inspect
import io
import re
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from phantompuck.core.errors import BadInput

if TYPE_CHECKING:
    from phantompuck.core.spec import RigSpec

DASHBOARD_PORT = 8750
CLOSED_PIPE_STATUS = 141
"""What a shell reports for any program whose reader has left, as in `export | head`."""
_OUTPUT_ERRORS = (errno.EPIPE, errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

RigOption = Annotated[
    str,
    typer.Option(
        "--rig",
        metavar="NAME|FILE",
        help="sim, sim-small, sim-large, sim-worn, emulated, or a rig file.",
    ),
]
StateOption = Annotated[
    Path | None,
    typer.Option(
        "--state",
        metavar="DIR",
        help="Where what is learned is kept. By default, a per-user folder for this rig.",
    ),
]
SeedOption = Annotated[
    int | None, typer.Option("--seed", min=0, metavar="N", help="Which simulated table to use.")
]
EmulateOption = Annotated[
    bool,
    typer.Option(
        "--emulate",
        help="Rehearse with an emulated board and a rendered camera, in a state of its own.",
    ),
]
IdleSeedOption = Annotated[int | None, typer.Option("--seed", hidden=True)]
"""Has no effect. It lets a script give the same shared options to each command."""
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

FrozenOption = Annotated[
    bool, typer.Option("--frozen", help="Play from nominal physics, and learn nothing.")
]
RealtimeOption = Annotated[
    bool, typer.Option("--realtime", help="Run a simulated table no faster than a real one.")
]
InjectOption = Annotated[
    list[str] | None,
    typer.Option(
        "--inject",
        metavar="FAULT[=SIZE]@SHOT",
        help="Break a simulated rig at that shot. A size of 0 mends it. Repeatable.",
    ),
]
YesOption = Annotated[
    bool, typer.Option("--yes", help="The table is clear: a real rig may move without asking.")
]
DashboardOption = Annotated[
    str | None,
    typer.Option(
        "--dashboard",
        metavar="[PORT]",
        help=f"Serve the dashboard, by default on port {DASHBOARD_PORT} of this computer alone. "
        "HOST:PORT serves it on a network, behind a token.",
    ),
]
MqttOption = Annotated[
    str | None,
    typer.Option("--mqtt", metavar="HOST[:PORT]", help="Report to this MQTT broker."),
]
RecordOption = Annotated[
    Path | None,
    typer.Option("--record", metavar="FILE", help="Record the run to a new MCAP file."),
]
RecordFramesOption = Annotated[
    bool, typer.Option("--record-frames", help="Put the camera's frames in the recording too.")
]


@dataclass(frozen=True, slots=True)
class RigChoice:
    """The options that choose a rig and its state folder."""

    rig: RigOption = "sim"
    state: StateOption = None
    seed: SeedOption = None
    emulate: EmulateOption = field(default=False, kw_only=True)

    def spec(self) -> "RigSpec":
        from phantompuck.core.spec import load_spec

        return load_spec(self.rig, emulate=self.emulate)

    def folder(self, spec: "RigSpec") -> Path:
        from phantompuck.app.state import state_folder

        return state_folder(self.rig, spec, self.state, self.seed)

    def command(self, name: str) -> str:
        """The command line that runs the command `name` with these options."""
        return command_line(name, self.rig, self.state, self.seed, emulate=self.emulate)


@dataclass(frozen=True, slots=True)
class Settings(RigChoice):
    """The shared options of `learn` and `play`, with the same names and defaults.

    `state` and `record` are paths, `inject` is a list of strings, and `dashboard` and `mqtt` are
    strings.
    """

    frozen: FrozenOption = False
    realtime: RealtimeOption = False
    inject: InjectOption = None
    consent: YesOption = False
    """`--yes`: a person has already agreed that a real rig may move."""
    dashboard: DashboardOption = None
    mqtt: MqttOption = None
    record: RecordOption = None
    record_frames: RecordFramesOption = False


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Offer each field of the first argument, `Settings` or a `RigChoice`, as an option."""
    first, *own = inspect.signature(command).parameters.values()
    kind = RigChoice if first.annotation is RigChoice else Settings
    shared = inspect.signature(kind).parameters

    @functools.wraps(command)
    def run(**values: Any) -> None:
        command(kind(**{name: values.pop(name) for name in shared}), **values)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
    run.__dict__["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def command_line(
    name: str,
    rig: object,
    state: Path | None = None,
    seed: int | None = None,
    *,
    emulate: bool = False,
) -> str:
    """A command to suggest, on the same rig and state. Bare, it would run the simulator."""
    words = ["phantompuck", name]
    for option, value in ("--rig", rig), ("--state", state), ("--seed", seed):
        if value is not None:
            words += option, _quoted(str(value))
    return " ".join([*words, "--emulate"] if emulate else words)


def _quoted(word: str) -> str:
    """Windows' shells take double quotes alone. In other shells those would still expand a `$`."""
    if sys.platform == "win32" or re.fullmatch(r"[\w ./-]*", word):
        return word if re.fullmatch(r"[\w./\\:-]+", word) else f'"{word}"'
    return shlex.quote(word)


def _without_type_names(parameters: list[Any]) -> list[Any]:
    """Newer releases of Typer write `<bool>` after a flag, and `<str>` after an argument."""
    for each in parameters:
        shown = each.metavar if each.param_type_name == "option" else None
        each.display_type_rich = lambda ctx, shown=shown: shown
    return parameters


class Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_type_names(super().get_params(ctx))


class Command(TyperCommand):
    def invoke(self, ctx: Any) -> None:
        """Run the command. Standard output that is closed or full ends it without a traceback."""
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except OSError as error:
            if error.errno not in _OUTPUT_ERRORS:
                raise
            # Python flushes once more as it exits, and would complain again.
            sys.stdout = io.StringIO()
            if error.errno == errno.EPIPE:
                raise typer.Exit(CLOSED_PIPE_STATUS) from None
            raise BadInput(
                f"Cannot write the output: {error.strerror}. Free some space, or send it elsewhere."
            ) from None

    def get_params(self, ctx: Any) -> list[Any]:
        return _without_type_names(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Let `--dashboard` stand without its port. Typer has no options with optional values."""
        whole = [
            f"{word}={DASHBOARD_PORT}" if word == "--dashboard" and after.startswith("-") else word
            for word, after in zip(args, [*args[1:], "-"], strict=False)
        ]
        return super().parse_args(ctx, whole)

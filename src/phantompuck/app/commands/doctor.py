import json
import math
import re
import sys
from dataclasses import asdict
from typing import Annotated

import typer

from phantompuck.app import consent
from phantompuck.app.options import JsonOption, RigChoice, YesOption, with_settings
from phantompuck.core.errors import BadInput


@with_settings
def doctor(
    choice: RigChoice,
    yes: YesOption = False,
    full_speed: Annotated[
        bool,
        typer.Option("--full-speed", help="As --yes, and it may tour as fast as it may play."),
    ] = False,
    speed: Annotated[
        float | None,
        typer.Option(metavar="M/S", min=0.05, help="As --yes, and it tours at up to this speed."),
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Repeat moves that passed.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List ports and cameras, check each part of the rig, and name the next step."""
    from phantompuck.app.commissioning.checks import Check, Motion, Verdict, examine
    from phantompuck.firmware_bridge.ports import list_ports
    from phantompuck.hal import rig_kind
    from phantompuck.hal.connect import bench_warning, parts_of
    from phantompuck.vision import list_cameras

    def say(text: str) -> None:
        print(text, file=sys.stderr if as_json else sys.stdout, flush=True)

    def may_move(check: Check) -> bool:
        # No tour is faster than --speed, or without it than the rig's own limit.
        given = not rig_kind(spec).real_motors or full_speed or speed is not None
        given |= yes and check.motion is Motion.SLOW
        return given or consent.agrees(f"{check.warning} Is the table clear?")

    if speed is not None and not math.isfinite(speed):
        raise BadInput("--speed must be a number of metres a second, such as 1.5.")
    ports, cameras = list_ports(), list_cameras()
    say(f"Ports: {'; '.join(f'{p.identity} ({p.device})' for p in ports) or 'none on USB'}")
    say(f"Cameras: {'; '.join(f'{c.identity} ({c.name})' for c in cameras) or 'none'}")
    spec, findings = choice.spec(), []
    if warning := bench_warning(spec):
        say(warning)
    with parts_of(choice.rig, spec, choice.folder(spec)) as parts:
        for finding in examine(parts, may_move, again=again, top_m_s=speed):
            findings.append(finding)
            say(f"{finding.verdict:<7}{finding.check:<12}{finding.text}")
    last, command = findings[-1], choice.command
    next_step = {
        Verdict.PASSED: f"Run {command('learn')}",
        Verdict.FAILED: f"Mend that, then run {command('doctor')}",
        Verdict.NEXT: re.sub(r"phantompuck (\w+)", lambda name: command(name[1]), last.text),
    }[last.verdict]
    say(f"Next: {next_step}")
    if as_json:
        rows = [{"stage": f.check, "verdict": f.verdict, "text": f.text} for f in findings]
        report = {"ports": ports, "cameras": cameras, "stages": rows, "next": next_step}
        print(json.dumps(report | {"ready": last.verdict is Verdict.PASSED}, default=asdict))
    if last.verdict is Verdict.FAILED:
        raise typer.Exit(1)

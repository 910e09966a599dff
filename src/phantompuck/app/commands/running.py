"""The commands that run the robot."""

import json
from typing import Annotated

import typer

from phantompuck.app.options import JsonOption, Settings, with_settings
from phantompuck.core.errors import BadInput

SHOTS = 40


@with_settings
def learn(
    settings: Settings,
    shots: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help=f"How many to play: {SHOTS}, or no end with --dashboard."
        ),
    ] = None,
    solo: Annotated[
        bool, typer.Option("--solo", help="Drill alone off the far rail, with no one to feed.")
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Be shown a new shot, and then practise it.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Practise direct and bank shots, and learn to aim from the misses."""
    from phantompuck.app.jobs.practice import practise

    if shots is None and settings.dashboard is None:
        shots = SHOTS
    result = practise(settings, shots, solo=solo, watch=watch)
    print(json.dumps(result.as_json()) if as_json else result.as_text())


@with_settings
def play(
    settings: Settings,
    opponent: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Who plays a simulated table's far end: hobby (default), keeper, self, human, "
            "person, person-N, unwary or demonstrator.",
        ),
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(
            metavar="N",
            help="How long to play. By default 180 s, or until Ctrl-C on a real table or with "
            "--dashboard. With --to, until one side wins.",
        ),
    ] = None,
    to: Annotated[
        int | None, typer.Option(metavar="N", help="End the match when one side has N goals.")
    ] = None,
    difficulty: Annotated[
        str, typer.Option(metavar="LEVEL", help="child, easy, medium or hard.")
    ] = "hard",
    exhibition: Annotated[
        bool,
        typer.Option(
            "--exhibition",
            help="Play match after match, with a scoreboard, and rest when nobody plays.",
        ),
    ] = False,
    auto_resume: Annotated[
        bool,
        typer.Option(
            "--auto-resume",
            help="At an exhibition: after a passing fault, check, announce and play on unasked.",
        ),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Play a game and keep the score, learning all the while."""
    from phantompuck.app.jobs.exhibition import run_exhibition
    from phantompuck.app.jobs.match import play_match

    if auto_resume and not exhibition:
        raise BadInput("--auto-resume works only at an exhibition. Add --exhibition.")
    arguments = settings, opponent, seconds, difficulty, to
    result = run_exhibition(*arguments, auto_resume) if exhibition else play_match(*arguments)
    print(json.dumps(result.as_json()) if as_json else result.as_text())

"""Keeps a `Calibration` in one JSON file, with its pictures inside it."""

import base64
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydantic import TypeAdapter

from phantompuck.core.errors import BadInput
from phantompuck.core.files import read_text, write_atomically
from phantompuck.core.frame import Image
from phantompuck.core.geometry import Vec
from phantompuck.vision.alignment import Alignment
from phantompuck.vision.appearance import Hint
from phantompuck.vision.arrays import Pixel
from phantompuck.vision.calibration import Calibration, TableFit
from phantompuck.vision.lens import Lens
from phantompuck.vision.robot_views import RobotViews, cell_count

NAME = "calibration.json"
VERSION = 3
"""Version 1 lacks the views of the robot. Version 2 also has their contrasts, now unused."""
MAX_BYTES = 250_000_000


def load_calibration(folder: Path) -> Calibration:
    """The calibration in a rig's state folder; an empty one if there is none yet."""
    path = folder / NAME
    return read_calibration(path) if path.exists() else Calibration()


def read_calibration(path: Path) -> Calibration:
    text = read_text(path, MAX_BYTES)
    try:
        record = json.loads(text)
        if record["version"] <= VERSION:
            return _calibration(record)
    except (ValueError, LookupError, TypeError, RecursionError, cv2.error):
        raise BadInput(
            f"{path} is damaged. Restore it, or start again with phantompuck calibrate --restart."
        ) from None
    raise BadInput(f"{path} is from a newer phantompuck. Upgrade to use it.")


def save_calibration(calibration: Calibration, folder: Path) -> Path:
    """Write a calibration into a rig's state folder, and return the file's path."""
    record = {"version": VERSION, **asdict(calibration)}
    write_atomically(folder / NAME, json.dumps(record, indent=1, default=_png).encode())
    return folder / NAME


def _calibration(record: dict[str, Any]) -> Calibration:
    def hint(part: dict[str, Any] | None) -> Hint | None:
        if part is None:
            return None
        return Hint(_image(part["image"]), _as(Pixel, part["centre"]), float(part["radius"]))

    table = record["table"]
    calibration = Calibration(
        _as(Lens | None, record["lens"]),
        table
        and TableFit(
            _image(table["image"]),
            _as(tuple[Pixel, Pixel, Pixel, Pixel], table["corners"]),
            _as(Vec, table["table_m"]),
            _as(tuple[Pixel, ...], table["checks"]),
        ),
        hint(record["puck"]),
        hint(record["marker"]),
        _as(Alignment | None, record["alignment"]),
    )
    if not (robot := record.get("robot")):
        return calibration
    views = RobotViews(_as(tuple[Vec, ...], robot["positions"]), _image(robot["colours"]))
    shape = len(views.positions), cell_count(*calibration.need_table().table_m)
    if views.colours.shape[:2] != shape:
        raise ValueError("the views do not fit the table")
    return calibration.with_robot(views)


def _as(kind: Any, value: object) -> Any:
    return TypeAdapter(kind).validate_python(value)


def _png(image: Image) -> str:
    return base64.b64encode(cv2.imencode(".png", image)[1].tobytes()).decode()


def _image(text: str) -> Image:
    image = cv2.imdecode(np.frombuffer(base64.b64decode(text), np.uint8), cv2.IMREAD_COLOR)
    if image is None:
        raise ValueError("not a picture")
    return np.asarray(image, np.uint8)

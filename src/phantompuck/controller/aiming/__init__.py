"""How to send the puck at a target, and how to get better at it.

`Theory` is the physics of a shot. `Strategy` is what the theory advises, corrected by phantoms.
`read_shot` measures what happened, `explain` turns that into a phantom, and `AimModel` fits the
next strategy to the phantoms, from the basis functions in `errors`.
"""

from phantompuck.controller.aiming.aim import Aim, Lane, Strike
from phantompuck.controller.aiming.strategy import Strategy

__all__ = ["Aim", "Lane", "Strategy", "Strike"]

"""What the fault log asks of the control loop and of whoever plays."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from phantompuck.controller.aiming import Aim, Lane, Strategy
from phantompuck.controller.aiming.theory import Theory
from phantompuck.controller.cap.clauses import Atom, Facts
from phantompuck.controller.diagnosis.circumstances import foreseen
from phantompuck.controller.diagnosis.probes import Probe
from phantompuck.controller.diagnosis.repair import Slip
from phantompuck.controller.estimation import PuckState
from phantompuck.controller.imitation import is_open, zone
from phantompuck.hal import Correction


class Standing(IntEnum):
    """A player takes its shot from the first of these that it can make at all."""

    PROBE = 0
    ALLOWED = 1
    BARRED = 2


@dataclass(frozen=True, slots=True)
class Orders:
    correction: Correction = field(default_factory=Correction)
    slip: Slip | None = None
    play_m: float = 0.0
    """The whole free play of a belt, as far as it has surely been measured."""
    provisional: Strategy | None = None
    """While there are suspects, shots are aimed by this: the strategy if they are broken."""
    look: bool = False
    """Whether to stand still for a moment, so that the camera can have a good look."""
    probe: Probe | None = None
    exceptions: Mapping[Atom, tuple[Facts, ...]] = field(default_factory=dict)
    """For a concept, each set of circumstances in which it is known to fail."""
    repertoire: Mapping[Facts, tuple[Lane, ...]] = field(default_factory=dict)
    """The lanes learned by imitation, by the `zone` of the puck."""

    def standing(self, theory: Theory, aim: Aim, puck: PuckState) -> Standing:
        if self.probe and aim.lane is self.probe.lane:
            return Standing.PROBE
        for concept, circumstances in foreseen(theory, aim, puck) if self.exceptions else ():
            if any(facts <= circumstances for facts in self.exceptions.get(concept, ())):
                return Standing.BARRED
        return Standing.ALLOWED

    def copied(self, theory: Theory, puck: PuckState) -> tuple[Lane, ...]:
        """The shots learned by imitation that suit a puck here."""
        lanes = self.repertoire.get(zone(theory.table, puck.x, puck.y), ())
        return tuple(lane for lane in lanes if is_open(theory, lane, puck))

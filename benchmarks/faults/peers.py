"""Three other policies for revising, on the same model and with the same measurements."""

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

from phantompuck.controller.aiming.model import AimModel
from phantompuck.controller.diagnosis import residuals
from phantompuck.controller.diagnosis.fault_log import NO_WARM_UP, SURPRISE_SDS, Entry
from phantompuck.controller.diagnosis.isolator import FALSE_ALARMS_PER_SHOT
from phantompuck.controller.diagnosis.mechanism import TERMS, reopened, sure_play_m
from phantompuck.controller.diagnosis.repair import Held, Model, repaired
from phantompuck.controller.diagnosis.theory import RigTheory
from phantompuck.controller.orders import Orders
from phantompuck.controller.updates import Revision, Update
from phantompuck.core.spec import RigSpec

DRIFT = 1.5
"""Half the least shift of a fault, which is the best choice for a CUSUM."""
USUAL_SHIFT = 4.5
CLIPS = (3.0, 4.5, 8.0)
NOVICE_SHOTS = 5
UNWATCHED = {"tracking", "paddle_stays", "bounce(near)", "bounce(far)"}
"""A glitch is no change, no reset stops a creep, and the drill seldom meets an end rail."""


class NeverRevise:
    """Learns from every shot that was well seen, so it follows a fault as fast as it forgets."""

    def __init__(self, spec: RigSpec) -> None:
        self.model = Model(RigTheory(), AimModel(spec))
        self.recent, self.shots, self.taught = deque(maxlen=30), 0, 0

    @property
    def strategy(self):
        return self.model.aim.strategy

    @property
    def orders(self) -> Orders:
        model = self.model
        return Orders(model.correction, model.slip, play_m=sure_play_m(model.baseline))

    def learn(self, shot) -> Update:
        self.shots += 1
        if self.model.slip and self.model.slip.homings != shot.homings:
            self.model = replace(self.model, slip=None)
        measured = self.model.read(shot, self.shots)
        found = residuals.of_shot(self.model.aim, self.model.baseline, measured)
        glitches = {c.concept: c for c in found if c.concept == "tracking" and c.error}
        entry = Entry(self.shots, self.shots, {c.concept for c in found}, glitches, [])
        self.recent.append(Held(shot, measured, entry, frozenset()))
        changed = self.shots_since_change(scores(found)) if self.taught >= NOVICE_SHOTS else 0
        self.model = replace(self.model, held=tuple(self.recent)[-max(changed, 1) :])
        if changed:
            self.respond({concept: abs(z) for concept, z in scores(found)})
        self.taught += len(self.model.held)
        self.model = self.model.taught(self.model.held)
        revisions = (Revision(shot.number, "reset", ""),) if changed else ()
        return Update(self.strategy, None, revisions=revisions, orders=self.orders)

    def respond(self, sizes: dict[str, float]) -> None:
        """Register the camera or home if the last shot calls for it, and otherwise reset."""
        for concept, remedy in (("corners_in_place", "register"), ("paddle_in_place", "rehome")):
            if sizes.get(concept, 0.0) > SURPRISE_SDS:
                self.model = repaired(self.model, "", remedy, since=0)
                return
        baseline = reopened(self.model.baseline, [term.fit for term in TERMS.values()])
        self.model = replace(self.model, aim=AimModel(self.model.aim.spec), baseline=baseline)
        self.taught = 0

    def shots_since_change(self, found: list[tuple[str, float]]) -> int:
        """Zero for no change. After one, the model is reset and these shots are learned again."""
        return 0


class ReviseAtEverySurprise(NeverRevise):
    def shots_since_change(self, found):
        return int(any(abs(z) > SURPRISE_SDS for _, z in found))


class Tuning(NamedTuple):
    clip: float
    threshold: float


class ChangeDetector(NeverRevise):
    """A two-sided CUSUM on each measurement."""

    def __init__(self, spec: RigSpec, tuning: dict[str, Tuning]) -> None:
        super().__init__(spec)
        self.tuning, self.sums = tuning, {}

    def shots_since_change(self, found):
        for concept, z in found:
            clip, threshold = self.tuning.get(concept, Tuning(0.0, math.inf))
            for sign in (1, -1):
                total, began = self.sums.pop((concept, sign), (0.0, self.shots))
                if (total := total + min(sign * z, clip) - DRIFT) > threshold:
                    self.sums.clear()
                    return self.shots - began + 1
                if total > 0:
                    self.sums[concept, sign] = total, began
        return 0


def scores(found: list[residuals.Check]) -> list[tuple[str, float]]:
    """In a shot with a glitch, only what does not depend on seeing the puck."""
    is_glitch = any(check.concept == "tracking" and check.error for check in found)
    return [
        (check.concept, check.error / check.sd)
        for check in found
        if check.concept in NO_WARM_UP or not is_glitch
    ]


def highest_sums(streams: dict[str, list[float]]) -> dict[tuple[str, float], float]:
    """For each measurement and each clip, how high its CUSUM rose on these scores."""
    highest = {}
    for concept, stream in streams.items():
        for clip in CLIPS:
            top = up = down = 0.0
            for z in stream:
                up, down = max(up + min(z, clip) - DRIFT, 0), max(down + min(-z, clip) - DRIFT, 0)
                top = max(top, up, down)
            highest[concept, clip] = top
    return highest


def tuned(highest: dict[tuple[str, float], float], shots: int) -> dict[str, Tuning]:
    """Thresholds that keep the false-alarm limit, from the highest sums in `shots` of noise alone.

    Each sum reached its highest once. Beyond that, its alarms get rarer as exp(-2 DRIFT height).
    """
    concepts = {concept for concept, _ in highest} - UNWATCHED
    spare = math.log(len(concepts) / shots / FALSE_ALARMS_PER_SHOT) / (2 * DRIFT)
    tuning = {}
    for concept in concepts:
        options = [Tuning(clip, highest[concept, clip] + spare) for clip in CLIPS]
        tuning[concept] = min(
            options, key=lambda o: (o.threshold // (min(o.clip, USUAL_SHIFT) - DRIFT), -o.clip)
        )
    return tuning

"""The stored fault log, for `phantompuck faults`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from phantompuck.app.state import existing
from phantompuck.app.store import Archive, Basis, Store
from phantompuck.app.store.resuming import NO_CASE, memory_in
from phantompuck.controller.diagnosis.wording import subject
from phantompuck.controller.learner import Learner
from phantompuck.core.errors import BadInput
from phantompuck.core.spec import RigSpec


class Health:
    """Reading it changes nothing, and may be done while the robot plays."""

    def __init__(self, spec: RigSpec, folder: Path) -> None:
        with Archive(folder) as archive:
            self.held = Counter(shot.failure for shot in archive.shots() if shot.failure)
            """How many shots were held back, by the concept that they made suspect."""
            self.report, self.revisions = _learner(spec, archive).report, archive.revisions()
            self.folder, self.is_blank = folder, archive.basis is None

    def as_json(self) -> dict[str, Any]:
        stored = {"failures": self.held.total(), "failures_by_concept": self.held}
        return stored | {"revisions": self.revisions} | asdict(self.report)

    def as_text(self) -> str:
        if self.is_blank:
            return f"No fault is known, since nothing is stored in {self.folder} yet."
        parts = Counter(subject(concept).lower() for concept in self.held.elements())
        reasons = ", ".join(f"{part} {count}" for part, count in parts.most_common())
        held = f"Shots held back from learning, by what looked wrong: {reasons or 'none'}."
        replayed = (
            f"Found in a replayed track, {revision['cause']}. {revision['action']}"
            for revision in self.revisions
            if revision.get("id") == NO_CASE
        )
        return "\n".join([*([*replayed, *self.report.lines()] or ["No fault is known."]), held])


def undo(spec: RigSpec, folder: Path, revision: int) -> None:
    with Store(existing(folder)) as store:
        if (basis := store.basis) and basis.differences(Basis.of(spec, basis.seed, folder)):
            raise BadInput(f"{folder} was learned on a different rig. Give that one as --rig.")
        update = _learner(spec, store).undo(revision)
        store.remember(update.memory, update.strategy.theory.summary(), update.revisions)


def _learner(spec: RigSpec, archive: Archive) -> Learner:
    with archive.parsing():
        return Learner(spec, memory_in(archive))

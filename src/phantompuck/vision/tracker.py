"""Follows one disc from frame to frame: the puck, or the paddle's marker.

Every object that looks like the disc gets a `Track`, and the best of them is reported. A look-alike
therefore keeps its own record, and does not become the puck just because the puck is hidden.

A frame is searched only as far as it has to be: at the predicted place, then in a window around it,
then over the whole table. So a lost disc is found in the first frame that shows it, and unrelated
stills need no mode of their own.
"""

import math
from dataclasses import dataclass

import numpy as np

from phantompuck.core.frame import Image
from phantompuck.core.geometry import Vec
from phantompuck.vision.appearance import Appearance, Hint
from phantompuck.vision.arrays import Array, Pixel
from phantompuck.vision.detector import MIN_COVER, MIN_SCORE, Candidate, Probe, peaks
from phantompuck.vision.search_grid import RADIUS, Projection
from phantompuck.vision.track import (
    COAST_FRAMES,
    DEFLECTION_COST,
    GLIDING,
    NEW_TRACK_COST,
    RULED_OUT,
    SURE,
    Track,
    evidence,
)

MAX_TRACKS = 10
MAX_HIDDEN = 0.4
"""With more of its outline covered than this, a disc is tracked but its centre is not reported."""
SCAN_FRAMES = 6
"""How often new objects are looked for while the reported one lies still or is poorly seen."""
GLIDING_SCAN_FRAMES = 32
UPKEEP_FRAMES = 16
"""How often the light is measured, and the disc's colour and size."""
RIVAL_FRAMES = 4
"""How often one of the look-alikes that lie still is looked at."""
SIZES_TO_LEARN = 60
WINDOW = 4 * RADIUS
_SHARP_COVER = 0.25
"""The least cover at which a place is examined as a round disc."""
_PROPOSALS, _ARRIVALS = 5, 2
_RIVAL_SCORE = 0.5
"""A look-alike that scores less is no threat, and is not followed between scans."""
_CONCLUSIVE = 4.4
"""The evidence of a score of 0.95, which ends a search."""
_UNCHANGED = 0.025
"""The mean change of likeness that noise makes from one frame to the next."""
_HYSTERESIS = 1.0
_FORGET_MOVING, _FORGET_STILL = 3 * COAST_FRAMES, 100
"""After how many misses a track is dropped. What lay still is likely to be there again."""


@dataclass(frozen=True, slots=True)
class Detection:
    """Where the disc is in one frame."""

    pixel: Pixel
    """The centre at mid-exposure."""
    share: Vec
    """The same point as shares of the table's two sides, from the first corner."""
    confidence: float
    """From 0 to 1: how like the hinted disc it is. It is not a probability."""


class Tracker:
    """Finds the disc that `hint` shows in each frame of a fixed camera."""

    def __init__(
        self, hint: Hint, project: Projection | None = None, *, mounted: bool = False
    ) -> None:
        """`project`, as from `through_corners`, bounds the search and gives the perspective.

        A `mounted` disc sits on the robot, not on the table. Raises `BadInput` if the hint shows
        no disc.
        """
        self.appearance = Appearance(hint, project, mounted=mounted)
        self._detector, self._mounted = self.appearance.detector, mounted
        self._frame = self._sizes_noted = self._scanned_at = 0
        self._image = self._previous_image = hint.image
        self._time = self._interval = 0.0
        self._robot: complex | None = None
        self._scanned = self._detector.likeness(hint.image)
        """The likeness at the last scan, from which the next one tells what is new."""
        self._rejected: dict[Vec, Candidate | None] = {}
        """The places at which the last search found no disc, or only a poor likeness of it."""
        # Whatever else the hint's picture shows is not the disc.
        shown = self.appearance.shown
        others = self._examine_all(peaks(self._scanned, MAX_TRACKS - 2, _SHARP_COVER), [shown])
        self._tracks = [Track(other, 0.0, 0, RULED_OUT) for other in others if other is not shown]
        self._tracks.append(Track(shown, 0.0, 0, GLIDING))
        self._tracks[-1].miss()  # the hint may be from another time, so only its very place counts
        self._best: Track | None = None
        self._probe: Probe | None = None
        self._confirmed: Candidate | None = None
        """A sighting of the best track that `update` has yet to take in."""

    def follow_camera(self, motion: Array) -> None:
        """Allow for the picture having moved, by a 2x3 matrix, since the hint."""
        self._detector.grid.follow(motion)
        self._probe = None

    def find(self, image: Image, time: float) -> Detection | None:
        """The disc in the next frame, taken at `time` in seconds, or `None` if it is not seen.

        The image is kept for one more frame, and must not be changed meanwhile.
        """
        self.locate(image, time)
        self.update()
        if (found := self._reported()) is None:
            return None
        return Detection(found.pixel, self._detector.grid.share(found.place), float(found.score))

    def locate(self, image: Image, time: float, robot: Vec | None = None) -> Vec | None:
        """The urgent half of `find`, which gives only the `share`. Call `update` after it.

        `robot` is the share at which the paddle's marker is, so that its knobs can be told apart.
        """
        elapsed, self._time, self._frame = time - self._time, time, self._frame + 1
        self._previous_image, self._image = self._image, image
        self._robot = complex(*self._detector.grid.from_share(robot)) / RADIUS if robot else None
        if abs(elapsed - self._interval) > self._interval / 2:
            self._probe = None  # a frame was dropped
        # A dropped frame makes one interval long, and the next is not.
        self._interval = max(min(elapsed, 1.2 * self._interval or elapsed), 0)
        best, found = self._best, None
        if best and best.misses <= COAST_FRAMES:
            found = self._look_for(best, self._probe)
            if found and self._settles(best, found):
                self._confirmed = found
                return self._detector.grid.share(found.place)
        candidates = self._search(found)
        # A search that ended early has not looked for the other tracks.
        ended_early = any(evidence(one) > _CONCLUSIVE for one in candidates)
        self._associate(candidates, [t for t in self._tracks if t is best or not ended_early])
        found = self._reported()
        return found and self._detector.grid.share(found.place)

    def update(self) -> None:
        """The half that can wait: follow the look-alikes, learn, and prepare for the next frame."""
        if (found := self._confirmed) and (best := self._best):
            self._confirmed = None
            found = self._learn(best, found)
            if self._is_scan_due(best, found):
                self._associate(self._scan([found]), [best])
            elif rivals := self._rivals_due(best):
                self._associate(self._look_for_all(rivals, [found]), [best, *rivals])
            else:
                best.update(found, self._time, self._frame, self._robot)
        next_time = self._time + self._interval
        self._probe = self._probe_for(self._best, next_time) if self._best else None

    def _reported(self) -> Candidate | None:
        best = self._best
        if best and best.last_frame == self._frame and best.belief() > 0:
            return best.last if best.last.hidden <= MAX_HIDDEN else None
        return None

    def _settles(self, best: Track, found: Candidate) -> bool:
        """Whether `found` is so surely the best track's that the frame needs no search."""
        cost = best.link_cost(found, self._time)
        if not (evidence(found) >= SURE or cost < DEFLECTION_COST) or cost > NEW_TRACK_COST:
            return False
        if self._suits_rival(found, cost - _HYSTERESIS):
            return False
        return best.belief(found) > 0 and found.hidden <= MAX_HIDDEN

    def _suits_rival(self, found: Candidate, cost: float) -> bool:
        """Whether a track other than the best one could take `found` for less than `cost`."""
        rivals = (track for track in self._tracks if track is not self._best)
        return cost > 0 and any(rival.link_cost(found, self._time) < cost for rival in rivals)

    def _look_for(self, track: Track, probe: Probe | None = None) -> Candidate | None:
        detector, image, template = self._detector, self._image, track.template
        probe = probe or self._probe_for(track, self._time)
        if probe and template and (found := detector.confirm(image, probe, template)):
            return found
        expected = track.predict(self._time)
        found = detector.examine(image, expected, track.size)
        if found and evidence(found) >= SURE / 2:
            return found
        place = detector.propose(image, expected, WINDOW)
        if place is None or (found and math.dist(place, found.place) < RADIUS / 2):
            return found
        other = detector.examine(image, place, track.size)
        return max(filter(None, (found, other)), key=evidence, default=None)

    def _probe_for(self, track: Track, time: float) -> Probe | None:
        """Clutter may be a disc just like ours, and only `examine` can tell."""
        place = track.predict(time)
        if track.template and not self._detector.clutter.window(place):
            return self._detector.probe(place)
        return None

    def _look_for_all(self, tracks: list[Track], found: list[Candidate]) -> list[Candidate]:
        for track in tracks:
            _add(found, self._look_for(track))
        return found

    def _examine_all(self, places: list[Vec], found: list[Candidate]) -> list[Candidate]:
        """`found`, and the discs at those of `places` that it does not cover yet."""
        for place in places:
            if all(math.dist(place, one.place) > RADIUS / 2 for one in found):
                _add(found, self._detector.examine(self._image, place))
        return found

    def _search(self, nearby: Candidate | None) -> list[Candidate]:
        """`nearby`, and all else on the table that may be the disc."""
        detector, image = self._detector, self._image
        found: list[Candidate] = []
        _add(found, nearby)
        self.appearance.relight(image)
        before, likeness = self._scanned, detector.likeness(image)
        if not self._scanned_at == self._frame - 1 > 0:
            before, self._rejected = detector.likeness(self._previous_image), {}
        self._scanned, self._scanned_at = likeness, self._frame
        arrived, rejected = likeness - before, {}
        for place in peaks(detector.clutter.without(likeness), _PROPOSALS, _SHARP_COVER):
            if any(math.dist(place, one.place) < RADIUS / 2 for one in found):
                continue
            window = detector.grid.around(place, 2 * RADIUS)
            is_as_it_was = place in self._rejected and np.abs(arrived[window]).mean() < _UNCHANGED
            new = self._rejected[place] if is_as_it_was else detector.examine(image, place)
            _add(found, new)
            if new is None or evidence(new) < 0:
                rejected[place] = new
            elif evidence(new) > _CONCLUSIVE and not self._suits_rival(new, NEW_TRACK_COST):
                break
        self._rejected = rejected
        if not any(evidence(one) >= SURE for one in found):
            for place in peaks(arrived, _ARRIVALS, MIN_COVER):
                _add(found, detector.examine_streak(image, place))
        return found

    def _is_scan_due(self, best: Track, found: Candidate) -> bool:
        waited = self._frame - self._scanned_at
        if evidence(found) < SURE:
            return waited >= SCAN_FRAMES
        if best.history < 0:  # a spare, so the live puck may arrive at any moment
            return waited >= 2
        period = GLIDING_SCAN_FRAMES if best.is_moving else SCAN_FRAMES
        return waited >= period and not self._mounted

    def _scan(self, found: list[Candidate]) -> list[Candidate]:
        """`found`, and what has arrived since the last scan."""
        before, self._scanned = self._scanned, self._detector.likeness(self._image)
        self._scanned_at = self._frame
        return self._examine_all(peaks(self._scanned - before, _ARRIVALS + 1, _SHARP_COVER), found)

    def _rivals_due(self, best: Track) -> list[Track]:
        """The look-alikes that have moved or are new, and now and then one of the others."""
        rivals = [
            track
            for track in self._tracks
            if track is not best and track.last.score >= _RIVAL_SCORE and track.misses < 2
        ]
        due = [one for one in rivals if one.has_moved or one.first_frame == one.last_frame]
        if self._frame % RIVAL_FRAMES == 0 and len(due) < len(rivals):
            due.append(min((one for one in rivals if one not in due), key=lambda t: t.last_frame))
        return due

    def _associate(self, found: list[Candidate], sought: list[Track]) -> None:
        """Give each candidate to a track, cheapest link first, then choose the best track.

        `sought` are the tracks that were looked for, for which no candidate is a miss.
        """
        time, frame = self._time, self._frame
        links = [
            # Where two tracks fit equally, the likelier puck gets the sighting.
            (cost - track.history / 10, number, index)
            for number, track in enumerate(self._tracks)
            for index, candidate in enumerate(found)
            if (cost := track.link_cost(candidate, time)) < NEW_TRACK_COST
        ]
        unclaimed = dict(enumerate(found))
        for _, number, index in sorted(links):
            if (track := self._tracks[number]).last_frame < frame and index in unclaimed:
                track.update(unclaimed.pop(index), time, frame, self._robot)
        for track in sought:
            if track.last_frame < frame:
                track.miss()
        tracks = self._tracks + [Track(one, time, frame) for one in unclaimed.values()]
        self._choose([track for track in tracks if track.last_frame == frame])
        alive = (t for t in tracks if t.misses < (_FORGET_MOVING if t.is_moving else _FORGET_STILL))
        self._tracks = sorted(alive, key=lambda t: (t is not self._best, -t.last.score))[
            :MAX_TRACKS
        ]

    def _choose(self, seen: list[Track]) -> None:
        best = self._best
        if best and best not in seen and self._may_be_hidden(best):
            # What lay still beside it is known to be something else.
            seen = [t for t in seen if t.is_moving or t.first_frame > best.last_frame]
        likely = [track for track in seen if track.belief() > 0]
        if likely:
            self._best = best = max(likely, key=lambda t: t.rank + _HYSTERESIS * (t is best))
            for track in seen:
                if track is not best and best.history >= GLIDING and best.is_moving:
                    track.discount(2.0)

    def _may_be_hidden(self, track: Track) -> bool:
        """Whether it was gliding a moment ago, and would still be on the table."""
        on_table = self._detector.grid.beyond(*track.predict(self._time)) < 0
        return track.history >= GLIDING and track.misses < _FORGET_MOVING and on_table

    def _learn(self, best: Track, found: Candidate) -> Candidate:
        """Keep up with the light and the disc. Returns `found`, perhaps measured more closely."""
        turn = self._frame % UPKEEP_FRAMES
        if turn == 0:
            self.appearance.relight(self._image)
        # Only a close look teaches the size, which is all that tells a puck from some mallets.
        is_learning = best.is_moving and self._sizes_noted < SIZES_TO_LEARN
        if turn == UPKEEP_FRAMES // 2 or is_learning:
            if found.colour is None:
                closer = self._detector.examine(self._image, found.place, best.size)
                best.template, found = best.template if closer else None, closer or found
            if found.colour is not None and evidence(found) >= SURE:
                self.appearance.absorb(found.colour)
                if best.is_moving:
                    self._sizes_noted += 1
                    self._detector.note_size(found.size)
        return found


def _add(found: list[Candidate], new: Candidate | None) -> None:
    """Add a candidate to a list, in which each object appears once, by its best measurement."""
    if new and new.score > MIN_SCORE:
        same = [one for one in found if math.dist(one.place, new.place) < RADIUS]
        if all(evidence(new) > evidence(one) for one in same):
            found[:] = [*(one for one in found if not any(one is other for other in same)), new]

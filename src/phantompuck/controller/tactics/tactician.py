"""The player for a game. Each frame, the first of these that applies is played:

1. Carry on with the current stroke, for as long as it still works.
2. Strike, if the shot's chance is better than that of setting one up.
3. Trap the puck, to set one up with a feint.
4. Strike anyway.
5. Clear a puck that lingers and offers no shot.
6. Block, guard or dodge. The gentler levels stand aside now and then.
"""

import itertools
import math
from dataclasses import replace

from phantompuck.controller.estimation import Estimate, PuckState
from phantompuck.controller.orders import Standing
from phantompuck.controller.planning.strike import Stroke, solve
from phantompuck.controller.planning.striker import Striker
from phantompuck.controller.planning.world import WorldModel, has_changed
from phantompuck.controller.player import Move, OpponentReport, Situation
from phantompuck.controller.stillness import STUCK_S
from phantompuck.controller.tactics import attack, defence, handling
from phantompuck.controller.tactics.difficulty import Difficulty
from phantompuck.controller.tactics.early import EarlyShot
from phantompuck.controller.tactics.feints import FEINTS, Feint
from phantompuck.controller.tactics.opponent import OpponentModel
from phantompuck.core.motion import Limits, Plan
from phantompuck.core.spec import RigSpec

DEPTHS = (0.7, 0.5, 0.3)  # where a quick puck might be met, as shares of the workspace's depth
LATER_S = 0.06  # a drifting puck is still in reach this long after the drift line
FEINT_COST = 0.8  # of a feint's chance is left, since it takes longer than a shot at once
HOPELESS = 0.05  # if the shot at the end of a feint has less chance, other moments are tried
OTHER_TIMES_S = (-0.2, -0.1, 0.15)  # from the end of the feint, while the puck is within reach
LINGERING_S = 0.4  # a puck that has offered no shot for this long is not about to
STUCK = "The puck is stuck. Please slide it back into play."


class Tactician(Striker):
    """The built-in player for a game: it shoots, feints and defends, and reads its opponent.

    Args:
        spec: The rig, which must have goals, a paddle and a drive.
        difficulty: How hard it tries. The attribute may be changed at any time, from any thread.
        reads_opponent: If false, it keeps its starting model of the opponent.
    """

    def __init__(
        self, spec: RigSpec, difficulty: Difficulty = Difficulty.HARD, reads_opponent: bool = True
    ) -> None:
        super().__init__(spec)
        self.difficulty = difficulty
        self._delay_s = spec.camera.delay_s + 1.5 / spec.camera.fps  # on average, until it is seen
        self.opponent, self._early = OpponentModel(spec, reads_opponent), EarlyShot()
        self._guard_y, self._clears = 0.0, itertools.count()
        self._defence: tuple[PuckState, Move] | None = None  # the last, and the puck it was for
        self._intent: attack.Option | Feint | None = None  # that of the current stroke
        self._feint: Feint | None = None  # that of the last trap, until the puck is shot or lost
        self._busy_at, self._chosen_for = -math.inf, self.opponent.place

    @property
    def opponent_report(self) -> OpponentReport:
        return self.opponent.report

    def learn(self, situation: Situation) -> None:
        self.opponent.watch(situation)

    def limits(self, situation: Situation) -> Limits:
        limits, style = situation.limits, self.difficulty.style
        speed = min(style.paddle_m_s, style.paddle_share * limits.speed)
        return limits if speed == limits.speed else replace(limits, speed=speed)

    def believed(self, situation: Situation, puck: Estimate) -> Estimate:
        return self._early.estimate(situation, puck) or super().believed(situation, puck)

    def struck(self, move: Move) -> None:
        self._busy_at = move.plan.time
        if isinstance(self._intent, attack.Option):
            self.opponent.shot(self._intent.attempt._replace(feint=self._feint))
        self._feint = self._intent if isinstance(self._intent, Feint) else None
        if self._feint:
            self.opponent.feinted(self._feint)

    def choose(self, world: WorldModel, current: Stroke | None) -> Stroke | None:
        style = self.difficulty.style
        is_theirs = defence.is_theirs(world)
        if is_theirs:
            self._guard_y = defence.guard_offset(world, self.opponent, self._delay_s)
            self._busy_at, self._feint = world.now, None
        is_lapsed = style.lapse(world.now) and world.threat > defence.THREAT
        if is_theirs or is_lapsed or (current and not current.move.strike):
            return None
        # A waiting strike is chosen again if the opponent has moved.
        if current and abs(self.opponent.place - self._chosen_for) < world.reach / 4:
            return None
        self._chosen_for = self.opponent.place
        if drift := style.all_shots and handling.drift_ends(world, self._feint or FEINTS[0]):
            stroke = self._finish_feint(world, drift)
        else:
            stroke = self._shoot_or_trap(world, current)
        if stroke or current or world.now - self._busy_at < LINGERING_S:
            return stroke
        self._intent = None
        return handling.clear(world, style, next(self._clears))

    def _finish_feint(self, world: WorldModel, time: float) -> Stroke | None:
        """Shoot the drifting puck at `time`, or at another moment if only that offers a chance."""
        options = self._shortlist(world, [time, time + LATER_S], feint=True)
        if not options or options[0].chance < HOPELESS:
            others = self._shortlist(world, [time + s for s in OTHER_TIMES_S], feint=True)
            # A hard shot at another moment is slower, or finds the defender still at home.
            others = [o for o in others if o.chance > HOPELESS] if options else others
            options = attack.best([*options, *others])
        return self._shoot(world, options)

    def _shoot_or_trap(self, world: WorldModel, current: Stroke | None) -> Stroke | None:
        times = [current.move.plan.time] if current else _times(world)
        options = self._shortlist(world, times, feint=False)
        if self.still.seconds > STUCK_S / 2:  # it will soon be left to a person
            return self._shoot(world, options)
        feint, chance = self.opponent.best_feint() if self.difficulty.style.all_shots else (None, 0)
        worth = FEINT_COST * chance
        good = [o for o in options if o.chance >= worth or o.standing is Standing.PROBE]
        if stroke := self._shoot(world, good) or self._trap(world, feint):
            return stroke
        self._chosen_for = math.inf  # a poor shot is reconsidered at every review
        return self._shoot(world, options[len(good) :])

    def _shortlist(self, world: WorldModel, times: list[float], feint: bool) -> list[attack.Option]:
        style = self.difficulty.style
        return attack.best(
            option
            for at in times
            for option in attack.options(world, style, self.opponent, at, feint)
        )

    def _trap(self, world: WorldModel, feint: Feint | None) -> Stroke | None:
        if stroke := handling.trap(world, feint):
            self._intent = feint
        return stroke

    def _shoot(self, world: WorldModel, options: list[attack.Option]) -> Stroke | None:
        """The first of these shots that the paddle can safely make."""
        for option in options:
            if stroke := solve(world, option.strike):
                self._intent = option
                return stroke
        return None

    def position(self, situation: Situation, puck: Estimate | None) -> Move:
        if puck is None:
            box, slowly = situation.limits.workspace, self.limits(situation).speed / 2
            return Move("guard", Plan((box.low[0], box.centre[1]), speed_limit=slowly))
        if self._defence and not has_changed(self._defence[0], puck.state):
            move = self._defence[1]
        else:
            lapse = self.difficulty.style.lapse(situation.now)
            move = defence.defend(self.world(situation, puck), self._guard_y, lapse)
            self._defence = puck.state, move
        is_ours = puck.state.x < situation.strategy.theory.table.length_m / 2
        return replace(move, request=STUCK) if is_ours and self.still.seconds > STUCK_S else move


def _times(world: WorldModel) -> list[float]:
    back, front = world.limits.workspace.low[0], world.limits.workspace.high[0]
    lines = [back + share * (front - back) + world.reach / 2 for share in DEPTHS]
    return list(world.intercepts(lines, handling.LARGEST_SD * world.reach))

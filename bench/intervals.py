"""How sure a figure is that was measured in several rounds, and what it says of its target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

# High, since the interval is looked at again after each round.
CONFIDENCE = 0.99
FEWEST_ROUNDS = 8  # that can give an interval of this confidence
# More rounds are of little use once the interval is this share of the target, or of the median.
NARROW_SHARE = 0.1

MET, MISSED, INCONCLUSIVE = "met", "MISSED", "inconclusive"


@dataclass(frozen=True)
class Interval:
    low: float
    middle: float
    high: float

    @staticmethod
    def of_median(values: Sequence[float]) -> "Interval":
        """From the sign test, which assumes nothing of how the values are distributed."""
        ordered = [-math.inf, *sorted(values), math.inf]
        rank, ways = 0, 1
        while 2 * ways / 2 ** len(values) <= 1 - CONFIDENCE:
            rank += 1
            ways += math.comb(len(values), rank)
        return Interval(ordered[rank], median(values), ordered[-1 - rank])

    def verdict(self, at_most: float | None, at_least: float | None) -> str | None:
        """None without a target. A cost that is surely negative shows a disturbed floor."""
        if at_most is None and at_least is None:
            return None
        most = math.inf if at_most is None else at_most
        least = -math.inf if at_least is None else at_least
        if self.low > most or self.high < least:
            return MISSED
        is_sound = self.high >= 0 or self.low == self.high or at_least is not None
        return MET if least <= self.low and self.high <= most and is_sound else INCONCLUSIVE

    def is_narrow(self, target: float | None) -> bool:
        return self.high - self.low <= NARROW_SHARE * abs(self.middle if target is None else target)

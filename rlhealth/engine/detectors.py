"""The shapes that a rule can look for in a track. Thresholds come from the rule's file.

Each class's docstring and fields are its documentation in docs/writing-rules.md.
"""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from rlhealth.engine import windows
from rlhealth.record import Floats, Integers
from rlhealth.signals import Signals, Track


class Hit(NamedTuple):
    at: int  # the onset, as an index into the logged series
    values: dict[str, float]  # for the message
    step: int | None = None  # where the onset is no point of the series


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


class Detector(
    Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="kind", tag=_snake_case
):
    min_points: int = 1
    min_episodes: float = 0

    def has_enough(self, track: Track, signals: Signals) -> bool:
        """Too little data is "not checked", never a finding."""
        if len(track.values) < max(1, self.min_points):
            return False
        return not self.min_episodes or signals.episodes(track) >= self.min_episodes

    def find(self, track: Track, signals: Signals) -> Hit | None:
        raise NotImplementedError


def _hit(track: Track, finite_index: int, **values: float) -> Hit:
    return Hit(track.logged_index(finite_index), values)


class NonFinite(Detector, frozen=True, kw_only=True):
    lasting: int = 0  # the last so many points must all be bad; 0 takes any point
    max_spells: int | None = None  # more separate spells than this look like a placeholder
    after_finite: bool = False  # a finite point must come first

    def has_enough(self, track: Track, signals: Signals) -> bool:
        return len(track.series.values) >= max(1, self.min_points)

    def find(self, track: Track, signals: Signals) -> Hit | None:
        if track.finite is None:
            return None
        bad = ~np.isfinite(track.series.values)
        spells = np.flatnonzero(np.diff(bad.astype(np.int8), prepend=0) > 0)
        if self.lasting and (len(bad) < self.lasting or not bad[-self.lasting :].all()):
            return None
        if self.max_spells is not None and len(spells) > self.max_spells:
            return None
        if self.after_finite and not len(track.values):
            return None
        first = spells[-1] if self.lasting else spells[0]
        return Hit(int(first), {"bad": int(bad.sum()), "points": len(bad)})


class Vanished(Detector, frozen=True, kw_only=True):
    lasting: int = 3  # reports of the same policy that must follow its last point

    def find(self, track: Track, signals: Signals) -> Hit | None:
        if not track.hides_nan:
            return None
        first, last = track.series.steps[0], track.series.steps[-1]
        for other in (other for tracks in signals.tracks.values() for other in tracks):
            if not other.hides_nan or other.meaning.policy != track.meaning.policy:
                continue
            start, end = np.searchsorted(other.steps, [first, last + 1])
            in_step = 0 < end - start <= 1.1 * len(track.steps)  # else it was always the rarer one
            if in_step and len(other.steps) - end >= self.lasting:
                return Hit(
                    len(track.series.steps),
                    {"missed": len(other.steps) - end},
                    int(other.steps[end]),
                )
        return None


class Logged(Detector, frozen=True, kw_only=True):
    def find(self, track: Track, signals: Signals) -> Hit | None:
        return Hit(0, {"points": len(track.values)})


class Absent(Detector, frozen=True, kw_only=True):
    def has_enough(self, track: Track, signals: Signals) -> bool:
        return True

    def find(self, track: Track, signals: Signals) -> Hit | None:
        return None if len(track.series.values) else Hit(0, {})


class StartsLate(Detector, frozen=True, kw_only=True):
    share: float = 0.25  # of its last step

    def find(self, track: Track, signals: Signals) -> Hit | None:
        first, last = track.steps[0], track.steps[-1]
        interval = (last - first) / max(1, len(track.steps) - 1)
        return Hit(0, {}) if first - 2 * interval > self.share * last else None


class Beyond(Detector, frozen=True, kw_only=True):
    above: float = -np.inf
    below: float = np.inf
    absolute: bool = False
    over: float = 1.0  # the last share of the run that is looked at
    share: float = 0.0  # of the points there that must be beyond; 0 takes any point
    skip: int = 0  # points at the start that do not count

    def find(self, track: Track, signals: Signals) -> Hit | None:
        values = np.abs(track.values) if self.absolute else track.values
        bad = (values > self.above) & (values < self.below)
        bad[: self.skip] = False
        window = bad[windows.tail_start(track.steps, self.over, self.min_points) :]
        if not window.any() or window.mean() < self.share:
            return None
        worst = values[bad].max() if self.above > -np.inf else values[bad].min()
        first = windows.onset(bad) if self.share else int(np.argmax(bad))
        return _hit(
            track, first, worst=worst, share=window.mean(), bad=int(bad.sum()), points=len(bad)
        )


class Constant(Detector, frozen=True, kw_only=True):
    equals: float | None = None
    tolerance: float = 0.0  # relative to the level; above 0 it applies to means, not points
    over: float = 1.0

    def find(self, track: Track, signals: Signals) -> Hit | None:
        starts, values = np.arange(len(track.values)), track.values
        if self.tolerance:
            starts, values = windows.stretches(track.steps, track.values, 20)
        level = values[-1] if self.equals is None else self.equals
        moved = np.flatnonzero(np.abs(values - level) > max(self.tolerance, 1e-7) * abs(level))
        if len(moved) and moved[-1] == len(values) - 1:
            return None
        first = int(starts[moved[-1] + 1]) if len(moved) else 0
        if first > windows.tail_start(track.steps, self.over, self.min_points):
            return None
        return _hit(track, first, level=level, episodes=round(signals.episodes(track)))


def _final_size(track: Track) -> float:
    """Where a run ends in NaN, its last finite points are all that shows the blow-up."""
    if not np.isfinite(track.series.values[-1]):
        return float(np.abs(track.values[-3:]).max())
    return windows.median(np.abs(track.values[windows.tail_start(track.steps, 0.05, 3) :]))


class Growth(Detector, frozen=True, kw_only=True):
    factor: float
    floor: float = 0.0  # growth is counted from no less than this

    def find(self, track: Track, signals: Signals) -> Hit | None:
        final = _final_size(track)
        if final <= self.factor * self.floor:
            return None
        sizes = np.abs(track.values)
        calmest = windows.stretches(track.steps, sizes, 20).means.min()
        baseline = max(self.floor, min(windows.median(sizes[:3]), calmest))
        if not final > self.factor * baseline > 0:
            return None
        first = windows.onset(sizes > baseline * self.factor ** (2 / 3))
        return _hit(track, first, baseline=baseline, final=final, factor=final / baseline)


class WithinScale(Detector, frozen=True, kw_only=True):
    of: str  # a signal, whose scale is the larger of its first and its highest level
    margin: float
    power: float = 1.0

    def find(self, track: Track, signals: Signals) -> Hit | None:
        others = [other for other in signals.beside(track, self.of) if len(other.values)]
        scales = [max(abs(other.values[:10].mean()), abs(other.values.max())) for other in others]
        within = scales and _final_size(track) <= self.margin * max(scales) ** self.power
        return Hit(0, {}) if within else None


class Drift(Detector, frozen=True, kw_only=True):
    factor: float  # last level over first: above 1 for a rise, below 1 for a fall
    by: float = 0.0  # the least change
    steadiness: float = 0.0  # Kendall's tau over twelve stretches
    still: float = 0.0  # the share of the change that must come in the second half
    after: tuple[str, ...] = ()  # counted from where the first of these signals starts

    def find(self, track: Track, signals: Signals) -> Hit | None:
        others = [other for signal in self.after for other in signals.beside(track, signal)]
        begins = [o.steps[0] for o in others if len(o.steps) and o.series.axis == track.series.axis]
        skipped = int(np.searchsorted(track.steps, min(begins), side="right")) if begins else 0
        steps, values = track.steps[skipped:], track.values[skipped:]
        if len(values) < max(2, self.min_points):
            return None
        starts, levels = windows.stretches(steps, values, 12)
        if track.meaning.traits.cumulative:
            starts, levels = _recent_rates(steps, values, starts)
        if len(levels) < 2 or not levels[0] > 0:
            return None
        direction = 1 if self.factor > 1 else -1
        past = direction * (levels - self.factor * levels[0]) >= 0
        change, lately = direction * (levels[-1] - levels[[0, len(levels) // 2]])
        steady = direction * windows.steadiness(levels) >= self.steadiness
        if not (past[-1] and steady and change >= self.by and lately >= self.still * change):
            return None
        return _hit(
            track, skipped + int(starts[windows.onset(past)]), start=levels[0], final=levels[-1]
        )


def _recent_rates(steps: Integers, averages: Floats, starts: Integers) -> windows.Stretches:
    """A rate averaged since the start hides its present value; the elapsed time gives it back."""
    edges = np.append(starts[starts < len(steps) - 1], len(steps) - 1)
    rates = np.diff(steps[edges]) / np.diff(steps[edges] / averages[edges])
    sound = np.isfinite(rates) & (rates > 0)
    return windows.Stretches(edges[:-1][sound], rates[sound])


class _Trend(Detector, frozen=True, kw_only=True):
    noises: float = 2.0  # the gain must be this many times the scatter of such means
    gain: float = 0.02  # and this share of the level

    def rises(self, track: Track) -> bool:
        """Compares the end with a short, a middling and a long start: learning may be quick."""
        steps, values = track.steps, track.values
        final = values[windows.tail_start(steps, 0.2) :].mean()
        half = windows.tail_start(steps, 0.5, 3)
        for share, count in ((0.01, 50), (0.05, 10), (0.25, 5)):
            start = values[: windows.head_end(steps, share)].mean()
            noise = windows.scatter(windows.stretches(steps[half:], values[half:], count).means)
            wanted = self.noises * noise * (1.5 if share < 0.05 else 1)
            if final - start > max(wanted, self.gain * abs(start)):
                return True
        return False


class Improves(_Trend, frozen=True, kw_only=True):
    def find(self, track: Track, signals: Signals) -> Hit | None:
        return Hit(0, {}) if self.rises(track) else None


class NoTrend(_Trend, frozen=True, kw_only=True):
    def find(self, track: Track, signals: Signals) -> Hit | None:
        if self.rises(track):
            return None
        means = windows.stretches(track.steps, track.values, 5).means
        return Hit(
            0, {"start": means[0], "final": means[-1], "episodes": round(signals.episodes(track))}
        )


class Collapse(Detector, frozen=True, kw_only=True):
    lost: float  # share of what was gained that is gone again
    fall: float  # the fall, as a share of the larger of peak and end
    noises: float = 4.0  # the fall, in units of the change between neighbouring stretches
    over: float = 0.1  # the last share of the run, all of which must be down

    def find(self, track: Track, signals: Signals) -> Hit | None:
        steps, values = track.steps, track.values
        starts, means = windows.stretches(steps, values, 40)
        end = windows.tail_start(steps, self.over, 3)
        before = means[starts < end]
        if len(before) < 3:
            return None
        # A peak must hold for three stretches, so that one lucky evaluation is none.
        held = np.sort(np.lib.stride_tricks.sliding_window_view(before, 3), axis=1)[:, 1]
        top = int(np.argmax(held)) + 1
        peak = held[top - 1]
        final = max(values[end:].mean(), windows.median(means[-3:]))
        start = min(before[: top + 1].min(), peak)
        fall = peak - final
        noise = windows.median(np.abs(np.diff(means)))
        least = max(
            self.lost * (peak - start), self.fall * max(abs(peak), abs(final)), self.noises * noise
        )
        if not fall > least:
            return None
        # Taken against the peak's own size too, since a fall may have no bottom.
        level = peak - min(fall / 2, max(peak - start, abs(peak)))
        first = int(starts[top]) + windows.onset(values[starts[top] :] < level)
        return _hit(track, first, peak=peak, final=final, peak_step=int(steps[starts[top]]))


AnyDetector = (
    NonFinite
    | Vanished
    | Logged
    | Absent
    | StartsLate
    | Beyond
    | Constant
    | Growth
    | WithinScale
    | Drift
    | Improves
    | NoTrend
    | Collapse
)

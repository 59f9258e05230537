"""Whether a return rises, stays or falls. All of it is relative, so any scale will do."""

from __future__ import annotations

import numpy as np

from rlhealth.engine import windows
from rlhealth.engine.detectors.base import Detector, Hit, hit_at
from rlhealth.signals import Signals, Track


class _Trend(Detector, frozen=True, kw_only=True):
    noises: float = 2.0  # the gain must be this many times the scatter of means of its length
    gain: float = 0.02  # and this share of the starting level

    def rises(self, track: Track) -> bool:
        """Compares the end with a short, a middling and a long start: learning may be quick."""
        steps, values = track.steps, track.values
        final = values[windows.tail_start(steps, 0.2) :].mean()
        half = windows.tail_start(steps, 0.5, 3)
        for share, count, caution in ((0.01, 50, 1.5), (0.05, 10, 1.0), (0.25, 5, 1.0)):
            start = values[: windows.head_end(steps, share)].mean()
            later = windows.stretches(steps[half:], values[half:], count).means
            noise = caution * self.noises * windows.scatter(later)
            if final - start > max(noise, self.gain * abs(start)):
                return True
        # Learning can be wildly uneven and still leave a calm start far behind.
        return _clears_start(track, final, self.gain)


def _clears_start(track: Track, level: float, gain: float) -> bool:
    end = windows.head_end(track.steps, 0.05, 5)
    early = track.values[:end]
    start, noise = (
        early.mean(),
        windows.scatter(windows.stretches(track.steps[:end], early, 5).means),
    )
    return bool(level - start > max(3 * noise, max(gain, 0.5) * abs(start)) and start != 0)


class Improves(_Trend, frozen=True, kw_only=True):
    def find(self, track: Track, signals: Signals) -> Hit | None:
        return Hit(0, {}) if self.rises(track) else None


class NoTrend(_Trend, frozen=True, kw_only=True):
    def find(self, track: Track, signals: Signals) -> Hit | None:
        means = windows.stretches(track.steps, track.values, 5).means
        if self.rises(track) or _clears_start(track, means.max(), self.gain):
            return None
        return Hit(0, {"start": means[0], "final": means[-1]}, throughout=True)


class Collapse(Detector, frozen=True, kw_only=True):
    lost: float  # share of what was gained that is gone again
    fall: float  # the fall, as a share of the larger of peak and end
    noises: float = 4.0  # the fall, in units of the change between neighbouring stretches
    over: float = 0.1  # the last share of the run, which must be down
    rebound: float = 0.5  # coming back further than this from the bottom is a recovery

    def find(self, track: Track, signals: Signals) -> Hit | None:
        steps, values = track.steps, track.values
        starts, means = windows.stretches(steps, values, 40)
        end = windows.tail_start(steps, self.over, 3)
        before = np.count_nonzero(starts < end)
        if before < 3:
            return None
        # A peak or a bottom must hold for a while, so that one lucky evaluation is none.
        held = np.sort(np.lib.stride_tricks.sliding_window_view(means, 3), axis=1)[:, 1]
        top = int(np.argmax(held[: before - 2]))
        peak, bottom = held[top], held[top:].min()
        final = max(values[end:].mean(), held[-1])
        gained, fall = peak - means[: top + 2].min(), peak - final
        least = max(
            self.lost * gained,
            self.fall * max(abs(peak), abs(final)),
            self.noises * windows.median(np.abs(np.diff(means))),
        )
        if not fall > least or final - bottom > self.rebound * (peak - bottom):
            return None
        # Measured against the peak's own size too, since a fall may have no bottom.
        level = peak - 0.75 * min(fall, 2 * max(gained, abs(peak)))
        near = int(starts[max(top, top + windows.onset(means[top:] < level) - 1)])
        first = near + windows.onset(values[near:] < level)
        return hit_at(track, first, peak=peak, final=final)

"""Ctrl-C and SIGTERM as a request to finish."""

from __future__ import annotations

import signal
import time

_NAP_SECONDS = 0.05


class StopRequest:
    """The first signal lets the work at hand end. A later one does not wait."""

    def __init__(self) -> None:
        self.made = False
        self._first = 0.0

    def __enter__(self) -> StopRequest:
        self._handlers = {
            number: signal.signal(number, self._handle)
            for number in (signal.SIGINT, signal.SIGTERM)
        }
        return self

    def __exit__(self, *failure: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def _handle(self, number: int, frame: object) -> None:
        now = time.monotonic()
        if not self.made:
            self.made, self._first = True, now
        elif now - self._first > 1:  # `timeout` and job launchers deliver one signal twice
            raise KeyboardInterrupt

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while not self.made and (left := end - time.monotonic()) > 0:
            time.sleep(min(left, _NAP_SECONDS))

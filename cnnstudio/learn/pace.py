"""Whether the workers help. On a busy machine, waiting for them can cost more than they save."""

_WINDOW = 0.05  # seconds over which a speed is measured
_WINDOWS_TO_SETTLE = 6
_WINDOWS_BETWEEN_TRIES = 20  # of the way that was slower
_CLEAR_GAIN = 0.85


class Pace:
    """Chooses between working together and alone, which give the same result."""

    def __init__(self) -> None:
        self.is_together = True
        self._seconds = self._alone_at_best = 0.0
        self._samples, self._windows_to_wait = 0, _WINDOWS_TO_SETTLE
        self._other_speed = 0.0

    def note(self, samples: int, seconds: float, alone_at_best: float = 0.0) -> None:
        """`alone_at_best` is how long a shared step would have taken on one idle core."""
        self._samples += samples
        self._seconds += seconds
        self._alone_at_best += alone_at_best
        if self._seconds < _WINDOW:
            return
        speed = self._samples / self._seconds
        is_clear = self._seconds < _CLEAR_GAIN * self._alone_at_best
        if not self._other_speed and self._seconds > self._alone_at_best:
            self._windows_to_wait = 0  # a bad start, which need not settle
        self._samples, self._seconds, self._alone_at_best = 0, 0.0, 0.0
        self._windows_to_wait -= 1
        is_slower = speed < self._other_speed
        if not is_clear and (is_slower or self._windows_to_wait < 0):
            self.is_together, self._other_speed = not self.is_together, speed
            self._windows_to_wait = _WINDOWS_BETWEEN_TRIES

"""Memory planning: each array's offset in the one buffer, reused once the array is dead."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from cnnstudio.core.onnx_operators import Value
from cnnstudio.formats.c.call import Call, bytes_of
from cnnstudio.formats.c.program import Program

WORD = 4  # bytes. The buffer is one of floats, and every array starts on one.


@dataclass(eq=False)
class _Span:
    """A stretch of the buffer, in use from one call to another."""

    size: int
    first: int
    last: int
    start: int = 0

    @property
    def end(self) -> int:
        return self.start + self.size


@dataclass(frozen=True)
class Layout:
    """Counted in words. The input starts at 0."""

    size: int
    starts: dict[Value, int]
    scratch: dict[int, int]  # by the call's index
    in_use: list[int]  # during each call


def lay_out(program: Program) -> Layout:
    span_of = _spans(program)
    scratch = {
        time: _Span(-(-call.scratch_bytes // WORD), time, time)
        for time, call in enumerate(program.calls)
        if call.scratch_bytes
    }
    spans = sorted([*dict.fromkeys(span_of.values()), *scratch.values()], key=lambda s: s.first)
    changes = [0] * (len(program.calls) + 2)
    for span in spans:
        changes[span.first] += span.size
        changes[span.last + 1] -= span.size
    in_use = list(accumulate(changes))
    least = max(in_use)
    # A chain always fits the least that is possible. With arcs, another order may do better.
    tries = [_from_both_ends(spans, least)]
    if _size(tries[0]) > least:
        tries += [_from_both_ends(spans, _size(tries[0])), _largest_first(spans)]
    best = min(tries, key=_size)
    starts = {value: best[span] for value, span in span_of.items()}
    return Layout(_size(best), starts, {i: best[span] for i, span in scratch.items()}, in_use)


def _words(value: Value) -> int:
    return -(-bytes_of(value) // WORD)


def _spans(program: Program) -> dict[Value, _Span]:
    last_use = {program.output: len(program.calls)}
    for time, call in reversed(list(enumerate(program.calls))):
        for value in call.reads:
            last_use.setdefault(value, time)
        last_use.setdefault(call.output, time)
        if call.body is None:
            (source,) = call.reads
            last_use[source] = max(last_use[source], last_use[call.output])
    spans = {program.input: _Span(_words(program.input), 0, last_use[program.input])}
    for time, call in enumerate(program.calls):
        span = _reusable(call, time, spans) or _Span(_words(call.output), time, time)
        span.last = max(span.last, last_use[call.output])
        spans[call.output] = span
    return spans


def _reusable(call: Call, time: int, spans: dict[Value, _Span]) -> _Span | None:
    read = [value for value in call.reads if not value.fixed]
    if call.body is None:
        return spans[read[0]]
    alike = (spans[value] for value in read if bytes_of(value) == bytes_of(call.output))
    return next((span for span in alike if span.last == time), None) if call.in_place else None


def _from_both_ends(spans: list[_Span], room: int) -> dict[_Span, int]:
    """In the order of time, each against an end of the buffer if it can be, to keep one gap."""
    live: list[_Span] = []
    for span in spans:
        live = [other for other in live if other.last >= span.first]
        gaps = list(_gaps(live, span.size))
        top = gaps[-1]
        span.start = room - span.size if gaps[0] > 0 and top + span.size <= room else gaps[0]
        live.append(span)
    return {span: span.start for span in spans}


def _largest_first(spans: list[_Span]) -> dict[_Span, int]:
    placed: list[_Span] = []
    for span in [spans[0], *sorted(spans[1:], key=lambda span: -span.size)]:
        rivals = [
            other for other in placed if other.first <= span.last and span.first <= other.last
        ]
        span.start = next(_gaps(rivals, span.size))
        placed.append(span)
    return {span: span.start for span in spans}


def _gaps(taken: list[_Span], size: int) -> Iterator[int]:
    """The start of each gap that is large enough. The last one is above everything."""
    free = 0
    for span in sorted(taken, key=lambda span: span.start):
        if span.start - free >= size:
            yield free
        free = max(free, span.end)
    yield free


def _size(starts: dict[_Span, int]) -> int:
    return max(start + span.size for span, start in starts.items())

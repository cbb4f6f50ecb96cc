"""Time the sides of a comparison in turns, and watch their memory."""

import os
import statistics
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import psutil

Work = Callable[[], object]
_SAMPLING_SECONDS = 0.25


@dataclass
class Side:
    """`peak_mb` is the resident memory of all the processes that it starts."""

    name: str
    seconds: list[float] = field(default_factory=list)
    processor_seconds: list[float] = field(default_factory=list)
    peak_mb: int = 0

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


@dataclass(frozen=True)
class Timing:
    title: str
    rows: int
    sides: list[Side]

    def figures(self) -> list[dict[str, object]]:
        """Each side is held against the first."""
        first = self.sides[0].median
        return [
            {**vars(side), "median": side.median, "times_first": side.median / first} for side in self.sides
        ]


def take_turns(works: Mapping[str, Work], turns: int) -> list[Side]:
    sides = [Side(name) for name in works]
    for _ in range(turns):
        for side in sides:
            with _watching_memory(side):
                start, used = time.perf_counter(), sum(os.times()[:4])
                works[side.name]()
                side.seconds.append(time.perf_counter() - start)
                side.processor_seconds.append(sum(os.times()[:4]) - used)
    return sides


@contextmanager
def _watching_memory(side: Side) -> Iterator[None]:
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_SAMPLING_SECONDS):
            # A process may end while it is being read.
            with suppress(psutil.Error):
                resident = sum(each.memory_info().rss for each in psutil.Process().children(recursive=True))
                side.peak_mb = max(side.peak_mb, resident >> 20)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()

"""Time the sides of a contest in turns, and watch their memory."""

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
    """`peak_mb` is resident memory: of the JVM, of the Python process that drives it, and of the workers."""

    name: str
    seconds: list[float] = field(default_factory=list)
    loads: list[float] = field(default_factory=list)
    peak_mb: dict[str, int] = field(default_factory=lambda: {"jvm": 0, "driver": 0, "workers": 0})

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


@dataclass(frozen=True)
class Contest:
    """Each side is held against the first. With a `floor`, it is also given as a multiple of that side."""

    title: str
    rows: int
    sides: list[Side]
    floor: str | None = None

    def figures(self) -> list[dict[str, object]]:
        medians = {side.name: side.median for side in self.sides}
        return [
            {
                "side": side.name,
                "median_seconds": side.median,
                "times_first": side.median / self.sides[0].median,
                "times_floor": side.median / medians[self.floor] if self.floor else None,
                "peak_mb": side.peak_mb,
                "seconds": side.seconds,
                "loads": side.loads,
            }
            for side in self.sides
        ]


def take_turns(works: Mapping[str, Work], turns: int, *, commands: bool = False) -> list[Side]:
    """With `commands`, each work starts a process of its own, and this one's memory is left out."""
    sides = [Side(name) for name in works]
    for _ in range(turns):
        for side in sides:
            with _watching_memory(side.peak_mb, commands):
                start = time.perf_counter()
                works[side.name]()
                side.seconds.append(time.perf_counter() - start)
            side.loads.append(os.getloadavg()[0])
    return sides


@contextmanager
def _watching_memory(peaks: dict[str, int], commands: bool) -> Iterator[None]:
    done = threading.Event()

    def watch() -> None:
        while True:
            # A process may end while it is being read.
            with suppress(psutil.Error):
                peaks.update(
                    {part: max(peaks[part], size >> 20) for part, size in _resident(commands).items()}
                )
            if done.wait(_SAMPLING_SECONDS):
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _resident(commands: bool) -> dict[str, int]:
    own = psutil.Process()
    jvm = next((child for child in own.children(recursive=True) if child.name() == "java"), None)
    if jvm is None:
        return {} if commands else {"driver": own.memory_info().rss}
    # A child of the JVM that has yet to become another program would count the JVM's memory again.
    workers = (each for each in jvm.children(recursive=True) if each.name().startswith("python"))
    return {
        "jvm": jvm.memory_info().rss,
        "driver": jvm.parent().memory_info().rss,
        "workers": sum(each.memory_info().rss for each in workers),
    }

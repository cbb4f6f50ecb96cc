"""What each run published for a date: its files in every table, and the run that it replaced."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError

from scorehouse.jobs.errors import ScorehouseError
from scorehouse.jobs.storage.conditional import amend
from scorehouse.jobs.storage.files import at_once
from scorehouse.jobs.storage.location import Url
from scorehouse.jobs.warehouse.delta.table import File
from scorehouse.jobs.warehouse.versions import read_if_there

Key = tuple[date, str]
# For so few, a listing would cost more than it saves.
_READ_UNLISTED = 8


class Publication(BaseModel, frozen=True):
    """Written before the commit, so it counts only once `scores` has held the run.

    `restoring` is the run that last set out to roll back to it. Retention marks it `removed`, or lists some of its
    files as `to_delete`, before it deletes anything.
    """

    format_version: Literal[1] = 1
    as_of: date
    run_id: str
    model_version: str | None
    files: dict[str, list[File]]
    published_at: datetime
    replaces: str | None = None
    withdrawn_at: datetime | None = None
    restoring: str | None = None
    removed: bool = False
    to_delete: list[tuple[str, str]] = []

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


@dataclass(frozen=True)
class Lineage:
    """A date's publications. The lists are oldest first, each with the time at which it was taken down."""

    live: Publication | None
    replaced: list[tuple[Publication, datetime]]
    withdrawn: list[tuple[Publication, datetime]]

    @classmethod
    def of(cls, live: Publication | None, known: Mapping[str, Publication]) -> Self:
        others = {run_id: each for run_id, each in known.items() if not each.removed}
        replaced, later = list[tuple[Publication, datetime]](), live
        others.pop(live.run_id if live else "", None)
        while later and (earlier := others.pop(later.replaces or "", None)):
            replaced.insert(0, (earlier, later.published_at))
            later = earlier
        withdrawn = [(each, each.withdrawn_at) for each in others.values() if each.withdrawn_at]
        return cls(live, replaced, sorted(withdrawn, key=lambda each: each[1]))

    @property
    def all(self) -> dict[str, Publication]:
        kept = (self.live, *(each for each, _ in [*self.replaced, *self.withdrawn]))
        return {each.run_id: each for each in kept if each}


class Publications:
    def __init__(self, folder: Url) -> None:
        self._folder = folder
        self._seen: dict[Url, tuple[str, Publication | None]] = {}

    def url(self, as_of: date, run_id: str) -> Url:
        return self._folder / f"{as_of}/{run_id}.json"

    def write(self, publication: Publication) -> None:
        """Only by its own run, before the commit. Every later change goes through `change`."""
        self.url(publication.as_of, publication.run_id).write_bytes(publication.model_dump_json().encode())

    def change(
        self, as_of: date, run_id: str, change: Callable[[Publication], Publication | None]
    ) -> Publication | None:
        """By a conditional write. Gives what then stands. `change` gives None to leave it as it is."""
        url = self.url(as_of, run_id)

        def changed(content: bytes | None) -> bytes | None:
            new = (found := _parsed(url, content)) and change(found)
            return new.model_dump_json().encode() if new else None

        return _parsed(url, amend(url, changed))

    def read(self, keys: Iterable[Key]) -> list[Publication | None]:
        urls = [self.url(*key) for key in keys]
        if len(urls) <= _READ_UNLISTED:
            return list(map(_parsed, urls, at_once(read_if_there, urls)))
        found = self._listed(self._folder, set(urls))
        return list(map(found.get, urls))

    def under(self, as_of: date | None) -> list[Publication]:
        """Those of a date, or of all dates."""
        return list(filter(None, self._listed(self._folder / str(as_of or "")).values()))

    def _listed(self, folder: Url, wanted: set[Url] | None = None) -> dict[Url, Publication | None]:
        """One listing tells which have changed since this process read them."""
        tags = {url: stat.tag for url, stat in folder.listing().items() if wanted is None or url in wanted}
        stale = [url for url, tag in tags.items() if not tag or self._seen.get(url, ("",))[0] != tag]
        for url, content in zip(stale, at_once(read_if_there, stale), strict=True):
            self._seen[url] = tags[url], _parsed(url, content)
        return {url: self._seen[url][1] for url in tags}


def _parsed(url: Url, content: bytes | None) -> Publication | None:
    try:
        return None if content is None else Publication.model_validate_json(content)
    except ValidationError:
        raise ScorehouseError(
            f"{url} is damaged, or was written by a later Scorehouse. Restore it from a backup, or upgrade."
        ) from None

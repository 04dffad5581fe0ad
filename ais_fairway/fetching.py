"""Finding, fetching and keeping single days of a provider's AIS."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path, PurePosixPath

import shapely

from ais_fairway.clipped import clip_day, kept_area
from ais_fairway.fairway import Fairway
from ais_fairway.providers import Provider
from ais_fairway.reading import SUFFIXES
from berthdata.errors import DownloadError, InputError
from berthdata.inputs import InputFile, read_through
from berthdata.transfer.client import RangeIgnoredError, RemoteFile, UnavailableError
from berthdata.transfer.files import fetch_whole
from berthdata.transfer.folder import RawFolder
from berthdata.transfer.plans import PlannedFile, plan_member, plan_whole
from berthdata.transfer.zips import LocalZip, RemoteZip, Zip, unpacked

# After this many days in a row fail on the network, the server is taken to be down.
_FAILURES_IN_A_ROW = 3


@dataclass(frozen=True)
class Batch:
    """The wanted days that one remote file holds."""

    remote: RemoteFile
    days: list[date]
    files: list[PlannedFile]
    #: The month's archive, if days are to be taken from it one by one.
    archive: Zip | None = None


class DayFetcher:
    def __init__(self, raw: RawFolder, folder: Path, provider: Provider, area: Fairway | None, whole: bool) -> None:
        self.missing: dict[date, str] = {}
        self._raw, self._folder, self._provider, self._area, self._whole = raw, folder, provider, area, whole
        self._failures = 0

    def stored(self, day: date) -> Path | None:
        """The file that already holds all that is wanted of this day."""
        names = [url.rpartition("/")[2] for url in self._provider.urls(day)]
        for path in (self._folder / name for name in [*names, f"{day}.csv"]):
            if path.is_file() and self._is_whole(path):
                return path
        kept = self._kept_area(day)
        return self._clipped_path(day) if kept and self._area and kept.covers(self._area) else None

    def plan(self, urls: list[str], days: list[date]) -> list[Batch]:
        with self._reporting(days):
            self._stop_if_down()
            remote = self._raw.client.find(urls)
            if self._whole or not self._provider.is_monthly(days[0]):
                return [Batch(remote, days, [plan_whole(self._raw, remote, self._folder / remote.name)])]
            archive = RemoteZip(self._raw, remote)
            members = self._members(archive, days)
            files = [
                plan_member(self._raw, archive, name, self._folder / f"{day}.csv") for day, name in members.items()
            ]
            return [Batch(remote, list(members), files, archive)]
        return []

    def fetch(self, batch: Batch) -> None:
        if batch.archive:
            self._fetch_members(batch.archive, batch.days)
            return
        with self._reporting(batch.days):
            self._stop_if_down()
            path = fetch_whole(self._raw, batch.remote)
            try:
                if self._provider.is_monthly(batch.days[0]):
                    self._fetch_members(LocalZip(path), batch.days)
                else:
                    if self._area is None:  # clipping reads the file to its end, which checks it
                        read_through(path, SUFFIXES)
                    self._keep(batch.days[0], path, batch.remote.name)
            except InputError as error:
                path.unlink()
                raise InputError(str(error).replace(str(path), batch.remote.name)) from error
            path.unlink(missing_ok=True)

    def _fetch_members(self, archive: Zip, days: list[date]) -> None:
        for day, member in self._members(archive, days).items():
            with self._reporting([day]):
                self._stop_if_down()
                with unpacked(self._raw, archive, member) as path:
                    self._keep(day, path, f"{day}.csv")

    def _keep(self, day: date, path: Path, name: str) -> None:
        """Clip a fetched file or give it its name."""
        if self._area is None:
            self._raw.accept(path, self._folder / name)
            self._clipped_path(day).unlink(missing_ok=True)
        else:
            # What was kept for an earlier fairway stays.
            kept = self._kept_area(day) or self._area
            clip_day(path, Fairway(shapely.union(kept.shape, self._area.shape)), self._clipped_path(day))

    def _members(self, archive: Zip, days: list[date]) -> dict[date, str]:
        by_digits = {re.sub(r"\D", "", PurePosixPath(name).stem)[-8:]: name for name in archive.members}
        self.missing |= {day: f"{archive.name} has no file for it." for day in days if f"{day:%Y%m%d}" not in by_digits}
        return {day: by_digits[f"{day:%Y%m%d}"] for day in days if day not in self.missing}

    def _is_whole(self, path: Path) -> bool:
        if not self._raw.is_unchanged(path):
            try:
                read_through(path, SUFFIXES)
            except InputError:
                return False
            self._raw.note(path, {}, downloaded=False)
        return True

    def _clipped_path(self, day: date) -> Path:
        return self._folder / f"{day}.clipped.parquet"

    def _kept_area(self, day: date) -> Fairway | None:
        with suppress(InputError):  # a damaged file is fetched again
            if self._clipped_path(day).is_file():
                return kept_area(InputFile(self._clipped_path(day)))
        return None

    def _stop_if_down(self) -> None:
        if self._failures >= _FAILURES_IN_A_ROW:
            raise DownloadError("not tried, since the server seems to be down. Run the command again later.")

    @contextmanager
    def _reporting(self, days: list[date]) -> Iterator[None]:
        """A day that fails is reported, and the others go on."""
        try:
            yield
            self._failures = 0
        except (DownloadError, InputError) as error:
            self.missing |= dict.fromkeys(days, str(error))
            if not isinstance(error, UnavailableError | RangeIgnoredError | InputError):
                self._failures += 1

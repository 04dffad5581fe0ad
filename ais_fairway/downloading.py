"""`berthdata download ais`: days of reports, whole or clipped to a fairway as they arrive."""

import re
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from itertools import groupby
from pathlib import Path

from ais_fairway.fairway import Fairway
from ais_fairway.fetching import DayFetcher
from ais_fairway.providers import PROVIDERS
from ais_fairway.settings import AISSettings
from berthdata.errors import InputError
from berthdata.parallel import progress_bar
from berthdata.store.folder import StrPath, locate, shell_word
from berthdata.transfer.folder import raw_folder
from berthdata.transfer.plans import Download, PlannedFile, begin

_EARLIEST = date(2006, 1, 1)


def download(
    source: str,
    first: date | str,
    last: date | str,
    out: StrPath = "ais",
    *,
    fairway: StrPath | Sequence[float] | None = None,
    margin_km: float = AISSettings.margin_km,
    whole_archive: bool = False,
    dry_run: bool = False,
    announce: Callable[[str], object] | None = None,
) -> Download:
    """Fetch the days from `first` to `last` into `out/raw/<source>`. Those that fail are in the result's `missing`.

    Args:
        source: `noaa` or `dma`.
        fairway: Keep only the reports within `margin_km` of this GeoJSON area or box.
        whole_archive: Where days come packed by month, fetch the month's archive and not just those days.
        dry_run: Only list what would be fetched.
        announce: Called with a line that gives the size, before a transfer starts.
    """
    source, days = source.lower(), _days(first, last)
    if source not in PROVIDERS:
        raise InputError(f"There is no AIS source {source!r}. Choose from {', '.join(PROVIDERS)}.")
    margin_m = AISSettings(margin_km=margin_km).margin_km * 1000
    area = None if fairway is None else Fairway.read(fairway).widened(margin_m)
    root, provider = locate(out), PROVIDERS[source]
    with raw_folder(root, dry_run) as raw:
        fetcher = DayFetcher(raw, raw.path / source, provider, area, whole_archive)
        absent = [day for day in days if fetcher.stored(day) is None]
        with progress_bar("Looking for days", len(absent)) as bar:
            batches = []
            for urls, same_file in groupby(absent, provider.urls):
                wanted = list(same_file)
                batches += fetcher.plan(urls, wanted)
                bar.update(len(wanted))
        planned = [file for batch in batches for file in batch.files]
        if batches and not dry_run:
            begin(raw, planned, announce, kept=area is None)
            raw.write_terms(provider.licence, provider.citation, source)
            with progress_bar("Days", len(absent)) as bar:
                for batch in batches:
                    fetcher.fetch(batch)
                    bar.update(len(batch.days))
        stored = dict.fromkeys(filter(None, map(fetcher.stored, days)))
        files = [PlannedFile(path, path.stat().st_size, 0, present=True) for path in stored]
        if files and not dry_run:
            raw.remarks.append(f"Licence: {provider.licence}")
            place = shell_word(Path(fairway)) if isinstance(fairway, str | Path) else "FILE"
            raw.remarks.append(f"Next: berthdata build ais --fairway={place} --out {shell_word(root)}")
        return Download(
            folder=raw.path,
            files=files + planned if dry_run else files,
            dry_run=dry_run,
            transferred=raw.transferred,
            missing={str(day): reason for day, reason in sorted(fetcher.missing.items())},
            remarks=raw.remarks,
        )


def _days(first: date | str, last: date | str) -> list[date]:
    try:
        start, end = (date(*map(int, re.split(r"[-/.]", str(day)[:10]))) for day in (first, last))
    except (ValueError, TypeError) as error:
        raise InputError(f"{first} to {last} are not two dates. Write year-month-day, as in 2024-01-31.") from error
    if not _EARLIEST <= start <= end <= date.today():
        raise InputError(f"--from {start} and --to {end} must be in order, from {_EARLIEST.year} up to today.")
    return [start + timedelta(days) for days in range((end - start).days + 1)]

"""Who publishes days of AIS, and at which addresses."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from ais_fairway import dma

_FIRST_DAILY_DMA = date(2024, 3, 1)
_LAST_NOAA_ZIP_YEAR = 2024


@dataclass(frozen=True)
class Provider:
    licence: str
    citation: str
    #: Where a day's file may be, likeliest first.
    urls: Callable[[date], list[str]]
    #: Whether that file is an archive of the day's whole month.
    is_monthly: Callable[[date], bool] = lambda day: False


def _host(variable: str, default: str) -> str:
    return (os.environ.get(variable) or default).rstrip("/")


def _noaa_urls(day: date) -> list[str]:
    older = _host("BERTHDATA_NOAA_URL", "https://coast.noaa.gov")
    newer = _host("BERTHDATA_NOAA_URL", "https://noaaocm.blob.core.windows.net")
    zipped = f"{older}/htdata/CMSP/AISDataHandler/{day:%Y}/AIS_{day:%Y_%m_%d}.zip"
    compressed = f"{newer}/ais/csv2/csv{day:%Y}/ais-{day}.csv.zst"
    return [zipped, compressed] if day.year <= _LAST_NOAA_ZIP_YEAR else [compressed, zipped]


def _dma_urls(day: date) -> list[str]:
    bucket = _host("BERTHDATA_DMA_URL", "https://s3.eu-central-1.amazonaws.com") + "/aisdata.ais.dk"
    name = f"aisdk-{day:%Y-%m}.zip" if day < _FIRST_DAILY_DMA else f"aisdk-{day}.zip"
    # Files move into their year's folder as they age.
    return [f"{bucket}/{day:%Y}/{name}", f"{bucket}/{name}"]


PROVIDERS = {
    "noaa": Provider(
        "CC0 1.0, https://creativecommons.org/publicdomain/zero/1.0/",
        "AIS data from NOAA MarineCadastre, https://marinecadastre.gov/ais/",
        _noaa_urls,
    ),
    "dma": Provider(
        dma.ATTRIBUTION,
        "Historical AIS data from the Danish Maritime Authority.",
        _dma_urls,
        lambda day: day < _FIRST_DAILY_DMA,
    ),
}

"""Commands for AIS data."""

from typing import Any

import click

import ais_fairway
from ais_fairway.settings import AISSettings
from berthdata.text import aligned, count
from berthdata_cli import options


@click.command()
@click.option("--source", required=True, type=click.Choice(["noaa", "dma"], case_sensitive=False))
@click.option("--from", "first", required=True, metavar="DATE", help="The first day, as 2024-01-31.")
@click.option("--to", "last", required=True, metavar="DATE", help="The last day.")
@click.option("--fairway", metavar="FILE", help="Keep only the reports near this GeoJSON area or box.")
@click.option("--margin-km", default=AISSettings.margin_km, help="How much to keep around the fairway.")
@options.out("ais")
@options.whole_archive
@options.dry_run
def download(**arguments: Any) -> None:
    """Fetch days of AIS from NOAA (United States) or the Danish Maritime Authority."""
    result = ais_fairway.download(**arguments, announce=click.echo)
    options.show(result)
    if result.missing:
        raise SystemExit(1)


@click.command()
@click.argument("inputs", nargs=-1, metavar="[INPUT]...")
@click.option("--fairway", required=True, metavar="FILE", help="GeoJSON polygons, or west,south,east,north.")
@click.option("--vessels", metavar="FILE", help="A table of mmsi with length, width, draught or ship type.")
@click.option("--berths", metavar="FILE", help="GeoJSON points, lines or polygons, to tell kinds of stop.")
@click.option("--anchorages", metavar="FILE", help="Likewise.")
@options.columns
@options.date_order
@options.out("ais")
@options.thresholds(AISSettings)
@options.jobs
@options.scheduler
@options.as_json
def build(as_json: bool, **arguments: Any) -> None:
    """Build voyages from tables of AIS reports and NMEA logs; by default from DIR/raw."""
    options.show(ais_fairway.build(**arguments), as_json)


@click.command()
@options.simulation_folder
@options.seed(0)
@click.option("--vessels", default=30, help="Ships, each calling once a day.")
@click.option("--days", default=2, help="Days of traffic.")
def simulate(**arguments: Any) -> None:
    """Write a simulated harbour's positions.csv and fairway.geojson."""
    options.show(ais_fairway.simulate(**arguments))


@click.command()
@options.data_set
@click.option("--out", required=True, metavar="FILE", help="A .geojson file.")
def geojson(root: str, out: str) -> None:
    """Write an AIS data set's voyages as lines, for QGIS."""
    click.echo(f"Wrote {count(ais_fairway.export_geojson(root, out), 'voyage')} to {out}.")


@click.command()
@options.run_on_subset
@click.option("--out", metavar="FILE", help="A .csv or .parquet file, with a row for each voyage.")
def unusual(**arguments: Any) -> None:
    """Score how unusual each voyage is, from 0 to 1, and show the most unusual."""
    table = ais_fairway.unusual_voyages(**arguments)
    rows = [[name, f"{a:.2f}", f"{b:,.0f}", f"{c:.2f}"] for name, a, b, c in map(dict.values, table[:20].to_pylist())]
    click.echo(f"{aligned([table.column_names, *rows])}\nScored {count(table.num_rows, 'voyage')}.")

"""Commands for shore LiDAR data."""

from typing import Any

import click

import lidar_berth
from berthdata_cli import options
from lidar_berth.settings import LidarSettings


@click.command()
@click.argument("inputs", nargs=-1, metavar="[INPUT]...")
@click.option("--site", metavar="FILE", help="The sensor's place and the water level.  [default: site.toml in INPUT]")
@click.option("--weather", metavar="FILE", help="A table of time, wind_speed, wind_dir, wave_height.")
@options.columns
@options.date_order
@options.out("lidar")
@options.thresholds(LidarSettings)
@options.jobs
@options.scheduler
@options.as_json
def build(as_json: bool, **arguments: Any) -> None:
    """Build states and forecasting windows from point clouds, or from tables of states; by default from DIR/raw."""
    options.show(lidar_berth.build(**arguments), as_json)


@click.command()
@options.simulation_folder
@options.seed(0)
@click.option("--states", "states_only", is_flag=True, help="Write only a table of states, and no clouds.")
@click.option("--berthings", type=int, help="Of three ships in turn.  [default: 6, or 77 with --states]")
@click.option("--seconds", default=480, help="A berthing's typical length.")
@click.option("--frame-rate", default=0.5, help="Frames a second; the paper's sensor gives 10.")
def simulate(**arguments: Any) -> None:
    """Write simulated berthings as LAZ frames, with their site, weather and true states."""
    options.show(lidar_berth.simulate(**arguments))


@click.command()
@options.run_on_subset
@click.option("--max-speed", type=float, metavar="M/S", help="The terminal's limit of speed towards the berth.")
@click.option("--max-angle", type=float, metavar="DEGREES", help="Its limit between the hull and the berth line.")
@click.option("--contact-m", default=2.0, help="The clearance at which the hull is at the fenders.")
@click.option("--out", metavar="FILE", help="A .csv or .parquet file, with a row for each window.")
def contact(**arguments: Any) -> None:
    """Forecast each berthing's speed and angle at contact, and warn against the terminal's limits."""
    click.echo(lidar_berth.contact_summary(lidar_berth.forecast_contact(**arguments)))

"""Commands for radar data."""

import json
import signal
import threading
from functools import partial
from typing import Any

import click

import rbad_tools
from berthdata.text import count
from berthdata_cli import options
from rbad_tools.settings import RadarSettings

_cfg = click.option("--cfg", metavar="FILE", help="The .cfg of every capture.  [default: the one beside each]")
_timezone = click.option("--timezone", default="UTC", metavar="ZONE", help="That of the times in folder names.")


@click.command()
@options.out("rbad")
@click.option("--part", "parts", multiple=True, metavar="labelled|radar|video", help="[default: labelled]")
@click.option("--port", "ports", multiple=True, metavar="P", help="Only this port; repeat for more.")
@click.option("--stage", "stages", multiple=True, metavar="S", help="Only this stage, such as arrival or port-idle.")
@click.option("--record", metavar="ID", help="Another Zenodo record, whose own checksums are trusted.")
@options.whole_archive
@options.dry_run
def download(**arguments: Any) -> None:
    """Fetch R-BAD: its labelled clusters (31 MB), its radar frames or its video (31 GB)."""
    options.show(rbad_tools.download(**arguments, announce=click.echo))


@click.command()
@click.argument("inputs", nargs=-1, metavar="[INPUT]...")
@click.option("--stages", metavar="FILE", help="A table of recording, stage, start, end.")
@click.option("--gps", metavar="FILE", help="A table of time, lat, lon, to name ports and attempts from.")
@click.option("--geofences", metavar="FILE", help="A table of port, lat, lon, radius in metres.")
@_cfg
@_timezone
@options.date_order
@options.out("rbad")
@options.thresholds(RadarSettings)
@options.jobs
@options.scheduler
@options.as_json
def build(as_json: bool, **arguments: Any) -> None:
    """Build from labelled CSVs, raw CSVs with videos, logged recordings or TI captures; by default from DIR/raw."""
    options.show(rbad_tools.build(**arguments), as_json)


@click.command()
@options.simulation_folder
@options.seed(0)
@click.option("--arrivals", default=3, help="Arrivals per port; 0 gives each port as many as in R-BAD.")
@click.option("--seconds", default=120, help="An arrival's typical length; R-BAD's is 250.")
@click.option("--calls", default=3, help="Ports that also get raw and logged recordings, with video.")
def simulate(arrivals: int, **arguments: Any) -> None:
    """Write simulated labelled and raw files in R-BAD's layout, and recordings as logged on board."""
    options.show(rbad_tools.simulate(arrivals=arrivals or None, **arguments))


@click.command()
@click.argument("path", metavar="DIR|INPUT")
@_cfg
@_timezone
@options.as_json
def inspect(as_json: bool, **arguments: Any) -> None:
    """Show what is trimmed or excluded in each radar recording, and why."""
    options.show(rbad_tools.inspect(**arguments), as_json)


@click.command()
@click.argument("replay", required=False, metavar="[RECORDING]")
@click.option(
    "--radar", "radars", multiple=True, nargs=3, metavar="COMMAND_PORT DATA_PORT CFG", help="Repeat for more."
)
@click.option("--run", metavar="RUN", help="A trained model, to tell which track is the dock.")
@click.option("--record", metavar="DIR", help="A new folder in which to log what the radars send.")
@click.option("--seconds", type=float, help="Stop after this long.  [default: at Ctrl-C]")
@click.option("--speed", type=float, help="Replay at this many times real time.  [default: as fast as possible]")
@_cfg
@_timezone
@click.option("--command-baud", type=click.IntRange(1), default=115_200, help="Of the command ports.")
@click.option("--data-baud", type=click.IntRange(1), default=921_600, help="Of the data ports.")
@options.thresholds(RadarSettings)
def live(**arguments: Any) -> None:
    """Track from radars on serial ports, or replay a recording. Prints a line of JSON for each second."""
    stop = threading.Event()
    # A signal ends the run in order: the radars are stopped, and the last sequence is printed.
    earlier = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        for report in rbad_tools.live(**arguments, stop=stop, announce=partial(click.echo, err=True)):
            click.echo(json.dumps(report, allow_nan=False))
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@click.command()
@options.data_set
@click.option("--out", required=True, metavar="FOLDER", help="Where to write R-BAD's folder of labelled CSVs.")
def labels(root: str, out: str) -> None:
    """Write the labels, with your marks, in R-BAD's own CSV format."""
    click.echo(f"Wrote {count(len(rbad_tools.export_labels(root, out)), 'file')} under {out}.")

"""Commands for radar data."""

from typing import Any

import click

import rbad_tools
from berthdata_cli import options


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
@options.out("rbad")
@options.jobs
@options.as_json
def build(as_json: bool, **arguments: Any) -> None:
    """Build from labelled CSVs, in a zip or a folder; by default from DIR/raw."""
    options.show(rbad_tools.build(**arguments), as_json)


@click.command()
@options.simulation_folder
@options.seed(0)
@click.option("--arrivals", default=3, help="Arrivals per port; 0 gives each port as many as in R-BAD.")
@click.option("--seconds", default=120, help="An arrival's typical length; R-BAD's is 250.")
def simulate(arrivals: int, **arguments: Any) -> None:
    """Write simulated labelled files in R-BAD's layout, for all 13 ports."""
    options.show(rbad_tools.simulate(arrivals=arrivals or None, **arguments))

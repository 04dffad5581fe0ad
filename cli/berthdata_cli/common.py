"""Commands that serve every source."""

from typing import Any

import click

import berthdata
from berthdata_cli import options


@click.command()
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
@click.option("--out", metavar="DIR", help="Where to keep the files.  [default: demo under BERTHDATA_HOME]")
def demo(sources: tuple[str, ...], out: str | None) -> None:
    """Go from simulated files to scores, with no download."""
    options.show(berthdata.demo(sources, out))


@click.command()
@options.data_set
@click.option(
    "--scheme",
    required=True,
    metavar="NAME",
    help="rbad: split1, split2, ports, loso. lidar: berthing, ship, paper. ais: voyage, vessel, time, paper.",
)
@click.option("--format", type=click.Choice(["parquet", "hdf5"], case_sensitive=False), default="parquet")
@options.seed(0)
@click.option("--val", multiple=True, metavar="GROUP", help="A group to validate on; repeat for more.")
@click.option("--test", multiple=True, metavar="GROUP", help="A group to test on; repeat for more.")
@click.option("--name", metavar="NAME", help="What to store the split as.  [default: the scheme]")
@click.option("--overwrite", is_flag=True, help="Replace a stored split that has other content.")
def split(**arguments: Any) -> None:
    """Write train, val and test subsets that share no group."""
    options.show(berthdata.split(**arguments))


@click.command()
@options.data_set
@options.as_json
def info(root: str, as_json: bool) -> None:
    """Show a data set's tables, splits and dropped rows."""
    options.show(berthdata.info(root), as_json)


@click.command()
@options.data_set
@options.as_json
def verify(root: str, as_json: bool) -> None:
    """Check files against the manifest, and splits for leaks."""
    result = berthdata.verify(root)
    options.show(result, as_json)
    if not result.ok:
        raise SystemExit(1)


@click.command()
@options.data_set
@click.argument("submission", metavar="FILE")
@options.scheme
@options.subset
@options.as_json
def evaluate(as_json: bool, **arguments: Any) -> None:
    """Score a submission, with intervals and per-group scores."""
    options.show(berthdata.evaluate(**arguments), as_json)


COMMANDS = (demo, split, info, verify, evaluate)

"""Commands that train and run models."""

from typing import Any

import click

import berthdata
from berthdata.text import count
from berthdata_cli import options

_epochs = click.option("--epochs", type=click.IntRange(1), help="The most epochs.  [default: the network's own]")
_device = click.option("--device", default="cpu", metavar="NAME", help="Where networks train, such as cuda.")


@click.command()
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
def models(sources: tuple[str, ...]) -> None:
    """List the models, with the settings that --set changes."""
    click.echo(berthdata.describe_models(sources))


@click.command()
@options.data_set
@click.option("--model", metavar="NAME", help="One of `berthdata models`.  [default: the recommended one]")
@options.scheme
@options.seed(42)
@click.option("--out", required=True, metavar="RUN", help="The folder for the trained model.")
@click.option("--set", "settings", multiple=True, callback=options.pairs, metavar="NAME=VALUE", help="A setting.")
@_epochs
@_device
@click.option("--resume/--no-resume", default=True, help="Go on from where an interrupted run in RUN stopped.")
def train(**arguments: Any) -> None:
    """Train a reference model."""
    options.show(berthdata.train(**arguments))


@click.command()
@options.run_on_subset
@click.option("--out", required=True, metavar="FILE", help="The submission, .csv or .parquet.")
def predict(**arguments: Any) -> None:
    """Write a trained run's submission, or its predictions for new recordings."""
    click.echo(f"Wrote {count(berthdata.predict(**arguments).num_rows, 'prediction')} to {arguments['out']}.")


@click.command()
@options.data_set
@click.option("--out", metavar="DIR", help="Where to keep the runs.  [default: DIR/reproduction]")
@click.option("--scheme", "schemes", multiple=True, metavar="NAME", help="[default: the paper's, unless it leaks]")
@click.option("--model", "models", multiple=True, metavar="NAME", help="Only this model; repeat for more.")
@options.seed(42)
@_epochs
@_device
@click.option("--search", is_flag=True, help="Search hyperparameters first, by cross-validation on train.")
@click.option("--trials", type=click.IntRange(1), default=10, help="The settings that a search tries.")
@click.option("--learning-curves", is_flag=True, help="Train on growing shares of the groups.")
@click.option("--importance", is_flag=True, help="Measure what shuffling each input costs.")
@click.option("--ablation", is_flag=True, help="Train without each group of inputs.")
@options.as_json
def reproduce(as_json: bool, **arguments: Any) -> None:
    """Train all of a source's models, and show their scores beside the paper's. Run it again to resume."""
    result = berthdata.reproduce(**arguments)
    options.show(result, as_json)
    if all(entry.fault for entry in result.entries):
        raise SystemExit(1)


COMMANDS = (models, train, predict, reproduce)

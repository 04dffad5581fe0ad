"""Commands that run a benchmark, draw figures and open the review page."""

import sys
from typing import Any

import click

import berthdata
from berthdata.text import count
from berthdata_cli import options

_submission = click.option("--submission", metavar="FILE", help="Predictions for any subset.")


@click.command()
@options.data_set
@options.scheme
@click.option("--out", required=True, metavar="KIT", help="A new folder, all of which can be published.")
def kit(**arguments: Any) -> None:
    """Write a split for entrants: no test answers, a sample submission and a data card."""
    options.show(berthdata.export_kit(**arguments))


@click.command()
@options.data_set
@click.argument("submission", metavar="FILE")
@options.scheme
@options.subset
def check(**arguments: Any) -> None:
    """Check a submission's form. It works on a kit, which has no test answers."""
    click.echo(f"OK: {arguments['submission']} predicts all {count(berthdata.check(**arguments), 'sample')}.")


@click.command()
@options.data_set
@click.argument("submissions", nargs=-1, required=True, metavar="FILE...")
@click.option("--out", metavar="PAGE", help="A .html, .md or .json file.")
@options.scheme
@options.subset
@options.as_json
def leaderboard(as_json: bool, **arguments: Any) -> None:
    """Rank submissions, and say which cannot be told from the leader."""
    options.show(page := berthdata.leaderboard(**arguments), as_json)
    if not page.tables:
        raise SystemExit(1)


@click.command()
@options.data_set
@click.argument("kinds", nargs=-1, metavar="[KIND]...")
@click.option("--out", default="figures", metavar="PATH", help="A folder, or a .png, .pdf or .svg file.")
@click.option("--of", metavar="NAME", help="The recording, berthing or voyage to show.")
@click.option("--at", type=click.FloatRange(0, 1e9), metavar="SECONDS", help="The moment to show.")
@_submission
@click.option("--run", metavar="RUN", help="A trained model.")
@options.scheme
@click.option("--ais", metavar="FILE", help="AIS reports to compare a berthing with.")
@click.option("--berth", type=(float, float, float), metavar="LON LAT BEARING", help="Its origin, and its x axis.")
def plot(ais: str | None, **arguments: Any) -> None:
    """Draw figures; by default all that the options allow.

    \b
    rbad:  radar, paths; with --submission: confusion, precision-recall
    lidar: paths, birds-eye; with --submission: forecast, scatter, horizon; with --ais: ais
    ais:   map, fleet; with --submission: map, scatter, horizon
    With --run: importance, history
    """
    import matplotlib

    import ais_fairway

    matplotlib.use("agg")
    figures = berthdata.plot(**arguments, ais=ais_fairway.read_ais(ais) if ais else None)
    click.echo(f"Drew {', '.join(figures)} in {arguments['out']}.")


@click.command()
@options.data_set
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="On 127.0.0.1; 0 takes a free one.")
@_submission
@click.option("--browser/--no-browser", default=True, help="Open the page, when run from a terminal.")
def view(browser: bool, **arguments: Any) -> None:
    """Look through a data set in a browser, and label radar recordings."""
    with berthdata.view(**arguments) as viewer:
        click.echo(f"Serving {viewer.url} until Ctrl-C.")
        if browser and sys.stdout.isatty():
            import webbrowser

            webbrowser.open(viewer.url)
        viewer.wait()


COMMANDS = (check, leaderboard, plot, view)

"""Options and output that commands share."""

import json
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

import click

from berthdata.settings import Settings

_Command = TypeVar("_Command", bound=Callable[..., Any])

data_set = click.argument("root", metavar="DIR")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON alone.")
jobs = click.option("--jobs", type=click.IntRange(1), help="Files to read at once.  [default: all cores]")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster that shares these files.")
scheme = click.option("--scheme", metavar="NAME", help="A stored split.  [default: the data set's own]")
subset = click.option("--split", default="test", metavar="train|val|test", help="The subset.")
dry_run = click.option("--dry-run", is_flag=True, help="Only list the files and their size.")
whole_archive = click.option(
    "--whole-archive", is_flag=True, help="Fetch all of an archive, for servers that will not send parts of it."
)
date_order = click.option(
    "--date-order", type=click.Choice(["day-first", "month-first"]), help="For dates such as 01/06/2018."
)
simulation_folder = click.option("--out", required=True, metavar="DIR", help="Where to write the files.")


def pairs(context: click.Context, option: click.Parameter, typed: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in typed):
        raise click.BadParameter(f"write {option.metavar}.")
    return dict(pair.split("=", 1) for pair in typed)


columns = click.option(
    "--column", "columns", multiple=True, callback=pairs, metavar="NAME=HEADER", help="An unusual header."
)


def run_on_subset(command: _Command) -> _Command:
    usual = "[default: test, or all if DIR has no split to score]"
    command = click.option("--split", metavar="train|val|test|all", help=usual)(command)
    command = click.option("--scheme", metavar="NAME", help="[default: the one that RUN was trained on]")(command)
    return click.argument("run")(data_set(command))


def seed(default: int) -> Callable[[_Command], _Command]:
    return click.option("--seed", type=click.IntRange(0), default=default, metavar="N", help="The random seed.")


def out(source: str) -> Callable[[_Command], _Command]:
    return click.option(
        "--out", default=source, metavar="DIR", help=f"The data set's folder; a bare {source} is under BERTHDATA_HOME."
    )


def thresholds(settings: type[Settings]) -> Callable[[_Command], _Command]:
    """An option for each of a source's settings."""

    def decorate(command: _Command) -> _Command:
        for field in reversed(fields(settings)):
            name = field.name.replace("_", "-")
            flag = f"--{name}/--no-{name}" if isinstance(field.default, bool) else f"--{name}"
            command = click.option(flag, default=field.default, help=field.metadata["help"])(command)
        return command

    return decorate


def show(result: Any, as_json: bool = False) -> None:
    click.echo(json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else str(result))

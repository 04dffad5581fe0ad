"""The command tree, and how errors reach the user."""

import errno
from typing import Any

import click

from berthdata import __version__
from berthdata.errors import BerthdataError
from berthdata_cli import ais, common, lidar, models, rbad, sharing

_FIXES = {
    errno.ENOSPC: "Free some disk space and run the command again; finished work is kept.",
    errno.EDQUOT: "Free some of your quota and run the command again; finished work is kept.",
    errno.EFBIG: "The disk cannot hold a file this large. Give another --out.",
    errno.EACCES: "Check the permissions, or use another folder.",
    errno.EROFS: "Use a folder that can be written to.",
}


class _Main(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BerthdataError as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException(
                "Out of memory. Give less input, or fewer --jobs; finished work is kept."
            ) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            fix = _FIXES.get(error.errno or 0, "Check the path and the disk.")
            raise click.ClickException(f"{place}{error.strerror or error}. {fix}") from error


@click.group(cls=_Main, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__, prog_name="berthdata")
def main() -> None:
    """Turn ship recordings into benchmark splits, train reference models and score submissions.

    DIR is a data set's folder. A bare source name, such as rbad, means that folder under BERTHDATA_HOME.
    Start with `berthdata demo`.
    """


for _command in (
    *common.COMMANDS,
    *models.COMMANDS,
    *sharing.COMMANDS,
    rbad.inspect,
    rbad.live,
    lidar.contact,
    ais.unusual,
):
    main.add_command(_command)
main.add_command(
    click.Group("download", {"rbad": rbad.download, "ais": ais.download}, help="Fetch published recordings.")
)
main.add_command(
    click.Group(
        "build",
        {"rbad": rbad.build, "lidar": lidar.build, "ais": ais.build},
        help="Turn raw files into tables and a split.",
    )
)
main.add_command(
    click.Group(
        "simulate",
        {"rbad": rbad.simulate, "lidar": lidar.simulate, "ais": ais.simulate},
        help="Write simulated raw files.",
    )
)
main.add_command(
    click.Group(
        "export",
        {"kit": sharing.kit, "labels": rbad.labels, "geojson": ais.geojson},
        help="Write a data set in another form.",
    )
)

"""The manual's Python runs, its commands parse, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

import berthdata
from berthdata_cli.main import main

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_runs(page, curated, ais, raw_files, lidar_files):
    berthdata.split(shutil.copytree(curated, "DIR"), "split1", format="hdf5")
    shutil.copytree(curated, "home/rbad")
    files = {
        "harbour": ais,
        "sim": raw_files.root,
        "site.toml": lidar_files.site,
        "frame_00000.laz": min(lidar_files.clouds.rglob("*.laz")),
        "capture.dat": min(raw_files.logged.rglob("*.bin")),
    }
    for name, target in files.items():
        Path(name).symlink_to(target)
    for block in blocks(page, "python"):
        exec(block, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        program, *words = shlex.split(line, comments=True)
        command = main
        while program == "berthdata" and isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        if program == "berthdata":
            command.make_context(program, words)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8")) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings]

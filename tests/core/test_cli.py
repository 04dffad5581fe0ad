import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.data import COMMAND, subset

IMPORTED = """
import json, sys
from berthdata_cli.main import main
main(sys.argv[1:], standalone_mode=False)
print(json.dumps(sorted(sys.modules)))
"""


def modules_of(*arguments):
    output = subprocess.check_output([sys.executable, "-c", IMPORTED, *map(str, arguments)], text=True)
    return set(json.loads(output.splitlines()[-1]))


def test_help_imports_nothing_heavy():
    assert not modules_of("build", "ais", "--help") & {"numpy", "pyarrow", "torch"}


def test_building_and_scoring_need_no_torch(rbad_files, rbad):
    assert "torch" not in modules_of("build", "rbad", rbad_files.archive, "--out", "set")
    subset(rbad, "test")[["id", "label"]].to_csv("entry.csv")
    assert not modules_of("evaluate", rbad, "entry.csv") & {"torch", "numba", "sklearn"}


def test_the_demo_ends_in_a_table_of_simulated_scores():
    result = subprocess.run([*COMMAND, "demo", "--out", "demo"], capture_output=True, text=True, check=True)
    assert result.stderr == ""
    assert "Scores on simulated data" in result.stdout
    rows = {line.split()[0]: line.split() for line in result.stdout.splitlines()[-5:] if line}
    assert 0.5 < float(rows["rbad"][5]) <= 1
    assert rows["ais"][4] == "position_error_m"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["info", "nowhere"], "no data set in nowhere"),
        (["build", "rbad"], "berthdata download rbad"),
        (["build", "rbad", "nowhere.zip"], "nowhere.zip does not exist"),
        (["build", "rbad", "file.zip"], "not a readable zip"),
        (["build", "ais", "file.zip", "--fairway", "nowhere.json"], "nowhere.json does not exist"),
        (["build", "ais", "file.zip", "--fairway", "1,2,3,4", "--gap-minutes", "-1"], "gap_minutes must be"),
        (["simulate", "ais", "--out", "file.zip"], "is a file"),
        (["simulate", "ais", "--out", "file.zip/below"], "Not a directory"),
        (["demo", "sonar"], "'sonar'"),
    ],
)
def test_a_mistake_gives_one_message(cli, arguments, message):
    Path("file.zip").write_text("text")
    assert message in cli(*arguments, code=1).stderr


@pytest.mark.parametrize(("source", "size"), [("rbad", ["--arrivals", 1, "--seconds", 20]), ("ais", ["--vessels", 2])])
def test_a_simulation_depends_on_its_seed_and_replaces_only_its_own_files(cli, source, size):
    def simulated(out, seed):
        cli("simulate", source, "--out", out, "--seed", seed, *size)
        return {path.relative_to(out): path.read_bytes() for path in Path(out).rglob("*.*") if path.is_file()}

    first = simulated("one", 1)
    assert simulated("two", 2) != first
    assert simulated("two", 1) == first
    Path("one", f"simulated-{source}.json").unlink()
    assert "did not write" in cli("simulate", source, "--out", "one", code=1).stderr

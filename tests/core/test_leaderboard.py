import gzip
import json
from pathlib import Path

import pytest

import berthdata
from tests.support.data import subset

HOSTILE = "<img src=x onerror=alert(1)> | [a](b) *c*"


@pytest.fixture
def entries(ais):
    test, folder = subset(ais, "test"), Path("entries")
    folder.mkdir()
    worse_on_one = test["voyage"] == test["voyage"][0]
    shifts = {"best": 0.001, "twin": 0.001, "unlucky": 0.0009 + 0.002 * worse_on_one, HOSTILE: 0.0011}
    for name, shift in shifts.items():
        test.assign(lat=test["lat"] + shift).to_csv(folder / f"{name}.csv", index=False)
    subset(ais, "val").to_csv(folder / "other subset.csv")
    (folder / "junk.parquet").write_bytes(b"PAR1 and no more")
    return folder


def test_ranks_ties_worst_groups_and_invalid_entries(ais, entries, cli):
    cli("leaderboard", ais, entries, "absent.csv", "--out", "board.json")
    page = json.loads(Path("board.json").read_bytes())
    ((board,), invalid) = page["tables"], {own["entry"]: own["reason"] for own in page["invalid"]}
    standings = [(own["rank"], own["entry"], own["tied_with_leader"]) for own in board["entries"]]
    # The intervals of a steady difference do not hold 0, however small it is.
    assert standings == [(1, "best", True), (1, "twin", True), (3, HOSTILE, False), (4, "unlucky", True)]
    alone, last = berthdata.evaluate(ais, entries / "unlucky.csv"), board["entries"][-1]
    assert last["interval"] == pytest.approx(alone.intervals[alone.primary])
    assert (last["score"], last["fingerprint"], last["metric_version"]) == (alone.score, alone.fingerprint, 1)
    assert last["worst_group"] == subset(ais, "test")["voyage"][0]
    assert set(invalid) == {"absent", "junk", "other subset"}
    assert "--split val" in invalid["other subset"]
    assert "entries" not in invalid["junk"]


def test_a_higher_score_leads_where_that_is_better(rbad):
    test = subset(rbad, "test")[["id", "label"]]
    test.to_csv("right.csv")
    test.assign(label=1).to_csv("eager.csv")
    (board,) = berthdata.leaderboard(rbad, ["eager.csv", "right.csv"]).tables
    assert [own.entry for own in board.entries] == ["right", "eager"]
    assert board.entries[1].groups[board.entries[1].worst_group] == min(board.entries[1].groups.values())


def test_names_stay_text(ais, entries, page):
    markdown = berthdata.leaderboard(ais, entries, out="board.html").to_markdown()
    page.goto(Path("board.html").resolve().as_uri())
    assert HOSTILE in page.locator("td").all_inner_texts()
    assert page.locator("img, script, link").count() == 0
    assert not set("<[*") & set(markdown)
    assert {line.count("|") for line in markdown.splitlines() if "onerror" in line} == {7, 6}


def test_a_huge_entry_is_refused_before_it_is_read_whole(rbad):
    piece = gzip.compress(b"a,1\n" * 10**6)
    Path("huge.csv.gz").write_bytes(gzip.compress(b"id,label\n") + piece * 2000)
    (invalid,) = berthdata.leaderboard(rbad, "huge.csv.gz").invalid
    assert "far larger than the data set" in invalid.reason

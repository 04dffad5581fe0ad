import json
from pathlib import Path

import datasets
import mlcroissant
import numpy as np
import pandas as pd
import pytest

import berthdata
import rbad_tools
from ais_fairway import FairwayPoints, FairwayVoyages
from berthdata.errors import InputError, SubmissionError
from berthdata.evaluation.answers import asked_of
from berthdata.task import task_of
from lidar_berth import BerthingImages, BerthingWindows
from rbad_tools import RBADClusters
from tests.support.data import random_rows, subset, write_labelled, write_ports

DATASETS = {"rbad": [RBADClusters], "lidar": [BerthingWindows], "ais": [FairwayPoints, FairwayVoyages]}


def test_an_entrant_trains_on_a_kit_and_the_organiser_scores_it(data_set, cli):
    cli("export", "kit", data_set, "--out", "kit")
    store = berthdata.info(data_set)
    task, test = task_of(store.manifest.source), subset("kit", "test")
    for name in ("train", "val"):
        pd.testing.assert_frame_equal(subset("kit", name), subset(data_set, name))
    assert not set(task.answers) & set(test.columns)
    assert list(test["id"]) == sorted(test["id"])
    published = b"".join(path.read_bytes() for path in Path("kit").rglob("*") if path.is_file())
    secrets = [*subset(data_set, "test")[task.unit].unique(), store.find_split(None)[1].fingerprints["test"]]
    assert not [secret for secret in secrets if secret.encode() in published]
    for dataset in DATASETS[task.source]:
        known, asked = dataset("kit", "val")[0], dataset("kit", "test")
        assert set(known) - set(asked[0]) in ({"label"}, {"future", "mask"}, {"targets"})
        asked.plot(asked[0])

    cli("train", "kit", "--epochs", 2, "--out", "run")
    cli("predict", "run", "kit", "--out", "entry.csv")
    for file in ("entry.csv", "kit/sample_submission.csv"):
        assert cli("check", "kit", file).stdout.startswith("OK")
    assert "no test answers" in cli("evaluate", "kit", "entry.csv", code=1).stderr
    assert berthdata.verify("kit").ok
    cli("predict", "run", data_set, "--out", "whole.csv")
    on_kit, whole = berthdata.leaderboard(data_set, ["entry.csv", "kit/sample_submission.csv", "whole.csv"]).tables
    assert (on_kit.kit, whole.kit) == (True, False)
    assert [own.entry for own in on_kit.entries] == ["entry", "sample_submission"]
    assert on_kit.entries[0].fingerprint != whole.entries[0].fingerprint
    if not task.step_mask:  # a berthing's one window is its hardest
        assert on_kit.entries[0].score == pytest.approx(whole.entries[0].score, rel=0.1)
    pd.read_csv("entry.csv")[:-1].to_csv("short.csv", index=False)
    for root in ("kit", data_set):
        with pytest.raises(SubmissionError, match="1 missing"):
            berthdata.check(root, "short.csv")


def test_every_voyage_is_asked_at_the_same_times_and_only_real_ones_count(ais):
    berthdata.export_kit(ais, "kit")
    assert subset("kit", "test").groupby("voyage")["elapsed"].agg(tuple).nunique() == 1
    truth = asked_of(berthdata.info(ais), "voyage").to_pandas()
    assert 0 < truth["scored"].mean() < 1
    assert berthdata.evaluate(ais, truth.assign(lat=truth["lat"].where(truth["scored"], 0))).score == 0
    first = truth[truth["elapsed"] == 0]
    np.testing.assert_allclose(first[["lon", "lat"]], first[["lon_start", "lat_start"]])


def test_a_test_berthing_shows_one_window_and_its_images(scanned):
    berthdata.export_kit(scanned, "kit")
    asked, whole = BerthingImages("kit", "test"), BerthingImages(scanned, "test")
    assert len(asked) == 1
    (same,) = [sample for sample in whole if sample["history"].equal(asked[0]["history"])]
    assert same["images"].equal(asked[0]["images"])
    assert BerthingImages("kit")[3]["images"].equal(BerthingImages(scanned)[3]["images"])


def test_a_kit_is_refused_where_it_would_leak(ais, cli):
    berthdata.split(ais, "paper")
    assert "give its answers away" in cli("export", "kit", ais, "--scheme", "paper", "--out", "kit", code=1).stderr
    assert "not empty" in cli("export", "kit", ais, "--out", ais, code=1).stderr
    assert berthdata.export_kit(ais, "kit").manifest == berthdata.export_kit(ais, "kit").manifest
    with pytest.raises(InputError, match="is a kit"):
        berthdata.split("kit", "time")


def test_other_tools_read_the_card_and_the_metadata(data_set, tmp_path):
    scheme = berthdata.info(data_set).manifest.default_split
    for root in (data_set, berthdata.export_kit(data_set, "kit").root):
        loaded = datasets.load_dataset(str(root), cache_dir=tmp_path / "cache")
        assert list(loaded["validation"]["id"]) == list(subset(root, "val")["id"])
        described = mlcroissant.Dataset(root / "croissant.json")
        assert not described.metadata.issues.errors
        assert "simulated" in described.metadata.description
        record = next(iter(described.records(f"{scheme}-test")))
        assert record[f"{scheme}-test/id"].decode() == subset(root, "test")["id"][0]


def test_a_readme_that_the_user_edited_stays(ais):
    (ais / "README.md").write_text("Mine")
    berthdata.split(ais, "time")
    assert (ais / "README.md").read_text() == "Mine"
    assert "splits/time/test.parquet" in (ais / "berthdata-README.md").read_text()
    assert "splits/time/test.parquet" in json.dumps(json.loads((ais / "croissant.json").read_bytes()))
    assert berthdata.verify(ais).ok


def test_a_kit_can_still_be_scored_after_the_data_set_has_grown():
    rbad_tools.build(write_ports("in", ["Aa", "Bb", "Cc"]), "set")
    berthdata.export_kit("set", "kit")
    before = berthdata.evaluate("set", "kit/sample_submission.csv")
    port = subset("set", "test")["port"][0]
    write_labelled(f"in/Arrival/{port}/log_{port}_2_00_00-00_04_labeled.csv", random_rows(9))
    rbad_tools.build("in", "set")
    after = berthdata.evaluate("set", "kit/sample_submission.csv")
    assert (after.scheme, after.fingerprint, after.metrics) == ("ports-v1", before.fingerprint, before.metrics)

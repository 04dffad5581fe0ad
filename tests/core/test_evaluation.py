import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.metrics.pairwise import haversine_distances

import berthdata
import rbad_tools
from berthdata import SubmissionError, evaluate
from tests.support.data import subset, write_ports

TARGETS = ["lon", "lat", "cog", "sog"]


def guesses(kind, values, random):
    if kind == "noisy":
        return np.where(random.random(len(values)) < 0.3, random.permutation(values), values)
    constants = {"lowest": values.min(), "highest": values.max()}
    return random.permutation(values) if kind == "shuffled" else np.full(len(values), constants[kind])


@pytest.mark.parametrize("kind", ["noisy", "shuffled", "lowest", "highest"])
def test_dock_metrics_equal_scikit_learns(rbad, kind):
    truth, random = subset(rbad, "test"), np.random.default_rng(0)
    entry = truth.assign(label=guesses(kind, truth["label"], random), score=random.random(len(truth)).round(1))
    result = evaluate(rbad, entry[["score", "label", "id"]].sample(frac=1, random_state=0))
    scores = metrics.precision_recall_fscore_support(truth["label"], entry["label"], average=None, zero_division=0)
    right = {
        f"{name}_{metric}": values[label]
        for label, name in enumerate(["no_dock", "dock"])
        for metric, values in zip(["precision", "recall", "f1"], scores, strict=False)
    }
    right["accuracy"] = metrics.accuracy_score(truth["label"], entry["label"])
    right["dock_average_precision"] = metrics.average_precision_score(truth["label"], entry["score"])
    assert result.metrics == pytest.approx(right)
    cells = [result.counts[name] for name in ("true_no_dock", "false_dock", "missed_dock", "true_dock")]
    assert cells == metrics.confusion_matrix(truth["label"], entry["label"]).ravel().tolist()
    for port, rows in truth.groupby("port"):
        right_f1 = metrics.f1_score(rows["label"], entry["label"][rows.index])
        assert result.groups["port"][port]["dock_f1"] == pytest.approx(right_f1)


@pytest.mark.parametrize("kind", ["noisy", "shuffled", "lowest"])
def test_fairway_metrics_equal_independent_values(ais, kind):
    truth, random = subset(ais, "test"), np.random.default_rng(0)
    entry = truth.assign(**{name: guesses(kind, truth[name], random) for name in TARGETS})
    arcs = haversine_distances(np.radians(truth[["lat", "lon"]]), np.radians(entry[["lat", "lon"]])).diagonal()
    right = {
        "position_error_m": 6_371_008.8 * arcs.mean(),
        "course_error_deg": np.abs(np.angle(np.exp(1j * np.radians(entry["cog"] - truth["cog"])), deg=True)).mean(),
        "speed_error_kn": metrics.mean_absolute_error(truth["sog"], entry["sog"]),
    }
    for name in TARGETS:
        right[f"{name}_mse"] = metrics.mean_squared_error(truth[name], entry[name])
        unexplained = 1 - metrics.r2_score(truth[name], entry[name])
        right[f"{name}_adjusted_r2"] = 1 - unexplained * (len(truth) - 1) / (len(truth) - 10)
    assert evaluate(ais, entry[::-1]).metrics == pytest.approx(right)


def test_known_offsets(ais):
    truth = subset(ais, "test")
    result = evaluate(ais, truth.assign(lat=truth["lat"] + 0.001, cog=(truth["cog"] + 350) % 360))
    assert result["metrics"]["position_error_m"] == pytest.approx(111.195, abs=0.001)
    assert result["metrics"]["course_error_deg"] == pytest.approx(10)


def test_intervals_resample_whole_voyages(ais):
    truth, random = subset(ais, "train"), np.random.default_rng(1)
    error = truth["voyage"].map({voyage: random.exponential(2) for voyage in truth["voyage"].unique()})
    interval = evaluate(ais, truth.assign(sog=truth["sog"] + error), split="train").intervals["speed_error_kn"]
    voyages = [rows.to_numpy() for _, rows in error.groupby(truth["voyage"])]
    draws = random.integers(len(voyages), size=(4000, len(voyages)))
    means = [np.concatenate([voyages[index] for index in draw]).mean() for draw in draws]
    assert interval == pytest.approx(np.percentile(means, [2.5, 97.5]), rel=0.04)


def test_one_group_gives_no_interval():
    rbad_tools.build(write_ports("in", ["Aa", "Bb", "Cc"]), "set")
    result = evaluate("set", subset("set", "test")[["id", "label"]])
    assert (result.score, result.intervals["dock_f1"]) == (1, [None, None])
    assert "need at least two recordings" in str(result)


def test_every_fault_is_reported_at_once(ais, cli):
    entry = subset(ais, "test")[["id", "lon", "lat", "cog"]].astype({"cog": object})
    missing, repeated = entry["id"][0], entry["id"][1]
    entry.loc[0, "id"], entry.loc[2, "lon"], entry.loc[3, "lat"], entry.loc[4, "cog"] = "stranger", np.nan, 95, "north"
    pd.concat([entry, entry[1:2]]).to_csv("entry.csv", index=False)
    result = cli("evaluate", ais, "entry.csv", "--json", code=1)
    assert result.stdout == ""
    for fault in [
        "missing column sog",
        f"1 missing id (predict every sample): '{missing}'",
        "1 unknown id (not in this subset): 'stranger'",
        f"1 repeated id (give each once): '{repeated}'",
        "lon is NaN, empty or no number in 1 row: row 4",
        "lat is out of range (-90 to 90) in 1 row: row 5",
        "row 6 'north'",
    ]:
        assert fault in result.stderr


@pytest.mark.parametrize(
    ("column", "value"), [("label", 2), ("label", 0.5), ("label", None), ("score", 1.5), ("score", np.inf)]
)
def test_invalid_dock_values(rbad, column, value):
    entry = subset(rbad, "test")[["id", "label"]].astype({"label": float}).assign(score=0.5)
    entry.loc[3, column] = value
    with pytest.raises(SubmissionError, match=f"{column}.*row 4"):
        evaluate(rbad, entry)


@pytest.mark.parametrize("content", ["", "id,label\n", "name,guess\na,1\n"])
def test_a_submission_with_nothing_to_score(rbad, content):
    Path("entry.csv").write_text(content)
    with pytest.raises(SubmissionError, match="missing"):
        evaluate(rbad, "entry.csv")


def test_a_submission_from_a_spreadsheet_scores_the_same(ais, cli):
    entry = subset(ais, "test")[["id", *TARGETS]].assign(sog=5.5)
    entry.to_parquet("entry.parquet")
    text = entry.rename(columns=str.upper).to_csv(sep=";", decimal=",", lineterminator="\r\n")
    Path("entry.csv").write_text(f"My entry\r\n\r\n{text};;;;;\r\n", encoding="utf-8-sig", newline="")
    first, second = (json.loads(cli("evaluate", ais, name, "--json").stdout) for name in ("entry.csv", "entry.parquet"))
    assert first == second
    assert (first["primary"], first["entry"], first["simulated"]) == ("position_error_m", "entry", True)


def test_every_score_on_a_leaking_scheme_says_so(ais, cli):
    berthdata.split(ais, "paper", name="renamed")
    subset(ais, "test", "renamed").to_csv("entry.csv")
    assert "leaks" in cli("evaluate", ais, "entry.csv", "--scheme", "renamed").stdout
    assert "leaks" in json.loads(cli("evaluate", ais, "entry.csv", "--scheme", "renamed", "--json").stdout)["warning"]
    assert "give --scheme renamed --split test" in cli("evaluate", ais, "entry.csv", code=1).stderr


def test_changed_answers_are_not_scored_against(rbad):
    tampered = subset(rbad, "test").assign(label=1)
    tampered.to_parquet(rbad / "splits/split1/test.parquet")
    with pytest.raises(berthdata.BerthdataError, match="has changed"):
        evaluate(rbad, tampered[["id", "label"]])

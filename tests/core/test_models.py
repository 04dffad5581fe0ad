import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from xgboost import XGBClassifier

import berthdata
from ais_fairway import INPUTS, TARGETS
from berthdata.errors import InputError
from berthdata.models import loop
from berthdata.models.estimators import fit_bagged, fit_boosted, fit_histogram_boosted, fit_xgboost
from berthdata.models.forest import Forest
from berthdata.models.weights import write_arrays
from berthdata.task import task_of
from rbad_tools import FEATURES
from tests.support.data import subset


@pytest.mark.parametrize("seed", range(4))
def test_a_stored_forest_predicts_as_scikit_learn_does(seed, tmp_path):
    random = np.random.default_rng(seed)
    inputs = random.normal(size=(300, 5)).astype(np.float32)
    targets = inputs[:, :2] ** 2 * (seed > 0)  # seed 0: trees of one leaf
    inputs[random.random(inputs.shape) < 0.2] = np.nan
    inputs[:200, 4] = np.nan
    estimator = RandomForestRegressor(10, random_state=seed)
    fit_bagged(clone(estimator), inputs[:200], targets[:200]).save(tmp_path)
    right = estimator.fit(inputs[:200], targets[:200]).predict(inputs[200:])
    np.testing.assert_allclose(Forest.load(tmp_path).mean(inputs[200:]), right)


def test_the_dock_forest_has_the_papers_settings(rbad):
    train, test = subset(rbad, "train"), subset(rbad, "test")
    forest = RandomForestClassifier(200, class_weight="balanced", random_state=42)
    forest.fit(train[list(FEATURES)], train["label"])
    berthdata.train(rbad, "random-forest", out="run")
    predicted = berthdata.load_model("run").predict(test)
    np.testing.assert_allclose(predicted["score"], forest.predict_proba(test[list(FEATURES)])[:, 1])
    assert berthdata.evaluate(rbad, predicted).score > 0.7


def test_the_fairway_forest_has_the_papers_settings_and_sees_one_row_at_a_time(ais):
    train, test = subset(ais, "train"), subset(ais, "test")
    forest = RandomForestRegressor(300, max_depth=35, random_state=7).fit(train[list(INPUTS)], train[list(TARGETS)])
    model = berthdata.train(ais, "random-forest", out="run", seed=7)
    predicted = model.predict(test).to_pandas()
    np.testing.assert_allclose(predicted[list(TARGETS)], forest.predict(test[list(INPUTS)]))
    assert model.predict(test.loc[5:5, ["id", *INPUTS]]).to_pylist() == predicted[5:6].to_dict("records")


def test_a_moved_run_and_data_set_give_the_same_score(data_set, cli):
    trained = berthdata.train(data_set, out="run", epochs=1)
    shutil.move("run", "moved run")
    shutil.move(data_set, "moved set")
    for file in ("entry.csv", "entry.parquet"):
        cli("predict", "moved run", "moved set", "--split", "val", "--out", file)
        assert berthdata.evaluate("moved set", file, split="val").metrics == trained.record.validation


def test_predicting_groups_that_the_run_trained_on_is_refused(ais, cli):
    assert "leaks" in cli("train", ais, "--model", "decision-tree", "--scheme", "paper", "--out", "run").stdout
    assert berthdata.predict("run", ais).num_rows == len(subset(ais, "test", "paper"))
    assert "would leak" in cli("predict", "run", ais, "--scheme", "voyage", "--out", "entry.csv", code=1).stderr
    assert not Path("entry.csv").exists()


def test_mistakes_are_named(ais, rbad, cli):
    assert "Choose from" in cli("train", ais, "--model", "oracle", "--out", "run", code=1).stderr
    assert "no run in" in cli("predict", "run", ais, "--out", "entry.csv", code=1).stderr
    Path("theirs/model").mkdir(parents=True)
    assert "did not write" in cli("train", ais, "--out", "theirs", code=1).stderr
    assert "no setting" in cli("train", ais, "--set", "depth=3", "--out", "run", code=1).stderr
    assert "whole number" in cli("train", ais, "--set", "epochs=0.5", "--out", "run", code=1).stderr
    assert "--device cpu" in cli("train", ais, "--device", "cuda:99", "--out", "run", code=1).stderr
    cli("train", ais, "--model", "Straight Line", "--out", "run")
    assert "needs a run of similar-voyages" in cli("unusual", "run", ais, code=1).stderr
    assert "same source" in cli("predict", "run", rbad, "--out", "entry.csv", code=1).stderr
    answers = ais / "splits/voyage/test.parquet"
    assert "part of the data set" in cli("predict", "run", ais, "--out", answers, code=1).stderr


def test_a_damaged_forest_is_refused(tmp_path):
    inputs = np.arange(20, dtype=np.float32)[:, None]
    forest = fit_bagged(RandomForestRegressor(2, random_state=0), inputs, inputs[:, 0])
    write_arrays(tmp_path / "weights.safetensors", forest.arrays() | {"children": np.zeros_like(forest.children)})
    with pytest.raises(InputError, match="damaged"):
        Forest.load(tmp_path)
    (tmp_path / "weights.safetensors").write_bytes(b"junk")
    with pytest.raises(InputError, match="damaged"):
        Forest.load(tmp_path)


def test_stored_boosters_predict_as_their_libraries_do():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(400, 4)).round(1).astype(np.float32)
    target = inputs[:, 0] * inputs[:, 1] + 0.3
    booster = GradientBoostingRegressor(n_estimators=20)
    np.testing.assert_allclose(fit_boosted(booster, inputs, target).sum(inputs)[:, 0], booster.predict(inputs))
    inputs[random.random(inputs.shape) < 0.1] = np.nan
    for fit, estimator in [
        (fit_xgboost, XGBClassifier(n_estimators=20)),
        (fit_histogram_boosted, HistGradientBoostingClassifier(max_iter=20)),
    ]:
        log_odds = fit(estimator, inputs, target > 0).sum(inputs)[:, 0]
        np.testing.assert_allclose(1 / (1 + np.exp(-log_odds)), estimator.predict_proba(inputs)[:, 1], atol=1e-5)


def test_a_test_group_that_chose_the_runs_epoch_is_refused(rbad):
    berthdata.train(rbad, "majority", out="run")
    berthdata.split(rbad, "ports", test=["Kos"], val=["Tilos"], name="swapped")
    with pytest.raises(InputError, match="validated on the port Kos"):
        berthdata.predict("run", rbad, scheme="swapped")


@pytest.mark.parametrize("model", ["cnn-gru", "approach-ensemble"])
def test_an_interrupted_training_resumes_to_the_same_weights(lidar, model, monkeypatch):
    whole = berthdata.train(lidar, model, out="whole", epochs=3)
    run_epoch, epochs = loop._run_epoch, []

    def stopping_in_the_third(*arguments):
        epochs.append(None)
        if len(epochs) == 3:
            raise KeyboardInterrupt
        return run_epoch(*arguments)

    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(loop, "_run_epoch", stopping_in_the_third)
    with pytest.raises(KeyboardInterrupt):
        berthdata.train(lidar, model, out="cut", epochs=3)
    resumed = berthdata.train(lidar, model, out="cut", epochs=3)
    assert len(epochs) == 4
    assert (resumed.record.files, resumed.history) == (whole.record.files, whole.history)


def test_training_stops_early_and_keeps_the_best_epoch(lidar):
    run = berthdata.train(lidar, "rnn", out="run", settings={"patience": 2, "learning_rate": 0.05})
    scores = [row["val_ade_m"] for row in run.history]
    assert len(scores) == np.argmin(scores) + 3
    assert run.record.validation["ade_m"] == pytest.approx(min(scores))


def test_reproduce_runs_the_whole_zoo_once(data_set, cli):
    source = berthdata.info(data_set).manifest.source
    few = [f"--model={name}" for name in ("majority", "xgboost", "pointnet", "gnn")] + ["--scheme=split2"]
    arguments = ["reproduce", data_set, "--epochs", 1, *few * (source == "rbad")]
    text = cli(*arguments).stdout
    assert "simulated, and not the paper's" in text
    assert {"rbad": "0.912", "lidar": "3.02", "ais": "0.9727"}[source] in text
    stamps = {path: path.stat().st_mtime_ns for path in data_set.glob("reproduction/*/*/run.json")}
    entries = json.loads(cli(*arguments, "--json").stdout)["entries"]
    assert len(entries) == len(stamps) == (4 if source == "rbad" else len(task_of(source).models))
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}
    assert berthdata.verify(data_set).ok


def test_the_analyses_and_a_search_that_needs_no_test_subset(ais):
    options = {"search": True, "trials": 3, "learning_curves": True, "importance": True, "ablation": True}
    result = berthdata.reproduce(ais, models=["decision-tree"], **options)
    (entry,) = result.entries
    assert entry.settings.items() >= min(entry.search, key=lambda trial: trial["score"])["settings"].items()
    assert entry.learning_curve[0]["val"] > entry.learning_curve[-1]["val"] == pytest.approx(entry.ablation["nothing"])
    assert "elapsed" in list(entry.importance)[:2]
    assert "feature ablation" in str(result)
    (ais / "splits/voyage/test.parquet").unlink()
    (blind,) = berthdata.reproduce(ais, out="again", models=["decision-tree"], **options).entries
    assert blind.fault
    assert blind.search == entry.search

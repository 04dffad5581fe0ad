import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import berthdata
from ais_fairway import INPUTS, TARGETS
from berthdata.errors import InputError
from berthdata.models.forest import Forest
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
    Forest.fit(clone(estimator), inputs[:200], targets[:200]).save(tmp_path)
    right = estimator.fit(inputs[:200], targets[:200]).predict(inputs[200:])
    np.testing.assert_allclose(Forest.load(tmp_path).predict(inputs[200:]), right)


def test_the_dock_forest_has_the_papers_settings(rbad):
    train, test = subset(rbad, "train"), subset(rbad, "test")
    forest = RandomForestClassifier(200, class_weight="balanced", random_state=42)
    forest.fit(train[list(FEATURES)], train["label"])
    berthdata.train(rbad, out="run")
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


@pytest.mark.parametrize("file", ["entry.csv", "entry.parquet"])
def test_a_moved_run_and_data_set_give_the_same_score(data_set, file, cli):
    trained = berthdata.train(data_set, out="run")
    shutil.move("run", "moved run")
    shutil.move(data_set, "moved set")
    cli("predict", "moved run", "moved set", "--split", "val", "--out", file)
    assert berthdata.evaluate("moved set", file, split="val").metrics == trained.record.validation


def test_predicting_groups_that_the_run_trained_on_is_refused(ais, cli):
    assert "leaks" in cli("train", ais, "--scheme", "paper", "--out", "run").stdout
    assert berthdata.predict("run", ais).num_rows == len(subset(ais, "test", "paper"))
    assert "would leak" in cli("predict", "run", ais, "--scheme", "voyage", "--out", "entry.csv", code=1).stderr
    assert not Path("entry.csv").exists()


def test_mistakes_are_named(ais, rbad, cli):
    assert "Choose from" in cli("train", ais, "--model", "oracle", "--out", "run", code=1).stderr
    assert "no run in" in cli("predict", "run", ais, "--out", "entry.csv", code=1).stderr
    Path("theirs/model").mkdir(parents=True)
    assert "did not write" in cli("train", ais, "--out", "theirs", code=1).stderr
    cli("train", ais, "--out", "run")
    assert "same source" in cli("predict", "run", rbad, "--out", "entry.csv", code=1).stderr
    answers = ais / "splits/voyage/test.parquet"
    assert "part of the data set" in cli("predict", "run", ais, "--out", answers, code=1).stderr


def test_a_damaged_forest_is_refused(tmp_path):
    inputs = np.arange(20, dtype=np.float32)[:, None]
    forest = Forest.fit(RandomForestRegressor(2, random_state=0), inputs, inputs[:, 0])
    replace(forest, children=np.zeros_like(forest.children)).save(tmp_path)
    with pytest.raises(InputError, match="damaged"):
        Forest.load(tmp_path)
    (tmp_path / "forest.safetensors").write_bytes(b"junk")
    with pytest.raises(InputError, match="damaged"):
        Forest.load(tmp_path)

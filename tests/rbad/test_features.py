import numpy as np
import pandas as pd
import pytest
import torch

import berthdata
import rbad_tools
from benchmarks.plain_features import plain_features
from rbad_tools import FEATURES, RBADClusters, cluster_features, read_labelled
from tests.support.data import cluster_row, random_rows, subset, write_labelled, write_ports


def features_of(*rows):
    return cluster_features(read_labelled(write_labelled("Kos/a.csv", rows))).to_pandas()


def test_features_equal_the_plain_recipe(rbad_files):
    for path in sorted(rbad_files.folder.rglob("*.csv"))[:4]:
        ours = cluster_features(read_labelled(path)).to_pandas()
        pd.testing.assert_frame_equal(ours, plain_features(path), check_dtype=False, rtol=1e-7, atol=1e-7)


def test_values_worked_out_by_hand():
    box = np.array([[x, y, z, x, 10 + x] for x in (0, 4) for y in (10, 12) for z in (0, 1)])
    first, second = features_of(cluster_row(19, 1, box, 1), cluster_row(59, 1, np.add(box, [0, -3, 4, 0, 2]), 1)).iloc
    right = {"volume": 8, "density": 1, "eigen_1": 32 / 7, "linearity": 0.75, "doppler_snr_corr": 1, "speed": 0}
    assert first[list(right)].to_dict() == pytest.approx(right)
    assert first["doppler_entropy"] == pytest.approx(np.log(2))
    right = {"displacement": 5, "speed": 2.5, "delta_snr_mean": 2, "delta_volume": 0}
    assert second[list(right)].to_dict() == pytest.approx(right)


@pytest.mark.parametrize(
    "points",
    [[[1, 0, 3, 0.1, 9]], [[1, 2, 3, 0.1, 9]] * 30, [[x, 2 * x, 0, 0.13, x] for x in range(30)]],
    ids=["one point", "one place", "a line"],
)
def test_degenerate_clusters_give_finite_values(points):
    features = features_of(cluster_row(19, 1, points, 1))
    assert np.isfinite(features.to_numpy(np.float32)).all()
    assert features.loc[0, ["doppler_std", "doppler_entropy", "doppler_snr_corr"]].tolist() == [0, 0, 0]


def test_null_snrs_are_skipped():
    some = cluster_row(19, 1, [[0, 10, 0, 1, 10], [1, 10, 0, 2, 20], [2, 10, 1, 9, np.nan]], 1)
    none = cluster_row(39, 1, [[0, 10, 0, 1, np.nan]] * 3, 1)
    none[7] = none[7].replace("nan", "None")
    features = features_of(some, none)
    right = {"snr_mean": 15, "norm_snr_mean": 35, "doppler_snr_corr": 1, "doppler_mean": 4}
    assert features.loc[0, list(right)].to_dict() == pytest.approx(right)
    assert features.loc[1, ["snr_mean", "delta_snr_mean"]].tolist() == [0, 0]


def test_changes_never_cross_recordings_and_no_feature_is_an_id_or_position(rbad):
    train = subset(rbad, "train")
    firsts = train.sort_values("frame").groupby(["recording", "track"]).head(1)
    assert not firsts.filter(like="delta_").to_numpy().any()
    assert not set(FEATURES) & {"frame", "track", "x", "y", "z", "label"}


def test_the_dataset_pads_thins_and_copes_with_no_snr():
    large = np.column_stack([np.arange(512), np.ones((512, 3)), np.full(512, np.nan)])
    write_ports("in", ["Aa", "Bb"])
    write_labelled("in/Arrival/Cc/a.csv", [*random_rows(0, frames=1), cluster_row(39, 1, large, 1)])
    rbad_tools.build("in", "set")
    berthdata.split("set", "ports", test=["Cc"], overwrite=True)
    small, _, thinned = RBADClusters("set", "test")
    assert small["mask"].tolist() == [True] * 21 + [False] * 235
    assert small["points"][:21].tolist() == berthdata.read_split("set", "test")["points"][0].as_py()
    assert not small["points"][21:].any()
    assert thinned["points"][:, 0].tolist() == list(range(0, 512, 2))
    assert torch.isfinite(thinned["points"]).all()
    assert RBADClusters("set", "test", max_points=None)[2]["mask"].sum() == 512
    berthdata.train("set", out="run")
    assert np.isfinite(berthdata.predict("run", "set")["score"]).all()

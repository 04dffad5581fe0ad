import numpy as np
import pytest
import torch
from torch import nn

import berthdata
import rbad_tools
from rbad_tools import GraphNetwork, PointNet, RBADClusters
from rbad_tools.models.pointnet import PooledLayer
from tests.support.data import subset


@pytest.mark.parametrize("seed", range(3))
def test_the_pooled_layer_has_the_plain_layers_values_and_gradients(seed):
    torch.manual_seed(seed)
    sizes, fast = [1, 7, 30, 2], PooledLayer(6, 16).double()
    nn.init.normal_(fast.norm.weight)
    plain = nn.Sequential(nn.Linear(6, 16, bias=False), nn.BatchNorm1d(16), nn.ReLU()).double()
    plain[0].load_state_dict(fast.linear.state_dict())
    plain[1].load_state_dict(fast.norm.state_dict())
    points, pull = torch.randn(sum(sizes), 6).double().requires_grad_(), torch.randn(4, 16)
    for is_training in (True, False):
        ours = fast.train(is_training)(points, sizes)
        theirs = torch.stack([own.amax(dim=0) for own in plain.train(is_training)(points).split(sizes)])
        torch.testing.assert_close(ours, theirs)
        torch.testing.assert_close(
            torch.autograd.grad((ours * pull).sum(), [points, *fast.parameters()]),
            torch.autograd.grad((theirs * pull).sum(), [points, *plain.parameters()]),
        )


def test_the_graph_network_is_two_graph_convolutions():
    torch.manual_seed(0)
    network, points = GraphNetwork(neighbours=4).eval(), torch.rand(12, 5) + 0.1
    right = []
    for own in points.split([9, 3]):
        links = (torch.cdist(own, own).argsort().argsort() <= 4).float()
        scale = links.sum(dim=1).rsqrt()
        spread = scale[:, None] * links * scale
        right.append(network.head(network.second(spread @ network.first(spread @ own).relu()).relu().mean(dim=0)))
    torch.testing.assert_close(network.packed(points, [9, 3]), torch.stack(right))


@pytest.mark.parametrize("network", [PointNet, GraphNetwork])
def test_a_network_takes_a_datasets_batch_and_ignores_its_padding(rbad, network):
    batch, model = RBADClusters(rbad).batch(range(8)), network().eval()
    junk = torch.where(batch["mask"][..., None], batch["points"], 99)
    torch.testing.assert_close(model(batch["points"], batch["mask"]), model(junk, batch["mask"]))


def test_the_recommended_model_uses_a_tracks_past_and_never_its_future(rbad):
    run, test = berthdata.train(rbad, out="run"), subset(rbad, "test")
    assert run.record.validation["dock_f1"] > 0.8
    scores = run.predict(test).to_pandas().set_index("id")["score"]
    for part, is_same in [
        (test[test["frame"] <= 420].sample(frac=1, random_state=0), True),
        (test[test["frame"] > 420], False),
    ]:
        again = run.predict(part.reset_index(drop=True))
        assert np.array_equal(again["score"], scores[part["id"]]) == is_same


def test_unlabelled_recordings_are_predicted_as_they_are_live(rbad, raw_files, cli):
    berthdata.train(rbad, out="run")
    recording = next(path for path in sorted(raw_files.logged.rglob("*.h264"))).parent
    rbad_tools.build(recording, "new")
    cli("predict", "run", "new", "--out", "new.csv")
    predicted = berthdata.predict("run", "new")
    assert predicted["id"].to_pylist() == berthdata.load_table("new", "clusters")["id"].to_pylist()
    live = [track["score"] for report in rbad_tools.live(recording, run="run") for track in report["tracks"]]
    np.testing.assert_allclose(live, predicted["score"])


def test_all_is_the_labelled_clusters_and_those_of_unlabelled_recordings(curated):
    berthdata.train(curated, "majority", out="run")
    ids = berthdata.predict("run", curated, split="all")["id"].to_pylist()
    labelled = berthdata.load_table(curated, "labelled")["id"].to_pylist()
    assert len(ids) == len(set(ids)) > len(labelled)
    assert set(ids) > set(labelled)

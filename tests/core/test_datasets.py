"""One contract for every Dataset."""

import pickle
import shutil

import pytest
import torch
from matplotlib import pyplot
from torch.utils.data import DataLoader, DistributedSampler, Subset, default_collate

import berthdata
from ais_fairway import FairwayPoints, FairwayVoyages
from lidar_berth import BerthingImages, BerthingWindows
from rbad_tools import RBADClusters, RBADFrames, RBADSequences
from tests.support.data import subset

CLASSES = {"rbad": RBADClusters, "lidar": BerthingWindows, "ais": FairwayPoints}


@pytest.fixture
def scored(data_set):
    """Each Dataset whose samples are the rows of a split."""
    return CLASSES[berthdata.info(data_set).manifest.source](data_set, "val")


@pytest.fixture(
    params=[
        *CLASSES.items(),
        ("curated", RBADFrames),
        ("curated", RBADSequences),
        ("scanned", BerthingImages),
        ("ais", FairwayVoyages),
    ],
    ids=lambda p: p[1].__name__,
)
def dataset(request):
    fixture, kind = request.param
    options = {"stages": "departure"} if kind is RBADFrames else {}
    return kind(request.getfixturevalue(fixture), "train" if kind is FairwayVoyages else "val", **options)


def assert_same(first, second):
    assert list(first) == list(second)
    assert first["id"] == second["id"]
    for name in first.keys() - {"id"}:
        torch.testing.assert_close(first[name], second[name], rtol=0, atol=0)


def everything(dataset):
    return default_collate([dataset[index] for index in range(len(dataset))])


def test_ids_are_those_of_the_split(scored):
    assert scored.ids == list(subset(scored.root, "val")["id"])


def test_samples_are_finite_tensors_with_distinct_ids(dataset):
    assert [sample["id"] for sample in dataset] == list(dict.fromkeys(dataset.ids))
    assert all(torch.isfinite(value).all() for name, value in everything(dataset).items() if name != "id")
    assert_same(dataset[-1], dataset[len(dataset) - 1])
    with pytest.raises(IndexError):
        dataset[len(dataset)]


@pytest.mark.parametrize("workers", [None, "fork", "spawn"])
def test_collate_and_the_plain_loader_give_the_same_batches(dataset, workers):
    options = {"num_workers": 1, "multiprocessing_context": workers} if workers else {}
    fast = DataLoader(dataset, batch_size=32, collate_fn=dataset.collate, **options)
    for first, second in zip(fast, DataLoader(dataset, batch_size=32), strict=True):
        assert type(first) is dict
        assert_same(first, second)


def test_getitems_acts_as_a_list(dataset):
    samples = dataset.__getitems__([3, 1, 2])
    assert len(samples) == 3
    assert_same(samples[1:][0], dataset[1])
    assert type(pickle.loads(pickle.dumps(samples))) is list
    samples.reverse()
    assert dataset.collate(samples)["id"] == [dataset.ids[index] for index in (2, 1, 3)]


def test_distributed_samplers_and_subsets_cover_the_data(dataset):
    part = Subset(dataset, range(2, 22))
    seen = [
        name
        for rank in range(2)
        for batch in DataLoader(part, 4, sampler=DistributedSampler(part, 2, rank), collate_fn=dataset.collate)
        for name in batch["id"]
    ]
    assert sorted(seen) == sorted(dataset.ids[2:22])


def test_a_transform_applies_under_collate_and_never_alters_the_data(dataset):
    def zeroed(sample):
        return {name: value if name == "id" else value.zero_() for name, value in sample.items()}

    before = everything(dataset)
    dataset.transform = zeroed
    batch = next(iter(DataLoader(dataset, batch_size=len(dataset), collate_fn=dataset.collate)))
    assert not any(value.any() for name, value in batch.items() if name != "id")
    dataset.transform = None
    assert_same(everything(dataset), before)


def test_hdf5_gives_the_same_samples(scored):
    dataset = scored
    berthdata.split(dataset.root, dataset.scheme, format="hdf5", name="other")
    assert_same(everything(type(dataset)(dataset.root, "val", "other")), everything(dataset))


def test_a_replaced_split_is_not_served_from_the_mapped_copy(ais):
    before = FairwayPoints(ais, "test").ids
    berthdata.split(ais, "voyage", seed=1, overwrite=True)
    assert before != FairwayPoints(ais, "test").ids == list(subset(ais, "test")["id"])


def test_a_folder_that_cannot_be_written_to_still_opens(scored):
    dataset = scored
    before = everything(dataset)
    shutil.rmtree(dataset.root / ".berthdata")
    (dataset.root / ".berthdata").touch()  # root ignores permissions, so block the folder with a file
    assert_same(everything(type(dataset)(dataset.root, "val")), before)


def test_plot_shows_the_sample(dataset):
    figure = dataset.plot(dataset[0])
    assert dataset.ids[0] in figure.get_suptitle() + figure.axes[0].get_title()
    assert "(" in figure.axes[0].get_xlabel()
    pyplot.close(figure)


def test_errors_name_the_folder_and_the_fix(ais):
    with pytest.raises(FileNotFoundError, match=r"nowhere.*download=True"):
        RBADClusters("nowhere")
    with pytest.raises(ValueError, match="holds ais data"):
        RBADClusters(ais)
    with pytest.raises(FileNotFoundError, match="berthdata split"):
        FairwayPoints(ais, scheme="vessel")
    with pytest.raises(ValueError, match="train, val or test"):
        FairwayPoints(ais, "dev")

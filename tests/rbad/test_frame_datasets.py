import pickle
import shutil

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, Subset

import berthdata
import rbad_tools
from rbad_tools import RBADFrames, RBADSequences
from rbad_tools.simulator.camera import stamped_number
from tests.support.radar import write_raw, write_video


def numbers(images):
    return [stamped_number(image.permute(1, 2, 0).numpy()) for image in images]


@pytest.mark.parametrize("kind", [RBADFrames, RBADSequences])
def test_samples_hold_every_detection_of_the_chosen_ports_stages_and_radars(curated, kind):
    dataset = kind(curated, "val", stages="Port-Idle", radars=["awr1443", "IWR6843"])
    batch = dataset.batch(range(len(dataset)))
    frames = berthdata.load_table(curated, "frames").to_pandas().query("stage == 'port idle'")
    right = berthdata.load_table(curated, "detections").to_pandas().merge(frames[["recording", "frame"]])
    right = right[right["recording"].str.startswith("Kos") & right["radar"].isin(["AWR1443", "IWR6843"])]
    np.testing.assert_array_equal(batch["points"][batch["mask"]], right.iloc[:, 4:].astype(np.float32))
    assert [dataset.radars[code] for code in batch["radar"][batch["mask"]]] == list(right["radar"])
    assert set(batch["stage"].tolist()) == {rbad_tools.STAGES.index("port idle")}
    if kind is RBADSequences:
        assert batch["step"][batch["mask"]].tolist() == list(right["frame"] % 20)


def test_sequences_share_their_ids_with_clusters(curated):
    clusters = {name.rpartition("_t")[0] for name in berthdata.load_table(curated, "clusters")["id"].to_pylist()}
    assert clusters < set(RBADSequences(curated, "all").ids)
    thinned = RBADSequences(curated, "all", max_points=10)[0]
    assert (thinned["mask"].all(), len(set(thinned["step"].tolist())) > 5) == (True, True)


@pytest.mark.parametrize("workers", ["fork", "spawn"])
def test_video_frames_are_exact_in_workers_after_use_in_the_parent(curated, workers):
    dataset = RBADFrames(curated, "test", video=True)
    assert numbers([dataset[3]["image"]]) == [3]
    assert len(pickle.dumps(dataset)) < 100 * len(dataset)
    frames = berthdata.load_table(curated, "frames").to_pandas()
    right = dict(zip(frames["recording"] + "_f" + frames["frame"].astype(str), frames["video_frame"], strict=True))
    part = Subset(dataset, [*np.random.default_rng(0).integers(len(dataset), size=150), len(dataset) - 1])
    for batch in DataLoader(
        part, 16, num_workers=2, multiprocessing_context=workers, collate_fn=dataset.collate, timeout=60
    ):
        shown = np.where(batch["has_image"], numbers(batch["image"]), np.nan)
        np.testing.assert_array_equal(shown, [right[name] for name in batch["id"]])
    assert not batch["has_image"][-1]


def test_consecutive_frames_are_decoded_once():
    write_video(write_raw("in/Kos/a.csv").with_suffix(".mp4"), 60, g="25")
    rbad_tools.build("in", "set")
    dataset = RBADFrames("set", "all", video=True)
    assert numbers(torch.cat([batch["image"] for batch in DataLoader(dataset, 7)])) == list(range(60))
    assert [reader.decoded for reader in dataset._store._readers.values()] == [60]
    assert numbers(RBADSequences("set", "all", video=True).batch([2, 0])["image"]) == [59, 19]
    assert RBADFrames("set", "all", video=True, image_size=(48, 80))[0]["image"].shape == (3, 48, 80)


def test_no_video_is_needed_and_errors_name_the_fix(rbad):
    rbad_tools.build(write_raw("in/Kos/a.csv"), "set")
    shutil.rmtree("set/.berthdata")
    open("set/.berthdata", "w").close()  # noqa: PTH123, as if read-only
    assert pickle.loads(pickle.dumps(RBADSequences("set", "all")))[2]["mask"].sum() == 80
    for options, cause in [
        ({"video": True}, "--part video"),
        ({"ports": "Symi"}, "It has Kos"),
        ({"radars": "x"}, "AWR1443"),
    ]:
        with pytest.raises(berthdata.BerthdataError, match=cause):
            RBADFrames("set", "all", **options)
    with pytest.raises(FileNotFoundError, match="--part radar"):
        RBADFrames(rbad)

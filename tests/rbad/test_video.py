import pickle
from pathlib import Path

import av
import numpy as np
import pytest

from berthdata.errors import InputError
from rbad_tools import VideoReader, remux
from rbad_tools.simulator.camera import stamped_number
from tests.support.radar import write_video

ENCODINGS = {
    "plain": {"g": "10"},
    "b-frames": {"preset": "medium", "x264-params": "keyint=12:bframes=3:b-adapt=0:scenecut=0"},
    "open groups": {"preset": "medium", "x264-params": "keyint=12:bframes=3:b-adapt=0:scenecut=0:open-gop=1"},
}


def decoded(path):
    with av.open(str(path)) as container:
        return [(frame.time, frame.to_ndarray().tobytes()) for frame in container.decode(video=0)]


@pytest.mark.parametrize("options", ENCODINGS.values(), ids=ENCODINGS)
def test_remuxing_keeps_every_picture_at_20_fps(options):
    times, pictures = zip(*decoded(remux(write_video("a.h264", 50, **options))), strict=True)
    assert list(pictures) == [picture for _, picture in decoded("a.h264")]
    np.testing.assert_allclose(times, np.arange(50) / 20)


@pytest.mark.parametrize("options", ENCODINGS.values(), ids=ENCODINGS)
@pytest.mark.parametrize("suffix", ["mp4", "h264"])
def test_frames_are_exact_in_any_order_and_decoded_once_in_order(options, suffix):
    path = write_video(f"a.{suffix}", 70, **options)
    reader = VideoReader(path if suffix == "mp4" else remux(path))
    assert [stamped_number(image) for image in reader] == list(range(70))
    assert reader.decoded == 70
    order = [*np.random.default_rng(0).permutation(70), 5, 5, -1]
    assert [stamped_number(reader[n]) for n in order] == [n % 70 for n in order]
    assert stamped_number(pickle.loads(pickle.dumps(reader))[33]) == 33


def test_bad_videos_and_targets_are_refused():
    Path("junk.h264").write_bytes(b"junk" * 500)
    Path("junk2.mp4").write_bytes(write_video("a.mp4", 30).read_bytes()[:900])
    for call in (lambda: remux("junk.h264"), lambda: VideoReader("junk2.mp4")[0]):
        with pytest.raises(InputError, match="junk"):
            call()
    with pytest.raises(InputError, match="exists already"):
        remux(write_video("a.h264", 5))
    assert not Path("junk.mp4").exists()

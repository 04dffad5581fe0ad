"""`RBADFrames` and `RBADSequences`, with and without video: `python -m benchmarks.rbad_frames`."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from torch.utils.data import DataLoader, Subset

import rbad_tools
from benchmarks.harness import machine, median_seconds
from benchmarks.rbad_curation import write_arrivals
from rbad_tools.simulator import camera

VIDEO_FRAMES = 400


def seek_each(path: Path) -> None:
    with av.open(path) as container:
        stream = container.streams.video[0]
        for number in range(VIDEO_FRAMES):
            pts = round(number / 20 / stream.time_base)
            container.seek(pts, stream=stream)
            next(frame for frame in container.decode(stream) if frame.pts >= pts).to_ndarray(format="rgb24")


def epoch(dataset, collate, shuffle: bool) -> None:
    for _ in DataLoader(dataset, batch_size=32, shuffle=shuffle, collate_fn=collate):
        pass


def main() -> None:
    print(f"Simulated arrivals. {machine()}")
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_arrivals(folder, seed=22)
        texture = np.random.default_rng(0).integers(0, 255, (60, 80, 3), np.uint8).repeat(8, 0).repeat(8, 1)
        camera.write_video(video := folder / "csv/Kos/0.mp4", (np.roll(texture, n, 1) for n in range(VIDEO_FRAMES)))
        root = rbad_tools.build(folder / "csv", folder / "set").root
        for kind in (rbad_tools.RBADFrames, rbad_tools.RBADSequences):
            dataset = kind(root, "all")
            epoch(dataset, dataset.collate, True)
            start = time.perf_counter()
            epoch(dataset, dataset.collate, True)
            print(f"{kind.__name__}, shuffled: {len(dataset) / (time.perf_counter() - start):,.0f} samples a second")
        filmed = rbad_tools.RBADFrames(root, "all", video=True)
        seconds = median_seconds(
            {
                "a seek for each": lambda: seek_each(video),
                "RBADFrames": lambda: epoch(Subset(filmed, range(VIDEO_FRAMES)), filmed.collate, False),
            },
            rounds=2,
        )
        for title, total in seconds.items():
            print(f"Consecutive 640 by 480 frames, {title}: {1000 * total / VIDEO_FRAMES:.2f} ms a frame")


if __name__ == "__main__":
    main()

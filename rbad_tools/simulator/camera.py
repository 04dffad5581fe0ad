"""A simulated stern camera. Each frame carries its own number as a strip of black and white squares."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np

from berthdata.arrays import Array
from rbad_tools.published import FRAMES_PER_SECOND
from rbad_tools.simulator.scenes import Echo

HEIGHT, WIDTH = 96, 160
_BITS, _SQUARE = 20, 8
_HORIZON, _FOCAL = 36, 70
# Each kind's colour, and its width and height in metres.
_LOOKS = {
    "dock": ((170, 165, 150), 16, 2),
    "ship": ((235, 235, 240), 8, 5),
    "breakwater": ((110, 100, 90), 9, 1.5),
    "ramp": ((40, 110, 70), 3, 1),
    "vehicle": ((200, 50, 40), 2, 1.6),
    "sea": ((150, 200, 220), 4, 0.4),
}


def stamped_number(image: Array) -> int:
    """The number that a simulated video frame, `(height, width, 3)`, shows."""
    squares = image[_SQUARE // 2, _SQUARE // 2 : _BITS * _SQUARE : _SQUARE].mean(axis=-1)
    return int((squares > 127) @ 2 ** np.arange(_BITS))


def film(echoes: Iterable[Echo], frames: range) -> Iterator[Array]:
    """RGB images of the scene's frames, numbered from 0."""
    by_second = defaultdict(list)
    for echo in sorted(echoes, key=lambda echo: -echo.centre[1]):
        by_second[echo.second].append(echo)
    image, drawn = np.empty((HEIGHT, WIDTH, 3), np.uint8), None
    for number, frame in enumerate(frames):
        if (second := frame // FRAMES_PER_SECOND) != drawn:
            _draw(image, by_second[drawn := second])
        image[:_SQUARE] = np.repeat(255 * (number >> np.arange(_BITS) & 1), _SQUARE)[:, None]
        yield image


def write_video(path: Path, images: Iterable[Array], options: dict[str, str] | None = None) -> None:
    """As raw H.264 or as MP4, by the path's suffix."""
    with path.open("wb") as file, av.open(file, "w", format=path.suffix[1:]) as container:
        settings = {"preset": "ultrafast", "g": "40", "crf": "28"} | (options or {})
        stream = container.add_stream("libx264", FRAMES_PER_SECOND, options=settings)
        stream.codec_context.thread_count = 1  # so that one seed gives the same bytes on any machine
        reformatter = av.video.reformatter.VideoReformatter()
        for number, image in enumerate(images):
            if not number:
                stream.codec_context.height, stream.codec_context.width = image.shape[:2]
            frame = reformatter.reformat(av.VideoFrame.from_ndarray(image, "rgb24"), format="yuv420p", threads=1)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _draw(image: Array, echoes: list[Echo]) -> None:
    image[:_HORIZON], image[_HORIZON:] = (175, 205, 235), (30, 80, 125)
    for echo in echoes:
        colour, width, height = _LOOKS[echo.kind]
        scale = _FOCAL / max(echo.centre[1], 2)
        middle, foot = WIDTH / 2 + echo.centre[2] * scale, _HORIZON + 5 * scale
        top, bottom, left, right = np.maximum(
            [foot - height * scale, foot + 1, middle - width * scale / 2, middle + width * scale / 2], 0
        ).astype(int)
        image[top:bottom, left:right] = colour

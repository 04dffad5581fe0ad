"""A leaderboard, and the review page in Chromium, on simulated data: `python -m benchmarks.review`."""

import shutil
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from playwright.sync_api import sync_playwright
from scipy.ndimage import gaussian_filter

import berthdata
import rbad_tools
from benchmarks.harness import machine, run_command

#: From the action to the drawing of its result, in the page's own clock.
TIMED = """([name, value, action]) => new Promise((done) => {
    const start = performance.now();
    new MutationObserver((_, watcher) => {
        if (document.body.dataset[name] == value) { watcher.disconnect(); done(performance.now() - start); }
    }).observe(document.body, { attributes: true });
    const input = document.getElementById(action);
    input.value = value;
    input.dispatchEvent(new Event(action == "groups" ? "change" : "input"));
})"""


def leaderboard(folder: Path) -> None:
    files = rbad_tools.simulate(folder / "labelled", 7, arrivals=None, seconds=250, calls=0)
    root, random = rbad_tools.build(files.archive, folder / "set").root, np.random.default_rng(0)
    test = berthdata.read_split(root, "test", columns=["id", "label"]).to_pandas()
    (folder / "entries").mkdir()
    for number in range(100):
        score = np.clip(test["label"] + random.normal(0, 0.2 + number / 500, len(test)), 0, 1)
        test.assign(label=(score > 0.5) * 1, score=score).to_csv(folder / f"entries/{number}.csv", index=False)
    seconds, megabytes = run_command("leaderboard", root, folder / "entries", "--out", folder / "board.html")
    print(f"100 submissions of {len(test):,} clusters: {seconds:.1f} s, {megabytes:.0f} MB")


def write_large_video(path: Path, frames: int) -> None:
    """A panning texture at 1280 by 720 with a keyframe every 3 s, since the simulator's own video is tiny."""
    texture = gaussian_filter(np.random.default_rng(0).random((720, 1340, 3)), (2, 2, 0))
    texture = (texture * 1500 - 620).clip(0, 255).astype(np.uint8)
    with av.open(str(path), "w", format="h264") as container:
        stream = container.add_stream("libx264", 20, options={"preset": "veryfast", "bf": "0"})
        stream.codec_context.width, stream.codec_context.height = 1280, 720
        for shift in range(60):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(texture[:, shift : shift + 1280].copy(), "rgb24")))
        container.mux(stream.encode())
    path.write_bytes(path.read_bytes() * (frames // 60))


def page(folder: Path) -> None:
    files = rbad_tools.simulate(folder / "raw", 7, arrivals=1, seconds=860, calls=1)
    for video in files.logged.rglob("*.h264"):
        write_large_video(video, 36_400)
    root = rbad_tools.build(files.root, folder / "long").root
    longest = max(berthdata.load_table(root, "recordings").to_pylist(), key=lambda row: row["frames"] or 0)
    with berthdata.view(root) as viewer, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        (tab := browser.new_page(viewport={"width": 1400, "height": 800})).goto(viewer.url)
        tab.wait_for_selector("body[data-step]")
        opening = tab.evaluate(TIMED, ["name", longest["recording"], "groups"])
        print(f"{longest['frames'] / 1200:.0f} minutes, video {longest['video_width']} wide: opens in {opening:.0f} ms")
        jumps = np.random.default_rng(0).permutation(longest["frames"] // 20)[:30].tolist()
        for name, steps in {"forward": range(800, 830), "back": range(700, 670, -1), "at random": jumps}.items():
            times = []
            for step in steps:
                time.sleep(0.25)
                times.append(tab.evaluate(TIMED, ["step", step, "scrubber"]))
            times = times[1:]  # the first is a jump
            print(f"A step {name}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")
        for what in ("Marking every track", "Undoing it"):
            start = time.perf_counter()
            tab.keyboard.press("r" if what.startswith("M") else "z")
            tab.wait_for_function("() => document.getElementById('status').textContent.startsWith('Saved')")
            print(f"{what}: {1000 * (time.perf_counter() - start):.0f} ms")


if __name__ == "__main__":
    print(machine())
    with TemporaryDirectory() as temporary:
        leaderboard(Path(temporary))
        page(Path(temporary))

"""`berthdata simulate rbad`: labelled files in the published layout, for all 13 ports."""

import csv
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from berthdata.errors import InputError
from berthdata.parallel import progress_bar
from berthdata.simulation import simulation
from berthdata.store.folder import StrPath, shell_word
from rbad_tools.published import ARRIVALS, FRAMES_PER_SECOND, LABELLED_ARCHIVE, LABELLED_FOLDER, SIMULATED_MARKER
from rbad_tools.scenes import DOCK, Cluster, simulate_arrival, varied

_HEADER = ["Time", "Frame_ID", "Tracking_ID", "X", "Y", "Z", "Num_Points", "Points", "Dock_Label"]


@dataclass(frozen=True)
class Simulated:
    folder: Path
    archive: Path
    recordings: int

    def __str__(self) -> str:
        return (
            f"Wrote {self.recordings} simulated arrivals to {self.folder}, and the same as {self.archive.name}.\n"
            f"Next: berthdata build rbad {shell_word(self.folder)} --out DIR"
        )


def simulate(out: StrPath, seed: int = 0, *, arrivals: int | None = 3, seconds: int = 120) -> Simulated:
    """Write `arrivals` recordings per port, of about `seconds` each, as a folder and as its zip.

    With `arrivals=None`, each port has as many as in R-BAD; `seconds=250` then gives about R-BAD's size.
    """
    if seconds < 20 or (arrivals is not None and arrivals < 1):
        raise InputError("A simulation needs at least 1 arrival per port, of at least 20 seconds.")
    root = Path(out).expanduser()
    calls = {port: arrivals or published for port, published in ARRIVALS.items()}
    with (
        simulation(root, "rbad", seed, [LABELLED_FOLDER, LABELLED_ARCHIVE]) as change,
        progress_bar("Simulating", sum(calls.values())) as bar,
    ):
        marker = change.path(f"{LABELLED_FOLDER}/{SIMULATED_MARKER}")
        marker.write_text(f"Simulated by berthdata with seed {seed}. These are not R-BAD's recordings.\n")
        for index, (port, total) in enumerate(calls.items()):
            dock = varied(DOCK, np.random.default_rng([seed, index]), 0.25)
            for call in range(1, total + 1):
                random = np.random.default_rng([seed, index, call])
                start, length = int(random.integers(600)), int(seconds * random.uniform(0.8, 1.2))
                name = f"log_{port}_{call}_{_clock(start, '_')}-{_clock(start + length, '_')}_labeled.csv"
                _write(change.path(f"{LABELLED_FOLDER}/Arrival/{port}/{name}"), simulate_arrival(dock, length, random))
                bar.update()
        names = change.staged()
        with zipfile.ZipFile(change.path(LABELLED_ARCHIVE), "w") as archive:
            for name in names:
                # A bare ZipInfo has a fixed date, so one seed gives one checksum.
                archive.writestr(zipfile.ZipInfo(name), change.path(name).read_bytes(), zipfile.ZIP_DEFLATED, 1)
    return Simulated(root / LABELLED_FOLDER, root / LABELLED_ARCHIVE, sum(calls.values()))


def _write(path: Path, clusters: list[Cluster]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(_HEADER)
        for cluster in clusters:
            last_frame = (cluster.second + 1) * FRAMES_PER_SECOND - 1
            centroid = cluster.points[:, :3].mean(axis=0).round(2).tolist()
            measured = [*centroid, len(cluster.points), cluster.points.tolist()]
            writer.writerow([_clock(cluster.second, ":"), last_frame, cluster.track, *measured, int(cluster.is_dock)])


def _clock(seconds: int, mark: str) -> str:
    return f"{seconds // 60:02d}{mark}{seconds % 60:02d}"

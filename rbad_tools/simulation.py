"""`berthdata simulate rbad`: labelled and raw files in the published layout, and recordings as logged."""

import shlex
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from berthdata.errors import InputError
from berthdata.parallel import progress_bar
from berthdata.simulation import SIMULATED_MARKER, simulation
from berthdata.store.atomic import Transaction
from berthdata.store.folder import StrPath, shell_word
from berthdata.text import count
from rbad_tools.published import ARRIVALS, LABELLED_FOLDER, RAW_FOLDER
from rbad_tools.simulator.calls import LOGGED_FOLDER, Call, write_logged, write_published
from rbad_tools.simulator.labelling import labelled_clusters
from rbad_tools.simulator.radars import detect
from rbad_tools.simulator.scenes import DOCK, simulate_stage, varied
from rbad_tools.simulator.tables import clock, write_labelled

# The first three lie in the training, validation and test ports of both published splits.
_RAW_PORTS = list(dict.fromkeys(["Symi", "Kos", "Lavrio", *ARRIVALS]))


@dataclass(frozen=True)
class Simulated:
    root: Path
    recordings: int
    calls: int

    @property
    def folder(self) -> Path:
        return self.root / LABELLED_FOLDER

    @property
    def archive(self) -> Path:
        return self.root / f"{LABELLED_FOLDER}.zip"

    @property
    def raw(self) -> Path:
        return self.root / RAW_FOLDER

    @property
    def logged(self) -> Path:
        return self.root / LOGGED_FOLDER

    def __str__(self) -> str:
        lines = [
            f"Wrote simulated files to {self.root}:",
            f"  {LABELLED_FOLDER}: {self.recordings} labelled arrivals, also as a zip",
        ]
        if self.calls:
            lines.append(f"  {RAW_FOLDER}: {count(self.calls, 'call')} in five stages with video, also as a zip")
            lines.append(
                f"  {LOGGED_FOLDER}: {count(self.calls, 'call')} as TI packets and H.264, with truth, stages and GPS"
            )
        stages = f" --stages {shlex.quote(str(self.logged / 'stages.csv'))}" * bool(self.calls)
        return "\n".join([*lines, f"Next: berthdata build rbad {shell_word(self.root)}{stages} --out DIR"])


def simulate(out: StrPath, seed: int = 0, *, arrivals: int | None = 3, seconds: int = 120, calls: int = 3) -> Simulated:
    """Write `arrivals` labelled recordings per port, of about `seconds` each, and raw recordings at `calls` ports.

    With `arrivals=None`, each port has as many as in R-BAD; `seconds=250` then gives about R-BAD's size.
    """
    if seconds < 20 or (arrivals is not None and arrivals < 1):
        raise InputError("A simulation needs at least 1 arrival per port, of at least 20 seconds.")
    if not 0 <= calls <= len(ARRIVALS):
        raise InputError(f"calls must be from 0 to {len(ARRIVALS)}, one for each port, not {calls}.")
    root = Path(out).expanduser()
    totals = {port: arrivals or published for port, published in ARRIVALS.items()}
    published = [LABELLED_FOLDER, RAW_FOLDER]
    with (
        simulation(root, "rbad", seed, [*published, *(f"{name}.zip" for name in published), LOGGED_FOLDER]) as change,
        progress_bar("Simulating", sum(totals.values())) as bar,
    ):
        logs = []
        for index, (port, total) in enumerate(totals.items()):
            dock = varied(DOCK, np.random.default_rng([seed, index]), 0.25)
            for number in range(1, total + 1):
                random = np.random.default_rng([seed, index, number])
                start, length = int(random.integers(600)), int(seconds * random.uniform(0.8, 1.2))
                name = f"log_{port}_{number}_{clock(start, '_')}-{clock(start + length, '_')}_labeled.csv"
                echoes = simulate_stage("arrival", dock, length, random)
                detections = detect(echoes, length, random)
                write_labelled(
                    change.path(f"{LABELLED_FOLDER}/Arrival/{port}/{name}"), labelled_clusters(detections, random)
                )
                if number == 1 and port in _RAW_PORTS[:calls]:
                    write_published(change, Call(port, index, dock, length), start, (echoes, detections), random)
                    logs.append(write_logged(change, Call(port, index, dock, seconds), random))
                bar.update()
        for table in logs[0] if logs else ():
            pd.concat(log[table] for log in logs).to_csv(change.path(f"{LOGGED_FOLDER}/{table}.csv"), index=False)
        for folder in [*published, LOGGED_FOLDER] if calls else [LABELLED_FOLDER]:
            marker = change.path(f"{folder}/{SIMULATED_MARKER}")
            marker.write_text(f"Simulated by berthdata with seed {seed}. These are not R-BAD's recordings.\n")
            if folder in published:
                _pack(change, folder)
    return Simulated(root, sum(totals.values()), calls)


def _pack(change: Transaction, folder: str) -> None:
    names = [name for name in change.staged() if name.startswith(f"{folder}/")]
    with zipfile.ZipFile(change.path(f"{folder}.zip"), "w") as archive:
        for name in names:
            # A bare ZipInfo has a fixed date, so one seed gives one checksum.
            archive.writestr(zipfile.ZipInfo(name), change.path(name).read_bytes(), zipfile.ZIP_DEFLATED, 1)

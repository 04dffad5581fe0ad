"""Every command and Dataset on simulated data of three sizes: `python -m benchmarks.everything [SOURCE]...`.

The usual size is the paper's. Commands are timed once each, with start-up, after the tiny size has compiled the loops.
"""

import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from torch.utils.data import DataLoader

import ais_fairway
import berthdata
import lidar_berth
import rbad_tools
from benchmarks.harness import machine, run_command
from berthdata.text import aligned

SEED = 41
SIZES = ("tiny", "usual", "ten times")
DATASETS = {
    "rbad": [rbad_tools.RBADClusters],
    "lidar": [lidar_berth.BerthingWindows],
    "ais": [ais_fairway.FairwayPoints, ais_fairway.FairwayVoyages],
}
OWN_COMMANDS = {"lidar": "contact", "ais": "unusual"}


def inputs(source: str, size: int, folder: Path) -> list:
    if source == "lidar":
        return [lidar_berth.simulate(folder / "raw", SEED, states_only=True, berthings=(6, 77, 770)[size]).states]
    if source == "ais":
        files = ais_fairway.simulate(folder / "raw", SEED, vessels=(2, 60, 600)[size], days=3)
        return [files.positions, "--fairway", files.fairway]
    labelled = folder / "raw" / "Labelled Buffers Data"
    if size < 2:
        rbad_tools.simulate(folder / "raw", SEED, arrivals=(1, None)[size], seconds=(30, 250)[size], calls=0)
    for file in list(labelled.glob("*/*/*.csv")) * (size == 2):
        for copy in range(9):
            file.with_name(file.name.replace("_labeled", f"_{copy}_labeled")).hardlink_to(file)
    return [labelled]


def epoch(dataset: type, root: Path) -> str:
    """With opening, and with no cached copy."""
    shutil.rmtree(root / ".berthdata" / "mapped", ignore_errors=True)
    start = time.perf_counter()
    samples = dataset(root)
    for _ in DataLoader(samples, 32, shuffle=True, collate_fn=samples.collate):
        pass
    return f"{time.perf_counter() - start:.2f} s"


def worker_growth(dataset: type, root: Path) -> str:
    """Of a worker's memory that is its own and not a file's, from a tenth of an epoch to nine tenths."""
    samples, sizes = dataset(root), []
    loader = DataLoader(samples, 32, shuffle=True, num_workers=2, collate_fn=samples.collate)
    for number, _ in enumerate(batches := iter(loader)):
        if number in (len(loader) // 10, len(loader) * 9 // 10):
            maps = psutil.Process(batches._workers[0].pid).memory_maps()
            sizes.append(sum(own.private_dirty for own in maps if not own.path.startswith(str(root))))
    return f"{(sizes[-1] - sizes[0]) / 1e6:+.1f} MB"


def measure(source: str, size: int, folder: Path) -> dict[str, str]:
    root, run, entry, results = folder / f"set{size}", folder / "run", folder / "entry.csv", {}

    def timed(name: str, *arguments: object) -> None:
        results[name] = "{:.1f} s, {:.0f} MB".format(*run_command(*arguments))
        print(source, SIZES[size], name, results[name], file=sys.stderr, flush=True)

    build = ["build", source, *inputs(source, size, folder), "--out", root]
    timed("build", *build)
    timed("build, unchanged", *build)
    timed("info", "info", root)
    timed("verify", "verify", root)
    timed("train", "train", root, "--out", run)
    timed("predict", "predict", run, root, "--out", entry)
    timed("evaluate", "evaluate", root, entry)
    timed("export kit", "export", "kit", root, "--out", folder / "kit")
    timed("plot", "plot", root, "--submission", entry, "--out", folder / "figures")
    if source in OWN_COMMANDS:
        timed(OWN_COMMANDS[source], OWN_COMMANDS[source], run, root)
    results |= {f"{dataset.__name__} epoch, Parquet": epoch(dataset, root) for dataset in DATASETS[source]}
    timed("split to HDF5", "split", root, "--scheme", berthdata.info(root).manifest.default_split, "--format", "hdf5")
    timed("evaluate, HDF5", "evaluate", root, entry)
    results |= {f"{dataset.__name__} epoch, HDF5": epoch(dataset, root) for dataset in DATASETS[source]}
    return results | {"a worker's growth": worker_growth(DATASETS[source][0], root)}


if __name__ == "__main__":
    print(machine(), "\n--help: {:.2f} s, {:.0f} MB".format(*run_command("--help")))
    for source in sys.argv[1:] or DATASETS:
        with TemporaryDirectory() as temporary:
            columns = [measure(source, size, Path(temporary)) for size in range(len(SIZES))]
        print(
            aligned([[source, *SIZES], *([name, *(own[name] for own in columns)] for name in columns[0])]), flush=True
        )

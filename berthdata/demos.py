"""The main job on simulated data, from raw files to a score."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from berthdata.evaluation.result import Evaluation, figure
from berthdata.evaluation.scoring import evaluate
from berthdata.models.prediction import predict
from berthdata.models.training import train
from berthdata.parallel import progress_bar
from berthdata.store.folder import StrPath, home, refuse_foreign
from berthdata.task import source_names, task_of
from berthdata.text import aligned


@dataclass(frozen=True)
class Demo:
    folder: Path
    results: list[Evaluation]

    def __str__(self) -> str:
        rows = [["source", "model", "split", "test samples", "metric", "score", "95% interval"]] + [
            [r.source, r.entry, r.scheme, f"{r.rows:,}", r.primary, figure(r.score), r.interval_text(r.primary)]
            for r in self.results
        ]
        return (
            f"Raw files, data sets, runs and submissions are in {self.folder}.\n\n"
            f"Scores on simulated data, which say nothing about real recordings:\n{aligned(rows)}"
        )


def demo(sources: Sequence[str] = (), out: StrPath | None = None) -> Demo:
    """Simulate, build, train, predict and evaluate each source (by default, all) under `out/<source>`."""
    folder = Path(out).expanduser() if out else home() / "demo"
    names = [sources] if isinstance(sources, str) else sources or source_names()
    results = []
    with progress_bar("Demo", len(names)) as bar:
        for task in map(task_of, names):
            base = folder / task.source
            data, run, submission = base / "data", base / "run", base / f"{task.recommended_model}.csv"
            refuse_foreign(base, "simulated", [data.name, run.name, submission.name])
            task.build_demo(base / "simulated", data)
            train(data, out=run)
            predict(run, data, out=submission)
            results.append(evaluate(data, submission))
            bar.update()
    return Demo(folder, results)

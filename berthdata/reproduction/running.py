"""`berthdata reproduce`: every model of a source, trained once and scored beside the published figures."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from berthdata.errors import BerthdataError, InputError, SplitError
from berthdata.evaluation.scoring import evaluate
from berthdata.models.prediction import predict
from berthdata.models.runs import TrainedModel, load_model
from berthdata.models.training import check_run_options, settings_of, train
from berthdata.parallel import progress_bar
from berthdata.reproduction.analyses import SHARES, Study, importances
from berthdata.reproduction.paper import Paper
from berthdata.reproduction.report import Entry, Reproduction
from berthdata.splits.files import read_split
from berthdata.splits.storing import with_split
from berthdata.store.atomic import WORK, write_json
from berthdata.store.fingerprints import digest
from berthdata.store.folder import Store, StrPath, info, refuse_foreign
from berthdata.task import Task, task_of

_RESULTS = "results.json"


def reproduce(
    root: StrPath,
    *,
    out: StrPath | None = None,
    schemes: Sequence[str] = (),
    models: Sequence[str] = (),
    seed: int = 42,
    epochs: int | None = None,
    device: str = "cpu",
    search: bool = False,
    trials: int = 10,
    learning_curves: bool = False,
    importance: bool = False,
    ablation: bool = False,
) -> Reproduction:
    """Train and score the source's models under `out`, by default `root/reproduction`. Finished work is kept.

    Args:
        schemes: By default the paper's own splits, where they fit the data and do not leak; else the default split.
        models: By default all. The analyses cover the ones named here, or else those that the paper analyses.
        search: Cross-validate `trials` settings on the training groups, and train with the best.
    """
    (store := info(root)).refuse_kit()
    task, folder = task_of(store.manifest.source), Path(out).expanduser() if out else store.root / "reproduction"
    paper = task.paper or Paper(citation="", columns=(task.metrics.primary,), figures={}, data="")
    schemes, models = ([names] if isinstance(names, str) else names for names in (schemes, models))
    names = list(dict.fromkeys(map(task.model_name, models))) or list(task.models)
    check_run_options(seed, device)
    if min(trials, 1 if epochs is None else epochs) < 1:
        raise InputError("trials and epochs must be 1 or more.")
    chosen = [with_split(store, name).find_split(name)[0] for name in schemes] or _papers_schemes(store, task, paper)
    store = info(store.root)
    refuse_foreign(folder, WORK, [_RESULTS, *chosen])
    (folder / WORK).mkdir(parents=True, exist_ok=True)
    entries = []
    with progress_bar("Reproducing", len(chosen) * len(names), unit="model") as bar:
        for scheme in chosen:
            record, subsets = (
                store.manifest.splits[scheme],
                [read_split(store.root, s, scheme) for s in ("train", "val")],
            )
            figures = paper.figures.get(record.scheme) or next(iter(paper.figures.values()), {})
            for name in names:
                bar.set_postfix_str(name)
                published = dict(zip(paper.columns, figures.get(name, ()), strict=False))
                entries.append(entry := Entry(scheme=scheme, model=name, published=published))
                group = task.unit if record.leak else record.group
                study = Study(task, name, settings_of(task, name, None, epochs), *subsets, group, seed, device)  # type: ignore[call-arg]
                work, is_analysed = _Work(store, folder, entry, study), bool(models) or name in paper.analysed
                try:
                    work = work.searched(trials) if search and is_analysed and task.models[name].search else work
                    run = work.scored()
                    if is_analysed:
                        work.analyse(run, paper, learning_curves, importance, ablation)
                except InputError as error:
                    entry.fault = str(error)
                bar.update()
    is_papers = bool(paper.official_detail and store.manifest.details.get(paper.official_detail))
    result = Reproduction(
        source=task.source,
        simulated=store.manifest.simulated,
        is_papers_data=is_papers,
        primary=task.metrics.primary,
        columns=list(paper.columns),
        entries=entries,
        notes=[*_notes(store, paper, chosen, is_papers, epochs), f"Runs, submissions and {_RESULTS} are in {folder}."],
    )
    write_json(folder / _RESULTS, result.to_dict())
    return result


@dataclass(frozen=True)
class _Work:
    store: Store
    folder: Path
    entry: Entry
    study: Study

    def searched(self, trials: int) -> "_Work":
        study, sign = self.study, -1 if self.study.task.metrics.higher_is_better else 1
        tried = [{"settings": own, "score": self._kept(study.cross_validated, own)} for own in study.trials(trials)]
        self.entry.search = sorted(tried, key=lambda trial: (trial["score"] is None, sign * (trial["score"] or 0)))
        best = settings_of(study.task, study.model, {**study.settings, **self.entry.search[0]["settings"]}, None)
        return replace(self, study=replace(study, settings=best))

    def scored(self) -> TrainedModel:
        entry, study, root = self.entry, self.study, self.store.root
        place, run = self.folder / entry.scheme / entry.model, None
        with suppress(BerthdataError):
            run = load_model(place)
        if not run or self._key != [
            run.record.data_fingerprint,
            run.record.split_fingerprint,
            run.record.seed,
            run.record.settings,
        ]:
            options: dict[str, Any] = {"scheme": entry.scheme, "seed": study.seed, "device": study.device}
            run = train(root, entry.model, out=place, settings=study.settings, **options)
        submission = place.with_name(f"{entry.model}.parquet")
        predict(place, root, out=submission, scheme=entry.scheme)
        result = evaluate(root, submission, entry.scheme)
        entry.run, entry.settings = str(place), dict(study.settings)
        entry.metrics, entry.interval = result.metrics, result.interval_text(result.primary)
        return run

    def analyse(self, run: TrainedModel, paper: Paper, curves: bool, importance: bool, ablation: bool) -> None:
        entry, study = self.entry, self.study
        inputs = set(study.task.models[study.model].inputs)
        for share in SHARES if curves else ():
            with suppress(InputError):  # a few groups may lack a class
                if (point := self._kept(study.with_share, share)) not in entry.learning_curve:
                    entry.learning_curve.append(point)
        if importance:
            measure = partial(importances, study.task, study.model, run.model, study.val)
            entry.importance = self._kept(measure, study.seed, "importances")
        if ablation and inputs:
            entry.ablation = {"nothing": run.record.validation[study.task.metrics.primary]} | {
                name: self._kept(study.without, list(columns))
                for name, columns in paper.ablations.items()
                if inputs.intersection(columns)
            }

    @property
    def _key(self) -> list[Any]:
        manifest, study = self.store.manifest, self.study
        return [manifest.fingerprint, manifest.splits[self.entry.scheme].fingerprint, study.seed, study.settings]

    def _kept(self, measure: Callable[[Any], Any], argument: Any, name: str = "") -> Any:
        """Measured once. An undefined score becomes None."""
        key = digest([self._key, self.entry.model, name or measure.__name__, argument])
        if not (path := self.folder / WORK / f"{key}.json").exists():
            write_json(path, json.loads(json.dumps(measure(argument)), parse_constant=lambda _: None))
        return json.loads(path.read_bytes())


def _papers_schemes(store: Store, task: Task, paper: Paper) -> list[str]:
    default, fitting = store.find_split(None)[0], []
    for name in paper.figures if default in paper.figures else ():
        with suppress(SplitError):
            if not task.schemes[name].leak:
                fitting.append(with_split(store, name).find_split(name)[0])
    return fitting or [default]


def _notes(store: Store, paper: Paper, schemes: Sequence[str], is_papers: bool, epochs: int | None) -> list[str]:
    notes = []
    if paper.figures:
        notes.append(f"The published figures are those of {paper.citation}, on {paper.data}.")
        if not is_papers:
            kind = "simulated, and not" if store.manifest.simulated else "not"
            notes.append(f"This data is {kind} the paper's, so our figures do not reproduce them.")
    for name in schemes:
        record = store.manifest.splits[name]
        if record.leak:
            notes.append(f"Warning: {name} leaks: {record.leak}.")
        elif paper.figures and record.scheme not in paper.figures:
            notes.append(f"The paper's split is --scheme {next(iter(paper.figures))}; ours here is {name}.")
    return [*notes, *paper.notes, *[f"Networks trained for at most {epochs} epochs."] * bool(epochs)]

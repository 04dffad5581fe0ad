"""Ranking many submissions."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from berthdata.arrays import Array
from berthdata.errors import BerthdataError, InputError, SubmissionError
from berthdata.evaluation.board import FORMATS, Board, Invalid, Leaderboard, Standing
from berthdata.evaluation.bootstrap import percentile_interval
from berthdata.evaluation.result import Evaluation
from berthdata.evaluation.scoring import Scorer, Tally, evaluations
from berthdata.inputs import InputFile
from berthdata.parallel import map_jobs
from berthdata.store.atomic import atomic_file
from berthdata.store.folder import StrPath, info
from berthdata.store.outputs import file_target
from berthdata.text import numbered


def leaderboard(
    root: StrPath,
    submissions: StrPath | Iterable[StrPath],
    *,
    out: StrPath | None = None,
    scheme: str | None = None,
    split: str = "test",
) -> Leaderboard:
    """Score files, or the files in folders, and write the page to `out` (.html, .md or .json) if that is given.

    An invalid entry is listed with its reason. Entries on a kit and on the whole subset get a table each.
    """
    store = info(root)
    target = None if out is None else file_target(out, FORMATS, store)
    named = [
        Path(path).expanduser()
        for path in ([submissions] if isinstance(submissions, str | os.PathLike) else submissions)
    ]
    found = (file for path in named for file in (_files_in(path) if path.is_dir() else [path]))
    files = sorted(
        {file.resolve(): file for file in found if not target or file.resolve() != target.resolve()}.values()
    )
    if not files:
        raise InputError("There are no submissions. Name their files, or a folder that holds them.")
    scorer = Scorer(store, scheme, split)

    def tally(named_file: tuple[str, Path]) -> Tally | Invalid:
        name, file = named_file
        try:
            return replace(scorer.tally(file), entry=name)
        except (BerthdataError, OSError) as error:
            reason = "; ".join(error.faults) if isinstance(error, SubmissionError) else str(error)
            # The page is public, and the organiser's folders are not.
            return Invalid(name, _printable(reason.replace(str(file), file.name)))

    names = numbered(_printable(InputFile(file).location.stem) for file in files)
    results = map_jobs(tally, list(zip(names, files, strict=True)), label="Scoring")
    by_answers = defaultdict(list)
    for result in results:
        if isinstance(result, Tally):
            by_answers[result.answers.fingerprint].append(result)
    boards = [_ranked(tallies) for tallies in sorted(by_answers.values(), key=lambda own: -len(own))]
    page = Leaderboard(boards, [result for result in results if isinstance(result, Invalid)])
    if target:
        with atomic_file(target) as temporary:
            temporary.write_text(FORMATS[target.suffix.lower()](page), encoding="utf-8")
    return page


def _files_in(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.is_file() and not path.name.startswith((".", "~$"))]


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else "\N{REPLACEMENT CHARACTER}" for character in text)


def _ranked(tallies: Sequence[Tally]) -> Board:
    task = tallies[0].answers.task
    sign, column = -1 if task.metrics.higher_is_better else 1, task.report_by[0]

    def error(score: float | None) -> float:
        return math.inf if score is None else sign * score

    def standing(result: Evaluation, resampled: Array) -> Standing:
        groups = {name: scores[result.primary] for name, scores in result.groups[column].items()}
        low, high = percentile_interval(resampled - leading) if result.units > 1 else (math.nan, math.nan)
        return Standing(
            rank=1 + sum(error(other.score) < error(result.score) for other, _ in scored),
            entry=result.entry,
            score=result.score,
            interval=result.intervals[result.primary],
            tied_with_leader=None if math.isnan(low) else low <= 0 <= high,
            worst_group=max((n for n in groups if groups[n] is not None), key=lambda n: error(groups[n]), default=None),
            groups=groups,
            metrics=result.metrics,
            fingerprint=result.fingerprint,
            metric_version=result.metric_version,
        )

    scored = sorted(evaluations(tallies), key=lambda pair: (error(pair[0].score), pair[0].entry))
    leader, leading = scored[0]
    shared = {name: leader[name] for name in Board.SHARED}
    standings = [standing(*pair) for pair in scored]
    return Board(**shared, higher_is_better=task.metrics.higher_is_better, group=column, entries=standings)

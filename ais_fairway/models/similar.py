"""Training and running the recommended fairway model, with its ranges and times to arrival."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from ais_fairway.columns import RANGES
from ais_fairway.models.candidates import Candidates, Proposer
from ais_fairway.models.library import Library, rows_by_voyage
from ais_fairway.models.mixture import Outcomes, VoyageMixture
from ais_fairway.models.summaries import summary, unusualness
from berthdata import geo
from berthdata.arrays import Array, as_numpy
from berthdata.models.base import Training
from berthdata.models.loop import one_thread, train_network
from berthdata.models.networks import NetworkModel
from berthdata.models.ranges import COVERAGE, groups_to_hold_out, stretch
from berthdata.models.weights import stored_arrays, write_arrays

_LIBRARY_FILE = "voyages.safetensors"
#: Training and calibration take at most this many voyages, and rows of each. Predictions draw on all voyages.
_MOST_VOYAGES, _MOST_ROWS = 600, 32
_BATCHES_IN_AN_EPOCH, _ROWS_IN_A_BATCH, _ROWS_AT_ONCE = 10, 12, 512
_NO_VOYAGES = np.empty(0, int)

#: Rows that share their ends and ship, and the candidates for them.
_Question = tuple[Array, Candidates]


@dataclass(frozen=True)
class SimilarVoyages(NetworkModel[VoyageMixture]):
    """In training, each voyage is predicted from the others. Those errors also size the ranges."""

    network_class = VoyageMixture

    #: That of `Library`.
    voyages: dict[str, Array] = field(default_factory=dict)

    @cached_property
    def library(self) -> Library:
        return Library.of_arrays(self.voyages)

    @cached_property
    def _propose(self) -> Proposer:
        return Proposer(self.library)

    @classmethod
    @one_thread()
    def fit(cls, train: pa.Table, val: pa.Table, training: Training) -> Self:
        model = cls.untrained(training)
        model.voyages.update(Library.of(train).arrays())
        voyages, groups = rows_by_voyage(train), groups_to_hold_out(train, val, ("mmsi", "voyage"))
        group = groups[[rows[0] for rows in voyages]]
        chosen = np.random.default_rng(training.seed).permutation(len(voyages))[:_MOST_VOYAGES]
        questions = [
            (voyages[v], model._candidates(train.take(voyages[v][:1]), np.flatnonzero(group == group[v])))
            for v in chosen
        ]
        held_out = list(model._questions(val))
        parts = [model.tensor(np.array(part)) for part in zip(*(own for _, own in questions), strict=True)]
        sizes = torch.tensor([len(rows) for rows, _ in questions])
        every_row = np.concatenate([rows for rows, _ in questions])
        places = model.library.places(train)[every_row]
        elapsed, east, north = map(model.tensor, (as_numpy(train["elapsed"])[every_row], places.real, places.imag))
        usual_km = float(np.abs(model.library.paths[:, -1] - model.library.paths[:, 0]).mean() + 0.1) / 8

        def loss_of(batch: Array) -> Tensor:
            drawn = torch.multinomial(sizes.float(), len(batch), replacement=True)
            rows = (sizes.cumsum(0) - sizes)[drawn, None] + (
                torch.rand(len(batch), _ROWS_IN_A_BATCH) * sizes[drawn, None]
            ).long()
            at_east, at_north = model.network(*(part[drawn] for part in parts), elapsed[rows]).median()
            errors = ((at_east[:, 0] - east[rows]).square() + (at_north[:, 0] - north[rows]).square() + 1e-6).sqrt()
            # The fewer the voyages, the nearer the weights stay to their first guess.
            caution = training.settings["caution"] / len(questions)
            return errors.mean() / usual_km + caution * model.network.change.square().sum()

        size = _BATCHES_IN_AN_EPOCH * training.settings["batch_size"]
        validate = lambda: training.score(model._estimate(val, held_out, whole=False))  # noqa: E731
        train_network(model.network, size, loss_of, validate, training, decays=True, keeps_last=True)
        shifted = [(rows + train.num_rows, own) for rows, own in held_out[:_MOST_VOYAGES]]
        model._calibrate(pa.concat_tables([train, val], promote_options="permissive"), questions + shifted)
        return model

    @one_thread()
    def predict(self, samples: pa.Table) -> dict[str, Array]:
        columns = self._estimate(samples, self._questions(samples))
        for name in RANGES:
            columns[name] *= self.notes["stretch"][name]
        columns["course_range_deg"] = columns["course_range_deg"].clip(max=180)
        return columns | self._arrival_range(columns.pop("arrival_spread"), columns["arrival_s"])

    @one_thread()
    def oddness(self, track: pa.Table) -> Array:
        """For one observed voyage: its kilometres off the likely routes, its error in ranges, and its unusualness."""
        rows = _evenly(np.argsort(as_numpy(track["elapsed"])))
        signs = self._signs_of_oddness(track.take(rows), self._candidates(track, _NO_VOYAGES))
        return np.append(signs, unusualness(signs, np.array(self.notes["oddness"])))

    def save(self, folder: Path) -> None:
        super().save(folder)
        write_arrays(folder / _LIBRARY_FILE, self.voyages)

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = super().load(folder)
        with stored_arrays(folder / _LIBRARY_FILE) as (arrays, _):
            model.voyages.update(arrays)
        return model

    def _candidates(self, voyage: pa.Table, without: Array) -> Candidates:
        return self._propose(*self.library.questions(voyage[:1])[0][1:], without)

    def _questions(self, samples: pa.Table) -> Iterator[_Question]:
        for rows, start, end, ship in self.library.questions(samples):
            yield rows, self._propose(start, end, ship, _NO_VOYAGES)

    @torch.inference_mode()
    def _outcomes(self, candidates: Candidates, elapsed: Array) -> Outcomes:
        return self.network(*(self.tensor(part[None]) for part in (*candidates, elapsed)))

    def _estimate(
        self, samples: pa.Table, questions: Iterator[_Question] | list[_Question], whole: bool = True
    ) -> dict[str, Array]:
        """The submission's columns, with the outcomes' own spreads in place of ranges."""
        elapsed = as_numpy(samples["elapsed"])
        places, motions = np.zeros((2, len(elapsed)), complex)
        extras = np.zeros((len(RANGES) + 2, len(elapsed)))
        for all_rows, candidates in questions:
            for rows in np.split(all_rows, range(_ROWS_AT_ONCE, len(all_rows), _ROWS_AT_ONCE)):
                outcomes = self._outcomes(candidates, elapsed[rows])
                places[rows] = torch.complex(*outcomes.median())[0, 0].cpu().numpy()
                if whole:
                    motions[rows], extras[:, rows] = summary(outcomes, places[rows])
        names = *RANGES, "arrival_s", "arrival_spread"
        return self.library.submission(places, motions) | dict(zip(names, extras, strict=True))

    def _calibrate(self, samples: pa.Table, questions: list[_Question]) -> None:
        # Rows count as they do in a score, so long voyages keep their share.
        every = 1 + sum(len(rows) for rows, _ in questions) // (_MOST_ROWS * _MOST_VOYAGES)
        thinned = [(rows[every // 2 :: every], own) for rows, own in questions if len(rows) > every // 2]
        used = np.concatenate([rows for rows, _ in thinned])
        guess = {name: values[used] for name, values in self._estimate(samples, thinned).items()}
        actual = {name: as_numpy(samples[name])[used] for name in ("lon", "lat", "cog", "sog", "elapsed")}
        errors = (
            geo.distance_m(actual["lon"], actual["lat"], guess["lon"], guess["lat"]),
            np.abs(geo.wrapped(actual["cog"] - guess["cog"])),
            np.abs(actual["sog"] - guess["sog"]),
        )
        self.notes["stretch"] = {name: stretch(own, guess[name]) for name, own in zip(RANGES, errors, strict=True)}
        ends = np.zeros(samples.num_rows)
        for rows in rows_by_voyage(samples):
            ends[rows] = as_numpy(samples["elapsed"])[rows[-1]]
        late = (ends[used] - actual["elapsed"] - guess["arrival_s"]) / guess["arrival_spread"]
        self.notes["arrival"] = np.quantile(late, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]).tolist()
        signs = [self._signs_of_oddness(samples.take(_evenly(rows)), own) for rows, own in questions]
        self.notes["oddness"] = np.array(signs).tolist()

    def _arrival_range(self, spread: Array, seconds: Array) -> dict[str, Array]:
        early, late = self.notes["arrival"]
        return {
            "arrival_low_s": (seconds + min(early, 0) * spread).clip(min=0),
            "arrival_high_s": seconds + max(late, 0) * spread,
        }

    def _signs_of_oddness(self, track: pa.Table, candidates: Candidates) -> Array:
        places, elapsed = self.library.places(track), as_numpy(track["elapsed"])
        guess = self._estimate(track, [(np.arange(len(places)), candidates)])
        errors = np.abs(self.library.places(pa.table(guess)) - places) * 1000
        in_ranges = errors / (guess["position_range_m"] * self.notes["stretch"]["position_range_m"])
        routes = candidates.knots[:, 0] + 1j * candidates.knots[:, 1]
        weights = self._outcomes(candidates, elapsed[:1] * 0).weights.reshape(len(routes), -1).sum(dim=1).numpy()
        off_route = np.exp(np.log(np.abs(places[:, None, None] - routes).min(axis=2) + 0.01) @ weights)
        return np.array([off_route.max(), np.sqrt(np.mean(in_ranges**2))])


def _evenly(rows: Array) -> Array:
    return rows[np.unique(np.linspace(0, len(rows) - 1, _MOST_ROWS).round().astype(int))]

"""Training and running the recommended berthing model, with its ranges."""

from dataclasses import astuple
from typing import Self

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from berthdata.arrays import Array
from berthdata.models.base import Training
from berthdata.models.loop import one_thread, train_network
from berthdata.models.networks import NetworkModel
from berthdata.models.ranges import groups_to_hold_out
from lidar_berth.models.approach import ACROSS, ALONG, CLEARANCE, FLAGS, HALF_LENGTH, HEADING, ApproachNetwork
from lidar_berth.models.closing import at_crossing, closing_factors, crossing, fit_closing
from lidar_berth.models.forecast_ranges import fit_ranges, ranges
from lidar_berth.models.poses import Berth, last_states
from lidar_berth.models.timing import futures, require_timing, timing_of

_WINDOWS_AT_ONCE = 2048
_FEWEST_BATCHES, _MOST_BATCHES = 10, 100
_ALTERED_SHARE, _STRETCH = 0.8, 0.5
_CLEARANCE_WEIGHT, _AFTERWARDS_WEIGHT = 0.3, 0.03
_MOST_CALIBRATION_WINDOWS = 10_000


class ApproachEnsemble(NetworkModel[ApproachNetwork]):
    """The mean of networks that each leave out some berthings. Their errors on those size the ranges."""

    network_class = ApproachNetwork

    @classmethod
    @one_thread()
    def fit(cls, train: pa.Table, val: pa.Table, training: Training) -> Self:
        settings, berth, timing = training.settings, Berth.of(train), timing_of(train)
        shown = berth.shown(train)
        following = berth.following(train, shown)
        shape = {name: settings[name] for name in ("members", "width", "dropout")}
        model = cls.untrained(training, history=shown.shape[2], future=timing["future_steps"], **shape)
        model.notes.update(timing=timing, berth=astuple(berth))
        away, moves = np.hypot(*shown[:, :2, -1].T), np.hypot(*(shown[:, :2, -1] - shown[:, :2, -2]).T)
        scales = [max(away.mean(), 1), max(moves.mean() / 2, 0.01), max(np.median(shown[:, HALF_LENGTH]), 1)]
        model.network.scales.copy_(model.tensor(scales))

        groups = groups_to_hold_out(train, val, ("ship", "berthing"))
        folds = min(settings["members"], groups.max() + 1)
        fold = np.random.default_rng(training.seed).permutation(groups.max() + 1)[groups] % folds
        unseen = (fold == np.arange(settings["members"])[:, None] % folds) & (folds > 1)
        last_rows, last_steps = last_states(train)
        ends = following[last_rows, :, last_steps[last_rows]]
        ends = np.where(np.isnan(ends), shown[last_rows, :, -1], ends)
        ends[:, HEADING] -= 2 * np.pi * np.round((ends[:, HEADING] - shown[:, HEADING, -1]) / (2 * np.pi))
        whole = np.concatenate([shown, following], axis=2)
        held = np.where(np.isnan(whole), ends[..., None], whole)
        known, poses, finals = model.tensor(~np.isnan(whole)), model.tensor(held), model.tensor(ends)
        choices = [model.tensor(np.flatnonzero(~own), torch.int64) for own in unseen]

        def loss_of(batch: Array) -> Tensor:
            rows = torch.stack([own[torch.randint(len(own), (len(batch),))] for own in choices])
            altered, flags = _altered(poses[rows], finals[rows][..., None])
            past = shown.shape[2]
            return _loss(model.network(altered[..., :past], flags), altered[..., past:], known[rows][..., past:])

        # An epoch draws about four times the windows, within bounds, so that the time to train is bounded too.
        batches = int(np.clip(4 * len(shown) / settings["batch_size"], _FEWEST_BATCHES, _MOST_BATCHES))
        train_network(
            model.network,
            batches * settings["batch_size"],
            loss_of,
            lambda: training.score(model._forecast(val)),
            training,
            optimiser=torch.optim.AdamW,
            decays=True,
            keeps_last=True,
        )
        model._calibrate(train, val, unseen)
        return model

    @one_thread()
    def predict(self, samples: pa.Table) -> dict[str, Array]:
        require_timing(samples, self.notes["timing"])
        forecast = self._forecast(samples)
        return forecast | ranges(self.notes["ranges"], samples, forecast)

    def contact(self, samples: pa.Table, contact_m: float) -> dict[str, Array]:
        """When, how fast and at what angle each window's clearance falls to `contact_m`; NaN if it is not foreseen."""
        forecast, seconds = self.predict(samples), self.notes["timing"]["step_seconds"]
        now = self._berth.shown(samples)[:, CLEARANCE, -1:]
        steps, closed = crossing(np.hstack([now, forecast["clearance"]]), contact_m)
        faster, wider = closing_factors(self.notes["closing"], contact_m)
        return {
            "alongside": now[:, 0] <= contact_m,
            "seconds_to_contact": steps * seconds,
            "speed_m_s": faster * closed / seconds,
            "speed_range_m_s": wider * at_crossing(forecast["speed_range_m_s"], steps),
            "angle_deg": np.abs((at_crossing(forecast["angle"], steps) + 90) % 180 - 90),
            "angle_range_deg": at_crossing(forecast["angle_range_deg"], steps),
        }

    @property
    def _berth(self) -> Berth:
        return Berth(*self.notes["berth"])

    def _forecast(self, samples: pa.Table, members: Array | None = None) -> dict[str, Array]:
        """By the mean of the members that `members`, `(members, windows)`, marks; by default of all."""
        berth, timing, size = self._berth, timing_of(samples), len(self.network.biases[0])
        shown, parts = berth.shown(samples), []
        members = np.ones((size, len(shown))) if members is None else members
        for start in range(0, len(shown), _WINDOWS_AT_ONCE):
            batch = self.tensor(shown[start : start + _WINDOWS_AT_ONCE]).expand(size, -1, -1, -1)
            with torch.inference_mode():
                future = self.network(batch, batch.new_zeros(*batch.shape[:2], FLAGS)).cpu().numpy()
            shares = members[:, start : start + _WINDOWS_AT_ONCE, None, None]
            parts.append((future * shares).sum(axis=0) / shares.sum(axis=0))
        states = berth.states(np.concatenate([shown[..., -1:], np.concatenate(parts)], axis=2), timing["step_seconds"])
        return {name: values[:, : timing["future_steps"]] for name, values in states.items()}

    def _calibrate(self, train: pa.Table, val: pa.Table, unseen: Array) -> None:
        samples = pa.concat_tables([train, val], promote_options="permissive")
        members = np.hstack([unseen, np.ones((len(unseen), val.num_rows))])
        rows = np.flatnonzero(members.any(axis=0))
        rows = rows[:: 1 + len(rows) // _MOST_CALIBRATION_WINDOWS]
        shown = self._berth.shown(samples)
        now, actual = shown[rows, CLEARANCE, -1:], self._berth.following(samples, shown)[rows, CLEARANCE]
        forecast = self._forecast(samples := samples.take(rows), members[:, rows])
        self.notes["ranges"] = fit_ranges(samples, forecast, futures(samples))
        reach = (
            ranges(self.notes["ranges"], samples, forecast)["speed_range_m_s"] * self.notes["timing"]["step_seconds"]
        )
        self.notes["closing"] = fit_closing(np.hstack([now, forecast["clearance"]]), np.hstack([now, actual]), reach)


def _altered(poses: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
    """Berthings as they might have been: end for end, from the other side, or from nearer or further."""
    shape = poses.shape[:2]
    flags = torch.stack([torch.rand(shape).round(), torch.rand(shape).round(), _STRETCH * torch.randn(shape)], dim=-1)
    flags = (flags * (torch.rand(*shape, 1) < _ALTERED_SHARE)).to(poses.device)
    turned, mirrored, stretch = flags[..., None].unbind(dim=2)
    poses = ends + (poses - ends) * stretch.exp()[..., None]
    poses[:, :, ALONG] *= 1 - 2 * mirrored
    poses[:, :, HEADING] = poses[:, :, HEADING] * (1 - 2 * mirrored) + torch.pi * (mirrored + turned)
    return poses, flags


def _loss(predicted: Tensor, actual: Tensor, known: Tensor) -> Tensor:
    """The ADE, and the error of the clearance, which matters most where it is small."""

    def arm(poses: Tensor) -> Tensor:
        heading = poses[:, :, HEADING]
        return torch.stack([heading.cos(), heading.sin()], dim=2) * poses[:, :, HALF_LENGTH, None]

    mid, ends = (predicted - actual)[:, :, : ACROSS + 1], arm(predicted) - arm(actual)
    apart = sum((error.square().sum(dim=2) + 1e-6).sqrt() for error in (mid + ends, mid, mid - ends)) / 3
    clearance = (predicted[:, :, CLEARANCE].asinh() - actual[:, :, CLEARANCE].asinh()).abs() * known[:, :, CLEARANCE]
    real = known[:, :, ALONG]
    # Past a berthing's end nothing is scored, but a forecast there should still leave the ship at its berth.
    afterwards = _AFTERWARDS_WEIGHT * (apart * (1 - real)).mean()
    return (((apart + _CLEARANCE_WEIGHT * clearance) * real).sum(dim=2) / real.sum(dim=2)).mean() + afterwards

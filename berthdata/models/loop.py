"""The one training loop of every neural model: seeded, with progress, early stopping and resume."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from berthdata.arrays import Array
from berthdata.errors import InputError
from berthdata.models.base import Training
from berthdata.models.weights import stored_arrays, write_arrays
from berthdata.parallel import progress_bar
from berthdata.store.atomic import atomic_file

_SECONDS_BETWEEN_CHECKPOINTS = 1.0


@contextmanager
def seeded(*seeds: int) -> Iterator[None]:
    """Seed torch for the block, and leave the caller's random numbers as they were."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(np.random.SeedSequence(seeds).generate_state(1)[0]))
        yield


@contextmanager
def one_thread() -> Iterator[None]:
    """For small networks. They gain nothing from more, and on a busy machine waiting threads cost them 20-fold."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def usable_device(name: str) -> torch.device:
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"This torch cannot use the device {name!r} ({str(error).splitlines()[0][:200]}). Give --device cpu."
        ) from error
    return torch.device(name)


def train_network(
    network: nn.Module,
    size: int,
    loss_of: Callable[[Array], Tensor],
    validate: Callable[[], float],
    training: Training,
    *,
    optimiser: type[torch.optim.Adam] = torch.optim.Adam,
    decays: bool = False,
    keeps_last: bool = False,
) -> None:
    """Train on `size` samples, and leave the network on the CPU with the weights of its best epoch.

    `loss_of` takes a batch's indices, and `validate` gives the primary metric. The settings are `epochs`,
    `batch_size`, `learning_rate`, `weight_decay`, and optionally `patience` and `clip`. `decays` lowers the rate to 0.
    `keeps_last` runs every epoch and keeps the last, for networks whose validation is noisier than their progress.
    Each epoch has its own seed, so a resumed run ends exactly as an unbroken one does.
    """
    settings, history = training.settings, training.history
    if size < 2 or settings["batch_size"] < 2:
        raise InputError("A network needs at least 2 training samples, and a batch_size of at least 2.")
    network.to(usable_device(training.device))
    stepper = optimiser(network.parameters(), weight_decay=settings["weight_decay"], fused=True)
    state = _State(network, stepper, copy.deepcopy(network.state_dict()), history)
    if training.checkpoint and training.checkpoint.exists():
        state.restore(training.checkpoint)
    # Batch norm cannot take a last batch of one sample.
    cuts = range(settings["batch_size"], size - 1, settings["batch_size"])
    column, saved_at = f"val_{training.metric}", time.monotonic()

    def since_best() -> int:
        if keeps_last:
            return 0
        sign = -1 if training.higher_is_better else 1
        errors = [math.inf if (score := row[column]) is None else sign * score for row in history]
        # With no score at all, as when validation lacks a class, the latest epoch counts as the best.
        return len(errors) - 1 - errors.index(min(errors)) if min(errors, default=math.inf) < math.inf else 0

    with progress_bar("Training", settings["epochs"], initial=len(history), unit="epoch") as bar:
        while (epoch := len(history)) < settings["epochs"] and since_best() < settings.get("patience", 1):
            batches = np.split(np.random.default_rng([training.seed, epoch]).permutation(size), cuts)
            done = (epoch + np.arange(len(batches)) / len(batches)) / settings["epochs"]
            rates = settings["learning_rate"] * (1 + np.cos(np.pi * done * decays)) / 2
            with seeded(training.seed, epoch):
                loss = _run_epoch(state, map(loss_of, batches), rates, settings.get("clip", 0))
            if not math.isfinite(loss):
                raise InputError(f"Training diverged in epoch {epoch + 1}. Lower the learning_rate.")
            network.eval()
            with torch.no_grad():
                score = validate()
            history.append({"epoch": epoch + 1, "loss": loss, column: score if math.isfinite(score) else None})
            if since_best() == 0:
                state.best = copy.deepcopy(network.state_dict())
            if training.checkpoint and time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                state.store(training.checkpoint)
                saved_at = time.monotonic()
            bar.set_postfix({column: score}, refresh=False)
            bar.update()
    network.load_state_dict(state.best)
    network.eval().cpu()


@dataclass
class _State:
    network: nn.Module
    stepper: torch.optim.Optimizer
    best: dict[str, Tensor]
    history: list[dict[str, float | None]]

    def store(self, path: Path) -> None:
        groups = {"now": self.network.state_dict(), "best": self.best, **self.stepper.state_dict()["state"]}
        arrays = {f"{group}/{name}": t.cpu().numpy() for group, own in groups.items() for name, t in own.items()}
        with atomic_file(path) as temporary:
            write_arrays(temporary, arrays, self.history)

    def restore(self, path: Path) -> None:
        with stored_arrays(path) as (arrays, history):
            groups: dict[str, Any] = {}
            for key, values in arrays.items():
                group, _, name = key.partition("/")
                groups.setdefault(group, {})[name] = torch.from_numpy(values)
            self.network.load_state_dict(groups.pop("now"))
            self.best, self.history[:] = groups.pop("best"), history
            moments = {int(parameter): own for parameter, own in groups.items()}
            self.stepper.load_state_dict(self.stepper.state_dict() | {"state": moments})


def _run_epoch(state: _State, losses: Iterator[Tensor], rates: Array, clip: float) -> float:
    state.network.train()
    seen = []
    for loss, rate in zip(losses, rates.tolist(), strict=True):
        state.stepper.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        if clip:
            nn.utils.clip_grad_norm_(state.network.parameters(), clip, foreach=True)
        state.stepper.param_groups[0]["lr"] = rate
        state.stepper.step()
        seen.append(loss.detach())
    return torch.stack(seen).mean().item()

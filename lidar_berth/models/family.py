"""The paper's 16 networks as one family."""

from typing import Any

import torch
from torch import Tensor, nn

from berthdata.errors import InputError
from lidar_berth.states import TARGETS
from lidar_berth.windows import INPUTS

_RECURRENT = {"rnn": nn.RNN, "gru": nn.GRU, "lstm": nn.LSTM, "bigru": nn.GRU, "bilstm": nn.LSTM}
_ANGLE = TARGETS.index("angle")
# The angle enters as its cosine and sine, since a berthing may cross from 180 to -180 degrees.
_STATE = len(TARGETS) + 1
_WEATHER = INPUTS.index("wind_speed")
_FEATURES = _STATE + len(INPUTS) - _WEATHER
_HEADS = 4


class BerthingNetwork(nn.Module):
    """Predicts one step from the last few, all scaled from 0 to 1, and rolls forward on its own predictions.

    Args:
        layers: Names joined by hyphens: optionally `cnn`, then any of `rnn`, `gru`, `lstm`, `bigru`, `bilstm` and
            `transformer`.
        width: Of each recurrent direction, the transformer and the second convolution.
    """

    low: Tensor
    span: Tensor

    def __init__(self, layers: str = "cnn-bigru-bilstm", width: int = 64) -> None:
        super().__init__()
        names = layers.removeprefix("cnn-").split("-")
        if not set(names) <= {*_RECURRENT, "transformer"} or width % _HEADS:
            raise InputError(
                f"There is no network {layers!r} of width {width}. After an optional cnn, join any of "
                f"{', '.join(_RECURRENT)} and transformer by hyphens, and give a width that {_HEADS} divides."
            )
        self.register_buffer("low", torch.zeros(_FEATURES))
        self.register_buffer("span", torch.ones(_FEATURES))
        size, self.cnn, self.layers = _FEATURES, nn.Sequential(), nn.Sequential()
        for channels in (width // 2, width) if layers.startswith("cnn-") else ():
            # A stride of 2 would leave the recurrent layers only one of five steps.
            pool = nn.MaxPool1d(2, stride=1, padding=1) if size == _FEATURES else nn.MaxPool1d(2, stride=1)
            self.cnn.extend([nn.Conv1d(size, channels, 3, padding="same"), nn.ReLU(), pool, nn.BatchNorm1d(channels)])
            size = channels
        for name in names:
            self.layers.append(_Transformer(size, width) if name == "transformer" else _Recurrent(name, size, width))
            size = width * (1 + name.startswith("bi"))
        self._backward_from = width if names[-1].startswith("bi") else size
        self.head = nn.Sequential(nn.Linear(size, width), nn.ReLU(), nn.Linear(width, _STATE))

    def fit_scaler(self, states: Tensor) -> None:
        """From training states, `(n, 15)` in the order of `INPUTS`, with NaN where unknown."""
        features = _features(states)
        low, high = features.nan_to_num(torch.inf).amin(dim=0), features.nan_to_num(-torch.inf).amax(dim=0)
        varies = high - low > 1e-6
        # An input that never varied in training stays at 0, whatever comes later.
        self.low.copy_(torch.where(low <= high, low, 0))
        self.span.copy_(torch.where(varies, high - low, 0))

    def scaled(self, states: Tensor) -> Tensor:
        """`INPUTS` as the network takes them. An unknown one becomes the middle of its range."""
        return torch.where(self.span > 0, ((_features(states) - self.low) / self.span).nan_to_num(0.5), 0)

    def step(self, window: Tensor) -> Tensor:
        """The next state, scaled and without weather, after a scaled window."""
        outputs = self.layers(self.cnn(window.mT).mT)
        # Each direction's output is taken where it has read the whole window.
        ends = outputs[:, -1, : self._backward_from], outputs[:, 0, self._backward_from :]
        return self.head(torch.cat(ends, dim=1))

    def forward(self, history: Tensor, steps: int = 60) -> Tensor:
        """`(batch, steps, 10)` in the order of `TARGETS`, from the `history` of a `BerthingWindows` batch.

        Future weather is no input, so the last reading is held.
        """
        window, states = self.scaled(history), []
        for _ in range(steps):
            states.append(self.step(window))
            latest = torch.cat([states[-1], window[:, -1, _STATE:]], dim=1)
            window = torch.cat([window[:, 1:], latest[:, None]], dim=1)
        future = torch.stack(states, dim=1) * self.span[:_STATE] + self.low[:_STATE]
        angle = torch.atan2(future[..., _ANGLE + 1], future[..., _ANGLE]).rad2deg()
        return torch.cat([future[..., :_ANGLE], angle[..., None], future[..., _ANGLE + 2 :].clamp(min=0)], dim=-1)


class _Recurrent(nn.Module):
    def __init__(self, name: str, inputs: int, width: int) -> None:
        super().__init__()
        self.cells = _RECURRENT[name](inputs, width, batch_first=True, bidirectional=name.startswith("bi"))

    def forward(self, steps: Tensor) -> Any:
        return self.cells(steps)[0]


class _Transformer(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Linear(inputs, width)
        self.encoder = nn.TransformerEncoderLayer(width, _HEADS, 2 * width, dropout=0, batch_first=True)

    def forward(self, steps: Tensor) -> Any:
        embedded = self.embedding(steps)
        rates = 100 ** -torch.linspace(0, 1, embedded.shape[2] // 2, device=steps.device)
        phases = torch.arange(steps.shape[1], device=steps.device)[:, None] * rates
        return self.encoder(embedded + torch.cat([phases.sin(), phases.cos()], dim=1))


def _features(states: Tensor) -> Tensor:
    angle = states[..., _ANGLE : _ANGLE + 1].deg2rad()
    speeds, weather = states[..., _ANGLE + 1 : len(TARGETS)], states[..., _WEATHER:]
    return torch.cat([states[..., :_ANGLE], angle.cos(), angle.sin(), speeds, weather], dim=-1)

"""Storing a model whose state is one `nn.Module`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import torch
from torch import nn

from berthdata.models.base import Training
from berthdata.models.loop import seeded, usable_device
from berthdata.models.weights import WEIGHTS_FILE, stored_arrays, write_arrays

_Network = TypeVar("_Network", bound=nn.Module)


@dataclass(frozen=True)
class NetworkModel(Generic[_Network]):
    """Scalers are buffers of the network, so that it works as it is on raw values."""

    network_class: ClassVar[type[nn.Module]]

    network: _Network
    #: JSON that is stored with the weights. Its "arguments" are those that the network was made with.
    notes: dict[str, Any]

    @classmethod
    def untrained(cls, training: Training, **arguments: Any) -> Self:
        with seeded(training.seed):
            network: Any = cls.network_class(**arguments)
        return cls(network.to(usable_device(training.device)), {"arguments": arguments})

    def tensor(self, values: Any, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        """A copy on the network's device."""
        return torch.tensor(values, dtype=dtype, device=next(self.network.parameters()).device)

    def save(self, folder: Path) -> None:
        arrays = {name: values.numpy() for name, values in self.network.state_dict().items()}
        write_arrays(folder / WEIGHTS_FILE, arrays, self.notes)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with stored_arrays(folder / WEIGHTS_FILE) as (arrays, notes), seeded(0):
            network: Any = cls.network_class(**notes["arguments"])
            network.load_state_dict({name: torch.from_numpy(values) for name, values in arrays.items()})
            return cls(network.eval(), notes)

"""Simulated ships: a lofted hull with boxes on deck. x runs forward from midships, y to port, z up from the water."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from berthdata.arrays import Array, compiled

_STATIONS = 512


@dataclass(frozen=True, kw_only=True)
class Ship:
    name: str
    length: float
    beam: float
    freeboard: float
    #: The lengths of the tapered ends at the deck.
    entrance: float
    run: float
    #: The bow's outline is (1 - t^p)^q. With q = 1 it is sharp, and with 0.5 round.
    p: float
    q: float
    #: The transom's share of the beam.
    transom: float
    #: How far the stem and the stern fall back from deck to water.
    bow_rake: float
    stern_rake: float
    #: How much longer the entrance is at the water, as a share; and how far the straight side leans out, in metres.
    flare: float
    lean: float
    #: Rows of low and high x, y and z.
    boxes: Array

    @classmethod
    def random(cls, name: str, length: float, random: np.random.Generator) -> Self:
        beam, freeboard = length / random.uniform(5.6, 7.2), random.uniform(6, 11)
        aft, fore = -length * random.uniform(0.25, 0.42), length * random.uniform(-0.15, 0.25)
        boxes, half, top = [], beam / 2 - random.uniform(1.5, 4), freeboard
        for _ in range(random.integers(1, 4)):
            boxes.append([[aft, fore], [-half, half], [top, (top := top + random.uniform(3, 6))]])
            aft, fore, half = aft + (fore - aft) * 0.1, fore - (fore - aft) * 0.12, half - random.uniform(0, 1.2)
        boxes.append([[aft, aft + 7], [-2, 2], [top, top + 6]])
        return cls(
            name=name,
            length=length,
            beam=beam,
            freeboard=freeboard,
            entrance=length * random.uniform(0.14, 0.26),
            run=length * random.uniform(0.05, 0.18),
            p=random.uniform(1.6, 2.6),
            q=random.choice([1, 1, 0.75, 0.5]),
            transom=random.choice([1, random.uniform(0.55, 0.95), random.uniform(0.55, 0.95)]),
            bow_rake=random.choice([0, 1, 1]) * random.uniform(3, 8),
            stern_rake=random.choice([0, 1]) * random.uniform(1, 3),
            flare=random.choice([0, 1, 1]) * random.uniform(0.15, 0.45),
            lean=random.choice([0, 0, 1]) * random.uniform(0.3, 1.0),
            boxes=np.array(boxes),
        )

    @property
    def form(self) -> tuple[float, ...]:
        """As `half_breadth` takes it."""
        sizes = self.length, self.beam, self.freeboard, self.entrance, self.run, self.p, self.q, self.transom
        return tuple(map(float, (*sizes, self.bow_rake, self.stern_rake, self.flare, self.lean)))

    @cached_property
    def outline(self) -> Array:
        """The deck's edge, which no other waterline passes."""
        x = self.length / 2 * np.cos(np.linspace(0, np.pi, _STATIONS))
        half = np.maximum([half_breadth(self.form, station, self.freeboard) for station in x], 0)
        return np.vstack([np.column_stack([x, half]), np.column_stack([x, -half])])

    def lowest_y(self, angle: Array) -> Array:
        """Of the outline, from midships, when the ship heads `angle` radians."""
        return np.min(np.stack([np.sin(angle), np.cos(angle)], axis=-1) @ self.outline.T, axis=-1)


@compiled
def half_breadth(form: tuple[float, ...], x: float, z: float) -> float:
    """Negative beyond the ends."""
    length, beam, freeboard, entrance, run, p, q, transom, bow_rake, stern_rake, flare, lean = form
    depth = min(max(1 - z / freeboard, 0.0), 1.0)
    stem, stern = length / 2 - bow_rake * depth, -length / 2 + stern_rake * depth
    if not stern <= x <= stem:
        return -1.0
    fore = 1 - (stem - x) / (entrance * (1 + flare * depth * np.sqrt(depth)))
    aft = max(1 - (x - stern) / run, 0.0)
    return float((beam / 2 - lean * depth) * ((1 - fore**p) ** q if fore > 0 else 1.0) * (1 - (1 - transom) * aft**2))

"""What a source tells `reproduce` about its paper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Paper:
    citation: str
    #: The metrics that stand in its table, under our names.
    columns: tuple[str, ...]
    #: By the scheme that matches its split, then by model: a figure for each column, in our units, or None.
    figures: Mapping[str, Mapping[str, Sequence[float | None]]]
    #: What it measured on, to end the sentence "The published figures are of ...".
    data: str
    #: The key of the manifest's details that is true for that very data, if it is public.
    official_detail: str | None = None
    notes: tuple[str, ...] = ()
    #: The models that it analyses.
    analysed: tuple[str, ...] = ()
    #: The columns that each ablation leaves out.
    ablations: Mapping[str, Sequence[str]] = field(default_factory=dict)

"""The models of each source, as text."""

from collections.abc import Sequence

from berthdata.task import source_names, task_of
from berthdata.text import aligned


def describe_models(sources: Sequence[str] = ()) -> str:
    """Each model's name and default settings; by default for every source."""
    blocks = []
    for task in map(task_of, [sources] if isinstance(sources, str) else sources or source_names()):
        rows = [
            [name + " (recommended)" * (name == task.recommended_model), " ".join(map("{0[0]}={0[1]}".format, own))]
            for name, own in ((name, recipe.settings.items()) for name, recipe in task.models.items())
        ]
        blocks.append(f"{task.source}\n{aligned(rows, '  ')}")
    return "\n\n".join(blocks)

"""Small pieces of wording and name matching."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice


@lru_cache(1024)
def match_key(name: str) -> str:
    """A name without case, spaces or punctuation, so that `Dock_Label` and `dock label` are one."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def slug(name: str) -> str:
    """A name that is safe in an id, a file name and a CSV cell."""
    return re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFC", name)).strip("_")


def numbered(names: Iterable[str]) -> list[str]:
    """The names, with `_2`, `_3` and so on after each repeat."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    return distinct


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Iterable[object], total: int | None = None, shown: int = 5) -> str:
    """The first few of `total` items, and how many more there are."""
    if total is None:
        items = list(items)
        total = len(items)
    first = [str(item) for item in islice(items, shown)]
    return ", ".join(first) + (f" and {total - len(first):,} more" if total > len(first) else "")


def byte_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 1000:
            return f"{size:.{unit != 'B':d}f} {unit}"
        size /= 1000
    return f"{size:.1f} TB"


def clock_text(seconds: float) -> str:
    """As m:ss or h:mm:ss."""
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes}:{second:02d}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02d}:{second:02d}"


def id_prefix(name: str) -> str:
    """Ids start with a letter, so that a spreadsheet leaves them alone."""
    return name if name[:1].isalpha() else f"r{name}"


def markdown_text(text: str) -> str:
    """Text that no Markdown renderer takes for markup. An underscore within a word is none."""
    return re.sub(
        r"[\\`*\[\]<>&|~$@#!\r\n]|:(?=//)|(?<=www)\.|(?<![^\W_])_|_(?![^\W_])", lambda m: f"&#{ord(m[0])};", text
    )


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    header, *body = ("| " + " | ".join(map(markdown_text, row)) + " |" for row in rows)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body])


def aligned(rows: Sequence[Sequence[object]], indent: str = "") -> str:
    """Rows as a plain table."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join((indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells)

"""Numbers as people and spreadsheets write them."""

import pyarrow as pa
import pyarrow.compute as pc

_MISSING = pa.array(["", "-", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "unknown", "undefined"])
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$"
_GROUPED = r"^[+-]?[1-9]\d{{0,2}}({mark}\d{{3}}){groups}{fraction}$"
_LARGEST_EXACT = 2.0**53


def is_missing(cells: pa.Array) -> pa.Array:
    """Which cells are empty or say that they have no value."""
    if not pa.types.is_string(cells.type):
        return pc.is_null(cells, nan_is_null=True)
    return pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(cells)).fill_null(""), _MISSING)


def parse_numbers(cells: pa.Array, whole: bool = False) -> pa.Array:
    """Finite float64, or int64 if `whole`; null where a cell holds anything else."""
    try:
        numbers = cells.cast(pa.int64() if whole else pa.float64())
    except pa.ArrowInvalid:
        is_text = pa.types.is_string(cells.type)
        numbers = (_plain_spelling(cells, whole) if is_text else cells).cast(pa.float64(), safe=False)
    if pa.types.is_integer(numbers.type):
        return numbers
    valid = pc.is_finite(numbers)
    if whole:
        valid = pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less(pc.abs(numbers), _LARGEST_EXACT))
    if not pc.all(valid).as_py():
        numbers = pc.if_else(valid, numbers, None)
    return numbers.cast(pa.int64()) if whole else numbers


def _plain_spelling(cells: pa.Array, whole: bool) -> pa.Array:
    distinct = cells.dictionary_encode()
    text = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(distinct.dictionary, "NFKC")))
    for pattern, replacement in [
        ("\u2212", "-"),
        (r"^(?:np|numpy)\.\w+\((.*)\)$", r"\1"),
        (r"^\((\d.*)\)$|^(\d.*)-$", r"-\1\2"),  # an accountant's negatives
        (r"(\d)[ '\x{2019}](\d{3})", r"\1\2"),
        (r"(\d)[ '\x{2019}](\d{3})", r"\1\2"),  # again, since matches cannot overlap
        *([("^true$", "1"), ("^false$", "0")] if whole else []),
    ]:
        text = pc.replace_substring_regex(text, pattern, replacement)
    # One mark before three digits groups thousands in a count ("1,234"), unless the whole column has three
    # decimals ("59.000"). In a measurement it is the decimal mark.
    lone_mark_groups = whole and not pc.all(pc.match_substring_regex(text, "[.,]000$")).as_py()
    for mark, other in [(",", "[.]"), (".", ",")]:
        shapes = [("+", rf"{other}\d+"), ("+" if lone_mark_groups else "{2,}", "")]
        pattern = "|".join(_GROUPED.format(mark=f"[{mark}]", groups=g, fraction=f) for g, f in shapes)
        text = pc.if_else(pc.match_substring_regex(text, pattern), pc.replace_substring(text, mark, ""), text)
    if pc.any(pc.match_substring(text, ".")).as_py():
        # Among decimal points, "1,234" could be either.
        either = pc.match_substring_regex(text, _GROUPED.format(mark=",", groups="", fraction=""))
        text = pc.if_else(either, None, text)
    text = pc.replace_substring(text, ",", ".")
    return pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None).take(distinct.indices)

"""One reader for every table that users save or type."""

from berthdata.tabular.columns import Column, MissingColumnsError
from berthdata.tabular.reader import ROW, TEXT_SUFFIXES, TableReader

__all__ = ["ROW", "TEXT_SUFFIXES", "Column", "MissingColumnsError", "TableReader"]

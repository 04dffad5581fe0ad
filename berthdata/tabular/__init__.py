"""One reader for every table that users save or type."""

from berthdata.tabular.columns import Column, MissingColumnsError
from berthdata.tabular.reader import ROW, TableReader

__all__ = ["ROW", "Column", "MissingColumnsError", "TableReader"]

"""One reader for every table and text file that a user supplies."""

from thinslice.tables.reader import SUFFIXES, Row, Table, find_table, read_table
from thinslice.tables.text import read_text

__all__ = ["SUFFIXES", "Row", "Table", "find_table", "read_table", "read_text"]

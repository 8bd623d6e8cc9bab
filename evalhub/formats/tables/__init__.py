"""The one reader of files: whatever the format, out come rows with their line numbers."""

from evalhub.formats.tables.headers import Columns, Names
from evalhub.formats.tables.reader import read_table
from evalhub.formats.tables.rows import Row, Upload, with_labels

__all__ = ["Columns", "Names", "Row", "Upload", "read_table", "with_labels"]

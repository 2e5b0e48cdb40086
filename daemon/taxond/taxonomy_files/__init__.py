"""Taxonomies from and to files."""

from taxond.taxonomy_files.native import write_taxonomy
from taxond.taxonomy_files.reader import read_taxonomy

__all__ = ["read_taxonomy", "write_taxonomy"]

"""Parses C and C++ as it was written: macros are not expanded, and errors are parsed around."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Tree


def parse(text: bytes, file: str) -> "Tree":
    """The file's name picks the language. A header may be either, so it is read as C++."""
    from tree_sitter import Parser

    return Parser(_language(is_c=file.endswith(".c"))).parse(text)


@cache
def _language(*, is_c: bool) -> "Language":
    import tree_sitter_c
    import tree_sitter_cpp
    from tree_sitter import Language

    return Language((tree_sitter_c if is_c else tree_sitter_cpp).language())

"""Symbolic execution: of all paths of a block, to refute, and of single paths, to confirm."""

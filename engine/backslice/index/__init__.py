"""What happened in each interval of a run, so that a question replays only those that matter."""

from backslice.index.counting import Edge, EdgeKind
from backslice.index.index import Index

__all__ = ["Edge", "EdgeKind", "Index"]

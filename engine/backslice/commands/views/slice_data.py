"""Slices and chains as JSON, and slices as Graphviz graphs."""

from collections.abc import Iterator
from typing import Any

from backslice.analyses.slicing import wording
from backslice.analyses.slicing.answers import (
    Chain,
    Edge,
    EdgeKind,
    Hop,
    Instance,
    Slice,
    SliceLine,
)
from backslice.symbols.descriptions import Place
from backslice.terminal import printable_line

_STYLES = {
    EdgeKind.COPY: "bold",
    EdgeKind.COMPUTE: "solid",
    EdgeKind.ADDRESS: "dotted",
    EdgeKind.CONTROL: "dashed",
}


def moment_data(at: Instance | SliceLine | Hop) -> dict[str, Any]:
    where = {"file": at.place.file, "line": at.place.line} if at.place else {}
    return {**where, "function": at.function, "clock": at.clock, "thread": at.thread}


def edge_data(edge: Edge) -> dict[str, Any]:
    """The place and the moment are the source's."""
    return {
        **moment_data(edge.source),
        "kind": edge.kind.value,
        "variable": edge.variable,
        "value": edge.value,
    }


def summary_data(number: int, found: Slice) -> dict[str, Any]:
    return {
        "id": number,
        "criterion": wording.subject(found.criterion),
        "kind": found.kind.value,
        "partial": found.partial,
        "pruned": list(found.pruned),
        "instances": found.instance_count,
        "executed_lines": found.executed_lines,
    }


def slice_data(number: int, found: Slice) -> dict[str, Any]:
    lines = [
        {**moment_data(line), "distance": line.distance, "count": line.count}
        for line in found.lines
    ]
    return {**summary_data(number, found), "lines": lines}


def graph_data(number: int, found: Slice) -> dict[str, Any]:
    edges = [{**edge_data(edge), "user": moment_data(edge.user)} for edge in found.edges]
    return {**slice_data(number, found), "edges": edges}


def chain_data(chain: Chain) -> dict[str, Any]:
    hops = [
        {**moment_data(hop), "variable": hop.variable, "value": hop.value}
        for hop in chain.hops
        if hop.place
    ]
    return {"chain": hops, "end": chain.end.value, "detail": chain.detail, "omitted": chain.omitted}


def graph_dot(number: int, found: Slice, texts: dict[Place, str]) -> str:
    """A node for each line. An arrow leads from a line to one that it depends on."""
    return "\n".join(_dot_lines(number, found, texts)) + "\n"


def _dot_lines(number: int, found: Slice, texts: dict[Place, str]) -> Iterator[str]:
    nodes = {line.place: f"n{rank}" for rank, line in enumerate(found.lines, 1)}
    yield "digraph slice {"
    yield f"  label={_quoted(wording.title(number, found))};"
    yield "  node [shape=box, fontname=monospace];"
    for place, node in nodes.items():
        yield f"  {node} [label={_quoted(f'{wording.short(place)}  {texts[place]}'.strip())}];"
    arrows: dict[tuple[str, str, EdgeKind], dict[str, None]] = {}
    for edge in found.edges:
        if edge.user.place in nodes and edge.source.place in nodes:
            key = (nodes[edge.user.place], nodes[edge.source.place], edge.kind)
            arrows.setdefault(key, {})[edge.variable] = None
    for (user, source, kind), names in arrows.items():
        label = " ".join([kind.value, *filter(None, list(names)[:3])])
        yield f"  {user} -> {source} [style={_STYLES[kind]}, label={_quoted(label)}];"
    yield "}"


def _quoted(text: str) -> str:
    escaped = printable_line(text)[:200].replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped.replace("&", "&amp;")}"'

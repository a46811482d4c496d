"""Slices and chains as records for programs, and slices as Graphviz graphs."""

from collections.abc import Iterator

from backslice.analyses.slicing import answers, wording
from backslice.analyses.slicing.answers import EdgeKind, End, Kind, Slice
from backslice.commands import Record
from backslice.symbols.descriptions import Place
from backslice.terminal import printable_line

_STYLES = {
    EdgeKind.COPY: "bold",
    EdgeKind.COMPUTE: "solid",
    EdgeKind.ADDRESS: "dotted",
    EdgeKind.CONTROL: "dashed",
}


class Instance(Record):
    """One execution of a line."""

    file: str
    line: int
    function: str
    clock: int
    thread: int


class Hop(Instance):
    variable: str
    value: str | None


class Edge(Hop):
    """A dependence. The place and the moment are those of the line that it comes from."""

    kind: EdgeKind


class GraphEdge(Edge):
    user: Instance


class SliceLine(Instance):
    distance: int
    count: int


class _SliceFacts(Record):
    id: int
    criterion: str
    kind: Kind
    partial: bool
    pruned: list[str]
    instances: int
    executed_lines: int


class SliceSummary(_SliceFacts):
    lines: int
    current: bool


class SliceLines(_SliceFacts):
    lines: list[SliceLine]


class SliceGraph(SliceLines):
    edges: list[GraphEdge]


class ValueChain(Record):
    chain: list[Hop]
    """From the use back to the origin."""
    end: End
    detail: str
    omitted: int


def _moment(
    at: answers.Instance | answers.SliceLine | answers.Hop,
) -> tuple[str, int, str, int, int]:
    assert at.place
    return at.place.file, at.place.line, at.function, at.clock, at.thread


def _facts(number: int, found: Slice) -> tuple[int, str, Kind, bool, list[str], int, int]:
    question = (wording.subject(found.criterion), found.kind, found.partial, list(found.pruned))
    return number, *question, found.instance_count, found.executed_lines


def _lines(found: Slice) -> list[SliceLine]:
    return [SliceLine(*_moment(line), line.distance, line.count) for line in found.lines]


def instance(at: answers.Instance | answers.SliceLine) -> Instance:
    return Instance(*_moment(at))


def edge(found: answers.Edge) -> Edge:
    return Edge(*_moment(found.source), found.variable, found.value, found.kind)


def summary(number: int, found: Slice, is_current: bool) -> SliceSummary:
    return SliceSummary(*_facts(number, found), len(found.lines), is_current)


def slice_lines(number: int, found: Slice) -> SliceLines:
    return SliceLines(*_facts(number, found), _lines(found))


def graph(number: int, found: Slice) -> SliceGraph:
    edges = [
        GraphEdge(*_moment(each.source), each.variable, each.value, each.kind, instance(each.user))
        for each in found.edges
    ]
    return SliceGraph(*_facts(number, found), _lines(found), edges)


def value_chain(chain: answers.Chain) -> ValueChain:
    hops = [Hop(*_moment(hop), hop.variable, hop.value) for hop in chain.hops if hop.place]
    return ValueChain(hops, chain.end, chain.detail, chain.omitted)


def graph_dot(number: int, found: Slice, texts: dict[Place, str]) -> str:
    """A node for each line. An arrow leads from a line to one that it depends on."""
    return "\n".join(_dot_lines(number, found, texts)) + "\n"


def _dot_lines(number: int, found: Slice, texts: dict[Place, str]) -> Iterator[str]:
    nodes = {line.place: f"n{rank}" for rank, line in enumerate(found.lines, 1)}
    yield "digraph slice {"
    yield f"  label={_quoted(wording.title(number, found))};"
    yield "  node [shape=box, fontname=monospace];"
    for place, node in nodes.items():
        yield f"  {node} [label={_quoted(f'{place.short}  {texts[place]}'.strip())}];"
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

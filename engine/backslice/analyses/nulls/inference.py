"""Qualifier inference: the constraints of typed code, which ignore order and conditions."""

from collections.abc import Iterator

from backslice.analyses.nulls import ir, library
from backslice.analyses.nulls.points_to import register_node, result_node
from backslice.analyses.nulls.program import Program
from backslice.analyses.nulls.qualifiers import Summary, cell_nodes, parameter_node


def may_return_null(program: Program, name: str) -> bool:
    is_allocator = name in library.ALLOCATORS
    return program.allocation_fails if is_allocator else name in library.MAY_RETURN_NULL


def typed_function(program: Program, key: str) -> Summary:
    summary, function = Summary(), program.body(key)
    for index, register in enumerate(function.parameters):
        summary.add([parameter_node(key, index)], [register_node(key, register)], "")
    for block in function.blocks:
        type_block(program, function, block, summary)
        if isinstance(block.exit, ir.Return) and block.exit.site:
            summary.add(sources_of(key, block.exit.value), [result_node(key)], block.exit.site)
    return summary


def type_block(program: Program, function: ir.Function, block: ir.Block, summary: Summary) -> None:
    key = function.key
    for step in block.instructions:
        match step:
            case ir.Use():
                summary.add(sources_of(key, step.pointer), [step.site], step.site)
            case ir.Assign() if function.registers[step.register].kind == "pointer":
                to = register_node(key, step.register)
                summary.add(sources_of(key, step.value), [to], step.site)
            case ir.Load() if step.scalar.kind == "pointer":
                summary.add(cell_nodes(step.cells), [register_node(key, step.register)], "")
            case ir.Store() if step.scalar.kind == "pointer":
                summary.add(sources_of(key, step.value), cell_nodes(step.cells), step.site)
            case ir.Clear():
                summary.add([step.site], cleared_nodes(step), "")
            case ir.Nullable() if step.reason != "tested" or key in program.uncalled:
                summary.add([step.site], [register_node(key, step.register)], "")
            case ir.Call():
                _type_call(program, key, step, summary)


def cleared_nodes(clear: ir.Clear) -> frozenset[str]:
    return cell_nodes(clear.cells if clear.nulls == ("",) else clear.nulls)


def sources_of(key: str, pointer: ir.Expr | None) -> list[str]:
    base = ir.base_of(pointer or 0)
    if isinstance(base, str):
        return [register_node(key, base)]
    return [base[1]] if isinstance(base, tuple) and base[0] == "null" else []


def _type_call(program: Program, key: str, call: ir.Call, summary: Summary) -> None:
    summary.calls.update(call.callbacks)
    result = [register_node(key, call.register)] * (call.result == ir.POINTER)
    for name in call.targets:
        if name in program.functions:
            summary.calls.add(name)
            for index, argument in enumerate(call.arguments):
                summary.add(sources_of(key, argument), [parameter_node(name, index)], call.site)
            summary.add([result_node(name)], result, "")
        elif may_return_null(program, name):
            summary.add([call.site], result, "")


def everywhere(program: Program, without: frozenset[str] = frozenset()) -> Summary:
    """The initial values of globals, and what libraries clear or copy byte by byte."""
    summary = Summary()
    for name, definitions in program.globals.items():
        for each in definitions if name not in without else ():
            summary.edges |= typed_function(program, each.initializer.key).edges
    points_to = program.points_to
    for key, name, call in _library_calls(program):
        arguments, cleared = call.arguments, set[str]()
        if name in library.COPIES and len(arguments) > 1:
            to, source = (cell_nodes(points_to.of(key, each)) for each in arguments[:2])
            summary.add(source, to, "")
        elif call.is_zeroing_known:
            continue
        elif name == "calloc":
            cleared = {f"heap {call.site}"}
        elif arguments and (
            name.endswith(("bzero", "strsep")) or (name, *arguments[1:2]) == ("memset", 0)
        ):
            cleared = points_to.of(key, arguments[0])
        cleared = cleared.union(*(points_to.fields.get(each, ()) for each in cleared))
        summary.add([call.site], cell_nodes(cleared), "")
    return summary


def _library_calls(program: Program) -> Iterator[tuple[str, str, ir.Call]]:
    for key, function in program.functions.items():
        for step in function.instructions():
            if isinstance(step, ir.Call):
                yield from ((key, n, step) for n in step.targets if n not in program.functions)

"""Qualifier inference: the constraints of typed code, which ignore order and conditions."""

from collections.abc import Collection, Iterator

from backslice.analyses.nulls import arguments, ir, library
from backslice.analyses.nulls.points_to import register_node, result_node
from backslice.analyses.nulls.program import Program
from backslice.analyses.nulls.qualifiers import CELL, Summary, cell_nodes, parameter_node
from backslice.analyses.nulls.startup import start_cell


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
            case ir.Nullable() if step.reason in arguments.CELLS:
                summary.add([step.site], end_nodes(program, key, step), "")
            case ir.Nullable() if step.reason != "tested" or key in program.uncalled:
                summary.add([step.site], [register_node(key, step.register)], "")
            case ir.Call():
                _type_call(program, key, step, summary)


def cleared_nodes(clear: ir.Clear) -> frozenset[str]:
    return cell_nodes(clear.cells if clear.nulls == ("",) else clear.nulls)


def end_nodes(program: Program, key: str, array: ir.Nullable) -> list[str]:
    """Where the null is that ends `argv` or `environ`. `argv[0]` is always there."""
    received = program.argv_parameters(key) if array.reason == "arguments" else []
    later = (node for each in received for node in each.ends_at[1:])
    return [CELL + arguments.CELLS[array.reason][-1], *later]


def sources_of(key: str, pointer: ir.Expr | None) -> list[str]:
    base = ir.base_of(pointer or 0)
    if isinstance(base, str):
        return [register_node(key, base)]
    return [base[1]] if isinstance(base, tuple) and base[0] == "null" else []


def _type_call(program: Program, key: str, call: ir.Call, summary: Summary) -> None:
    summary.calls.update(call.callbacks)
    result = [register_node(key, call.register)] * (call.result == ir.POINTER)
    for index, name, position in program.handed_to_callbacks(call):
        summary.add(
            sources_of(key, call.arguments[index]), [parameter_node(name, position)], call.site
        )
    for name in call.targets:
        if callee := program.functions.get(name):
            summary.calls.add(name)
            for index, argument in enumerate(call.arguments):
                to = parameter_node(name, callee.position_of(index))
                summary.add(sources_of(key, argument), [to], call.site)
            _assume_nothing_of_argv(program, name, summary)
            summary.add([result_node(name)], result, "")
        elif may_return_null(program, name):
            summary.add([call.site], result, "")
        elif name in arguments.OPTION_READERS:
            summary.add([call.site], cell_nodes(["optarg"]), "")


def _assume_nothing_of_argv(program: Program, key: str, summary: Summary) -> None:
    for each in program.argv_parameters(key):
        summary.add([arguments.END_NODE], each.nodes, "")


def everywhere(
    program: Program, in_order: Collection[str] = (), without: Collection[str] = ()
) -> Summary:
    """The initial values of globals, and what libraries clear or copy byte by byte.

    The null of a global `in_order` is seen only by reads that may come before it is set.
    """
    summary, in_order = Summary(), frozenset(in_order)
    for name, definitions in program.globals.items():
        for each in definitions if name not in without else ():
            for (origin, cell), site in typed_function(program, each.initializer.key).edges.items():
                summary.add([origin], [CELL + start_cell(name) if name in in_order else cell], site)
    for key in program.callbacks:
        _assume_nothing_of_argv(program, key, summary)
    points_to = program.points_to
    for key, name, call in _library_calls(program):
        given, cleared = call.arguments, set[str]()
        if name in library.COPIES and len(given) > 1:
            to, source = (points_to.of(key, each) for each in given[:2])
            source.update(map(start_cell, source & in_order))
            summary.add(cell_nodes(source), cell_nodes(to), "")
        elif call.is_zeroing_known:
            continue
        elif name == "pthread_create":
            summary.add(map(result_node, call.callbacks), [CELL + library.THREAD_RESULT], "")
        elif name in library.NULL_FIELDS:
            cleared = set(library.NULL_FIELDS[name])
        elif name == "calloc" or name in library.MAPS_ZEROS:
            cleared = points_to.of(key, call.register)
        elif given and (name.endswith(("bzero", "strsep")) or _may_set_zeros(name, given)):
            cleared = points_to.of(key, given[0])
        cleared = cleared.union(*(points_to.fields.get(each, ()) for each in cleared))
        summary.add([call.site], cell_nodes(cleared), "")
    return summary


def _may_set_zeros(name: str, given: tuple[ir.Expr, ...]) -> bool:
    return name == "memset" and not any(isinstance(each, int) and each for each in given[1:2])


def _library_calls(program: Program) -> Iterator[tuple[str, str, ir.Call]]:
    for key, function in program.functions.items():
        for step in function.instructions():
            if isinstance(step, ir.Call):
                yield from ((key, n, step) for n in step.targets if n not in program.functions)

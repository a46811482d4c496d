"""The files of a run: its modules, and the sources that only the recording still has."""

from backslice.errors import BacksliceError

from backslice_dap.adapter import Adapter
from backslice_dap.handlers.breakpoints import Source
from backslice_dap.handlers.table import handles
from backslice_dap.protocol.dispatcher import Lane
from backslice_dap.protocol.framing import Json
from backslice_dap.protocol.request import Arguments, Count, Request
from backslice_dap.source_catalog import read_source
from backslice_dap.stops import describe_module


class ModulesArguments(Arguments, frozen=True):
    start_module: Count = 0
    module_count: Count = 0


class SourceArguments(Arguments, frozen=True):
    source: Source = Source()
    source_reference: int = 0


@handles("modules")
def modules(adapter: Adapter, request: Request) -> Json:
    arguments = request.parse(ModulesArguments)
    debugger = adapter.debugger
    mapped = debugger.timeline.modules()
    described = []
    for module in mapped[arguments.start_module :][: arguments.module_count or None]:
        has_symbols = debugger.symbols.code.has_debug_info(module)
        status = "Debug information loaded" if has_symbols else "No debug information"
        described.append(describe_module(module) | {"symbolStatus": status})
    return {"modules": described, "totalModules": len(mapped)}


@handles("source", lane=Lane.ANY_TIME)
def source(adapter: Adapter, request: Request) -> Json:
    arguments = request.parse(SourceArguments)
    reference = arguments.source.source_reference or arguments.source_reference
    file = adapter.sources.file_of(reference) if reference else arguments.source.path
    saved = adapter.debugger.symbols.sources.find(file).saved if file else None
    if saved is None:
        raise BacksliceError(
            f'The recording has no copy of {file or "that source"}: set "sourceMap" to where it is.'
        )
    return {"content": read_source(saved)}

"""One debugger, from `launch` or `restart` to its end, and what it says on the way."""

from collections.abc import Callable
from contextlib import ExitStack

from backslice.analyses.altering.branches import Branches, Node
from backslice.commands import Result
from backslice.commands.scripts import ScriptFile, ScriptOutput
from backslice.commands.views.branches import Branch
from backslice.errors import BacksliceError
from backslice.findings.finding import Run
from backslice.findings.link import LinkServer
from backslice.model import Output
from backslice.session import Breakpoint, Debugger, Listener, Watched
from backslice.terminal import printable
from backslice.workspace import new_recording_folder, remember_latest

from backslice_dap.configuration import Configuration, ProgramTarget
from backslice_dap.debugged_script import DebuggedScript
from backslice_dap.live.program import LiveProgram
from backslice_dap.program_output import RecordedOutput
from backslice_dap.protocol.connection import Connection
from backslice_dap.protocol.progress import ProgressReporter


class Session(Listener):
    debugger: Debugger
    """Set by `open`."""

    def __init__(
        self,
        connection: Connection,
        progress: ProgressReporter,
        on_breakpoint_change: Callable[[], None],
    ) -> None:
        self._connection = connection
        self._progress = progress
        self._on_breakpoint_change = on_breakpoint_change
        self._resources = ExitStack()
        self._live: LiveProgram | None = None
        self._shown: set[tuple[str, int]] = set()
        """The recording and the clock of each write that the cursor had passed by its last stop."""
        self._passed: set[tuple[str, int]] = set()
        self.recorded_output = RecordedOutput(connection)
        self.watchable: dict[str, Watched] = {}
        """By `dataId`."""

    def open(self, configuration: Configuration, check_cancelled: Callable[[], None]) -> None:
        target, source_map = configuration.target, configuration.source_map
        if isinstance(target, ProgramTarget):
            self._launch(configuration, target, check_cancelled)
        else:
            self.debugger = self._resources.enter_context(
                Debugger.open(
                    target.folder, process=target.process, source_map=source_map, listener=self
                )
            )

    def serve_link(self, configuration: Configuration, execute: Callable[[str], str]) -> None:
        """Let the language server run commands here."""
        debugger, sources = self.debugger, self.debugger.symbols.sources

        def enter(run: Run) -> None:
            execute(f"branch enter {branches.of_run(run).id}")

        branches = debugger.state(Branches)
        branches.watchers.append(self._announce_branch)
        try:
            link = LinkServer(
                configuration.workspace,
                current=lambda: debugger.run,
                enter=enter,
                execute=execute,
                recorded=lambda file: sources.find(file).saved,
            )
        except BacksliceError as error:
            self.message(str(error))
        else:
            self._resources.enter_context(link)

    def debug_script(self, file: ScriptFile, can_attach: bool) -> Result[ScriptOutput]:
        script = DebuggedScript(self._connection, self.debugger.recording, file, can_attach)
        self._resources.callback(script.close)
        return script.started()

    def close(self) -> None:
        self._resources.close()

    def flush_output(self) -> None:
        self.recorded_output.flush()
        if self._live:
            self._live.flush()

    def progress(self, done: int, total: int) -> None:
        self.recorded_output.flush()
        self._progress.update(done, total)

    def message(self, text: str) -> None:
        self.flush_output()
        self._connection.output(printable(text) + "\n")

    def log(self, text: str) -> None:
        self.message(text)

    def output(self, output: Output) -> None:
        """Each write is shown once, since a console cannot take it back when the cursor does."""
        manifest = self.debugger.recording.manifest
        parent = manifest.parent
        origin = parent.id if parent and output.clock <= parent.clock else manifest.id
        original = self.debugger.original.timeline.recording.manifest
        is_live = self._live is not None and origin == original.id
        if not is_live and (origin, output.clock) not in self._shown:  # A live one shows its own.
            self._passed.add((origin, output.clock))
            self.recorded_output.add(output)

    def note_stop(self) -> None:
        self._shown |= self._passed
        self._passed.clear()

    def breakpoint_changed(self, breakpoint: Breakpoint) -> None:
        self._on_breakpoint_change()

    def _announce_branch(self, node: Node) -> None:
        body = {"id": node.id, "title": node.title, "status": Branch.of(self.debugger, node).status}
        self._connection.event("backslice/branch", body)

    def _launch(
        self, configuration: Configuration, target: ProgramTarget, check: Callable[[], None]
    ) -> None:
        folder = new_recording_folder(configuration.workspace, target.argv[0])
        live = self._live = LiveProgram(self._connection, target, configuration.cwd)
        self._resources.callback(live.close)
        with live.prepared(check) as launch:
            self.debugger = self._resources.enter_context(
                Debugger.launch(
                    launch,
                    folder,
                    spawn=live.launcher.spawn,
                    source_map=configuration.source_map,
                    listener=self,
                )
            )
        remember_latest(configuration.workspace, folder)
        process = {"name": target.argv[0], "systemProcessId": live.launcher.pid}
        self._connection.event("process", process | {"startMethod": "launch"})
        self.message(f"Recording to {folder}")

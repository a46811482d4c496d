"""Opens a second recording, for a command that sets two runs against each other."""

from pathlib import Path

from backslice.session import Debugger, Listener


def open_beside(debugger: Debugger, folder: Path) -> Debugger:
    """Its progress is shown as the debugger's, and the debugger's interrupt cancels its work."""

    class Relay(Listener):
        def progress(self, done: int, total: int) -> None:
            debugger.timeline.driver.check_interrupt()
            debugger.listener.progress(done, total)

    return Debugger.open(folder, listener=Relay())

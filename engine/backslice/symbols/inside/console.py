"""What `backslice gdb` adds to a user's gdb."""

from __future__ import annotations

import gdb

from . import printers


class _Refresh(gdb.Command):
    """Make gdb notice that `monitor goto` has moved the cursor."""

    def __init__(self) -> None:
        super().__init__("backslice-refresh", gdb.COMMAND_OBSCURE)

    def invoke(self, argument: str, from_tty: bool) -> None:
        connection = gdb.selected_inferior().connection
        if not isinstance(connection, gdb.RemoteTargetConnection):
            return
        thread = connection.send_packet("qJumped")
        if not thread:
            return
        for cache in ("register-cache", "dcache"):
            gdb.execute(f"maint flush {cache}", to_string=True)
        for known in gdb.selected_inferior().threads():
            if known.ptid[1] == int(thread, 16):
                known.switch()
        gdb.execute("sharedlibrary", to_string=True)
        gdb.execute("frame")


printers.load()
_Refresh()
gdb.execute("define hookpost-monitor\nbackslice-refresh\nend")

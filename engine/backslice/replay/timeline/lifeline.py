"""Has the kernel kill a process group when we end, however we end and however busy the group is."""

import fcntl
import os
import signal


class Lifeline:
    """A pipe that is never written. Closing it is the only news that its reader can ever get.

    The parent-death signal will not do: it follows the starting thread, and a fork loses it.
    """

    def __init__(self) -> None:
        self.far_end, self._near_end = os.pipe()

    def attach(self, group: int) -> None:
        """The group's processes must have inherited `far_end`."""
        fcntl.fcntl(self.far_end, fcntl.F_SETOWN, -group)
        fcntl.fcntl(self.far_end, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(self.far_end, fcntl.F_SETFL, os.O_ASYNC)

    def close(self) -> None:
        os.close(self._near_end)
        os.close(self.far_end)

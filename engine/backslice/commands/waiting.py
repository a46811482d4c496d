"""Deadlocks"""

from backslice.commands import render
from backslice.commands.table import Result, info_topic
from backslice.session import Debugger
from backslice.session.waits import activities, describe_activities


@info_topic("waits")
def info_waits(debugger: Debugger, argument: str) -> Result:
    """What each thread waits for at the cursor, and where."""
    found = activities(debugger.timeline, debugger.symbols)
    data = [
        {
            "id": each.thread,
            "doing": each.doing,
            "blocker": each.blocker,
            "frames": [render.frame_data(frame, frame.level) for frame in each.frames],
        }
        for each in found
    ]
    return Result(render.lines(describe_activities(found)), {"threads": data})

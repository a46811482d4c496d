"""Pages"""

import shlex
from pathlib import Path

from backslice.commands import render
from backslice.commands.arguments import parse_number, words
from backslice.commands.table import Completions, Result, command
from backslice.errors import BacksliceError
from backslice.session import Debugger
from backslice.workspace import find_workspace, state_folder

_ARGUMENTS = "[stack|FINDING [RANK]] [-o FILE]"
_DEFAULT_FILE = "projection.html"


def _complete(debugger: Debugger, text: str) -> Completions:
    return words(text, ["stack", "-o"])


@command("project", _ARGUMENTS, complete=_complete)
def project(debugger: Debugger, argument: str) -> Result:
    """Write a Path Projection page: the source, with calls inlined along a path.

    It has the stack at the cursor and the run's slices, chains and other findings. `stack` leaves
    the findings out. FINDING is one file of .backslice/findings, and RANK the mark to open it at,
    from 0. The page goes to FILE, by default .backslice/projection.html.
    """
    from backslice.analyses.projection import projecting, rendering

    subject, output = _parse(argument)
    workspace = find_workspace()
    if not subject:
        page = projecting.project_run(
            debugger, *projecting.stored_findings(workspace, debugger.run)
        )
    elif subject == ["stack"]:
        page = projecting.project_run(debugger)
    else:
        rank = parse_number("".join(subject[1:]), "a mark's rank", 0)
        page = projecting.project_finding(projecting.read_finding(Path(subject[0])), rank, debugger)

    html = rendering.render(page)
    data: dict[str, str | None] = {"html": html, "title": page.title, "file": None}
    try:
        file = output or state_folder(workspace) / _DEFAULT_FILE
        rendering.write(html, file)
    except BacksliceError as error:
        if output:
            raise
        return Result(render.text(str(error)), data)  # An editor can still show the page.
    data["file"] = str(file.absolute())
    return Result(render.text(f"Wrote {data['file']}. Open it in a browser."), data)


def _parse(argument: str) -> tuple[list[str], Path | None]:
    usage = BacksliceError(f"Write it as: project {_ARGUMENTS}. Quote a path that has blanks.")
    try:
        subject = shlex.split(argument)
        output = None
        if "-o" in subject:
            at = subject.index("-o")
            output = Path(subject[at + 1]).expanduser()
            del subject[at : at + 2]
    except (ValueError, IndexError, RuntimeError):
        raise usage from None
    if len(subject) > (1 if subject[:1] == ["stack"] else 2) or "\0" in argument:
        raise usage
    return subject, output

"""Takes the text of the program's environment out of a page, since pages get shared."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from backslice.analyses.detectors.masking import EnvironmentMask, without_strings
from backslice.analyses.projection.page_content import Box, Note, Page
from backslice.errors import BacksliceError
from backslice.findings.finding import Run, Value
from backslice.format.recording import Recording
from backslice.replay.timeline.timeline import Timeline

_Hide = Callable[[str], str]


def masked(page: Page, mask: EnvironmentMask) -> Page:
    facts = [(name, mask.text(text) if name == "Command" else text) for name, text in page.facts]
    page = replace(page, facts=facts, output=mask.text(page.output))
    return _with_hidden(page, mask.value, mask.value)


def masked_for_run(page: Page, run: Run | None) -> Page:
    """Masks the page of a run that is not open. If its recording is gone, it shows no string."""
    if run is None:
        return page
    try:
        with (
            Recording.open(Path(run.folder), run.process) as recording,
            Timeline(recording) as line,
        ):
            if recording.manifest.id == run.recording:
                return masked(page, EnvironmentMask.of(line))
    except BacksliceError:
        pass
    return _with_hidden(page, lambda value: without_strings(value) or "...", _up_to_quote)


def _up_to_quote(words: str) -> str:
    start, quote, _ = words.partition('"')
    return start + "..." * len(quote)


def _with_hidden(page: Page, in_value: _Hide, in_words: _Hide) -> Page:
    def values(shown: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(replace(each, value=in_value(each.value)) for each in shown)

    def note(shown: Note) -> Note:
        return replace(shown, text=in_words(shown.text), values=values(shown.values))

    boxes: list[Box] = [
        box for view in page.views for path in view.paths for box in (*path.boxes, *path.loose)
    ]
    for box in boxes:
        box.arguments = values(box.arguments)
        for line in box.lines:
            line.notes = list(map(note, line.notes))
            boxes += line.calls
    views = [replace(view, title=in_words(view.title)) for view in page.views]
    return replace(page, title=in_words(page.title), views=views)

"""The words for findings, and the escaping that keeps a program's text from becoming markup."""

import re

from backslice.findings.finding import Chain, Dependence, Finding, Hop, Mark, Place
from backslice.terminal import printable_line
from msgspec.structs import replace

from backslice_lsp.shown_finding import Entry, Shown, Spot

_CODE_SPAN = re.compile(r"`([^`]+)`")
_BEFORE_DETAILS = re.compile(r'(?:`[^`]*`|"[^"]*"|[^`"])+?(?=: | \()')
_LONGEST_BRIEF = 44
# What has a meaning in Markdown, and what makes a renderer link a bare address.
_MARKUP = re.compile(r"[\\`*_\[\]<>&#|~$@]|:(?=//)|(?<=www)\.|^[-+]|(?<=\d)[.)](?= |$)")


def plain(text: str) -> str:
    """One line, with control and direction characters spelled out."""
    return printable_line(text)


def label(text: str) -> str:
    """For lenses, menus and messages, where VS Code would make icons and links."""
    return plain(text).replace("$(", "$ (").replace("](", "] (")


def code(text: str) -> str:
    """A Markdown code span that nothing in `text` can end."""
    text = plain(text) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if text.strip() and {text[0], text[-1]} & {"`", " "} else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def prose(text: str) -> str:
    """Markdown that shows `text` as it is, but for names in backquotes, which are set as code."""
    text = plain(text).strip()
    parts = [text] if "``" in text or text.count("`") % 2 else _CODE_SPAN.split(text)
    return "".join(
        code(part) if index % 2 else _MARKUP.sub(r"\\\g<0>", part)
        for index, part in enumerate(parts)
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def summary(finding: Finding) -> str:
    notes = []
    if finding.partial:
        notes.append("partial")
    if finding.omitted:
        notes.append(f"{counted(finding.omitted, 'more mark')} not shown")
    # After its number, a branch's name has what tells it from those of other sessions.
    run = finding.run
    branch = run and run.branch and f"branch {run.branch.partition('-')[0]}"
    if branch and branch not in finding.title:
        notes.append(branch)
    title = f"Detectors: {finding.title}" if finding.kind == "check" else finding.title
    return f"{title} ({', '.join(notes)})" if notes else title


def brief_summary(finding: Finding) -> str:
    """For a lens, which shares its row with the commands. It does without the title's details."""
    title = finding.title
    if len(title) > _LONGEST_BRIEF and (head := _BEFORE_DETAILS.match(title)):
        title = head[0]
    return summary(replace(finding, title=shortened(unquoted(title), _LONGEST_BRIEF)))


def shortened(text: str, most: int) -> str:
    """The end of a title says where, so it is the middle that goes."""
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"


def unquoted(text: str) -> str:
    """For where backquotes would show as they are."""
    return _CODE_SPAN.sub(r"\1", text)


def staleness(shown: Shown, spot: Spot) -> str | None:
    if spot.stale and spot.document.lines is None:
        return "stale: the file is missing or unreadable"
    if spot.stale:
        return "stale: the line has changed since the recording"
    return "stale: from an earlier run" if shown.is_earlier else None


def binding(item: Hop | Dependence) -> str:
    """Such as `p = 0x0`, with as much as is known."""
    return " = ".join(part for part in (item.variable, item.value) if part)


def ending(chain: Chain) -> str:
    return f"origin: {chain.end}" if chain.end else "origin"


def hop_text(chain: Chain, hop: Hop) -> str:
    notes = [hop.note] if hop.note else []
    if len(chain.hops) > 1 and hop.thread is not None and hop.thread != chain.hops[0].thread:
        notes.append(f"thread {hop.thread}")
    if hop is chain.hops[-1]:
        if chain.omitted:
            notes.append(f"after {counted(chain.omitted, 'more hop')}")
        notes.append(ending(chain))
    value, remarks = binding(hop), "; ".join(notes)
    return f"{value} ({remarks})" if value and remarks else value or remarks or "passed on"


def hops_text(entry: Entry) -> str:
    """What a chain did on one line. A loop can put many hops there: the ends say the most."""
    assert entry.chain is not None
    texts = [hop_text(entry.chain, hop) for hop in entry.hops]
    if len(texts) > 3:
        texts[2:-1] = [f"{len(texts) - 3} more"]
    return " ← ".join(texts)


def chain_title(mark: Mark, chain: Chain, finding: Finding) -> str:
    return chain.title or mark.code or finding.title


def place_name(place: Place, spot: Spot | None) -> str:
    line = spot.line + 1 if spot else place.line
    if not line:
        return place.function or place.file or "code without source"
    return f"{place.file.rpartition('/')[2]}:{line}"

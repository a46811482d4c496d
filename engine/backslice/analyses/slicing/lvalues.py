"""Finds the variables, members and elements that a piece of C or C++ names."""

import re
from collections.abc import Iterator

_NOISE = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|/\*.*?\*/|//.*|/\*.*""")
_NAME = re.compile(r"(?<![\w$.])(?<!->)(?<!::)[A-Za-z_$][\w$]*(?:::\w+)*")
_MEMBER = re.compile(r"\s*(?:\.|->)\s*[A-Za-z_]\w*")
_DEREFERENCE = re.compile(r"(?:^|[^\w\s)\]]|\breturn)\s*\*\s*$")
_OPERAND = re.compile(r"(?<![\w$.>:)\]])[*(A-Za-z_]")
_PREFIXES = re.compile(r"(?:\*\s*|&\s*|\([\w\s:<>,]+\*[\s*]*\)\s*)*")
_ROOT = re.compile(r"\w+_cast\s*<[^()]*>|[A-Za-z_][\w:]*|(?=\()")
_KEYWORDS = frozenset(
    """auto bool break case catch char class const continue default delete do double else enum
    extern false float for goto if inline int long new nullptr register return short signed sizeof
    static struct switch throw true try typedef union unsigned void volatile while NULL""".split()  # noqa: SIM905
)
_MOST = 40


def lvalues(text: str) -> list[str]:
    """For `p->a[i] + 1`: `p`, `p->a`, `p->a[i]` and `i`. Some may be types or macros."""
    code = _NOISE.sub("0", text[:2000])
    found = (each for name in _NAME.finditer(code) for each in _paths(code, name))
    return list(dict.fromkeys(found))[:_MOST]


def cast_lvalues(text: str) -> list[str]:
    """Those that start from a cast or a call, such as `*(int *)p` and `((Node *)p)->next`."""
    code = _NOISE.sub("0", text[:2000])
    found = (
        code[start.start() : end]
        for start in _OPERAND.finditer(code)
        for end in _ends(code, start.start())
    )
    return list(dict.fromkeys(each for each in found if "(" in each))[:_MOST]


def _ends(code: str, start: int) -> Iterator[int]:
    """Of the lvalues that begin at `start`."""
    prefix = _PREFIXES.match(code, start)
    root = prefix and _ROOT.match(code, prefix.end())
    end, ends = root.end() if root else start, []
    while root:
        member = _MEMBER.match(code, end)
        if following := member.end() if member else _after_group(code, end, "[]"):
            ends.append(following)
        elif not (following := _after_group(code, end, "()")):
            break
        end = following
    if code[start] == "*":
        yield end
    elif prefix and not prefix[0]:
        yield from ends


def outermost(text: str) -> list[str]:
    """Those of `lvalues` that are part of no other."""
    found = lvalues(text)
    return [
        each
        for each in found
        if not any(each != other and each in lvalues(other) for other in found)
    ]


def _paths(code: str, name: re.Match[str]) -> Iterator[str]:
    end = name.end()
    if name[0] in _KEYWORDS:
        return
    while not code[end:].lstrip().startswith("("):
        path = code[name.start() : end]
        yield path
        member = _MEMBER.match(code, end)
        following = member.end() if member else _after_group(code, end, "[]")
        if following is None:
            if _DEREFERENCE.search(code, 0, name.start()):
                yield f"*{path}"
            return
        end = following


def _after_group(code: str, start: int, brackets: str) -> int | None:
    if not code[start:].lstrip().startswith(brackets[0]):
        return None
    depth = 0
    for index in range(start, len(code)):
        depth += (code[index] == brackets[0]) - (code[index] == brackets[1])
        if depth == 0 and code[index] == brackets[1]:
            return index + 1
    return None

"""The C or C++ expression under the cursor. Only those without side effects are offered."""

import re
from collections.abc import Sequence

_NOT_CODE = re.compile(
    r"""//(?:\\\n|[^\n])* | /\*.*?(?:\*/|\Z) | "(?:\\.|[^"\\\n])*"? | '(?:\\.|[^'\\\n])+'""",
    re.VERBOSE | re.DOTALL,
)
_TOKEN = re.compile(r"\.?\d[\w.]*|[\w$]+|->|::|\+\+|--|<<=?|>>=?|[-+*/%&|^<>=!]=|&&|\|\||\S")
_NAME = re.compile(r"(?!\d)[\w$]+")
_KEYWORD = re.compile(
    "alignof|asm|auto|bool|break|case|catch|char|const|constexpr|continue|default|do|double|else|"
    "enum|extern|false|float|for|goto|if|inline|int|long|namespace|nullptr|NULL|register|restrict|"
    "return|short|signed|sizeof|static|struct|switch|throw|true|typedef|typename|union|unsigned|"
    "using|void|volatile|while"
)
_HARMLESS = frozenset({*"+-*/%&|^~()[].", "->", "::", "<<", ">>"})
_MEMBER = (".", "->", "::")
_OPENERS = {")": "(", "]": "["}
_HIDDEN = "\0"
MAX_LINE_LENGTH = 5000


def expressions_at(lines: Sequence[str], line: int, start: int, end: int) -> list[str]:
    """The selection, or else the variable or member at the cursor and the element after it."""
    if line >= len(lines) or len(lines[line]) > MAX_LINE_LENGTH:
        return []
    text = _code_of(lines, line)
    if text.lstrip().startswith("#"):
        return []
    found = list(_TOKEN.finditer(text))
    tokens = [match.group() for match in found]
    selected = [i for i, match in enumerate(found) if match.start() < end and start < match.end()]
    if len(selected) > 1:
        first, last = selected[0], selected[-1]
        if first > 0 and tokens[first - 1] in _MEMBER:
            return _offered(tokens, _start_of(tokens, first), [last])
        return _offered(tokens, first, [last])
    for index, match in enumerate(found):
        if match.start() <= start <= match.end() and _is_name(tokens[index]):
            if tokens[index + 1 : index + 2] in (["("], ["::"]):
                return []
            ends = dict.fromkeys((_end_of_subscripts(tokens, index), index))
            return _offered(tokens, _start_of(tokens, index), list(ends))
    return []


def _code_of(lines: Sequence[str], line: int) -> str:
    """The line, with its comments and literals hidden."""
    text = "\n".join(lines[: line + 1])
    offset = len(text) - len(lines[line])
    shown = list(lines[line])
    for match in _NOT_CODE.finditer(text):
        for index in range(max(match.start(), offset), match.end()):
            shown[index - offset] = " " if match.group().startswith("/") else _HIDDEN
    return "".join(shown)


def _is_name(token: str) -> bool:
    return bool(_NAME.fullmatch(token)) and not _KEYWORD.fullmatch(token)


def _start_of(tokens: list[str], index: int) -> int | None:
    """Where the object begins whose member is at `index`; None if not on this line."""
    while index > 0 and tokens[index - 1] in _MEMBER:
        index -= 2
        while index >= 0 and tokens[index] in _OPENERS:
            opener = _opener_of(tokens, index)
            if opener is None:
                return None
            called = opener > 0 and (_is_name(tokens[opener - 1]) or tokens[opener - 1] in "]>")
            if tokens[index] == ")" and not called:
                index = opener
                break
            index = opener - 1
        if index < 0:
            return None
    return index


def _opener_of(tokens: list[str], closer: int) -> int | None:
    depth = 0
    for index in range(closer, -1, -1):
        depth += (tokens[index] == tokens[closer]) - (tokens[index] == _OPENERS[tokens[closer]])
        if depth == 0:
            return index
    return None


def _end_of_subscripts(tokens: list[str], index: int) -> int:
    end, depth = index, 0
    for position in range(index + 1, len(tokens)):
        if depth == 0 and tokens[position] != "[":
            break
        depth += (tokens[position] == "[") - (tokens[position] == "]")
        if depth == 0:
            end = position
    return end


def _offered(tokens: list[str], first: int | None, ends: list[int]) -> list[str]:
    if first is None:
        return []
    candidates = (tokens[first : last + 1] for last in ends)
    return ["".join(candidate) for candidate in candidates if _is_safe(candidate)]


def _is_safe(tokens: list[str]) -> bool:
    """Whether the tokens only read, and keep their meaning when written without blanks."""
    text = "".join(tokens)
    if _TOKEN.findall(text) != tokens or "[]" in text:
        return False
    if not (_is_name(tokens[0]) or tokens[0] in "(*"):
        return False
    if text.count("(") != text.count(")") or text.count("[") != text.count("]"):
        return False
    for previous, token in zip(["", *tokens], tokens, strict=False):
        if token == "(" and (_is_name(previous) or previous in (")", "]")):
            return False  # A call.
        if token not in _HARMLESS and not re.match(r"\.?[\w$]", token):
            return False
    return tokens[-1] not in _HARMLESS or tokens[-1] in _OPENERS

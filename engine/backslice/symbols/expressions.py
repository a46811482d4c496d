"""The checks that an expression passes before gdb sees it."""

import re

from backslice.symbols.errors import EvaluationError

MAX_LENGTH = 4096
MAX_NESTING = 100
_LITERAL = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\[0-7]{1,3}|\\x[0-9a-fA-F]+|\\.|[^'\\])'""")
_ASSIGNMENT = re.compile(r"<<=|>>=|\+\+|--|(?<![=!<>])=(?!=)|===")
_PURE_FUNCTIONS = ("$_streq", "$_strlen", "$_memeq", "$_regex", "$_cimag", "$_creal")
_CLOSER = {"(": ")", "[": "]"}


def checked(expression: str) -> str:
    """The expression on one line. `EvaluationError` if it could do anything but read."""
    if len(expression) > MAX_LENGTH:
        raise EvaluationError(f"The expression is longer than {MAX_LENGTH} characters: shorten it.")
    text = re.sub(r"[\t\r\n]", " ", expression).strip()
    if not text:
        raise EvaluationError("The expression is empty.")
    if not text.isprintable():
        raise EvaluationError("The expression holds a control character: write it as an escape.")
    code = _LITERAL.sub("0", text)
    if _ASSIGNMENT.search(code):
        raise EvaluationError(
            "An expression cannot assign: use `set EXPR = VALUE`. To compare, use `==`."
        )
    for name in re.findall(r"\$_\w+", code):
        if name not in _PURE_FUNCTIONS:
            raise EvaluationError(f"`{name}` is not available in expressions.")
    _check_brackets(code)
    return text


def names_in(expression: str) -> set[str]:
    """Those that are neither members nor qualified."""
    code = re.sub(r"(\.|->|::|\$)\s*\w+", "", _LITERAL.sub("0", expression))
    return set(re.findall(r"\b[^\W\d]\w*", code))


def _check_brackets(code: str) -> None:
    expected: list[str] = []
    for char in code:
        if char in _CLOSER:
            expected.append(_CLOSER[char])
            if len(expected) > MAX_NESTING:
                raise EvaluationError(f"The expression nests deeper than {MAX_NESTING} levels.")
        elif char in ")]" and (not expected or expected.pop() != char):
            raise EvaluationError(f"The expression has a `{char}` that closes nothing.")
    if expected:
        raise EvaluationError(f"The expression lacks a closing `{expected[-1]}`.")

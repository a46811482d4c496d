"""Picks the parts of a statement that stand for a value, from its text alone."""

import re

from backslice.analyses.slicing.lvalues import cast_lvalues, lvalues

_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|/\*.*?\*/|.""", re.DOTALL)
_ASSIGNMENT = re.compile(r"([\w.>\[\]-]*[\w\]])\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)")
_EQUALS = re.compile(r"(?<![=!<>])(?:[-+*/%&|^]|<<|>>)?=(?!=)")
_MOVING = re.compile(r"\*\s*(?:\([\w\s*]+\)\s*)?[\w.>-]+?(?:\+\+|--)")
_LONGEST = 60


def argument_text(statement: str, function: str, index: int) -> str | None:
    """Of the statement's call of `function`. None unless it has exactly one."""
    name = re.sub(r"<.*>|\(.*", "", function).rpartition("::")[2]
    calls = list(re.finditer(rf"(?<!\w){re.escape(name)}\s*(?:<[^()]*>)?\(", statement))
    if not name or len(calls) != 1:
        return None
    arguments, depth = [""], 0
    for token in _TOKEN.findall(statement, calls[0].end()):
        depth += (token in "([{") - (token in ")]}")
        if depth < 0:
            text = " ".join(arguments[index].split()) if index < len(arguments) else ""
            return text if 0 < len(text) <= _LONGEST else None
        if token == "," and depth == 0:
            arguments.append("")
        elif not token.startswith("/*"):
            arguments[-1] += token
    return None


def assigned_text(line: str) -> str | None:
    """The left side of the line's assignment. None unless it has exactly one."""
    found = _ASSIGNMENT.findall(line)
    return found[0] if len(found) == 1 and found[0] in lvalues(line) else None


def assigned_through_cast(line: str) -> str | None:
    """Likewise, if it starts from a cast or a call, or moves a pointer on as `*p++` does."""
    left, *rights = _EQUALS.split(line.partition("//")[0].partition("/*")[0])
    left = left.rstrip()
    found = [each for each in (*cast_lvalues(left), *_MOVING.findall(left)) if left.endswith(each)]
    return max(found, key=len) if found and len(rights) == 1 else None


def only_assigns(line: str, expression: str) -> bool:
    """Whether the line may give the expression a value, and has no other use for it."""
    name = re.escape(expression)
    mentions = re.findall(rf"(?<![\w.>]){name}(?!\w)", line.partition("//")[0].partition("/*")[0])
    # An array is filled through its bare name, as by `strcpy`.
    assigns = rf"&\s*{name}(?!\w)|{name}\s*(?:\[[^]]*\]\s*)*(?:=(?!=)|[({{,)])"
    return len(mentions) == 1 and re.search(assigns, line) is not None

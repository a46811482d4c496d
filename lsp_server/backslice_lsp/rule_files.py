"""The errors of a rule file that is open in the editor."""

from lsprotocol import types

from backslice_lsp.documents import Document

SUFFIX = ".rules"
_OTHER_RULES = ("udev", "rules.d", "polkit-1")
"""These folders have files of that suffix in other languages."""


def is_rule_file(document: Document) -> bool:
    path = document.path
    return path.suffix == SUFFIX and not any(part in _OTHER_RULES for part in path.parts)


def rule_errors(document: Document) -> list[types.Diagnostic]:
    from backslice.rules import find_errors

    text = "\n".join(document.lines or ())
    found = []
    for error in find_errors(text, str(document.path)):
        line = error.position.line - 1
        first = error.position.column - 1 + (line == 0 and text.startswith("\ufeff"))
        start, end = (
            types.Position(line, document.to_client(line, index))
            for index in (first, first + error.position.length)
        )
        severity = types.DiagnosticSeverity.Error
        found.append(
            types.Diagnostic(
                types.Range(start, end), error.message, severity, "rule-file", source="backslice"
            )
        )
    return found

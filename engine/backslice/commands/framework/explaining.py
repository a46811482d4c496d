"""Describes a command's arguments and options to people."""

import textwrap
from collections.abc import Iterable, Iterator

from backslice.commands.framework.parameters import Parameter

_WIDTH, _MARGIN = 100, 26


def label(parameter: Parameter) -> str:
    """All its spellings, such as `-o, --output FILE`."""
    names = [
        name
        for name in parameter.spellings
        if name != parameter.option or parameter.default is not True
    ]
    return f"{', '.join(names)} {parameter.placeholder}".strip()


def description(parameter: Parameter) -> str:
    sentences = [parameter.about.help]
    if parameter.choices and parameter.about.placeholder:
        sentences.append(f"One of: {', '.join(parameter.choices)}.")
    if parameter.repeated and parameter.spellings:
        sentences.append("May be repeated.")
    elif parameter.default and not parameter.required and parameter.type is not bool:
        sentences.append(f"Default: {parameter.default}.")
    return " ".join(filter(None, sentences))


def parameter_lines(parameters: Iterable[Parameter]) -> Iterator[str]:
    for each in parameters:
        if text := description(each):
            heading = f"  {label(each)}  ".ljust(_MARGIN)
            yield textwrap.fill(
                text, _WIDTH, initial_indent=heading, subsequent_indent=" " * _MARGIN
            )

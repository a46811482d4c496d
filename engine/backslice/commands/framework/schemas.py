"""JSON schemas of a command's arguments and result, for programs that call it."""

from collections.abc import Sequence
from typing import Any

import msgspec

from backslice.commands.framework.declaring import Command
from backslice.commands.framework.explaining import description
from backslice.commands.framework.parameters import Parameter

Schema = dict[str, Any]
_TYPES = {bool: "boolean", int: "integer", float: "number"}


def arguments_schema(command: Command) -> Schema:
    """Of the objects that `Command.parse` takes."""
    return object_schema(command.parameters)


def object_schema(parameters: Sequence[Parameter]) -> Schema:
    return {
        "type": "object",
        "properties": {each.key: _parameter_schema(each) for each in parameters},
        "required": [each.key for each in parameters if each.required],
        "additionalProperties": False,
    }


def result_schema(command: Command) -> Schema:
    schemas, definitions = msgspec.json.schema_components(
        command.results, ref_template="#/$defs/{name}"
    )
    return {"anyOf": list(schemas), "$defs": definitions}


def _parameter_schema(parameter: Parameter) -> Schema:
    schema: Schema = {"type": _TYPES.get(parameter.type, "string")}
    if parameter.choices:
        schema["enum"] = parameter.choices
    if parameter.type in (int, float):
        schema["minimum"] = parameter.about.least
    if parameter.repeated:
        schema = {"type": "array", "items": schema}
    return schema | {"description": description(parameter) or parameter.placeholder}

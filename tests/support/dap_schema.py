"""Checks messages against the Debug Adapter Protocol's own schema, which debugpy ships."""

import json
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from jsonschema import Draft4Validator

_SCHEMA = "debugpy/_vendored/pydevd/_pydevd_bundle/_debug_adapter/debugProtocol.json"


def violations(message: dict[str, Any]) -> list[str]:
    name = _definition_for(message)
    return [
        f"{name}{error.json_path[1:]}: {error.message[:200]}"
        for error in _validator(name).iter_errors(message)
    ]


def known_values(definition: str, *path: str) -> list[str]:
    """The values that the protocol suggests for an open-ended property."""
    node = _definitions()[definition]
    node = node["allOf"][-1] if "allOf" in node else node
    for key in path:
        node = node["properties"][key]
    return list(node["_enum"])


def _definition_for(message: dict[str, Any]) -> str:
    kind = str(message.get("type")).capitalize()
    if kind not in ("Request", "Response", "Event"):
        return "Event"
    if kind == "Response" and not message.get("success"):
        return "ErrorResponse"
    subject = str(message.get("event" if kind == "Event" else "command"))
    name = subject[:1].upper() + subject[1:] + kind
    return name if name in _definitions() else kind


@cache
def _definitions() -> dict[str, Any]:
    path = Path(str(distribution("debugpy").locate_file(_SCHEMA)))
    definitions = dict(json.loads(path.read_text(encoding="utf-8"))["definitions"])
    # `restart` wants the arguments of exactly one of `launch` and `attach`, but any fit both.
    restart = definitions["RestartArguments"]["properties"]["arguments"]
    restart["anyOf"] = restart.pop("oneOf")
    return definitions


@cache
def _validator(name: str) -> Draft4Validator:
    return Draft4Validator({"$ref": f"#/definitions/{name}", "definitions": _definitions()})

"""What a script can get wrong."""

from backslice.errors import BacksliceError


class ScriptError(BacksliceError):
    """A script asked for something that has no answer."""


class UnknownName(ScriptError):
    def __init__(self, message: str, name: str, suggestion: str | None) -> None:
        super().__init__(message + (f" Did you mean `{suggestion}`?" if suggestion else ""))
        self.name = name
        self.suggestion = suggestion


class UnknownFunction(UnknownName):
    """The program has no such function, or Linux no such system call."""


class UnknownVariable(UnknownName):
    """No such variable is in scope, or a value has no such field."""


class UnavailableValue(ScriptError):
    """A value is optimised out, or lies in memory that cannot be read."""

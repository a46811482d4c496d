"""`backslice completion`: scripts with which a shell asks `backslice --complete WORD...`."""

from typing import Annotated, Literal

from backslice.cli.output import print_text
from backslice.cli.running import Subcommand
from backslice.cli.subcommands import find_subcommand, indexed
from backslice.commands import (
    Argument,
    CommandLine,
    Context,
    Group,
    Nothing,
    Record,
    Result,
    Status,
    standalone,
)

# Each script offers file names where Backslice has no candidates.
_SCRIPTS = {
    "bash": """\
_backslice() {
    mapfile -t COMPREPLY < <("$1" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _backslice backslice""",
    "zsh": """\
#compdef backslice
_backslice() {
    local -a found
    found=(${(f)"$(backslice --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
    if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _backslice ]]; then _backslice; else compdef _backslice backslice; fi""",
    "fish": """\
function __backslice_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l found (backslice --complete $words[2..] "$current" 2>/dev/null)
    if set -q found[1]
        printf '%s\\n' $found
    else
        __fish_complete_path "$current"
    end
end
complete -c backslice -f -a '(__backslice_complete)'""",
}


class CompletionArguments(Record):
    shell: Annotated[Literal["bash", "zsh", "fish"], Argument(noun="a shell that is supported")]


@standalone("completion", Group.GENERAL, CommandLine(takes_recording=False))
def completion(context: Context, arguments: CompletionArguments) -> Result[Nothing]:
    """Print the script that makes bash, zsh or fish complete commands and options.

    In ~/.bashrc: `eval "$(backslice completion bash)"`.
    In ~/.zshrc, after `compinit`: `eval "$(backslice completion zsh)"`.
    In ~/.config/fish/config.fish: `backslice completion fish | source`.
    """
    return Result(Nothing(), _SCRIPTS[arguments.shell])


def print_candidates(words: list[str]) -> int:
    """The last word is the one that is being typed. Bash gives `=` as a word of its own."""
    *before, typed = words or [""]
    typed = "" if typed == "=" else typed
    for word in _candidates([each for each in before if each != "="], typed):
        if word.startswith(typed):
            print_text(word)
    return Status.SUCCESS


def _candidates(before: list[str], typed: str) -> list[str]:
    if not before:
        return ["--help", "--version"] if typed.startswith("-") else [row[0] for row in indexed()]
    command = find_subcommand(before[0])
    if command is None or "--" in before:
        return []
    parameters = Subcommand(command).options
    options = {word: each for each in parameters for word in each.spellings}
    name, equals, _ = typed.partition("=")
    if equals and name in options:
        return [f"{name}={choice}" for choice in options[name].choices]
    if before[-1] in options and options[before[-1]].type is not bool:
        return options[before[-1]].choices
    if typed.startswith("-"):
        return [*options, "--help"]
    return [choice for each in parameters if not each.spellings for choice in each.choices]

"""`backslice-lsp`: the language server, on standard input and output."""

import argparse


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="backslice-lsp",
        description="Shows Backslice's findings in an editor. It speaks the Language Server "
        "Protocol on standard input and output, so let the editor start it.",
    )
    parser.add_argument("--stdio", action="store_true", help="accepted, as some editors pass it")
    parser.add_argument("--clientProcessId", help=argparse.SUPPRESS)
    parser.parse_args()

    from backslice_lsp.features import create_server  # pygls is slow to import.

    create_server().start_io()

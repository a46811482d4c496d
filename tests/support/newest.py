"""conda-forge's Valgrind and gdb. As a program, it prints a folder to put first on PATH."""

from tests.support import conda
from tests.support.cache import CACHE, digest, filled_once


def commands(*names):
    """A folder with just these commands: a whole prefix would also bring a linker and a Python."""
    programs = [conda.program(name, name) for name in names]

    def link(folder):
        for program in programs:
            (folder / program.name).symlink_to(program)

    return filled_once(CACHE / f"newest-{digest(programs)}", link)


if __name__ == "__main__":
    print(commands("valgrind", "gdb"))

"""Which process of a tree opens when the user names none."""

import signal

import pytest
from backslice.format.manifest import FORMAT, Ending, Fork, Manifest, ProcessEntry, Segment
from backslice.format.processes import default_process, list_processes

SHELL, OWN = b"/usr/bin/dash", b"/home/me/app"
SEGV, PIPE, ABORT = -signal.SIGSEGV, -signal.SIGPIPE, -signal.SIGABRT

# Each process is (parent, program, status), and is numbered from 1.
TREES = {
    "a crash, though the script went on": (3, [(None, SHELL, 0), (1, OWN, 1), (1, OWN, SEGV)]),
    "the child whose crash took its parent": (2, [(None, OWN, ABORT), (1, OWN, SEGV)]),
    "a crash of a system program": (2, [(None, SHELL, 139), (1, SHELL, SEGV), (1, OWN, 0)]),
    "not a failure that the parent dealt with": (1, [(None, OWN, 0), (1, OWN, 3)]),
    "the failure that ended the script": (3, [(None, SHELL, 2), (1, OWN, 1), (1, OWN, 1)]),
    "the failure that came up": (2, [(None, SHELL, 2), (1, OWN, 1), (1, SHELL, 0), (3, OWN, 1)]),
    "not a broken pipe": (2, [(None, SHELL, 0), (1, OWN, 0), (1, OWN, PIPE)]),
    "the program whose output was wrong": (2, [(None, SHELL, 1), (1, OWN, 0), (1, SHELL, 1)]),
    "a system program's failure": (2, [(None, SHELL, 1), (1, SHELL, 1), (1, SHELL, 0)]),
    "the first, when all is well": (1, [(None, SHELL, 0), (1, SHELL, 1)]),
}


@pytest.mark.parametrize("name", TREES)
def test_the_default_is(name):
    expected, tree = TREES[name]
    entries = []
    for number, (parent, program, status) in enumerate(tree, 1):
        ending = Ending(True, 0, *((status, None) if status >= 0 else (None, -status)))
        segment = Segment("log", [program], b"/", ending=ending, id=number, program=program)
        entries.append(ProcessEntry([segment], parent))
    assert default_process(list_processes(Manifest(FORMAT, "", "", entries))).id == expected


def test_neither_the_list_nor_the_default_depends_on_which_child_ran_first():
    def process(number, name, parent=None, clock=0):
        fork = parent and Fork(parent, clock, (0, 0, 0))
        ending = Ending(True, 0, exit=1)
        program = OWN if parent else SHELL
        segment = Segment("log", [name], b"/", ending=ending, id=number, program=program, fork=fork)
        return ProcessEntry([segment], parent)

    for left, inner, right in [(2, 3, 4), (2, 4, 3), (3, 4, 2)]:
        entries = [process(1, b"sh"), process(right, b"right", 1, 20)]
        entries += [process(left, b"left", 1, 10), process(inner, b"inner", left, 30)]
        listed = list_processes(Manifest(FORMAT, "", "", entries))
        assert [each.argv[0] for each in listed] == ["sh", "left", "inner", "right"]
        assert default_process(listed).id == right

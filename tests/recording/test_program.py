import os
import random
import shutil
from contextlib import suppress

import pytest
from backslice.errors import ProgramError
from backslice.format.debug_info import find_debug_info
from backslice.record.admission import check_program

from tests.support import compile_source

MAIN = "int main(void) { return 0; }\n"


def built(*flags, text=MAIN):
    return compile_source(text, flags=flags).path.read_bytes()


def refusal(folder, contents, mode=0o755):
    (folder / "app").write_bytes(contents)
    (folder / "app").chmod(mode)
    with pytest.raises(ProgramError, match=r"`\./app`") as caught:
        check_program("./app", folder)
    return str(caught.value)


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (lambda: b"", "not an ELF"),
        (lambda: MAIN.encode(), "not an ELF"),
        (lambda: built("-m32", "-nostdlib", "-static", text="void _start(void) {}"), "32-bit"),
        (lambda: built()[:18] + bytes([183]) + built()[19:], "AArch64"),
        (lambda: built("-c"), "object file"),
        (lambda: built()[:20], "truncated"),
        (lambda: built()[:3000], "truncated"),
        (lambda: built("-Wl,--dynamic-linker=/missing/ld.so"), "loader /missing/ld.so"),
    ],
)
def test_what_cannot_be_recorded_is_named(tmp_path, contents, words):
    assert words in refusal(tmp_path, contents())


def test_permissions(tmp_path):
    assert "chmod +x" in refusal(tmp_path, built(), 0o644)
    assert "set-user-ID" in refusal(tmp_path, built(), 0o4755)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("./missing", "does not exist"),
        ("./pipe/below", "does not exist"),
        ("missing", "not on PATH"),
        ("pipe", r"write `\./pipe`"),
        ("./pipe", "not a regular file"),
        ("./", "a folder"),
        ("", "not the name"),
        ("./" + "x" * 5000, "too long"),
    ],
    ids=lambda text: text[:20],
)
def test_names_that_lead_to_no_program(tmp_path, name, words):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ProgramError, match=words):
        check_program(name, tmp_path, {"PATH": str(tmp_path / "bin")})


def test_the_search_uses_the_programs_own_path_and_folder(tmp_path):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
    (tmp_path / "first" / "app").touch()
    shutil.copy(compile_source(MAIN).path, tmp_path / "second" / "app")
    assert check_program("app", tmp_path, {"PATH": "first:second"}) == tmp_path / "second" / "app"
    with pytest.raises(ProgramError, match="Cannot run in"):
        check_program("app", tmp_path / "missing")


def test_debug_information_is_noticed():
    with_it, without = (compile_source(MAIN, flags=[flag]).path for flag in ("-g", "-g0"))
    assert find_debug_info(with_it, with_it) == with_it
    assert find_debug_info(without, without) is None


def test_a_spoiled_header_is_accepted_or_refused_but_breaks_nothing(tmp_path):
    chance, original = random.Random(0), built()
    app = tmp_path / "app"
    app.touch(0o755)
    accepted = 0
    for _ in range(100):
        spoiled = bytearray(original)
        for _ in range(8):
            spoiled[chance.randrange(400)] = chance.randrange(256)
        app.write_bytes(spoiled)
        with suppress(ProgramError):
            find_debug_info(check_program(str(app)), app)
            accepted += 1
    assert 0 < accepted < 100


def test_a_sanitized_build_is_refused():
    program = compile_source(MAIN, flags=["-fsanitize=address"])
    with pytest.raises(ProgramError, match="-fsanitize=address"):
        check_program(str(program.path))

"""Null faults to seed into real programs, each with a shell command that makes it crash.

Most remove or spoil a test for null. They are independent, so one copy of a program has them all.
"""

from dataclasses import dataclass

Edit = tuple[str, str, str]
"""A file, a regular expression that matches there, and what replaces its first match."""


@dataclass(frozen=True)
class Fault:
    trigger: str
    """`$P` is the program."""
    edits: tuple[Edit, ...]
    crosses_files: bool
    """The null passes through a file other than that of its use."""


def _local(trigger: str, *edits: Edit) -> Fault:
    return Fault(trigger, edits, False)


def _across(trigger: str, *edits: Edit) -> Fault:
    return Fault(trigger, edits, True)


def _lua(code: str) -> str:
    return f'$P -e "{code}"'


def _ed(commands: str) -> str:
    """They are given to a buffer that has one line."""
    return rf"printf 'a\nx\n.\n{commands}\n' | $P -s"


def _no_name(command: str) -> Fault:
    edit = "main_loop.c", rf"(?s)(case '{command}': if\(.*?)if\( !fnp \) return ERR;", r"\1"
    return _local(_ed(command), edit)


def _client(number: int, code: str, *edits: Edit, crosses_files: bool = True) -> Fault:
    """A new use of cJSON in its sample program, reached with that many arguments."""
    added = "test.c", r"(?=\n    create_objects\(\);)", f"\n    if (argc == {number + 1}) {code};"
    return Fault("$P" + " x" * number, (added, *edits), crosses_files)


PREPARATIONS: dict[str, tuple[Edit, ...]] = {
    "cjson": (("test.c", r"main\(void\)", "main(int argc, char **argv)"),)
}

FAULTS = {
    "lua5.4": [
        _local(_lua("loadfile('/none')"), ("src/lauxlib.c", r'if \(lf.f == NULL\) .*"open".*', "")),
        _local(
            _lua("package.searchpath('x', 'y')"),
            ("src/loadlib.c", r"if \(sep == NULL\)", "if (*name == ';')"),
        ),
        _local(_lua("tonumber('1e5')"), ("src/lobject.c", r"pmode \? (.*) : 0;", r"\1;")),
        _local("$P -l name", ("src/lua.c", r"modname == NULL", "*globname == 0")),
        _local(_lua("os.date('*t', 1 << 60)"), ("src/loslib.c", r"stm == NULL", "t < 0")),
        _local(
            _lua("::a:: goto b ::b::"),
            ("src/lparser.c", r"if \(lb == NULL\)", "if (ls->dyd->label.n == 0)"),
        ),
        _local(
            _lua("string.dump(function() end, true)"),
            ("src/ldump.c", r"if \(s == NULL\)", "if (s->shrlen == 0)"),
        ),
        _local(
            _lua("io.lines('/none')()"), ("src/liolib.c", r"l_unlikely\(p->f == NULL\)", "!*fname")
        ),
        _local(_lua("string.find('a', 'b', 1, true)"), ("src/lstrlib.c", r"if \(s2\)", "if (*s2)")),
        _local(_lua("utf8.len(string.char(255))"), ("src/lutf8lib.c", r"s1 == NULL", "*s1 == -1")),
        _across(
            _lua("debug.traceback({})"), ("src/lapi.c", r"if \(len != NULL\) (\*len = 0)", r"\1")
        ),
        _across(_lua("tonumber({})"), ("src/lbaselib.c", r"s != NULL && ", "")),
        _across(_lua("io.type(1)"), ("src/liolib.c", r"if \(p == NULL\)", "if (lua_isnil(L, 1))")),
        _across(
            _lua("os.rename('/none', '/x')"), ("src/lauxlib.c", r"if \(fname\)", "if (*fname)")
        ),
        _across(_lua("os.getenv('NONE')"), ("src/lapi.c", r"if \(s == NULL\)", "if (*s == 1)")),
        _across(_lua("io.write(1.5)"), ("src/lapi.c", r"if \(pisnum\)", "")),
        _across(_lua("debug.getlocal(1, 99)"), ("src/ldblib.c", r"if \(name\) \{", "if (*name) {")),
        _across(
            _lua("debug.getupvalue(print, 1)"),
            ("src/ldblib.c", r"if \(name == NULL\) return 0", "if (*name == 0) return 0"),
        ),
        _across(
            _lua("x = {} + 1"), ("src/ltm.c", r"return \(mt \? ", "return (mt->flags != 255 ? ")
        ),
        _across(_lua("load(function() end)"), ("src/lbaselib.c", r"if \(s != NULL\)", "if (*s)")),
        _across(_lua("os.execute()"), ("src/loslib.c", r"cmd != NULL", "*cmd != 0")),
        _across(
            _lua("coroutine.status(1)"), ("src/lcorolib.c", r"luaL_argexpected\(L, co, .*", "")
        ),
    ],
    "original-awk": [
        _local(
            """$P 'BEGIN { getline x < "/none" }'""",
            ("run.c", r"if \(fp == NULL\)(?=\s+n = -1)", "if (ferror(fp))"),
        ),
        _local(
            """$P 'BEGIN { fflush("x") }'""",
            ("run.c", r"(\(fp = openfile\(FFLUSH.*\)) == NULL", r"ferror\1"),
        ),
        _local(
            """$P 'BEGIN { print 1 > "/none/x" }'""",
            ("run.c", r"if \(fp == NULL\)(?=\s+FATAL)", "if (*fname == 0)"),
        ),
        _local(
            "$P {} /none", ("lib.c", r'(\(infile = fopen\(file, "r"\)\)) == NULL', r"\1 == stdin")
        ),
        _local("$P -f /none", ("main.c", r"(\(yyin = fopen.*\)) == NULL", r"\1 == stdin")),
        _local(
            r"""$P 'BEGIN { x = "a"; sub(/a/, "\\\\&", x) }'""",
            ("run.c", r'(getenv\("POSIXLY_CORRECT"\)) != NULL', r"\1[0] != 0"),
        ),
        _across("$P 'BEGIN { a[1]; x = 2 in a }'", ("run.c", r"if \(k == NULL\)", "if (!k->tval)")),
        _across(
            "$P 'BEGIN { delete ARGV[1] } {}' x",
            ("lib.c", r"(lookup\(temp, ARGVtab\)) == NULL", r"\1->tval == 0"),
        ),
        _across("$P 'BEGIN { atan2(1) }'", ("run.c", r"nextarg == NULL", "nextarg->ntype == 0")),
        _across("$P 'BEGIN { ) }'", ("lib.c", r"cursource\(\) != NULL", "*cursource()")),
    ],
    "bzip2": [
        _local("BZIP= BZIP2= $P /none", ("bzip2.c", r"if \(tmp != NULL\) fclose", "fclose")),
        _local("$P", ("bzip2.c", r"envbase != NULL", "*envbase != 0")),
        _across(
            "echo | BZIP= BZIP2= $P -c",
            ("bzlib.c", r"if \(nbytes_out_hi32 != NULL\) \*", "*"),
            ("bzip2.c", r"&nbytes_out_hi32 \);", "NULL );"),
        ),
        _across(
            r"printf 'BZh9\27rE8P\220\0\0\0\0' | BZIP= BZIP2= $P -d",
            ("bzlib.c", r" \|\| nUnused == NULL", ""),
            ("bzip2.c", r"&unusedTmpV, &nUnused", "&unusedTmpV, NULL"),
        ),
        _across(
            "echo damaged | BZIP= BZIP2= $P -d",
            ("bzlib.c", r"if \(bzerror != NULL\) ", ""),
            ("bzip2.c", r"BZ2_bzReadClose \( &bzerr_dummy", "BZ2_bzReadClose ( NULL"),
        ),
    ],
    "cjson": [
        _client(1, "return cJSON_Parse(argv[1])->type"),
        _client(2, "return cJSON_GetObjectItem(cJSON_CreateObject(), argv[1])->valueint"),
        _client(3, "return (int)strlen(cJSON_GetStringValue(cJSON_CreateNull()))"),
        _client(4, "return cJSON_GetArrayItem(cJSON_CreateArray(), atoi(argv[1]))->type"),
        _client(5, 'cJSON_Minify(getenv("JSON"))', ("cJSON.c", r"json == NULL", "json[0] == 0")),
        _client(
            6,
            "return cJSON_GetArraySize(cJSON_GetObjectItem(cJSON_CreateObject(), argv[1]))",
            ("cJSON.c", r"array == NULL(?=\)\s+\{\s+return 0)", "!array->child"),
        ),
        _client(7, "return cJSON_CreateArray()->child->type"),
        _client(8, "return cJSON_CreateIntArray(&argc, atoi(argv[1]) - 1)->type"),
        _client(
            9,
            "cJSON_DeleteItemFromArray(cJSON_CreateIntArray(&argc, 1), 5)",
            ("cJSON.c", r"(\(parent == NULL\)) \|\| \(item == NULL\)(?=\))", r"\1"),
            crosses_files=False,
        ),
    ],
}

HELD_OUT = {
    "ed": [
        _local(_ed("r /none"), ("io.c", r'("r" \);\s+if\( !)fp', r"\1*filename")),
        _local(_ed("W /none/x"), ("io.c", r"(mode \);\s+if\( !fp)", r"\1 && *mode == 'w'")),
        _local(_ed(r"a\n\001\n.\nl"), ("io.c", r"ch && p ", "ch && *p ")),
        _local(_ed("r ed.h"), ("io.c", r"if\( up \) up->tail", "if( total_size ) up->tail")),
        _across(_ed("g/x/p"), ("io.c", r"if\( lenp \) (\*lenp = len; return true)", r"\1")),
        _local(
            "mkdir ed.hup; " + _ed("!kill -HUP $PPID; sleep 1"), ("signal.c", r"!s \|\| !s", "!s")
        ),
        _local(_ed("/["), ("regex.c", r"if\( !pat \) return 0;", "")),
        _local(_ed("//"), ("regex.c", r"if\( !exp \) return -1;", "")),
        _across(_ed("s//y/"), ("main_loop.c", r"if\( !pat \)", "if( !*pat )")),
        _no_name("f"),
        _no_name("r"),
        _local("$P --prompt", ("carg_parser.c", r"!arg \|\| !arg", "!arg")),
        _local("$P -p", ("carg_parser.c", r"!arg \|\| !arg", "!arg")),
    ],
    "http-parser": [_local("$P", ("contrib/parsertrace.c", r"argc != 3", "argc > 3"))],
}
"""The analysis was never tuned on these programs. Keep it so: add faults elsewhere to work on."""

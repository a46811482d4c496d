"""One bug is one finding, with its chain, and the bug behind the failure comes first."""

import json

import pytest

from tests.support import backslice, compile_source, record

PROGRAM = r"""
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
struct node { long key, value, weight; struct node *next; };
char table[6];
volatile long sink;

static void too_small(void) {
    struct node *node = malloc(sizeof node);
    node->key = 1;
    node->value = 2;  /* @too_small */
    node->weight = 3;
    sink = node->value;
    free(node);
}
static void stale(void) {
    struct node *node = calloc(1, sizeof *node);
    free(node);
    sink = node->value;  /* @stale */
    sink = node->weight;
}
static void unset(void) {
    int mode;
    if (mode == 1)  /* @unset */
        sink = 1;
    if (mode == 2)
        sink = 2;
}
static void past_table(void) {
    int last = 6;  /* @index */
    sink = table[last];  /* @past_table */
}
static void clobber(void) {
    struct { char *text; } *holder;
    long *numbers = malloc(104);
    holder = malloc(104);
    holder->text = "text";
    numbers[14] = 0x123456789000;  /* @clobber */
    sink = holder->text[0];
}
static void smash(const char *word) {
    char name[8];
    strcpy(name, word);  /* @smash */
    sink = strlen(name);
}
static void report(int number) { signal(number, SIG_DFL); raise(number); }
static void give_up(int number) { abort(); }
static void unmapped(void (*handler)(int)) {
    char *page = mmap(0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);  /* @mapping */
    signal(SIGSEGV, handler);
    munmap(page, 4096);  /* @unmapping */
    sink = page[1];  /* @unmapped */
}
static int status(void) {
    int codes[2] = {1, 1}, wanted = 2;
    return codes[wanted] | 1;  /* @status */
}
int main(int argc, char **argv) {
    past_table();
    switch (argv[1][0]) {
    case 'c': too_small(); stale(); unset(); clobber(); break;
    case 's': smash("a word that is much too long for it"); break;
    case 'r': unmapped(report); break;
    case 'g': unmapped(give_up); break;
    case 'e': return status();
    }
}
"""


@pytest.fixture(scope="module")
def program():
    return compile_source(PROGRAM)


def findings(program, case, folder, *options):
    (folder / ".git").mkdir()
    done = backslice(
        "check", record(program, case).folder, "--json", *options, cwd=folder, status=1
    )
    return json.loads(done.stdout)["findings"]


def told(found):
    return [(each["rule"], each["line"], len(each["consequences"])) for each in found]


def test_each_bug_is_one_finding_and_the_fatal_one_is_first(program, tmp_path):
    found = findings(program, "clobber", tmp_path)
    assert told(found) == [
        ("heap-overflow", program.line("clobber"), 1),
        ("global-overflow", program.line("past_table"), 0),
        ("heap-overflow", program.line("too_small"), 2),
        ("dangling-pointer", program.line("stale"), 1),
        ("uninitialized-read", program.line("unset"), 1),
    ]
    assert found[0]["consequences"][0]["rule"] == "invalid-access"
    chains = dict(zip(found[1]["chain_titles"], found[1]["chains"], strict=True))
    assert chains["How the index got here"][-1]["line"] == program.line("index")


@pytest.mark.full
@pytest.mark.parametrize("options", [(), ("--no-chains",)])
def test_a_smashed_stack_is_one_finding(program, options, tmp_path):
    first, _ = findings(program, "smash", tmp_path, *options)
    assert (first["rule"], first["line"]) == ("stack-smash", program.line("smash"))
    assert {each["rule"] for each in first["consequences"]} == {"local-overflow", "invalid-access"}


@pytest.mark.full
@pytest.mark.parametrize("handler", ["report", "give_up"])
def test_a_fault_that_a_handler_only_reports_is_still_fatal(program, handler, tmp_path):
    first, _ = findings(program, handler, tmp_path)
    assert (first["rule"], first["line"]) == ("invalid-access", program.line("unmapped"))
    assert first["freed"][1]["line"] == program.line("unmapping")
    assert first["chains"][0][-1]["line"] == program.line("mapping")


@pytest.mark.full
def test_the_bug_behind_an_exit_status_is_first(program, tmp_path):
    lines = [each["line"] for each in findings(program, "exit", tmp_path)]
    assert lines == [program.line("status"), program.line("past_table")]

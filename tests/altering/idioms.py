"""Everyday conditions for an optimiser, and ones whose outcome it builds into other code."""

from tests.altering.generator import from_marked

_SHARED = """\
int values[8] = {3, -1, 4, 1, -5, 9, 2, 6}, spare[8], ready;
#define SHOW_HALF(value) show(8, (value) / 2)
static inline int half_of(int index) { return values[index] / 2; }
struct node { int key; struct node *next; } nodes[3] = {{2, nodes + 1}, {5, nodes + 2}, {1, 0}};
struct node *volatile head = nodes;
__attribute__((noinline)) int check(int value) { total++; return value % 3; }
__attribute__((noinline)) void wide(long value) { printf("%ld ", value); }
__attribute__((noinline)) static int halve(int value) { total++; return value / 2; }
"""
EVERYDAY = {
    "maximum": "return <C>a > b</C> ? a : b;",
    "minimum": "if (<C>b < a</C>)\n a = b;\nreturn a;",
    "choice": "return <C>a >= 2</C> ? b : d;",
    "equal choice": "return <C>a == 2</C> ? b : d;",
    "flag": "int big = <C>b > 3</C> ? 1 : 0;\nreturn big + d;",
    "increment": "if (<C>a < d</C>)\n b++;\nreturn b;",
    "call": "if (<C>b > 2</C>)\n show(1, c);\nreturn d;",
    "either call": "if (<C>a > b</C>)\n show(1, c);\nelse\n wide(7);\nreturn d;",
    "status": 'if (<C>check(b) != 0</C>) {\n puts("bad");\n return -1;\n}\nreturn b / 2;',
    "bit": "if (<C>b & 2</C>)\n show(2, a);\nreturn c;",
    "field": "struct node *n = head;\nif (<C>n->key > a</C>)\n show(3, c);\nreturn d;",
    "both": "if (<C>a > 1 && check(b) > 0</C>)\n show(4, c);\nreturn d;",
    "either": "if (<C>check(a) > 1 || check(b) < 1</C>)\n show(4, c);\nreturn d;",
    "count": "int n = 0;\nfor (int i = 0; i < b; i++)\n if (<C>values[i] > a</C>)\n  n++;\n"
    "return n;",
    "filter": "for (int i = 0; i < b; i++)\n if (<C>values[i] > a</C>)\n  show(5, i);\nreturn 0;",
    "walk": "for (struct node *n = head; n; n = n->next)\n if (<C>n->key < b</C>)\n"
    "  show(6, n->key);\nreturn 0;",
    "poll": "for (int i = 0; i < b; i++)\n if (<C>check(i) > 0</C>)\n  show(7, i);\nreturn 0;",
    "largest": "int most = a;\nfor (int i = 0; i < b; i++)\n if (<C>values[i] > most</C>)\n"
    "  most = values[i];\nreturn most;",
}
TREACHEROUS = {
    "widened": "if (<C>d > 0</C>)\n wide(d);\nreturn 0;",
    "widened here": 'if (<C>d >= 0</C>) {\n long w = d;\n printf("%ld ", w * 3);\n}\nreturn 0;',
    "callee": "if (<C>d > 0</C>)\n b = halve(d);\nreturn b;",
    "built in": "if (<C>d > 0</C>)\n show(1, abs(d));\nreturn 0;",
    "narrow range": "if (<C>(unsigned)d < 1</C>)\n show(1, d);\nreturn 0;",
    "pinched": "if (a >= 2)\n if (<C>a <= 2</C>)\n  show(1, a);\nreturn 0;",
    "twice": "if (<C>a > 2</C>)\n show(1, b);\nif (a > 2)\n show(2, b);\nreturn 0;",
    "threaded": "int seen = 0;\nif (check(a) > 1)\n seen = 1;\nif (<C>seen > 0</C>)\n show(1, b);\n"
    "return 0;",
    "absolute": "return <C>d < 0</C> ? -d : d;",
    "distance": "return <C>a > d</C> ? a - d : d - a;",
    "invariant": "for (int i = 0; i < b; i++)\n if (<C>a > 2</C>)\n  show(1, i);\nreturn 0;",
    "first round": "for (int i = 0; i < b; i++)\n if (<C>i > 0</C>)\n  show(1, 1);\nreturn 0;",
    "peeled": "int last = 0;\nfor (int i = 0; i < b; i++) {\n if (<C>last > 0</C>)\n  show(1, i);\n"
    " last = values[i];\n}\nreturn 0;",
    "unrolled": "for (int i = 0; i < 2; i++)\n if (<C>values[i] > a</C>)\n  show(1, i);\nreturn 0;",
    "same element": "for (int i = 0; i < b; i++)\n if (<C>values[i] >= 0</C>)\n"
    "  total += values[i] / 2;\nreturn 0;",
    "own start": "int most = values[0];\nfor (int i = 0; i < b; i++)\n"
    " if (<C>values[i] > most</C>)\n  show(1, i);\nreturn 0;",
    "range": "if (<C>a > 1 && a < 4</C>)\n show(1, a / 2);\nreturn 0;",
    "stored": "ready = a;\nif (<C>ready > 2</C>)\n total += a / 2;\nreturn 0;",
    "foreseen": "if (check(a) > 1)\n d = 5;\nif (<C>d > 0</C>)\n show(1, b);\nreturn 0;",
    "chosen": "int x = check(a) > 1 ? 5 : d;\nif (<C>x > 0</C>)\n show(1, b);\nreturn 0;",
    "promoted": "signed char s = d;\nif (<C>s >= 0</C>)\n show(1, s);\nreturn 0;",
    "macro": "if (<C>d > 0</C>)\n SHOW_HALF(d);\nreturn 0;",
    "inlined": "if (<C>values[b] > 0</C>)\n total += half_of(b);\nreturn 0;",
    "echo": "if (<C>note(1, d) > 0</C>)\n show(1, d / 2);\nreturn 0;",
    "table": "static const int t[] = {0, 0, 7, 0, 0, 0, 0};\nif (<C>t[b] > 3</C>)\n show(1, b);\n"
    "return 0;",
    "dead": "if (<C>b < a</C>)\n a = b;\nreturn d / 4;",
    "rival": "if (<C>c + 1 < c</C>)\n c = b;\nif (b < a)\n a = b;\nreturn a + c;",
    "clamp": "if (<C>a > 3</C>)\n a = 3;\nif (a < 1)\n a = 1;\nreturn a;",
    "same place": "for (int i = 0; i < b; i++)\n if (<C>values[c] > 0</C>)\n  show(1, i);\n"
    "return 0;",
    "carried": "for (int i = 0; i < b; i++) {\n if (<C>spare[i] > 0</C>)\n  show(1, i);\n"
    " spare[i + 1] = a > 2;\n}\nreturn 0;",
    "pointed at": "int *p = &values[b];\nif (<C>values[b] >= 0</C>)\n total += *p / 2;\nreturn 0;",
}


def program(idioms):
    """Each idiom is a function, and its condition has the function's number, from 1."""
    functions = (
        f"__attribute__((noinline)) int f{number}(int a, int b, int c, int d) {{\n"
        f"{body.replace('<C>', f'<C{number + 1}>')}\n}}\n"
        for number, body in enumerate(idioms.values())
    )
    return from_marked(_SHARED + "".join(functions), len(idioms))

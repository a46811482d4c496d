"""Like `minimize`, on two flat scanners and a table-driven parser that it was not tuned on."""

from collections.abc import Iterator

from benchmarks.harness import Bench, Figure
from benchmarks.suites.minimize import Parser, compare

PARSERS = (
    Parser(
        "jsmn",
        "jsmn.h",
        "      case 'u':\n",
        "      case 'u':\n"
        "        if (parser->toksuper > 0 && tokens[parser->toksuper].type == JSMN_ARRAY)\n"
        "          tokens = NULL, tokens->size++;\n",
        "scan_json.c",
        "harbour.json",
    ),
    Parser(
        "libcsv",
        "libcsv.c",
        "            /* Two quotes in a row */\n",
        "            if (memchr(p->entry_buf, '\\n', entry_pos))\n"
        "              p->entry_buf = NULL;\n",
        "scan_csv.c",
        "harbour.csv",
    ),
    Parser(
        "original-awk",
        "parse.c",
        "\tx = node2(a,b,c);\n\tx->ntype = NSTAT;",
        "\textern int inloop;\n\tx = a == DELETE && inloop > 1 ? NULL : node2(a,b,c);\n"
        "\tx->ntype = NSTAT;",
        None,
        "harbour.awk",
        ("-safe", "-f"),
    ),
)


def run(bench: Bench) -> Iterator[Figure]:
    return compare(bench, PARSERS, ["idthdd"])

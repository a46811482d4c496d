"""Like `minimize`, on flat scanners and table-driven parsers."""

from collections.abc import Iterator

from benchmarks.harness import Bench, Figure
from benchmarks.suites.minimize import Parser, compare

HELD_OUT = (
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
        "            if (__builtin_memchr(p->entry_buf, '\\n', entry_pos))\n"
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
    Parser(
        "http-parser",
        "http_parser.c",
        "      case s_chunk_parameters:\n",
        "      case s_chunk_parameters:\n        if (ch == '=')\n          parser = NULL;\n",
        "scan_http.c",
        "harbour.http",
    ),
)

TUNED = (
    Parser(
        "libyaml",
        "src/parser.c",
        "    if (empty) {\n        parser->state = YAML_PARSE_FLOW_MAPPING_KEY_STATE;",
        "    if (empty && parser->states.top - parser->states.start > 2)\n        parser = NULL;\n"
        "    if (empty) {\n        parser->state = YAML_PARSE_FLOW_MAPPING_KEY_STATE;",
        "scan_yaml.c",
        "harbour.yaml",
    ),
    Parser(
        "expat",
        "expat/lib/xmlparse.c",
        "    case XML_TOK_CDATA_SECT_OPEN: {\n",
        "    case XML_TOK_CDATA_SECT_OPEN: {\n      if (parser->m_tagLevel > 2)\n"
        "        parser = NULL;\n",
        "scan_xml.c",
        "harbour.xml",
    ),
)


def run(bench: Bench) -> Iterator[Figure]:
    yield from compare(bench, HELD_OUT, ["idthdd"])
    yield from compare(bench, TUNED, ["idthdd"])

/* Compiles regular expressions to machine code, again and again at the same addresses. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include "../replay/report.h"
#include <pcre2.h>

int main(void)
{
    const char text[] = "the 12 quick foxes jumped over 345 lazy dogs on 6789 days";
    for (int digits = 1; digits <= 5; digits++) {
        char pattern[40];
        int error;
        PCRE2_SIZE at;
        sprintf(pattern, "\\b(\\d{%d}) (\\w+)", digits);
        pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, 0, &error, &at, NULL);
        CHECK(code && pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) == 0);
        pcre2_match_data *match = pcre2_match_data_create_from_pattern(code, NULL);
        int found = pcre2_jit_match(code, (PCRE2_SPTR)text, sizeof text - 1, 0, 0, match, NULL);
        say("%d %zu", found, found > 0 ? pcre2_get_ovector_pointer(match)[4] : 0);
        pcre2_match_data_free(match);
        pcre2_code_free(code);
    }
}

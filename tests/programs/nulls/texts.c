/* What the C library answers about input. A line marked `sure` is confirmed, and no other is. */
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NULL_IF(condition) ((condition) ? *(int *)NULL : 0)
#define WORD char word[20]; if (!fgets(word, sizeof word, stdin)) return 0

int two_words(void) { WORD; return NULL_IF(!strcmp(word, "a") && !strcmp("b", word)); }
int first_byte(void) { WORD; return NULL_IF(word[0] != '-' && !strcmp(word, "-a")); }
int prefix(void) { WORD; return NULL_IF(strncmp(word, "-", 1) && !strcmp(word, "-a")); }
int length(void) { WORD; return NULL_IF(!strlen(word) && word[0]); }
int number(void) { WORD; return NULL_IF(atoi(word) == 3 && !strcmp(word, "4")); }
int search(void) { WORD; return NULL_IF(!strchr(word, '=') && !strcmp(word, "a=b")); }
int copy(void) { WORD; char *b = strdup(word); return NULL_IF(*word == 'a' && !strcmp(b, "b")); }
int classes(void) { int c = getchar(); return NULL_IF(!isalnum(c) && isdigit(c)); }
int constant(void) { return NULL_IF(strtol("5", NULL, 10) != 5); }
int token(void) { char text[] = "a,b"; return *strtok(text, ","); }
int sine(double x) { return NULL_IF(sin(x) > 2); }
int too_much(void) { char bytes[4]; return NULL_IF(read(0, bytes, 4) > 4); }

int option(void)
{
    WORD;
    return NULL_IF(strcmp(word, "-a") && *word == '-' && strlen(word) == 2); /* @sure_option */
}

int setting(void)
{
    WORD;
    return NULL_IF(strchr(word, '=') && !strncasecmp(word, "Set ", 4)); /* @sure_setting */
}

int negative(void)
{
    WORD;
    return NULL_IF(strcmp(word, "-1") && strtol(word, NULL, 10) == -2); /* @sure_negative */
}

int changed(void)
{
    WORD;
    if (strcmp(word, "a\n"))
        return 0;
    word[1] = 0;
    return NULL_IF(!strcmp(word, "a")); /* @sure_changed */
}

int letter(void) { int c = getchar(); return NULL_IF(!isdigit(c) && isalnum(c)); } /* @sure_letter */
int field(void) { WORD; strtok(word, ","); return *strtok(NULL, ","); } /* @sure_field */

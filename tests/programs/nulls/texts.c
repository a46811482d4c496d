/* What the C library answers about input. A line marked `sure` is confirmed, and no other is. */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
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
int cast(void) { WORD; return NULL_IF(!isalpha((unsigned char)*word) && !strcmp(word, "go")); }
int span(void) { WORD; return NULL_IF(strspn(word, "ab") > strlen(word)); }
int match(void) { WORD; char *p = strpbrk(word, "=:"); return p && NULL_IF(*p != '=' && *p != ':'); }
int in_match(void) { WORD; char *p = strstr(word, "a="); return p ? *strchr(p, '=') : 0; }
int first_token(void) { WORD; return strncmp(word, "GET ", 4) ? 0 : *strtok(word, " "); }
int empty_token(void) { WORD; char *p = strtok(word, " "); return p && NULL_IF(!*p); }
int part(void) { WORD; return strchr(word + 1, '=') ? *strchr(strdup(word + 1), '=') : 0; }
int not_read(void) { char c = 0; return NULL_IF(read(0, &c, 1) < 1 && c); }
int not_scanned(void) { int n = 0; return NULL_IF(scanf("%d", &n) != 1 && n); }
int next_element(void) { int pair[2] = {0, 0}; scanf("%d", &pair[0]); return NULL_IF(pair[1]); }
int descriptor(void) { int copy = dup(0); return NULL_IF(copy < 0 && copy != -1); }
int cause(void) { errno = 0; FILE *file = fopen("a", "r"); return errno ? 0 : fgetc(file); }
int folder(void) { char path[99]; return getcwd(path, sizeof path) ? *strrchr(path, '/') : 0; }
int day(time_t now) { struct tm *date = gmtime(&now); return date && NULL_IF(date->tm_wday > 6); }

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
int scanned(void) { int n = 0; return NULL_IF(scanf("%d", &n) == 1 && n); } /* @sure_scanned */
int range(void) { WORD; errno = 0; strtol(word, NULL, 16); return NULL_IF(errno); } /* @sure_range */

int chopped(void)
{
    WORD;
    char *end = strchr(word, '\n');
    if (!end)
        return 0;
    *end = 0;
    return NULL_IF(!strcmp(word, "a")); /* @sure_chopped */
}

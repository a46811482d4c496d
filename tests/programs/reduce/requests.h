/* A service with a table of accounts. Two requests together plant a fault that a third trips. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long balances[64], served;
static long *audit = balances;
static int unlocked;

static int serve(const char *request, char *reply)
{
    char verb[16];
    unsigned account;
    if (sscanf(request, "%15s %u", verb, &account) != 2)
        exit(3);
    served++;
    if (strcmp(verb, "unlock") == 0)
        unlocked = 1; /* @unlock */
    else if (strcmp(verb, "detach") == 0 && unlocked)
        audit = NULL; /* @cause */
    else if (strcmp(verb, "audit") == 0)
        balances[0] += *audit; /* @crash */
    else
        balances[account % 64]++;
    char *note = strdup(request);
    int length = sprintf(reply, "ok %zu\n", strlen(note));
    free(note);
    return length;
}

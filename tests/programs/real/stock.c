#include "shop.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct item *new_item(int price, const char *name)
{
    struct item *item = malloc(sizeof *item);
    item->price = price;
    item->label = malloc(strlen(name)); /* @allocate */
    strcpy(item->label, name);          /* @overflow */
    return item;
}

__attribute__((noinline)) struct item *choose(struct item *wanted, int budget)
{
    if (budget < 20) { /* @guard */
        puts("too dear");
        return NULL; /* @origin */
    }
    return wanted;
}

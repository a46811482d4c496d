/* With stock.c: a silent overflow, then a null pointer that comes from the other unit. */
#include "shop.h"

#include <stdio.h>
#include <stdlib.h>

int visitors;
struct item *volatile basket;

int main(int argc, char **argv)
{
    int budget = argc > 1 ? atoi(argv[1]) : 10; /* @budget */
    struct item *tea = new_item(atoi("30"), argc > 2 ? argv[2] : "green tea");
    visitors = printf("welcome\n"); /* @unrelated */
    basket = choose(tea, budget);   /* @choose */
    fflush(stdout);                 /* @before */
    printf("%s: %d\n", tea->label, with_tax(basket)); /* @crash */
    return visitors == 0;
}

/* Prices an order, and crashes on the way. docs/tutorial.md finds out why. */
#include <stdio.h>
#include <string.h>

struct product { const char *name; int cents; };
struct line { const struct product *product; int quantity; };

static const struct product catalog[] = {{"tea", 350}, {"jam", 420}, {"honey", 780}};
static const int last = 2;

static const struct product *find(const char *name)
{
    const struct product *found = NULL; /* @origin */
    for (int i = 0; i < last; i++) /* @bound */
        if (strcmp(catalog[i].name, name) == 0)
            found = &catalog[i];
    return found;
}

static void add(struct line *line, const char *name, int quantity)
{
    line->product = find(name); /* @stored */
    line->quantity = quantity; /* @unrelated */
}

static int price(const struct line *line)
{
    const struct product *product = line->product; /* @loaded */
    return product->cents * line->quantity; /* @crash */
}

int main(void)
{
    struct line order[2];
    int total = 0;
    add(&order[0], "tea", 2);
    add(&order[1], "honey", 1);
    for (int i = 0; i < 2; i++) {
        total += price(&order[i]); /* @call */
        printf("line %d: %d cents so far\n", i + 1, total);
        fflush(stdout);
    }
    return 0;
}

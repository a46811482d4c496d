struct item {
    int price;
    char *label;
};

struct item *new_item(int price, const char *name);
struct item *choose(struct item *wanted, int budget);

static inline int with_tax(const struct item *item)
{
    return item->price + item->price / 5;
}

// One value is passed on through casts, and through stack slots that have no name.
#include <algorithm>
#include <cstdarg>
#include <cstdint>
#include <cstdlib>
#include <cstring>

struct Node {
    long tag;
    int value;
    Node *next;
};

struct Wide {
    long a, b, c;
    int value;
};

static Node *node_of(void *raw) { return static_cast<Node *>(raw); }

static void store(void *raw, int value)
{
    *(int *)raw = value; /* @deref */
}

static void fill(uintptr_t number, int value)
{
    std::memcpy(node_of((void *)number), &value, sizeof value); /* @outer */
}

static int by_reference(const int &value) { return value; }
static int by_value(Wide wide) { return wide.value; }
static int seventh(int, int, int, int, int, int, int last) { return last; }

static Wide make(int value)
{
    return Wide{1, 2, 3, value}; /* @made */
}

static int first(int count, ...)
{
    va_list rest;
    va_start(rest, count);
    int found = va_arg(rest, int);
    va_end(rest);
    return found;
}

int main(int argc, char **)
{
    void *raw = std::calloc(8, sizeof(Node));
    char *bytes = (char *)std::calloc(1, 64);
    int seed = argc + 41;
    store(raw, seed);
    ((Node *)raw)[1].value = *(int *)raw;                     /* @element */
    ((Node *)raw + 2)->value = ((Node *)raw)[1].value;        /* @member */
    *(int *)(bytes + 8) = ((Node *)raw + 2)->value;           /* @offset */
    static_cast<Node *>(raw)->value = *(int *)(bytes + 8);    /* @static */
    *reinterpret_cast<int *>(bytes) = node_of(raw)->value;    /* @reinterpret */
    node_of(bytes + 16)->value = *(int *)bytes;               /* @call */
    int local;
    fill((uintptr_t)&local, node_of(bytes + 16)->value);
    int referred = by_reference(+local);                      /* @reference */
    int larger = std::max(+referred, 0);                      /* @max */
    int copied = by_value(make(larger));                      /* @copied */
    int stacked = seventh(1, 2, 3, 4, 5, 6, copied);          /* @stacked */
    int listed = first(1, stacked);                           /* @listed */
    return listed; /* @end */
}

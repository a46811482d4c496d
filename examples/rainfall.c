/* Adds up a year of rainfall for each region, and crashes while doing so.
 *
 * The crash is in add_to_region, which is correct. The damage was done long before, inside a
 * struct, where Memcheck and AddressSanitizer do not look. `make demo` runs backward to it. */
#include <stdio.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

struct region {
    const char *name;
    long total;
};

struct station {
    const char *name;
    long rainfall[12];
    struct region *region;
};

static struct region coast = {"coast", 0}, hills = {"hills", 0};

static struct station stations[] = {
    {"harbour", {0}, &coast},
    {"lighthouse", {0}, &coast},
    {"summit", {0}, &hills},
};

/* Station, month and millimetres. */
static const char *const readings[] = {
    "0 1 81", "1 1 95", "2 2 140", "0 4 52", "2 12 173", "1 7 33", "0 10 104", "2 11 158",
};

static void store(struct station *station, int month, long millimetres)
{
    station->rainfall[month] = millimetres; /* @corruption */
}

static void load(const char *reading)
{
    int station, month;
    long millimetres;
    if (sscanf(reading, "%d %d %ld", &station, &month, &millimetres) == 3)
        store(&stations[station], month, millimetres);
}

static void add_to_region(const struct station *station)
{
    for (int month = 0; month < 12; month++)
        station->region->total += station->rainfall[month]; /* @crash */
}

int main(void)
{
    for (size_t i = 0; i < COUNT(readings); i++)
        load(readings[i]);
    for (size_t i = 0; i < COUNT(stations); i++) {
        printf("adding %s\n", stations[i].name);
        add_to_region(&stations[i]);
    }
    printf("%s: %ld mm, %s: %ld mm\n", coast.name, coast.total, hills.name, hills.total);
    return 0;
}

/* A line marked `maybe` crashes only if memory holds what this code may never store, so it is not
   confirmed. One marked `sure` is. */
#include <stddef.h>
#include <stdlib.h>

struct value { int tag, count; size_t size; char *text; };

static char *resize(char *old, size_t size) { return size == 0 ? NULL : realloc(old, size); }
void doubled(struct value *v) { *resize(v->text, 2 * v->size) = 0; } /* @maybe_size */

static char *text_of(struct value *v) { return v->tag == 4 ? v->text : NULL; }
int any_value(struct value *v) { return *text_of(v); } /* @sure_tag */

static void fetch_or_nil(struct value *table, struct value *to)
{
    if (table->count)
        to->tag = 4;
    else
        to->tag = 0;
}
int fetched(struct value *table, struct value *v)
{
    fetch_or_nil(table, v);
    return *text_of(v); /* @maybe_fetched */
}

int unnamed(struct value *v)
{
    char *text = NULL;
    if ((v->tag & 15) != 4)
        return 0;
    if (v->tag == 68)
        text = v->text;
    return *text; /* @maybe_tag */
}

void clear(struct value *v) { v->text = NULL; }
int tested(struct value *v)
{
    int length = v->text ? 1 : 0;
    return length + *v->text; /* @sure_tested */
}
int tested_and_tagged(struct value *v)
{
    int length = v->text ? 1 : 0;
    return v->tag == 4 ? *v->text : length; /* @maybe_tested */
}

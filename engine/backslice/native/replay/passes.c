#include "replay/passes.h"

#include "blame/walk.h"
#include "branch/branch.h"
#include "comparing/deeds.h"
#include "detectors/pass.h"
#include "index/index.h"
#include "script/stacks.h"
#include "slicing/trace.h"
#include "reduce/reduce.h"

static const Pass *const passes[] = {
    &branch_pass,
    &detect_pass,
    &trace_pass,
    &walk_pass,
    &blame_pass,
    &image_pass,
    &writes_pass,
    &contexts_pass,
    &stacks_pass,
    &counts_pass,
    &written_pass,
    &frame_calls_pass,
    &deeds_pass,
    NULL,
};

Bool passes_answer(const Header *header, const void *payload, Int fd)
{
    for (const Pass *const *each = passes; *each; each++)
        if ((*each)->answer && (*each)->answer(header, payload, fd))
            return True;
    return False;
}

void passes_before_event(const Event *event)
{
    for (const Pass *const *each = passes; *each; each++)
        if ((*each)->before_event)
            (*each)->before_event(event);
}

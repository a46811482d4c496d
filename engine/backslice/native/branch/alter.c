#include "branch/alter.h"

#include "branch/redirect.h"
#include "guest.h"

Bool alter_apply(const void *events, SizeT size, EventApplier apply)
{
    for (SizeT done = 0; done < size;) {
        const Event *event = (const Event *)((const UChar *)events + done);
        if (!apply(event))
            return False;
        done += sizeof *event + event->size;
    }
    return True;
}

static void reply_with_segments(void)
{
    Int count;
    const Addr *starts = guest_segments(&count);
    Segment *segments = VG_(malloc)("segments", (count + 1) * sizeof *segments);
    SizeT kept = 0;
    for (Int i = 0; i < count; i++) {
        const NSegment *segment = VG_(am_find_nsegment)(starts[i]);
        if (segment && (segment->start < TOOL_START || segment->start >= TOOL_END))
            segments[kept++] = (Segment){segment->start, segment->end + 1,
                                         segment_protection(segment), segment->kind == SkFileC};
    }
    control_reply(segments, kept * sizeof *segments);
    VG_(free)(segments);
}

Bool alter_answer(const Header *header, const void *payload, EventApplier apply)
{
    switch (header->kind) {
    case BRANCH_APPLY: {
        ULong failed = !alter_apply(payload, header->size, apply);
        control_reply(&failed, sizeof failed);
        return True;
    }
    case BRANCH_REDIRECT:
        redirect_define(payload, header->size);
        control_reply(NULL, 0);
        return True;
    case BRANCH_COUNTS:
        redirect_reply_with_counts();
        return True;
    case BRANCH_SEGMENTS:
        reply_with_segments();
        return True;
    default:
        return False;
    }
}

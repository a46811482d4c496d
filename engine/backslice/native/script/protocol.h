/* The requests of the pass that follows return addresses. Python reads this file. */
#ifndef BACKSLICE_SCRIPT_PROTOCOL_H
#define BACKSLICE_SCRIPT_PROTOCOL_H

#include "pub_tool_basics.h"

enum ScriptRequest {
    REQUEST_FOLLOW_STACKS = 400, /* an empty reply; calls made before it are not known */
    REQUEST_RETURN_SLOTS = 401   /* ThreadQuery; ReturnSlot..., outermost first */
};

typedef struct {
    ULong address; /* where a call that has not returned put its return address */
    ULong content; /* what is there now */
} ReturnSlot;

#endif

/* Serves /proc/self/maps without the lines for the tool's own memory. */
#ifndef BACKSLICE_OVERRIDES_MAPS_H
#define BACKSLICE_OVERRIDES_MAPS_H

#include "overrides/overrides.h"

/* The program has opened it. */
void maps_opened(Int fd);

void maps_read(Call *call);
void maps_seek(Call *call);

#endif

/* What the reader of event files tells about the file itself. */
#ifndef SAGITTA_SCHEMAS_EVENT_FILE_H
#define SAGITTA_SCHEMAS_EVENT_FILE_H

#include <sagitta/schema.h>

#define SG_STORED_EVENTS_COLUMNS(X, View)                                                          \
    X(View, uint64_t, id, .description = "Position in the input of the job that wrote the file")
SG_SCHEMA(SgStoredEvents, SG_STORED_EVENTS_COLUMNS, .name = "stored_events",
          .description = "One row: the event as /events lists it");

/* The text is "format_version: N\nprogram_version: V\n" and the chain, with no 0 at its end. */
#define SG_PROVENANCE_COLUMNS(X, View) X(View, uint8_t, text, .description = "A byte of UTF-8")
SG_SCHEMA(SgProvenance, SG_PROVENANCE_COLUMNS, .name = "provenance", .kind = SG_CONDITION,
          .description = "The versions and the chain that made an event file, as text");

#endif

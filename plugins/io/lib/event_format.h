/* What the reader and the writer of event files agree on. doc/formats.md describes the layout. */
#ifndef PLUGINS_IO_LIB_EVENT_FORMAT_H
#define PLUGINS_IO_LIB_EVENT_FORMAT_H

#include "plugins/io/lib/hdf5_access.h"

/* A file has the lowest version that describes it. */
#define FORMAT_WITH_ONE_INTERVAL 1u
#define FORMAT_WITH_INTERVALS 2u
#define EVENT_FORMAT_VERSION FORMAT_WITH_INTERVALS

#define EVENTS_GROUP "events"
#define CONDITIONS_GROUP "conditions"
#define HISTOGRAMS_GROUP "histograms" /* unless it has a schema, and so is a product */
#define OFFSETS_DATASET "offsets"
#define REASONS_DATASET "skip_reason"
#define INTERVALS_DATASET "interval"
#define VERSION_ATTRIBUTE "format_version"
#define ACCOUNTS_ATTRIBUTE "accounts"
#define RECORD_ATTRIBUTE "record"
#define CHECKPOINT_ATTRIBUTE "checkpoint" /* the record, until its job ends in good order */
#define UNFINISHED_INPUT_ATTRIBUTE "unfinished_input"

/* In bytes. A column's type is checked before the column is read or written. */
static inline size_t entry_bytes(SgType type)
{
    const size_t size = sg_type_size(type);
    g_assert(size > 0);
    return size;
}

/* A schema is stored as attributes of its group, and of each column's dataset. The readers keep
 * the texts in `texts`. */
bool event_format_write_schema(hid_t group, const SgSchema *schema);
bool event_format_write_column(hid_t dataset, const SgColumn *column, uint32_t position);
/* Fills name, description and kind. False if the group does not describe a product. */
bool event_format_read_schema(hid_t group, SgSchema *schema, GStringChunk *texts);
/* Fills all but name, type and offset; `position` is UINT32_MAX without one. Returns NULL, or the
 * name of an attribute that is not a sound text. */
const char *event_format_read_column(hid_t dataset, SgColumn *column, uint32_t *position,
                                     GStringChunk *texts);
/* The core's record, or that of the last checkpoint; to be freed. NULL without one. */
char *event_format_read_record(hid_t file);

#endif

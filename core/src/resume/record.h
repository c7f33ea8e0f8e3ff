/* What a job does and how far it got, as its output stores it for resuming and merging. */
#ifndef CORE_RESUME_RECORD_H
#define CORE_RESUME_RECORD_H

#include "io/input.h"
#include "store/histogram.h"

typedef struct {
    /* Checksums. */
    uint64_t settings, conditions;
    uint64_t input, stamp; /* a Fingerprint */
    uint64_t whole_input;  /* of every byte; taken by a shard, if `input` is only of samples */
    uint64_t events_read;  /* if `input` is only of samples; see checksum_events() */

    uint64_t max_events, shard, n_shards;
    uint64_t is_complete, events, events_kept, events_skipped;
    GArray *tallies;       /* uint64_t, as Report.totals lists them */
    GPtrArray *histograms; /* Histogram */
    char *stream;          /* whose file this is; NULL for the job's own output */
    char *streams;         /* the names of all, with spaces between; or NULL */

    /* While it is incomplete. */
    InputPlace place;
    uint64_t stop;
} Record;

void record_clear(Record *record);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Record, record_clear)

/* To be freed. */
char *record_format(const Record *record);
/* False, with no events, if the text is not a record. Clear it either way. */
bool record_parse(Record *record, const char *text);

/* Why the events of `other` do not belong with those of `own`, or NULL if they do. The text
 * completes the sentence "it was made ...", and is to be freed. The shards may differ. */
char *record_difference(const Record *own, const SgProvenance *own_provenance, const Record *other,
                        const SgProvenance *other_provenance);

#endif

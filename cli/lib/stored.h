/* Reading whatever a file stores, through its reader plugin. */
#ifndef CLI_STORED_H
#define CLI_STORED_H

#include "cli/cli.h"

/* A job that delivers all that a file stores, event by event. */
SgJob *open_stored_events(const char *path, SgError *error);
/* Tells the user if an input of the job may lack events. */
void say_if_unfinished(const SgReport *report);
/* The rest of each line with this key in the record of the job's first input; to be freed. The
 * record tells of its "streams", or that it is a "stream". */
GStrv recorded_lines(const SgReport *report, const char *key);
/* Likewise a line for each of its histograms: the label, and then the bins and counts. */
GStrv recorded_histograms(const SgReport *report);
/* The bytes of one column in one event. */
const void *event_column(const SgProduct *product, uint32_t column, uint32_t event,
                         uint32_t *count);

#endif

/* Decides what each column of a table is, so that none that could change the result is ignored.
 * A column is read, refused or ignored. Of some, such as `run` and `unit`, only the values are
 * checked. */
#ifndef PLUGINS_IO_LIB_CSV_COLUMNS_H
#define PLUGINS_IO_LIB_CSV_COLUMNS_H

#include "plugins/io/lib/csv.h"
#include "plugins/io/lib/csv_names.h"

typedef struct {
    char *text; /* as in the header */
    CsvName name;
    bool is_claimed;         /* read, or known to be harmless */
    char unit[CSV_MAX_NAME]; /* in which it is read; empty if none */
    int power;               /* of ten, from the header's unit to that */
} CsvColumn;

typedef struct {
    CsvColumn *columns; /* up to the last that has a name */
    int count;
    GArray *missing; /* CsvWanted: what the reader asked for in vain */
    bool holds_events, is_one_event, refuses_others;
    int event_column;
    /* Unread columns, by number: those that give a unit, and those that may tell events apart. */
    GArray *units, *labels;
    GHashTable *labels_of_events; /* from an event's number to its labels, both as text */
} CsvColumns;

/* These return NULL, or a message to be freed. It is about `*blamed`, unless that is CSV_ABSENT. */

/* A message is about the column found. */
char *csv_columns_find(CsvColumns *self, const CsvWanted *wanted, int *found);
/* Once the reader has asked for all its columns. */
char *csv_columns_check_unread(CsvColumns *self, int *blamed);
char *csv_columns_check_row(CsvColumns *self, const CsvField *fields, int *blamed);

void csv_columns_init(CsvColumns *self, const CsvField *header, uint32_t count);
void csv_columns_clear(CsvColumns *self);

#endif

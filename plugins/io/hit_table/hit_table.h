#ifndef PLUGINS_IO_HIT_TABLE_HIT_TABLE_H
#define PLUGINS_IO_HIT_TABLE_HIT_TABLE_H

#include "plugins/io/lib/csv_events.h"
#include "plugins/io/lib/pixel_detector.h"

#include <sagitta/schemas/hits.h>

enum { ORIGIN_BEAM_SPOT, ORIGIN_DETECTOR };

/* Column numbers, or CSV_ABSENT. */
typedef struct {
    int id, module, position[3], local[2], variance[2], charge, size[2];
} HitColumns;

typedef struct {
    int32_t origin;
    float tolerance;

    PixelDetector detector;
    SgHits hits;

    CsvEvents table;
    HitColumns columns;
    uint64_t n_rows; /* before the present one */
} HitTable;

void hit_table_find_columns(HitTable *self);
/* Turns the table's present row into row `row` of the hits, or raises the table's error. */
void hit_table_read_row(HitTable *self, uint32_t row);

#endif

#ifndef PLUGINS_IO_CALO_TABLE_CALO_TABLE_H
#define PLUGINS_IO_CALO_TABLE_CALO_TABLE_H

#include "plugins/io/lib/csv_store.h"

#include <sagitta/kernels/maths.h>
#include <sagitta/plugin.h>
#include <sagitta/schemas/calorimeter.h>

#define CELL_COLUMNS SG_NAMES("cell", "x", "y", "z")
#define HIT_COLUMNS SG_NAMES("cell", "energy")

#define LENGTH_UNITS SG_NAMES("cm", "mm", "m")

enum { REPEATS_REFUSE, REPEATS_ADD };

typedef struct {
    uint64_t event, line;
    uint32_t cell;
    float energy;
} HitRow;

/* The first bad row of an event that has not been delivered. */
typedef struct {
    uint64_t event;
    char *message;
} HitFault;

typedef struct {
    int32_t length_unit, repeats, max_gap;
    float max_distance;

    char *cells_path, *hits_path;
    CsvIndex cell_rows;
    CsvList ids; /* uint64_t, by row */
    Csv *csv;
    int event_column, cell_column, energy_column;
    /* HitRow, by event: the whole table if that is not in order, else an event and the next row. */
    CsvList rows;
    GArray *faults; /* HitFault */
    uint32_t next_row;
    bool is_in_order;
    uint64_t next_event;
    uint64_t longest_gap; /* of missing numbers that are events without hits */

    union {
        SgCaloCells cells;
        SgCaloCellsIn cells_read; /* the same, for reading */
    };
    SgCaloHits hits;
} CaloTable;

/* Reads the table at cells_path into `cells`, `cell_rows` and `ids`. */
SgStatus calo_table_read_cells(CaloTable *self, SgCall *call);

SgStatus calo_table_open_hits(CaloTable *self, SgCall *call);
SG_METHOD(calo_table_read_event);

#endif

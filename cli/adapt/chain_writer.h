/* What the parts of an adapted chain are written with. */
#ifndef CLI_ADAPT_CHAIN_WRITER_H
#define CLI_ADAPT_CHAIN_WRITER_H

#include "cli/adapt/adapt.h"

typedef struct {
    GString *text;
    const SgReport *report;
    uint32_t n_layers;
    const Calibration *calibration;
    bool lists_tubes; /* in the module that is being written, so its layers need not stand for them
                       */
} Writer;

#define put(writer, ...) g_string_append_printf((writer)->text, __VA_ARGS__)

/* A column of the survey's layers. */
double of_layer(const Writer *writer, const char *column, uint32_t layer);

/* A list of such a column, or of calibrated values. */
void put_by_layer(Writer *writer, const char *column);

/* The simulation before and after its module `particles`. `judging` has settings of `validate`. */
void put_simulation_heading(Writer *writer);
void put_response(Writer *writer, const char *judging);

/* The simulation and the reconstruction for a row of planes. */
void put_telescope(Writer *writer, double momentum);

/* The settings that describe the detector to the plugins `triplets` and `building`. */
void put_seeding_detector(Writer *writer);
void put_building_detector(Writer *writer);

/* The modules of all passes, and the module `found`, which joins them. */
void put_passes(Writer *writer);

#endif

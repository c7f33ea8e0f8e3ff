/* `sagitta adapt`: the plugin `survey` measures a detector, its hits calibrate it, and this writes
 * the chain down. */
#ifndef CLI_ADAPT_H
#define CLI_ADAPT_H

#include "cli/adapt/calibration.h"

/* What the user has said of the detector. */
typedef struct {
    char *detector, *map; /* paths in chain syntax; no map for a uniform field */
    const char *map_unit;
    double tesla;       /* of a uniform field */
    double beam_length; /* cm */
    double momentum;    /* GeV, where there is no field */
    bool has_beam_length, has_momentum;
    const char *name;   /* of the chain file, for its examples */
    const char *events; /* the path at which to look for hits, or NULL */
    uint32_t max_events;
} AdaptSetup;

/* ---- adapt_chain.c. Texts are the caller's to free. ---- */

/* A number in an output of the module `survey`, such as "survey.layers". */
double surveyed(const SgReport *report, const char *label, const char *column, uint32_t row);
uint32_t surveyed_rows(const SgReport *report, const char *label);

/* The first settings of the module `input`. */
char *adapt_format_input(const AdaptSetup *setup);
/* The modules of the field, as the user states it. */
char *adapt_format_field(const AdaptSetup *setup);
char *adapt_format_chain(const AdaptSetup *setup, const SgReport *survey,
                         const Calibration *calibration);

/* ---- layout.c, calibrate.c and findings.c ---- */

/* Fills in what the table of modules says. */
void measure_layout(Calibration *calibration, const SgReport *survey);
/* For the user, who alone can tell a table in cm from a small detector. */
char *describe_size(const SgReport *survey);
/* NULL if a chain can be tried for that layout. */
const char *why_not_served(const Calibration *calibration);
/* Fills in the first guesses. */
void calibration_init(Calibration *calibration, const AdaptSetup *setup, const SgReport *survey);
/* Replaces them by what the hits say, or else names the obstacle. */
void calibrate(Calibration *calibration, const AdaptSetup *setup, const SgReport *survey);
char *calibration_describe(const Calibration *calibration);
void calibration_clear(Calibration *calibration);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Calibration, calibration_clear)

/* ---- trial.c ---- */

#define TRIAL_MEMORY (UINT64_C(4) << 30) /* bytes for one event */

/* A job of the chain as it would be written now, with `settings` as for --set. */
SgJob *adapt_open_chain(const AdaptSetup *setup, const SgReport *survey,
                        const Calibration *calibration, const char *const *settings,
                        const char *const *keep, uint32_t max_events, SgError *error);
bool reads_hits(const SgJob *job);
/* Prints how well the chain does, or why it cannot be used. Returns the exit status. */
int try_chain(const AdaptSetup *setup, const SgReport *survey, const Calibration *calibration);

#endif

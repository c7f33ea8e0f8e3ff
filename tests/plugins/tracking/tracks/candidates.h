/* Events of made-up track candidates, each with the verdict that it should get. */
#ifndef TESTS_PLUGINS_TRACKING_TRACKS_CANDIDATES_H
#define TESTS_PLUGINS_TRACKING_TRACKS_CANDIDATES_H

#include "tests/support/harness.h"

#include <sagitta/schemas/tracks.h>

enum { MAX_HITS = 8, N_LAYERS = 10 };

enum {
    DROPPED = SG_QUALITY_BAD,
    LOOSE = SG_QUALITY_LOOSE,
    STRICT = SG_QUALITY_STRICT,
    TIGHT = SG_QUALITY_TIGHT,
    HIGH_PURITY = SG_QUALITY_HIGH_PURITY,
    KEPT, /* with any of those four */
};

/* Hit h lies in layer h % N_LAYERS. The errors of q/pT and of cot(theta) are 0.01. */
typedef struct {
    uint8_t expected; /* its quality in the result, or DROPPED */
    uint8_t quality;
    bool is_negative;
    uint32_t hits[MAX_HITS]; /* ended by 0 */
    float pt;                /* 0 stands for 2 GeV */
    float eta, tip, zip, chi2, score;
} Candidate;

uint32_t candidate_length(const Candidate *candidate);

/* Without events, but with the geometry. */
TestEvents *candidate_events_new(void);
/* Adds an event with the products `fit`, `scores` and `hits`. */
void add_candidates(TestEvents *events, const Candidate *candidates, uint32_t count);
/* Asserts that `tracks` has just the expected candidates: in order, with every column intact. */
void assert_verdicts(const TestEvents *result, uint32_t event, const Candidate *candidates,
                     uint32_t count);

/* A chain, to be freed, whose one module is called `tracks`. */
char *chain_of(const char *plugin, const char *settings);
/* Runs one event through that chain, and asserts the verdicts. */
void check_candidates(const char *plugin, const char *settings, SgDevice device,
                      const Candidate *candidates, uint32_t count);
void check_refused(const char *plugin, const char *settings, const char *pattern);

#endif

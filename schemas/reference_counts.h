/* What pixeltrack-standalone found in an event, as its validation files record it. */
#ifndef SAGITTA_SCHEMAS_REFERENCE_COUNTS_H
#define SAGITTA_SCHEMAS_REFERENCE_COUNTS_H

#include <sagitta/schema.h>

#define SG_REFERENCE_COUNTS_COLUMNS(X, View)                                                       \
    X(View, uint32_t, modules, .description = "Modules with a digi")                               \
    X(View, uint32_t, data_words, .description = "Words between headers and trailers")             \
    X(View, uint32_t, clusters, .description = "Clusters that pass the charge cut")                \
    X(View, uint32_t, ntuplets, .description = "Ntuplets of any quality, duplicates included")     \
    X(View, uint32_t, vertices, .description = "Vertices")
SG_SCHEMA(SgReferenceCounts, SG_REFERENCE_COUNTS_COLUMNS, .name = "reference_counts",
          .description = "One row: the counts of pixeltrack-standalone for this event");

#define SG_COUNT_CHECKS_COLUMNS(X, View)                                                           \
    X(View, uint32_t, events, .description = "Events checked")                                     \
    X(View, uint32_t, passed, .ratio = "pass_rate", .ratio_of = "events",                          \
      .description = "Events in which every count agrees with the reference")                      \
    X(View, uint32_t, modules_differ, .description = "Events whose module count differs")          \
    X(View, uint32_t, data_words_differ, .description = "Events whose word count differs")         \
    X(View, uint32_t, clusters_differ, .description = "Events whose cluster count differs")        \
    X(View, uint32_t, ntuplets_differ, .description = "Events with ntuplets out of tolerance")     \
    X(View, uint32_t, vertices_differ, .description = "Events with vertices out of tolerance")
SG_SCHEMA(SgCountChecks, SG_COUNT_CHECKS_COLUMNS, .name = "count_checks", .kind = SG_TALLY,
          .description = "One row: which counts differ from those of pixeltrack-standalone");

#endif

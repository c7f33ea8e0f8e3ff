#ifndef SAGITTA_SCHEMAS_NTUPLETS_H
#define SAGITTA_SCHEMAS_NTUPLETS_H

#include <sagitta/schema.h>

#define SG_NTUPLETS_COLUMNS(X, View)                                                               \
    X(View, uint32_t, n_hits, .description = "Number of hits, 3 or more")                          \
    X(View, uint32_t, hits, .counted_by = "n_hits", .refers_to = "hits",                           \
      .description = "The hits, from the inside out")                                              \
    X(View, uint8_t, duplicate, .description = "1 if it duplicates another, and needs no fit")
SG_SCHEMA(SgNtuplets, SG_NTUPLETS_COLUMNS, .name = "ntuplets",
          .description = "One row per chain of connected doublets: a track candidate");

#endif

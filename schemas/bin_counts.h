#ifndef SAGITTA_SCHEMAS_BIN_COUNTS_H
#define SAGITTA_SCHEMAS_BIN_COUNTS_H

#include <sagitta/schema.h>

#define SG_BIN_COUNTS_COLUMNS(X, View)                                                             \
    X(View, uint32_t, bin, .description = "0 is the underflow, and 1 the first bin")               \
    X(View, uint32_t, count, .description = "Entries")
SG_SCHEMA(SgBinCounts, SG_BIN_COUNTS_COLUMNS, .name = "bin_counts", .kind = SG_HISTOGRAM,
          .description = "What one event adds to a histogram; a bin may have several rows");

#endif

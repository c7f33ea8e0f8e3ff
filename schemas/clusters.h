#ifndef SAGITTA_SCHEMAS_CLUSTERS_H
#define SAGITTA_SCHEMAS_CLUSTERS_H

#include <sagitta/schema.h>

#define SG_CLUSTERS_COLUMNS(X, View)                                                               \
    X(View, uint32_t, module, .refers_to = "geometry", .description = "The cluster's module")      \
    X(View, uint32_t, n_pixels, .description = "Number of pixels, including repeated ones")        \
    X(View, uint32_t, charge, .unit = "e", .description = "Summed charge, at most 2^32 - 1")       \
    X(View, uint16_t, row_min, .description = "Lowest row")                                        \
    X(View, uint16_t, row_max, .description = "Highest row")                                       \
    X(View, uint16_t, column_min, .description = "Lowest column")                                  \
    X(View, uint16_t, column_max, .description = "Highest column")                                 \
    X(View, uint32_t, charge_row_min, .unit = "e", .description = "Charge in the lowest row")      \
    X(View, uint32_t, charge_row_max, .unit = "e", .description = "Charge in the highest row")     \
    X(View, uint32_t, charge_column_min, .unit = "e",                                              \
      .description = "Charge in the lowest column")                                                \
    X(View, uint32_t, charge_column_max, .unit = "e", .description = "Charge in the highest column")
SG_SCHEMA(SgClusters, SG_CLUSTERS_COLUMNS, .name = "clusters",
          .description = "One row per group of touching pixels, sorted by module, then by its "
                         "lowest (column, row)");

#define SG_CLUSTER_MEMBERS_COLUMNS(X, View)                                                        \
    X(View, int32_t, cluster, .refers_to = "clusters",                                             \
      .description = "The digi's cluster, or -1 if that failed the charge cut")
SG_SCHEMA(SgClusterMembers, SG_CLUSTER_MEMBERS_COLUMNS, .name = "cluster_members",
          .rows_of = "digis", .description = "One row per digi: its cluster");

#endif

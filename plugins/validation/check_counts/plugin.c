#include <sagitta/plugin.h>
#include <sagitta/schemas/clusters.h>
#include <sagitta/schemas/digis.h>
#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/ntuplets.h>
#include <sagitta/schemas/raw.h>
#include <sagitta/schemas/reference_counts.h>
#include <sagitta/schemas/vertices.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    bool strict;
    float ntuplet_tolerance;
    int32_t vertex_tolerance;

    SgReferenceCountsIn reference_counts;
    SgGeometryIn geometry;
    SgDigisIn digis;
    SgUnpackCountsIn unpack_counts;
    SgClustersIn clusters;
    SgNtupletsIn ntuplets;
    SgVerticesIn vertices;
    SgCountChecks checks;
} CheckCounts;

typedef struct {
    const char *name;
    uint32_t found, expected;
    double tolerance;
    uint32_t *differs;
} Count;

static uint32_t count_modules(const CheckCounts *self, bool *is_hit)
{
    memset(is_hit, 0, self->geometry.rows.count * sizeof *is_hit);
    uint32_t count = 0;
    for (uint32_t digi = 0; digi < self->digis.rows.count; digi++) {
        count += !is_hit[self->digis.module[digi]];
        is_hit[self->digis.module[digi]] = true;
    }
    return count;
}

static SgStatus compare(CheckCounts *self, SgCall *call, uint32_t n_modules)
{
    const SgReferenceCountsIn *reference = &self->reference_counts;
    SgCountChecks *checks = &self->checks;
    const Count counts[] = {
        {"modules", n_modules, reference->modules[0], 0, checks->modules_differ},
        {"data words", self->unpack_counts.data_words[0], reference->data_words[0], 0,
         checks->data_words_differ},
        {"clusters", self->clusters.rows.count, reference->clusters[0], 0, checks->clusters_differ},
        {"ntuplets", self->ntuplets.rows.count, reference->ntuplets[0],
         (double)self->ntuplet_tolerance * reference->ntuplets[0], checks->ntuplets_differ},
        {"vertices", self->vertices.rows.count, reference->vertices[0], self->vertex_tolerance,
         checks->vertices_differ},
    };
    char faults[256] = "";
    for (const Count *count = counts; count < counts + sizeof counts / sizeof *counts; count++) {
        count->differs[0] =
            (double)llabs((int64_t)count->found - count->expected) > count->tolerance;
        if (count->differs[0]) {
            const size_t length = strlen(faults);
            (void)snprintf(faults + length, sizeof faults - length, "%s%u %s instead of %u",
                           length > 0 ? ", " : "", count->found, count->name, count->expected);
        }
    }
    checks->events[0] = 1;
    checks->passed[0] = faults[0] == '\0';
    if (self->strict && !checks->passed[0]) {
        return sg_fail(call, "the counts differ from the reference's: %s", faults);
    }
    return SG_OK;
}

static SgStatus produce(void *module, SgCall *call)
{
    CheckCounts *self = module;
    if (self->reference_counts.rows.count == 0 && self->unpack_counts.rows.count == 0) {
        return SG_OK; /* nothing was unpacked, and nothing is expected */
    }
    if (self->reference_counts.rows.count != 1 || self->unpack_counts.rows.count != 1) {
        return sg_fail(call, "expected one row of reference_counts, and one of unpack_counts");
    }
    bool *is_hit = SG_SCRATCH(call, bool, self->geometry.rows.count);
    if (!is_hit || !sg_resize(call, &self->checks.rows, 1)) {
        return call->status;
    }
    return compare(self, call, count_modules(self, is_hit));
}

static const SgParam params[] = {
    SG_PARAM(CheckCounts, strict, .value = true,
             .help = "Fail an event whose counts differ; otherwise it is only tallied"),
    SG_PARAM(CheckCounts, ntuplet_tolerance, .value = 0.012, .min = 0, .max = 1,
             .help = "Difference allowed, as a share of the reference's ntuplets"),
    SG_PARAM(CheckCounts, vertex_tolerance, .value = 1, .min = 0, .max = 1000000,
             .help = "Difference allowed in the number of vertices"),
    {0},
};

static const char *const no_columns[] = {NULL};

static const SgPort inputs[] = {
    SG_INPUT(CheckCounts, reference_counts, SgReferenceCounts, .help = "The expected counts"),
    SG_INPUT(CheckCounts, geometry, SgGeometry, .columns = no_columns, .help = "The modules"),
    SG_INPUT(CheckCounts, digis, SgDigis, .columns = SG_NAMES("module"),
             .help = "Gives the modules that were hit"),
    SG_INPUT(CheckCounts, unpack_counts, SgUnpackCounts, .columns = SG_NAMES("data_words"),
             .default_label = "digis.counts", .help = "Gives the data words"),
    SG_INPUT(CheckCounts, clusters, SgClusters, .columns = no_columns,
             .help = "Their number is checked"),
    SG_INPUT(CheckCounts, ntuplets, SgNtuplets, .columns = no_columns,
             .help = "Their number is checked, duplicates included"),
    SG_INPUT(CheckCounts, vertices, SgVertices, .columns = no_columns,
             .help = "Their number is checked"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(CheckCounts, checks, SgCountChecks, .help = "Which counts differ"),
    {0},
};

SG_PLUGIN(CheckCounts, .name = "check_counts",
          .help = "Checks each event against the validation counts of pixeltrack-standalone",
          .params = params, .inputs = inputs, .outputs = outputs, .produce_cpu = produce);

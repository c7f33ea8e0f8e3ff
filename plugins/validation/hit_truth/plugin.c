/* Hands the truth of digis on to the hits that they form. */
#include "plugins/simulation/lib/particle_hits.h"
#include "plugins/simulation/lib/truth_links.h"

#include <sagitta/kernels/maths.h>
#include <sagitta/plugin.h>
#include <sagitta/schemas/clusters.h>
#include <sagitta/schemas/geometry.h>

typedef struct {
    SgClustersIn clusters;
    SgClusterMembersIn members;
    SgTruthLinksIn digi_truth;
    SgParticlesIn particles;
    SgGeometryIn geometry;
    SgTruthLinks truth;
    SgParticleHits seen;
} HitTruth;

/* Lists of rows, threaded through `next` and ended by SG_NONE. */
typedef struct {
    uint32_t *first, *next;
} Lists;

static bool make_lists(SgCall *call, Lists *lists, uint32_t n_lists, uint32_t n_rows)
{
    lists->first = SG_SCRATCH(call, uint32_t, n_lists);
    lists->next = SG_SCRATCH(call, uint32_t, n_rows);
    if (!lists->first || !lists->next) {
        return false;
    }
    memset(lists->first, 0xff, n_lists * sizeof *lists->first);
    return true;
}

static void push(Lists lists, uint32_t list, uint32_t row)
{
    lists.next[row] = lists.first[list];
    lists.first[list] = row;
}

static bool link_hits(HitTruth *self, SgCall *call)
{
    const SgTruthLinksIn *digi_truth = &self->digi_truth;
    const uint32_t n_hits = self->clusters.rows.count;
    Lists digis;
    if (!make_lists(call, &digis, n_hits, self->members.rows.count) ||
        !sg_resize(call, &self->truth.rows, n_hits) ||
        !sg_resize(call, &self->truth.items, digi_truth->items.count)) {
        return false;
    }
    for (uint32_t digi = 0; digi < self->members.rows.count; digi++) {
        if (self->members.cluster[digi] >= 0) {
            push(digis, (uint32_t)self->members.cluster[digi], digi);
        }
    }
    SgLinkWriter links = {.links = &self->truth};
    for (uint32_t hit = 0; hit < n_hits; hit++) {
        for (uint32_t digi = digis.first[hit]; digi != SG_NONE; digi = digis.next[digi]) {
            const uint32_t first = digi_truth->first_item[digi];
            for (uint32_t i = first; i < first + digi_truth->n_particles[digi]; i++) {
                sg_links_add(&links, digi_truth->particles[i], digi_truth->charges[i]);
            }
        }
        sg_links_end_row(&links, hit);
    }
    return sg_resize(call, &self->truth.items, links.end);
}

static SgStatus count_hits(HitTruth *self, SgCall *call)
{
    const SgTruthLinks *truth = &self->truth;
    uint64_t *crossed = SG_SCRATCH(call, uint64_t, truth->items.count);
    if (!crossed) {
        return call->status;
    }
    for (uint32_t hit = 0, link = 0; hit < truth->rows.count; hit++) {
        const uint32_t layer = self->geometry.layer[self->clusters.module[hit]];
        for (const uint32_t end = link + truth->n_particles[hit]; link < end; link++) {
            crossed[link] = sg_particle_and_layer(truth->particles[link], layer);
        }
    }
    return sg_count_particle_hits(call, &self->seen, self->particles.rows.count, crossed,
                                  truth->items.count);
}

static SgStatus produce(void *module, SgCall *call)
{
    HitTruth *self = module;
    if (self->members.rows.count != self->digi_truth.rows.count) {
        return sg_fail(call, "the clusters were made from %u digis, but the truth is of %u",
                       self->members.rows.count, self->digi_truth.rows.count);
    }
    return link_hits(self, call) ? count_hits(self, call) : call->status;
}

static const SgPort inputs[] = {
    SG_INPUT(HitTruth, clusters, SgClusters, .columns = SG_NAMES("module"),
             .help = "The clusters, which hits follow row for row"),
    SG_INPUT(HitTruth, members, SgClusterMembers, .default_label = "clusters.members",
             .help = "The cluster of each digi"),
    SG_INPUT(HitTruth, digi_truth, SgTruthLinks, .rows_of = "digis", .default_label = "digis.truth",
             .help = "The particles behind each digi"),
    SG_INPUT(HitTruth, particles, SgParticles, .columns = SG_NAMES("charge"),
             .help = "The particles"),
    SG_INPUT(HitTruth, geometry, SgGeometry, .columns = SG_NAMES("layer"), .help = "The modules"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(HitTruth, truth, SgTruthLinks, .help = "The particles behind each hit"),
    SG_OUTPUT(HitTruth, seen, SgParticleHits, .help = "The hits and layers of each particle"),
    {0},
};

SG_PLUGIN(HitTruth, .name = "hit_truth", .help = "Finds the simulated particles behind each hit",
          .inputs = inputs, .outputs = outputs, .produce_cpu = produce);

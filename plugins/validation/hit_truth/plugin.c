/* Hands the truth of digis on to the hits that they form. */
#include "plugins/simulation/lib/truth_links.h"

#include <sagitta/kernels/team.h>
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

/* Copies the digis' links into `pool`, hit by hit, and returns where each hit's links start, and
 * the last one's end. Within a hit their order is arbitrary. */
SG_INLINE const uint32_t *gather_links(const HitTruth *self, SgTeam *team, SgTruthLinks *pool)
{
    const SgTruthLinksIn *digis = &self->digi_truth;
    const int32_t *hit_of = self->members.cluster;
    const uint32_t n_hits = self->clusters.rows.count;
    uint32_t *starts = SG_ARRAY(team, uint32_t, n_hits + 1), *ends = starts + 1;
    SG_FOR_EACH (team, k, n_hits + 1) {
        starts[k] = 0;
    }
    sg_wait(team);
    SG_FOR_EACH (team, digi, digis->rows.count) {
        if (hit_of[digi] >= 0) {
            sg_add_to(team, &ends[hit_of[digi]], digis->n_particles[digi]);
        }
    }
    const uint32_t n_links = sg_scan(team, ends, n_hits);
    pool->particles = SG_ARRAY(team, uint32_t, n_links);
    pool->charges = SG_ARRAY(team, uint32_t, n_links);
    SG_FOR_EACH (team, digi, digis->rows.count) {
        for (uint32_t k = 0; hit_of[digi] >= 0 && k < digis->n_particles[digi]; k++) {
            const uint32_t link = sg_add_to(team, &ends[hit_of[digi]], 1);
            pool->particles[link] = digis->particles[digis->first_item[digi] + k];
            pool->charges[link] = digis->charges[digis->first_item[digi] + k];
        }
    }
    sg_wait(team);
    return starts;
}

/* Returns the particle and the layer of each link, as a key that sorts by them. */
SG_INLINE const uint64_t *link_hits(const HitTruth *self, SgTeam *team)
{
    const SgTruthLinks *truth = &self->truth;
    const uint32_t n_hits = self->clusters.rows.count;
    sg_add_rows(team, &truth->rows, n_hits);
    SgTruthLinks pool = *truth;
    const uint32_t *starts = gather_links(self, team, &pool);
    uint32_t *firsts = SG_ARRAY(team, uint32_t, n_hits);
    SG_FOR_EACH (team, hit, n_hits) {
        /* In place, each particle's links become one, and are put in order. */
        SgLinkWriter links = {&pool, starts[hit], starts[hit]};
        for (uint32_t link = starts[hit]; link < starts[hit + 1]; link++) {
            sg_links_add(&links, pool.particles[link], pool.charges[link]);
        }
        sg_links_end_row(&links, hit);
        firsts[hit] = truth->n_particles[hit];
    }
    sg_add_rows(team, &truth->items, sg_scan(team, firsts, n_hits));
    uint64_t *crossed = SG_ARRAY(team, uint64_t, truth->items.count);
    SG_FOR_EACH (team, hit, n_hits) {
        const uint32_t layer = self->geometry.layer[self->clusters.module[hit]];
        for (uint32_t k = 0; k < truth->n_particles[hit]; k++) {
            const uint32_t link = firsts[hit] + k;
            truth->particles[link] = pool.particles[starts[hit] + k];
            truth->charges[link] = pool.charges[starts[hit] + k];
            crossed[link] = (uint64_t)truth->particles[link] << 32 | layer;
        }
    }
    return crossed;
}

SG_INLINE void count_hits(const HitTruth *self, SgTeam *team, const uint64_t *crossed)
{
    const SgParticleHits *seen = &self->seen;
    const uint32_t n_links = self->truth.items.count;
    sg_add_rows(team, &seen->rows, self->particles.rows.count);
    SG_FOR_EACH (team, particle, seen->rows.count) {
        seen->n_hits[particle] = seen->n_layers[particle] = 0;
    }
    const uint32_t *order = SG_SORT(team, link, n_links, crossed[link]);
    SG_FOR_EACH (team, k, n_links) {
        const uint32_t particle = self->truth.particles[order[k]];
        const bool is_new_layer = k == 0 || crossed[order[k]] != crossed[order[k - 1]];
        sg_add_to(team, &seen->n_hits[particle], 1);
        sg_add_to(team, &seen->n_layers[particle], is_new_layer);
    }
}

SG_INLINE void produce(const HitTruth *self, SgTeam *team)
{
    if (self->members.rows.count != self->digi_truth.rows.count) {
        SG_REFUSE(team, "the clusters were made from %u digis, but the truth is of %u",
                  self->members.rows.count, self->digi_truth.rows.count);
    }
    count_hits(self, team, link_hits(self, team));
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

SG_PRODUCER(HitTruth, produce, .name = "hit_truth",
            .help = "Finds the simulated particles behind each hit", .inputs = inputs,
            .outputs = outputs);

/* Jets by the anti-kT, kT or Cambridge/Aachen algorithm, in the E scheme. */

/* One member does most of the work, so small teams let a GPU hold more events. */
#define SG_TEAM_SIZE 32
#define SG_TEAM_FAST_BYTES 1024

#include "cluster.h"

#include <sagitta/schemas/candidates.h>
#include <sagitta/schemas/jets.h>

typedef struct {
    int32_t algorithm;
    float radius, pt_min;
    SgCandidatesIn particles;
    SgJets jets;
} Jets;

SG_INLINE Cluster cluster_of(SgTeam *team, const SgCandidatesIn *particles, uint32_t row)
{
    const float pt = particles->pt[row], phi = particles->phi[row];
    const float eta = pt == 0 ? 0 : particles->eta[row];
    const float mass = particles->mass ? fabsf(particles->mass[row]) : 0;
    if (!(pt >= 0)) {
        SG_REFUSE(team, "particle %u has a negative pt", row);
    }
    /* Its square must fit in a float, or the direction is lost. */
    if (pt > 0 && pt < 1e-15f) {
        SG_REFUSE(team, "particle %u needs a pt of 0, or of at least 1e-15 GeV", row);
    }
    if (!(fabsf(eta) <= 20 && fabsf(phi) <= 1000)) {
        SG_REFUSE(team, "particle %u needs |eta| up to 20, and |phi| up to 1000", row);
    }
    const SgP4 p4 = sg_p4(pt, eta, phi, mass);
    /* The fourth power of a jet's energy must fit in a float. */
    if (!(sg_p4_energy(p4) <= 1e7f)) {
        SG_REFUSE(team, "particle %u has an energy above 1e7 GeV", row);
    }
    /* A particle without energy has no direction, and joins no jet. */
    const Cluster cluster = {p4, pt > 0 || mass > 0, SG_NONE, row, SG_NONE, 0, false};
    return cluster;
}

SG_INLINE void produce(const Jets *self, SgTeam *team)
{
    const SgJets *jets = &self->jets;
    const uint32_t n = self->particles.rows.count;
    Cluster *const clusters = SG_ARRAY(team, Cluster, n);
    uint32_t *const jet_of = SG_ARRAY(team, uint32_t, n);
    SG_FOR_EACH (team, row, n) {
        clusters[row] = cluster_of(team, &self->particles, row);
        jet_of[row] = SG_NONE;
    }
    make_jets(team, clusters, n, self->algorithm, self->radius);

    const SgIndices kept =
        SG_WHERE(team, i, n, clusters[i].is_jet && sg_p4_pt(clusters[i].p4) >= self->pt_min);
    const uint32_t *order = SG_SORT(team, k, kept.count, -sg_p4_pt(clusters[kept.at[k]].p4));
    sg_add_rows(team, &jets->rows, kept.count);
    SG_FOR_EACH (team, jet, kept.count) {
        const uint32_t first = kept.at[order[jet]];
        const SgP4 p4 = clusters[first].p4;
        jets->pt[jet] = sg_p4_pt(p4);
        jets->eta[jet] = sg_p4_eta(p4);
        jets->phi[jet] = sg_p4_phi(p4);
        jets->mass[jet] = p4.mass;
        jets->n_constituents[jet] = clusters[first].size;
        for (uint32_t row = first; row != SG_NONE; row = clusters[row].next_particle) {
            jet_of[row] = jet;
        }
    }

    const SgIndices members = SG_WHERE(team, row, n, jet_of[row] != SG_NONE);
    const uint32_t *by_jet = SG_SORT(team, k, members.count, jet_of[members.at[k]]);
    sg_add_rows(team, &jets->items, members.count);
    SG_FOR_EACH (team, item, members.count) {
        jets->constituents[item] = members.at[by_jet[item]];
    }
}

static const SgParam params[] = {
    SG_PARAM(Jets, algorithm, .choices = SG_NAMES("anti_kt", "kt", "cambridge"),
             .help = "Which pairs merge first: those with a hard particle, a soft one, or the "
                     "closest"),
    SG_PARAM(Jets, radius, .value = 0.4, .min = 0.001, .max = 10,
             .help = "R, in rapidity and azimuth"),
    SG_PARAM(Jets, pt_min, .value = 5, .max = 1e9, .unit = "GeV", .help = "Lowest pT of a jet"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Jets, particles, SgCandidates, .any_schema = true,
             .columns = SG_NAMES("pt", "eta", "phi"), .optional_columns = SG_NAMES("mass"),
             .default_label = "tracks",
             .help = "Any product with pt, eta and phi; without a column mass, they are massless"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Jets, jets, SgJets, .help = "The jets, by falling pT"),
    {0},
};

SG_PRODUCER(Jets, produce, .name = "jets",
            .help = "Clusters particles into jets: anti-kT, kT or Cambridge/Aachen",
            .params = params, .inputs = inputs, .outputs = outputs);

/* Counts tracks and vertices against the truth. */
#include <sagitta/kernels/team.h>
#include <sagitta/schemas/tracks.h>
#include <sagitta/schemas/truth.h>
#include <sagitta/schemas/vertices.h>

typedef struct {
    float purity;
    int32_t layers_min;
    float eta_max, high_pt, low_pt;
    float prompt_radius, displaced_radius, displaced_tip;
    float vertex_distance;

    SgTracksIn tracks;
    SgTruthLinksIn hit_truth;
    SgParticlesIn particles;
    SgParticleHitsIn seen;
    SgVerticesIn vertices;
    SgCollisionsIn collisions;

    SgValidation counts;
    SgTrackTruth owners;
} Validate;

SG_INLINE uint32_t count_votes(const Validate *self, uint32_t track, uint32_t particle)
{
    const SgTruthLinksIn *truth = &self->hit_truth;
    const uint32_t *hits = &self->tracks.hits[self->tracks.first_item[track]];
    uint32_t votes = 0;
    for (uint32_t k = 0; k < self->tracks.n_hits[track]; k++) {
        for (uint32_t i = 0; i < truth->n_particles[hits[k]]; i++) {
            votes += truth->particles[truth->first_item[hits[k]] + i] == particle;
        }
    }
    return votes;
}

SG_INLINE uint32_t count_known_hits(const Validate *self, uint32_t track)
{
    const uint32_t *hits = &self->tracks.hits[self->tracks.first_item[track]];
    uint32_t known = self->tracks.n_hits[track];
    for (uint32_t k = 0; self->hit_truth.is_unknown && k < self->tracks.n_hits[track]; k++) {
        known -= self->hit_truth.is_unknown[hits[k]] != 0;
    }
    return known;
}

/* The particle behind most of the track's hits, or -1 if even that is behind too few. Of equals,
 * the one that the hits name first. */
SG_INLINE int32_t find_owner(const Validate *self, uint32_t track, uint32_t n_known)
{
    const SgTruthLinksIn *truth = &self->hit_truth;
    const uint32_t *hits = &self->tracks.hits[self->tracks.first_item[track]];
    const uint32_t n_hits = self->tracks.n_hits[track];
    int32_t owner = -1;
    uint32_t most = 0;
    for (uint32_t k = 0; k < n_hits && most < n_hits; k++) {
        for (uint32_t i = 0; i < truth->n_particles[hits[k]]; i++) {
            const uint32_t particle = truth->particles[truth->first_item[hits[k]] + i];
            const uint32_t votes = count_votes(self, track, particle);
            if (votes > most) {
                most = votes;
                owner = (int32_t)particle;
            }
        }
    }
    return (float)most > self->purity * (float)n_known ? owner : -1;
}

SG_INLINE bool *cleared_flags(SgTeam *team, uint32_t count)
{
    bool *flags = SG_ARRAY(team, bool, count);
    SG_FOR_EACH (team, k, count) {
        flags[k] = false;
    }
    sg_wait(team);
    return flags;
}

/* Returns which particles have a track. */
SG_INLINE const bool *count_tracks(const Validate *self, SgTeam *team)
{
    const SgValidation *counts = &self->counts;
    bool *found = cleared_flags(team, self->particles.rows.count);
    SG_FOR_EACH (team, track, self->tracks.rows.count) {
        /* A track with fewer than two hits of known truth cannot be judged. */
        const uint32_t n_known = count_known_hits(self, track);
        const bool is_judged = n_known >= 2;
        const int32_t owner = is_judged ? find_owner(self, track, n_known) : -1;
        self->owners.particle[track] = owner;
        sg_add_to(team, counts->tracks, is_judged);
        if (owner < 0) {
            sg_add_to(team, counts->fake_tracks, is_judged);
        } else {
            found[owner] = true;
        }
    }
    const uint32_t n_found = SG_COUNT(team, p, self->particles.rows.count, found[p]);
    SG_ONCE (team) {
        counts->duplicate_tracks[0] = counts->tracks[0] - counts->fake_tracks[0] - n_found;
    }
    return found;
}

SG_INLINE void count_particle(const Validate *self, SgTeam *team, uint32_t p, bool found)
{
    const SgParticlesIn *particles = &self->particles;
    const SgValidation *counts = &self->counts;
    const float px = particles->px[p], py = particles->py[p];
    const float vx = particles->vx[p], vy = particles->vy[p];
    const float pt = sqrtf(px * px + py * py);
    if (particles->charge[p] == 0 || self->seen.n_layers[p] < (uint32_t)self->layers_min ||
        pt <= self->low_pt || !(sg_asinhf(fabsf(particles->pz[p]) / pt) < self->eta_max)) {
        return;
    }
    const float radius = sqrtf(vx * vx + vy * vy);
    const float tip = fabsf(vx * py - vy * px) / pt;
    const bool prompt = particles->is_primary[p] && radius < self->prompt_radius;
    if (prompt && pt > self->high_pt) {
        sg_add_to(team, counts->high_pt, 1);
        sg_add_to(team, counts->found_high_pt, found);
    } else if (prompt) {
        sg_add_to(team, counts->low_pt, 1);
        sg_add_to(team, counts->found_low_pt, found);
    } else if (pt > self->high_pt && radius < self->displaced_radius && tip > self->prompt_radius &&
               tip < self->displaced_tip) {
        sg_add_to(team, counts->displaced, 1);
        sg_add_to(team, counts->found_displaced, found);
    }
}

/* The nearest collision that is near enough, or SG_NONE. */
SG_INLINE uint32_t find_collision(const Validate *self, float z)
{
    uint32_t nearest = SG_NONE;
    float least = self->vertex_distance;
    for (uint32_t c = 0; c < self->collisions.rows.count; c++) {
        const float distance = fabsf(self->collisions.z[c] - z);
        if (distance < least) {
            least = distance;
            nearest = c;
        }
    }
    return nearest;
}

SG_INLINE void count_vertices(const Validate *self, SgTeam *team)
{
    const SgValidation *counts = &self->counts;
    const uint32_t n_collisions = self->collisions.rows.count;
    const uint32_t n_vertices = self->vertices.rows.count;
    bool *found = cleared_flags(team, n_collisions);
    SG_FOR_EACH (team, v, n_vertices) {
        const uint32_t collision = find_collision(self, self->vertices.z[v]);
        if (collision != SG_NONE) {
            found[collision] = true;
        }
    }
    const uint32_t n_found = SG_COUNT(team, c, n_collisions, found[c]);
    SG_ONCE (team) {
        counts->collisions[0] = n_collisions;
        counts->vertices[0] = n_vertices;
        counts->found_collisions[0] = n_found;
        counts->fake_vertices[0] = n_vertices - n_found;
        counts->hard_collisions[0] = n_collisions > 0;
        counts->found_first[0] =
            n_collisions > 0 && n_vertices > 0 &&
            fabsf(self->vertices.z[0] - self->collisions.z[0]) < self->vertex_distance;
    }
}

/* The truth follows hits and particles row for row, which the wiring of the chain cannot show. */
SG_INLINE void check_rows(const Validate *self, SgTeam *team)
{
    if (self->seen.rows.count != self->particles.rows.count) {
        SG_REFUSE(team, "there are %u particles, but hits were counted for %u",
                  self->particles.rows.count, self->seen.rows.count);
    }
    const uint32_t *hits = self->tracks.hits, n_hits = self->hit_truth.rows.count;
    const SgBest beyond =
        /* NOLINTNEXTLINE(clang-analyzer-core.*): only lanes that were set are read */
        SG_MIN(team, i, self->tracks.items.count, hits[i] < n_hits ? INFINITY : 0);
    if (beyond.index != SG_NONE) {
        SG_REFUSE(team, "a track has hit %u, but the truth is of %u hits", hits[beyond.index],
                  n_hits);
    }
}

SG_INLINE void produce(const Validate *self, SgTeam *team)
{
    check_rows(self, team);
    sg_add_rows(team, &self->owners.rows, self->tracks.rows.count);
    sg_add_row(team, &self->counts.rows);
    SG_ONCE (team) {
#define CLEAR(View, type, column, ...) self->counts.column[0] = 0;
        SG_VALIDATION_COLUMNS(CLEAR, SgValidation)
#undef CLEAR
    }
    const bool *found = count_tracks(self, team);
    SG_FOR_EACH (team, p, self->particles.rows.count) {
        count_particle(self, team, p, found[p]);
    }
    if (sg_is_bound(self->vertices.rows) && sg_is_bound(self->collisions.rows)) {
        count_vertices(self, team);
    }
}

static SgStatus prepare(void *module, SgCall *call)
{
    const Validate *self = (const Validate *)module;
    if (self->high_pt < self->low_pt) {
        return sg_fail_param(call, "high_pt", -1, "%g is below low_pt, %g", (double)self->high_pt,
                             (double)self->low_pt);
    }
    return SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(Validate, purity, .value = 0.75, .max = 1,
             .help = "A track matches a particle that made more than this share of its hits"),
    SG_PARAM(Validate, layers_min, .value = 3, .max = 1000,
             .help = "A findable particle has hits in at least this many layers"),
    SG_PARAM(Validate, eta_max, .value = 2.5, .max = 10,
             .help = "A findable particle has |pseudorapidity| below this"),
    SG_PARAM(Validate, high_pt, .value = 0.9, .max = 1e5, .unit = "GeV",
             .help = "Lower edge of the high-pT and displaced classes"),
    SG_PARAM(Validate, low_pt, .value = 0.5, .max = 1e5, .unit = "GeV",
             .help = "Lower edge of the low-pT class"),
    SG_PARAM(Validate, prompt_radius, .value = 0.01, .max = 1e3, .unit = "cm",
             .help = "Prompt particles are born this near the beam; displaced ones pass farther"),
    SG_PARAM(Validate, displaced_radius, .value = 2.5, .max = 1e3, .unit = "cm",
             .help = "A displaced particle is born nearer the beam than this"),
    SG_PARAM(Validate, displaced_tip, .value = 0.15, .max = 1e3, .unit = "cm",
             .help = "A displaced particle's line of flight passes nearer the beam than this"),
    SG_PARAM(Validate, vertex_distance, .value = 0.02, .max = 1e3, .unit = "cm",
             .help = "A vertex finds the nearest collision, if that is nearer than this in z"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Validate, tracks, SgTracks, .columns = SG_NAMES("n_hits", "hits"),
             .help = "The tracks to judge"),
    SG_INPUT(Validate, hit_truth, SgTruthLinks, .rows_of = "hits",
             .columns = SG_NAMES("n_particles", "particles"),
             .optional_columns = SG_NAMES("is_unknown"), .help = "The particles behind each hit"),
    SG_INPUT(Validate, particles, SgParticles,
             .columns = SG_NAMES("charge", "px", "py", "pz", "vx", "vy", "is_primary"),
             .help = "The true particles"),
    SG_INPUT(Validate, seen, SgParticleHits, .default_label = "hit_truth.seen",
             .columns = SG_NAMES("n_layers"), .help = "The layers of each particle"),
    SG_INPUT(Validate, vertices, SgVertices, .optional = true, .default_label = "vertices",
             .columns = SG_NAMES("z"), .help = "The vertices to judge"),
    SG_INPUT(Validate, collisions, SgCollisions, .optional = true,
             .default_label = "particles.collisions", .columns = SG_NAMES("z"),
             .help = "The true collisions; without them, vertices are not judged"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Validate, counts, SgValidation, .help = "The counts, which the run sums and prints"),
    SG_OUTPUT(Validate, owners, SgTrackTruth, .help = "The particle of each track"),
    {0},
};

SG_PRODUCER(Validate, produce, .name = "validate",
            .help = "Measures efficiency, fakes and duplicates against the truth", .params = params,
            .inputs = inputs, .outputs = outputs, .prepare = prepare);

/* Counts tracks and vertices against the truth. */
#include <sagitta/kernels/maths.h>
#include <sagitta/plugin.h>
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

static uint32_t count_votes(const Validate *self, uint32_t track, uint32_t particle)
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

static uint32_t count_known_hits(const Validate *self, uint32_t track)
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
static int32_t find_owner(const Validate *self, uint32_t track, uint32_t n_known)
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

static void count_tracks(Validate *self, bool *found)
{
    SgValidation *counts = &self->counts;
    for (uint32_t track = 0; track < self->tracks.rows.count; track++) {
        /* A track with fewer than two hits of known truth cannot be judged. */
        const uint32_t n_known = count_known_hits(self, track);
        const bool is_judged = n_known >= 2;
        const int32_t owner = is_judged ? find_owner(self, track, n_known) : -1;
        self->owners.particle[track] = owner;
        counts->tracks[0] += is_judged;
        if (owner < 0) {
            counts->fake_tracks[0] += is_judged;
        } else {
            counts->duplicate_tracks[0] += found[owner];
            found[owner] = true;
        }
    }
}

static void count_particle(Validate *self, uint32_t p, bool found)
{
    const SgParticlesIn *particles = &self->particles;
    SgValidation *counts = &self->counts;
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
        counts->high_pt[0]++;
        counts->found_high_pt[0] += found;
    } else if (prompt) {
        counts->low_pt[0]++;
        counts->found_low_pt[0] += found;
    } else if (pt > self->high_pt && radius < self->displaced_radius && tip > self->prompt_radius &&
               tip < self->displaced_tip) {
        counts->displaced[0]++;
        counts->found_displaced[0] += found;
    }
}

/* The nearest collision that is near enough, or SG_NONE. */
static uint32_t find_collision(const Validate *self, float z)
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

static void count_vertices(Validate *self, bool *found)
{
    SgValidation *counts = &self->counts;
    counts->collisions[0] = self->collisions.rows.count;
    counts->vertices[0] = self->vertices.rows.count;
    for (uint32_t v = 0; v < self->vertices.rows.count; v++) {
        const uint32_t collision = find_collision(self, self->vertices.z[v]);
        if (collision != SG_NONE && !found[collision]) {
            found[collision] = true;
            counts->found_collisions[0]++;
        }
    }
    counts->fake_vertices[0] = counts->vertices[0] - counts->found_collisions[0];
    counts->hard_collisions[0] = counts->collisions[0] > 0;
    counts->found_first[0] =
        counts->collisions[0] > 0 && counts->vertices[0] > 0 &&
        fabsf(self->vertices.z[0] - self->collisions.z[0]) < self->vertex_distance;
}

/* The truth follows hits and particles row for row, which the wiring of the chain cannot show. */
static SgStatus check_rows(const Validate *self, SgCall *call)
{
    if (self->seen.rows.count != self->particles.rows.count) {
        return sg_fail(call, "there are %u particles, but hits were counted for %u",
                       self->particles.rows.count, self->seen.rows.count);
    }
    for (uint32_t i = 0; i < self->tracks.items.count; i++) {
        if (self->tracks.hits[i] >= self->hit_truth.rows.count) {
            return sg_fail(call, "a track has hit %u, but the truth is of %u hits",
                           self->tracks.hits[i], self->hit_truth.rows.count);
        }
    }
    return SG_OK;
}

static void clear_counts(SgValidation *counts)
{
#define CLEAR(View, type, column, ...) counts->column[0] = 0;
    SG_VALIDATION_COLUMNS(CLEAR, SgValidation)
#undef CLEAR
}

static bool *cleared_flags(SgCall *call, uint32_t count)
{
    bool *flags = SG_SCRATCH(call, bool, count);
    return flags ? memset(flags, 0, count * sizeof *flags) : NULL;
}

static SgStatus produce(void *module, SgCall *call)
{
    Validate *self = module;
    const SgStatus status = check_rows(self, call);
    if (status != SG_OK) {
        return status;
    }
    bool *found_particles = cleared_flags(call, self->particles.rows.count);
    bool *found_collisions = cleared_flags(call, self->collisions.rows.count);
    if (!found_particles || !found_collisions || !sg_resize(call, &self->counts.rows, 1) ||
        !sg_resize(call, &self->owners.rows, self->tracks.rows.count)) {
        return call->status;
    }
    clear_counts(&self->counts);
    count_tracks(self, found_particles);
    for (uint32_t p = 0; p < self->particles.rows.count; p++) {
        count_particle(self, p, found_particles[p]);
    }
    if (sg_is_bound(self->vertices.rows) && sg_is_bound(self->collisions.rows)) {
        count_vertices(self, found_collisions);
    }
    return SG_OK;
}

static SgStatus prepare(void *module, SgCall *call)
{
    const Validate *self = module;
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

SG_PLUGIN(Validate, .name = "validate",
          .help = "Measures efficiency, fakes and duplicates against the truth", .params = params,
          .inputs = inputs, .outputs = outputs, .prepare = prepare, .produce_cpu = produce);

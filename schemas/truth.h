/* What really happened in a simulated event. Reconstruction never reads these products. */
#ifndef SAGITTA_SCHEMAS_TRUTH_H
#define SAGITTA_SCHEMAS_TRUTH_H

#include <sagitta/schema.h>

#include <stdio.h>

static inline SgCheck sg_check_particles_;

/* clang-format off */
#define SG_COLLISIONS_COLUMNS(X, View)                                                             \
    X(View, float, x, .unit = "cm", .description = "Position relative to the beam spot")           \
    X(View, float, y, .unit = "cm", .description = "Position relative to the beam spot")           \
    X(View, float, z, .unit = "cm", .description = "Position relative to the beam spot")
SG_SCHEMA(SgCollisions, SG_COLLISIONS_COLUMNS, .name = "collisions",
          .relative_to = "beam_spot",
          .description = "One row per true collision; the hard one is first");

#define SG_PARTICLES_COLUMNS(X, View)                                                              \
    X(View, int32_t, pdg, .description = "Species, in the Particle Data Group's numbering")        \
    X(View, int8_t, charge, .unit = "e", .description = "Electric charge")                         \
    X(View, float, mass, .unit = "GeV", .description = "Mass")                                     \
    X(View, float, px, .unit = "GeV", .description = "Momentum at birth")                          \
    X(View, float, py, .unit = "GeV", .description = "Momentum at birth")                          \
    X(View, float, pz, .unit = "GeV", .description = "Momentum at birth")                          \
    X(View, float, vx, .unit = "cm", .description = "Birthplace, relative to the beam spot")       \
    X(View, float, vy, .unit = "cm", .description = "Birthplace, relative to the beam spot")       \
    X(View, float, vz, .unit = "cm", .description = "Birthplace, relative to the beam spot")       \
    X(View, uint8_t, is_primary, .description = "1 if born in a collision, 0 if in a later decay") \
    X(View, uint64_t, id, .optional = true, .description = "The table's particle_id")              \
    X(View, uint32_t, collision, .optional = true, .refers_to = "collisions",                      \
      .description = "The collision that it descends from")
SG_SCHEMA(SgParticles, SG_PARTICLES_COLUMNS, .name = "particles",
          .relative_to = "beam_spot",
          .check = sg_check_particles_,
          .description = "One row per true particle");

#define SG_CROSSINGS_COLUMNS(X, View)                                                              \
    X(View, uint32_t, particle, .refers_to = "particles", .description = "The particle")           \
    X(View, uint32_t, module, .refers_to = "geometry", .description = "The module that it crosses")\
    X(View, float, local_x, .unit = "cm", .description = "Position along the module's u axis")     \
    X(View, float, local_y, .unit = "cm", .description = "Position along the module's v axis")     \
    X(View, float, px, .unit = "GeV", .description = "Momentum on arrival")                        \
    X(View, float, py, .unit = "GeV", .description = "Momentum on arrival")                        \
    X(View, float, pz, .unit = "GeV", .description = "Momentum on arrival")
SG_SCHEMA(SgCrossings, SG_CROSSINGS_COLUMNS, .name = "crossings",
          .description = "One row per passage through the middle plane of a sensor, by particle, "
                         "then in order of flight");

#define SG_TRUTH_LINKS_COLUMNS(X, View)                                                            \
    X(View, uint32_t, n_particles, .description = "Particles that caused it; 0 for background")    \
    X(View, uint32_t, particles, .counted_by = "n_particles", .refers_to = "particles",            \
      .description = "The particles, each once, by falling charge and then by row")                \
    X(View, uint32_t, charges, .counted_by = "n_particles", .unit = "e",                           \
      .description = "The charge that each left there, without noise")                             \
    X(View, uint8_t, is_unknown, .optional = true,                                                 \
      .description = "1 if the truth does not list it, so it may be a real hit or background")
SG_SCHEMA(SgTruthLinks, SG_TRUTH_LINKS_COLUMNS, .name = "truth_links",
          .description = "One row per digi, or per hit: the particles that caused it");

#define SG_PARTICLE_HITS_COLUMNS(X, View)                                                          \
    X(View, uint32_t, n_hits, .description = "Number of hits that the particle caused")            \
    X(View, uint32_t, n_layers, .description = "Layers that those hits lie in")
SG_SCHEMA(SgParticleHits, SG_PARTICLE_HITS_COLUMNS, .name = "particle_hits",
          .rows_of = "particles",
          .description = "One row per particle: what the detector saw of it");

#define SG_TRACK_TRUTH_COLUMNS(X, View)                                                            \
    X(View, int32_t, particle, .refers_to = "particles",                                           \
      .description = "The particle that the track belongs to, or -1 if it has none")
SG_SCHEMA(SgTrackTruth, SG_TRACK_TRUTH_COLUMNS, .name = "track_truth",
          .rows_of = "tracks",
          .description = "One row per track: its particle");

#define SG_VALIDATION_COLUMNS(X, View)                                                             \
    X(View, uint32_t, high_pt, .description = "Findable prompt particles above high_pt")           \
    X(View, uint32_t, found_high_pt, .ratio = "efficiency_high_pt", .ratio_of = "high_pt",         \
      .description = "Those of them that have a track")                                            \
    X(View, uint32_t, low_pt, .description = "Findable prompt particles from low_pt to high_pt")   \
    X(View, uint32_t, found_low_pt, .ratio = "efficiency_low_pt", .ratio_of = "low_pt",            \
      .description = "Those of them that have a track")                                            \
    X(View, uint32_t, displaced, .description = "Findable displaced particles above high_pt")      \
    X(View, uint32_t, found_displaced, .ratio = "efficiency_displaced", .ratio_of = "displaced",   \
      .description = "Those of them that have a track")                                            \
    X(View, uint32_t, tracks, .description = "Tracks with two hits or more of known truth")        \
    X(View, uint32_t, fake_tracks, .ratio = "fake_rate", .ratio_of = "tracks",                     \
      .description = "Tracks that belong to no particle")                                          \
    X(View, uint32_t, duplicate_tracks, .ratio = "duplicate_rate", .ratio_of = "tracks",           \
      .description = "Tracks whose particle has an earlier track")                                 \
    X(View, uint32_t, collisions, .description = "True collisions")                                \
    X(View, uint32_t, found_collisions, .ratio = "efficiency_vertex", .ratio_of = "collisions",    \
      .description = "True collisions that have a vertex")                                         \
    X(View, uint32_t, vertices, .description = "Vertices")                                         \
    X(View, uint32_t, fake_vertices, .ratio = "vertex_fake_rate", .ratio_of = "vertices",          \
      .description = "Vertices without a collision of their own")                                  \
    X(View, uint32_t, hard_collisions, .description = "1 if there is a collision")                 \
    X(View, uint32_t, found_first, .ratio = "efficiency_primary_first",                            \
      .ratio_of = "hard_collisions", .description = "1 if vertex 0 is at the hard collision")
SG_SCHEMA(SgValidation, SG_VALIDATION_COLUMNS, .name = "validation", .kind = SG_TALLY,
          .description = "One row: tracks and vertices counted against the truth");
/* clang-format on */

static inline bool sg_check_particles_(const void *const *views, char *problem, size_t size)
{
    const SgParticlesIn *particles = (const SgParticlesIn *)views[0];
    for (uint32_t i = 0; particles->mass && i < particles->rows.count; i++) {
        if (particles->mass[i] < 0) {
            (void)snprintf(problem, size, "particle %u has a negative mass", i);
            return false;
        }
    }
    return true;
}

#endif

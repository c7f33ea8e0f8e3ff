/* Cuts a crowded beam line into sections, whose vertices are found apart from each other. On a GPU
 * each section can then have a block of its own.
 *
 * Near every multiple of `section_tracks` tracks, the cut is at the widest gap between two seeds,
 * where no vertex is. If no gap there is wider than `seed_distance`, there is no cut. */
#ifndef PLUGINS_TRACKING_VERTICES_SECTIONS_H
#define PLUGINS_TRACKING_VERTICES_SECTIONS_H

#include "plugins/tracking/vertices/seeds.h"

#ifdef __cplusplus
#define FOR_SECTIONS(index, count)                                                                 \
    for (uint32_t index = blockIdx.x; index < (count); index += gridDim.x)
#else
#define FOR_SECTIONS FOR_EACH
#endif

/* Those that have no cut at their start are counted, and are empty. */
SG_INLINE uint32_t count_sections(const Vertices *self, uint32_t n_tracks)
{
    const uint32_t count = self->section_tracks > 0 ? n_tracks / (uint32_t)self->section_tracks : 1;
    return count < 3 ? 1 : count;
}

SG_METHOD_INLINE uint32_t sections_of(const Vertices *self, const Work *work)
{
    return work->is_simple ? 1 : count_sections(self, work->n.tracks);
}

/* Each section's first seed, or SG_NONE, and its first track. Ranking later takes their memory. */
typedef struct {
    uint32_t *seed, *track;
} Cuts;

SG_METHOD_INLINE Cuts cuts_of(const Work *work)
{
    const Cuts cuts = {work->ranking, work->first_item};
    return cuts;
}

/* While `first_seed` still counts the seeds before each track. */
SG_METHOD_INLINE void cut_line(const Vertices *self, const Work *work, const Mixture *mixture)
{
    const uint32_t n_sections = sections_of(self, work);
    if (n_sections == 1) {
        return;
    }
    const Cuts cuts = cuts_of(work);
    const uint32_t length = mixture->n_tracks / n_sections;
    const float *z = mixture->seed_z;
    FOR_EACH (section, n_sections) {
        const uint32_t middle = section * length;
        const uint32_t first = section > 0 ? mixture->first_seed[middle - length / 3] : 0;
        const uint32_t end = section > 0 ? mixture->first_seed[middle + length / 3] : 0;
        uint32_t best = section > 0 ? SG_NONE : 0;
        float widest = self->seed_distance;
        for (uint32_t seed = sg_maxu(first, 1); seed < end; seed++) {
            const float gap = z[seed] - z[seed - 1];
            best = gap > widest ? seed : best;
            widest = sg_maxf(gap, widest);
        }
        cuts.seed[section] = best;
        cuts.track[section] =
            section == 0 || best == SG_NONE
                ? 0
                : count_below(mixture->z, mixture->n_tracks, z[best] - 0.5f * widest);
    }
    team_wait();
}

/* The part of the whole mixture that is this section's. It shares no word with another's. */
SG_METHOD_INLINE Mixture section_of(const Work *work, uint32_t section, uint32_t n_sections)
{
    if (n_sections == 1) {
        return lay_out_mixture(work, 0, work->n.tracks, 0, work->n.seeds);
    }
    const Cuts cuts = cuts_of(work);
    if (cuts.seed[section] == SG_NONE) {
        return lay_out_mixture(work, 0, 0, 0, 0);
    }
    uint32_t next = section + 1;
    while (next < n_sections && cuts.seed[next] == SG_NONE) {
        next++;
    }
    Mixture part = lay_out_mixture(
        work, cuts.track[section], next < n_sections ? cuts.track[next] : work->n.tracks,
        cuts.seed[section], next < n_sections ? cuts.seed[next] : work->n.seeds);
    part.active_before += section; /* it has a word more than there are seeds */
    return part;
}

#endif

/* Fills a product of truth links, row by row. Its items must first be sized for the most that can
 * come, and cut to `end` afterwards. */
#ifndef PLUGINS_SIMULATION_LIB_TRUTH_LINKS_H
#define PLUGINS_SIMULATION_LIB_TRUTH_LINKS_H

#include <sagitta/kernels/maths.h>
#include <sagitta/schemas/truth.h>

/* The items of the row being filled. */
typedef struct {
    SgTruthLinks *links;
    uint32_t first, end;
} SgLinkWriter;

SG_INLINE void sg_links_add(SgLinkWriter *writer, uint32_t particle, uint32_t charge)
{
    SgTruthLinks *links = writer->links;
    for (uint32_t i = writer->end; i-- > writer->first;) {
        if (links->particles[i] == particle) {
            const uint32_t room = UINT32_MAX - links->charges[i];
            links->charges[i] += charge < room ? charge : room;
            return;
        }
    }
    links->particles[writer->end] = particle;
    links->charges[writer->end++] = charge;
}

/* Puts the particles added since the last row in order, and makes them those of `row`. */
SG_INLINE void sg_links_end_row(SgLinkWriter *writer, uint32_t row)
{
    uint32_t *particles = writer->links->particles;
    uint32_t *charges = writer->links->charges;
    for (uint32_t i = writer->first + 1; i < writer->end; i++) {
        const uint32_t particle = particles[i];
        const uint32_t charge = charges[i];
        uint32_t at = i;
        while (at > writer->first && (charges[at - 1] < charge || (charges[at - 1] == charge &&
                                                                   particles[at - 1] > particle))) {
            particles[at] = particles[at - 1];
            charges[at] = charges[at - 1];
            at--;
        }
        particles[at] = particle;
        charges[at] = charge;
    }
    writer->links->n_particles[row] = writer->end - writer->first;
    writer->first = writer->end;
}

#endif

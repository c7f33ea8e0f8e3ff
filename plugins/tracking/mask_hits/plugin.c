#include <sagitta/kernels/team.h>
#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/tracks.h>

typedef struct {
    SgTracksList tracks;
    SgHitsIn hits;
    SgHitMask mask;
} MaskHits;

SG_INLINE void produce(const MaskHits *self, SgTeam *team)
{
    sg_add_rows(team, &self->mask.rows, self->hits.rows.count);
    /* A store to a byte might change the views, so the loops use copies of their pointers. */
    uint8_t *const used = self->mask.used;
    SG_FOR_EACH (team, hit, self->hits.rows.count) {
        used[hit] = 0;
    }
    sg_wait(team);
    for (uint32_t pass = 0; pass < self->tracks.count; pass++) {
        const uint32_t *const hits = self->tracks.views[pass].hits;
        SG_FOR_EACH (team, item, self->tracks.views[pass].items.count) {
            used[hits[item]] = 1;
        }
    }
}

static const SgPort inputs[] = {
    SG_INPUT(MaskHits, tracks, SgTracks, .columns = SG_NAMES("n_hits", "hits"),
             .help = "The tracks of the earlier passes"),
    SG_INPUT(MaskHits, hits, SgHits, .columns = SG_NAMES("module"), .help = "Their hits"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(MaskHits, mask, SgHitMask, .help = "Row for row with the hits"),
    {0},
};

SG_PRODUCER(MaskHits, produce, .name = "mask_hits",
            .help = "Marks the hits that are on tracks, for a later pass to leave out",
            .inputs = inputs, .outputs = outputs);

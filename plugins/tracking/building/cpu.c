#include "plugins/tracking/building/lanes.h"

#include "plugins/tracking/building/tracks.h"

/* Seeds that advance together: enough to fill the lanes, few enough to stay in the cache. */
enum { GROUP = 128 };

typedef struct {
    Queue queue;
    SeedFit fits[GROUP];
    Search searches[GROUP];
    Refit refits[GROUP];
} Group;

static uint32_t *unclaimed_hits(const Building *self, SgCall *call)
{
    uint32_t *owners = SG_SCRATCH(call, uint32_t, self->hits.rows.count);
    return owners ? memset(owners, 0xff, self->hits.rows.count * sizeof *owners) : NULL;
}

/* Lists the seeds to follow, and returns their number. */
static uint32_t choose_seeds(const Event *event, SgCall *call, Group *group, uint32_t *chosen)
{
    const uint32_t n_seeds = event->self->seeds.rows.count;
    SgRank *ranks = SG_SCRATCH(call, SgRank, n_seeds);
    uint32_t *owners = unclaimed_hits(event->self, call);
    if (call->status != SG_OK) {
        return 0;
    }
    for (uint32_t first = 0; first < n_seeds; first += GROUP) {
        const uint32_t count = sg_minu(GROUP, n_seeds - first);
        for (uint32_t i = 0; i < count; i++) {
            group->fits[i].seed = first + i;
        }
        fit_seeds(event, &group->queue, group->fits, count);
        for (uint32_t i = 0; i < count; i++) {
            ranks[first + i] = group->fits[i].rank;
            claim_seed_hits(event, ranks, first + i, owners);
        }
    }
    uint32_t n_chosen = 0;
    for (uint32_t seed = 0; seed < n_seeds; seed++) {
        if (seed_is_needed(event, ranks, seed, owners)) {
            chosen[n_chosen++] = seed;
        }
    }
    return n_chosen;
}

/* Makes room for `more` hits behind the first `size`. */
static bool reserve_hits(SgCall *call, TrackList *built, size_t size, size_t more, size_t *capacity)
{
    if (size + more > *capacity) {
        /* Past 32-bit indices, ask for the impossible, so that the event fails as too large. */
        *capacity = size + more > UINT32_MAX ? SIZE_MAX : 2 * (size + more);
        uint32_t *hits = SG_SCRATCH(call, uint32_t, *capacity);
        built->hits = hits ? memcpy(hits, built->hits, size * sizeof *hits) : NULL;
    }
    return built->hits != NULL;
}

static bool build_tracks(const Event *event, SgCall *call, Group *group, const uint32_t *seeds,
                         uint32_t n_seeds, TrackList *built)
{
    size_t n_hits = 0, capacity = 8 * (size_t)n_seeds;
    *built = (TrackList){SG_SCRATCH(call, uint8_t, n_seeds), SG_SCRATCH(call, SgRank, n_seeds),
                         SG_SCRATCH(call, SgPerigee, n_seeds), SG_SCRATCH(call, uint32_t, n_seeds),
                         SG_SCRATCH(call, uint32_t, capacity)};
    const Workspace workspace = workspace_for(event->self, call, sg_minu(GROUP, n_seeds));
    for (uint32_t first = 0; first < n_seeds && call->status == SG_OK; first += GROUP) {
        const uint32_t count = sg_minu(GROUP, n_seeds - first);
        for (uint32_t i = 0; i < count; i++) {
            group->fits[i].seed = seeds[first + i];
            use_workspace(event->self, workspace, i, &group->searches[i], &group->refits[i]);
        }
        follow_seeds(event, &group->queue, group->fits, group->searches, group->refits, count);
        for (uint32_t i = 0; i < count; i++) {
            const uint32_t size = finish_track(event, &group->refits[i], built, first + i);
            if (size > 0) {
                if (!reserve_hits(call, built, n_hits, size, &capacity)) {
                    return false;
                }
                store_hits(&group->refits[i], built, first + i, (uint32_t)n_hits);
                n_hits += size;
            }
        }
    }
    return call->status == SG_OK;
}

static bool remove_duplicates(const Event *event, SgCall *call, const TrackList *built,
                              uint32_t count)
{
    const Claims claims = {unclaimed_hits(event->self, call), unclaimed_hits(event->self, call)};
    for (bool is_busy = call->status == SG_OK; is_busy;) {
        for (uint32_t track = 0; track < count; track++) {
            withdraw_claims(built, track, claims);
        }
        for (uint32_t track = 0; track < count; track++) {
            make_claims(event, built, track, claims);
        }
        is_busy = false;
        for (uint32_t track = 0; track < count; track++) {
            is_busy |= settle_claims(event, built, track, claims);
        }
    }
    return call->status == SG_OK;
}

static SgStatus write_outputs(Building *self, SgCall *call, const TrackList *built, uint32_t count)
{
    uint32_t by_status[TRACK_DUPLICATE + 1] = {0};
    uint32_t n_items = 0;
    for (uint32_t track = 0; track < count; track++) {
        by_status[built->statuses[track]]++;
        n_items += built->statuses[track] == TRACK_KEPT ? built->ranks[track].n_hits : 0;
    }
    if (!sg_resize(call, &self->tracks.rows, by_status[TRACK_KEPT]) ||
        !sg_resize(call, &self->tracks.items, n_items) || !sg_resize(call, &self->counts.rows, 1)) {
        return call->status;
    }
    for (uint32_t track = 0, row = 0, item = 0; track < count; track++) {
        if (built->statuses[track] == TRACK_KEPT) {
            write_track(self, built, track, row++, item);
            item += built->ranks[track].n_hits;
        }
    }
    self->counts.seeds[0] = count;
    self->counts.rejected[0] = by_status[TRACK_REJECTED];
    self->counts.duplicates[0] = by_status[TRACK_DUPLICATE];
    return SG_OK;
}

SG_VECTOR_METHOD(building_cpu)
{
    Building *self = module;
    Event event = {.self = self};
    Group *group = SG_SCRATCH(call, Group, 1);
    uint32_t *seeds = SG_SCRATCH(call, uint32_t, self->seeds.rows.count);
    const SgStatus status =
        sort_into_cells(&event.cells, call, &self->tracker, &self->hits, &self->mask);
    if (status != SG_OK) {
        return status;
    }
    memset(&group->queue, 0, sizeof group->queue);
    const uint32_t count = choose_seeds(&event, call, group, seeds);
    TrackList built;
    if (!build_tracks(&event, call, group, seeds, count, &built) ||
        !remove_duplicates(&event, call, &built, count)) {
        return call->status;
    }
    return write_outputs(self, call, &built, count);
}

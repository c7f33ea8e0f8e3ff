/* Each step takes the event's seeds or tracks in order, and a lane takes the next as it becomes
 * free. */
#include "plugins/tracking/building/backward.h"
#include "plugins/tracking/building/forward.h"
#include "plugins/tracking/building/tracks.h"
#include "plugins/tracking/lib/hit_cells_cpu.h"

/* Tracks that go through all steps before the next ones start, so that their hits stay in the
 * cache. */
enum { GROUP = 256 };

static uint32_t *unclaimed_hits(const Building *self, SgCall *call)
{
    uint32_t *owners = SG_SCRATCH(call, uint32_t, self->hits.rows.count);
    return owners ? memset(owners, 0xff, self->hits.rows.count * sizeof *owners) : NULL;
}

/* Fits the seeds of a list that begin at `first`, as many as there are lanes, and returns those
 * lanes. */
static LaneSet fit_some_seeds(const Event *event, Filter *filter, SeedFits *fits,
                              const uint32_t *seeds, uint32_t first, uint32_t count)
{
    const LaneSet lanes = ALL_LANES >> (LANES - sg_minu(LANES, count - first));
    LaneSet loaded = 0;
    /* The next seeds' hits arrive in the cache while these are fitted. */
    for (uint32_t next = first + LANES; next < sg_minu(first + 2 * LANES, count); next++) {
        for (uint32_t k = 0; k < seed_size(event, seeds[next]); k++) {
            const uint32_t index = event->cells.indices[seed_hits(event, seeds[next])[k]];
            __builtin_prefetch(&event->cells.sorted[index != SG_NONE ? index : 0]);
        }
    }
    FOR_LANES_IN (lane, lanes) {
        loaded |= lane_if(load_seed(event, fits, lane, seeds[first + lane]), lane);
    }
    fit_seeds(event, filter, fits, loaded);
    return lanes;
}

/* Lists the seeds to follow, and returns their number. */
static uint32_t choose_seeds(const Event *event, SgCall *call, uint32_t *seeds)
{
    const uint32_t n_seeds = event->self->seeds.rows.count;
    const SeedResults results = seed_results_new(event->self, call, n_seeds);
    uint32_t *owners = unclaimed_hits(event->self, call);
    if (call->status != SG_OK) {
        return 0;
    }
    for (uint32_t seed = 0; seed < n_seeds; seed++) {
        seeds[seed] = seed;
    }
    Filter filter = {0};
    SeedFits fits = {0};
    for (uint32_t first = 0; first < n_seeds; first += LANES) {
        FOR_LANES_IN (lane, fit_some_seeds(event, &filter, &fits, seeds, first, n_seeds)) {
            store_result(&filter, &fits, lane, results, first + lane);
            claim_hits(event->self, results.ranks, first + lane, fits.hits[lane], 0, 1, owners);
        }
    }
    uint32_t n_chosen = 0;
    for (uint32_t seed = 0; seed < n_seeds; seed++) {
        seeds[n_chosen] = seed;
        n_chosen += seed_is_needed(event->self, results, seed, seed_hits(event, seed), owners);
    }
    return n_chosen;
}

/* The fit is repeated, since to keep every seed's state would take too much memory. */
static void start_tracks(const Event *event, const Tracks *tracks, const uint32_t *seeds,
                         uint32_t count)
{
    Filter filter = {0};
    SeedFits fits = {0};
    for (uint32_t first = 0; first < count; first += LANES) {
        FOR_LANES_IN (lane, fit_some_seeds(event, &filter, &fits, seeds, first, count)) {
            tracks->rows[first + lane].seed = seeds[first + lane];
            tracks->statuses[first + lane] = TRACK_POOR;
            store_seed(event, &filter, &fits, lane, tracks, first + lane);
        }
    }
}

static void search_all(const Event *event, const Tracks *tracks, SearchMemory memory,
                       uint32_t count)
{
    Forward forward = {0};
    for (uint32_t next = 0; next < count || forward.busy != 0;) {
        FOR_LANES_IN (lane, ALL_LANES & ~forward.busy) {
            if (next < count) {
                start_search(event->self, tracks, &forward, lane, (uint32_t)lane, next++);
            }
        }
        const LaneSet were_busy = forward.busy;
        search_outwards(event, tracks, memory, &forward);
        FOR_LANES_IN (lane, were_busy & ~forward.busy) {
            finish_search(event->self, tracks, memory, &forward.searches[lane]);
            add_seed_hits(event, tracks, forward.searches[lane].track);
        }
    }
}

/* The room in Tracks.hits. */
typedef struct {
    size_t size, capacity;
} HitRoom;

static bool reserve_hits(SgCall *call, Tracks *tracks, HitRoom *room, size_t more)
{
    if (room->size + more > room->capacity) {
        /* Past 32-bit indices, ask for the impossible, so that the event fails as too large. */
        room->capacity = room->size + more > UINT32_MAX ? SIZE_MAX : 2 * (room->size + more);
        uint32_t *hits = SG_SCRATCH(call, uint32_t, room->capacity);
        tracks->hits = hits ? memcpy(hits, tracks->hits, room->size * sizeof *hits) : NULL;
    }
    return tracks->hits != NULL;
}

/* `lane_hits` has room for max_track_hits() in each lane. */
static bool refit_all(const Event *event, SgCall *call, Tracks *tracks, uint32_t count,
                      uint32_t *lane_hits, HitRoom *room)
{
    const size_t lane_size = max_track_hits(event->self);
    Backward backward = {0};
    for (uint32_t next = 0; next < count || backward.busy != 0;) {
        FOR_LANES_IN (lane, ALL_LANES & ~backward.busy) {
            while (next < count && tracks->rows[next].n_known == 0) {
                next++;
            }
            if (next < count) {
                start_refit(event, tracks, &backward, lane, lane_hits + lane * lane_size, next++);
            }
        }
        const LaneSet were_busy = backward.busy;
        fit_inwards(event, tracks, &backward);
        FOR_LANES_IN (lane, were_busy & ~backward.busy) {
            const uint32_t size = hits_to_store(event->self, &backward.refits[lane]);
            if (!reserve_hits(call, tracks, room, size)) {
                return false;
            }
            if (size > 0) {
                finish_refit(&event->cells, tracks, &backward, lane, (uint32_t)room->size);
                room->size += size;
            }
        }
    }
    return true;
}

static bool build_tracks(const Event *event, SgCall *call, const uint32_t *seeds, uint32_t count,
                         Tracks *tracks)
{
    const Building *self = event->self;
    HitRoom room = {0, 12 * (size_t)count};
    *tracks = tracks_new(self, call, count, GROUP, room.capacity);
    const SearchMemory memory = search_memory_new(self, call, LANES);
    uint32_t *lane_hits = SG_SCRATCH(call, uint32_t, (size_t)LANES * max_track_hits(self));
    for (uint32_t first = 0; first < count && call->status == SG_OK; first += GROUP) {
        const uint32_t size = sg_minu(GROUP, count - first);
        Tracks group = {tracks->rows,  tracks->ranks + first,    tracks->statuses + first,
                        tracks->known, tracks->perigees + first, tracks->first_hits + first,
                        tracks->hits};
        start_tracks(event, &group, seeds + first, size);
        search_all(event, &group, memory, size);
        if (!refit_all(event, call, &group, size, lane_hits, &room)) {
            return false;
        }
        for (uint32_t track = 0; track < size; track++) {
            find_perigee(self, &group, track);
        }
        tracks->hits = group.hits;
    }
    return call->status == SG_OK;
}

static bool remove_duplicates(const Building *self, SgCall *call, const Tracks *tracks,
                              uint32_t count)
{
    const Claims claims = {unclaimed_hits(self, call), unclaimed_hits(self, call)};
    for (bool is_busy = call->status == SG_OK; is_busy;) {
        for (uint32_t track = 0; track < count; track++) {
            make_claims(self, tracks, track, claims);
        }
        is_busy = false;
        for (uint32_t track = 0; track < count; track++) {
            is_busy |= settle_claims(self, tracks, track, claims);
        }
        for (uint32_t track = 0; track < count; track++) {
            withdraw_claims(tracks, track, claims);
        }
    }
    return call->status == SG_OK;
}

static SgStatus write_outputs(Building *self, SgCall *call, const Tracks *tracks, uint32_t count)
{
    uint32_t by_status[TRACK_DUPLICATE + 1] = {0};
    uint32_t n_items = 0;
    for (uint32_t track = 0; track < count; track++) {
        by_status[tracks->statuses[track]]++;
        n_items += tracks->statuses[track] == TRACK_KEPT ? tracks->ranks[track].n_hits : 0;
    }
    if (!sg_resize(call, &self->tracks.rows, by_status[TRACK_KEPT]) ||
        !sg_resize(call, &self->tracks.items, n_items) || !sg_resize(call, &self->counts.rows, 1)) {
        return call->status;
    }
    for (uint32_t track = 0, row = 0, item = 0; track < count; track++) {
        if (tracks->statuses[track] == TRACK_KEPT) {
            write_track(self, tracks, track, row++, item);
            item += tracks->ranks[track].n_hits;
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
    uint32_t *seeds = SG_SCRATCH(call, uint32_t, self->seeds.rows.count);
    const SgStatus status = sort_into_cells(&event.cells, call, &self->tracker, &self->hits,
                                            &self->errors, &self->mask, self->n_sigmas);
    if (status != SG_OK) {
        return status;
    }
    const uint32_t count = choose_seeds(&event, call, seeds);
    Tracks tracks;
    if (!build_tracks(&event, call, seeds, count, &tracks) ||
        !remove_duplicates(self, call, &tracks, count)) {
        return call->status;
    }
    return write_outputs(self, call, &tracks, count);
}

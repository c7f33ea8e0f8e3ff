#include "plugins/analysis/select_tracks/select_tracks.h"

SG_METHOD(select_tracks_cpu)
{
    SelectTracks *self = module;
    uint32_t *rows = SG_SCRATCH(call, uint32_t, self->tracks.rows.count);
    if (!rows) {
        return call->status;
    }
    uint32_t count = 0;
    for (uint32_t row = 0; row < self->tracks.rows.count; row++) {
        rows[count] = row;
        count += is_selected(self, &self->tracks, row);
    }
    return sg_copy_tracks(call, &self->selected, &self->tracks, rows, count) ? SG_OK : call->status;
}

#include "plugins/lib/vector.h"
#include "plugins/tracking/vertices/stages.h"

SG_VECTOR_METHOD(vertices_cpu)
{
    Vertices *self = module;
    const EventTracks tracks = tracks_of_event(&self->tracks, 0, self->tracks.rows.count);
    if (tracks.count == 0) {
        return SG_OK;
    }
    /* Columns of whole vectors, and one more, since a section begins anywhere. */
    const uint32_t padded = (tracks.count + 2 * SG_LANES - 1) / SG_LANES * SG_LANES;
    uint32_t *memory = SG_SCRATCH(call, uint32_t, (size_t)padded * WORDS_PER_TRACK);
    if (memory == NULL) {
        return call->status;
    }
    Work work = lay_out_work(memory, padded);
    work.is_simple = has_simple_settings(self);
    run_stages(self, tracks, &work, self->method == METHOD_MIXTURE);
    if (!sg_resize(call, &self->vertices.rows, work.n.reported) ||
        !sg_resize(call, &self->vertices.items, work.n.list_length)) {
        return call->status;
    }
    write_vertices(&work, &self->vertices, 0, 0);
    locate_vertices(self, tracks, &work, &self->vertices, 0);
    return SG_OK;
}

#include "options.h"

#include "sized.h"

#include <sagitta/team_host.h>

#include <string.h>

/* An event is a row of a kernel's grid, which CUDA limits. */
enum { MAX_BATCH = 65535, MAX_THREADS = 4096 };

static SgStatus check_options(const SgOptions *options, SgError *error)
{
    if (options->mode > SG_MODE_MERGE || options->device > SG_DEVICE_GPU) {
        return error_set(error, SG_INVALID, "Sagitta %s does not know this mode or device",
                         sg_version());
    }
    if (options->batch > MAX_BATCH) {
        return error_set(error, SG_INVALID, "a batch has at most %d events", MAX_BATCH);
    }
    if (options->threads > MAX_THREADS || options->streams > MAX_THREADS) {
        return error_set(error, SG_INVALID, "a job has at most %d threads or streams", MAX_THREADS);
    }
    if (options->shard >= MAX(options->n_shards, 1)) {
        return error_set(error, SG_INVALID, "there is no shard %u of %u: they count from 0",
                         options->shard, options->n_shards);
    }
    if (options->team_size > SG_REHEARSAL_MEMBERS_) {
        return error_set(error, SG_INVALID, "a team has at most %d members in a rehearsal",
                         SG_REHEARSAL_MEMBERS_);
    }
    const uint32_t bits = options->vector_bits;
    if (bits != 0 && bits != 128 && bits != 256 && bits != 512) {
        return error_set(error, SG_INVALID, "vectors have 128, 256 or 512 bits, not %u", bits);
    }
    return SG_OK;
}

SgStatus options_adopt(SgOptions *own, const SgOptions *given, SgError *error)
{
    if (sized_check("SgOptions", given->size, sizeof *own, error)) {
        return error->status;
    }
    /* What an earlier release's program did not know keeps its default. */
    *own = (SgOptions)SG_OPTIONS_INIT;
    memcpy(own, given, given->size);
    if (own->mode == SG_MODE_MERGE) {
        static const char *const everything[] = {"*", NULL};
        own->keep = everything;
        own->device = SG_DEVICE_CPU;
        own->max_events = UINT64_MAX;
        own->shard = own->n_shards = 0;
        own->skip_failed_events = false;
        own->joined = NULL;
        own->conditions = NULL;
        own->n_event_ids = 0;
    }
    return check_options(own, error);
}

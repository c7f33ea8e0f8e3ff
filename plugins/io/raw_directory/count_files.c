#include "plugins/io/raw_directory/count_files.h"

#include <glib.h>
#include <inttypes.h>
#include <unistd.h>

static const struct {
    const char *name;
    size_t n_words; /* per event */
} layouts[N_COUNT_FILES] = {{"digicluster.bin", 3}, {"tracks.bin", 1}, {"vertices.bin", 1}};

SgStatus count_files_offer(CountFiles *self, SgCall *call, const char *folder)
{
    for (int k = 0; k < N_COUNT_FILES; k++) {
        self->paths[k] = g_build_filename(folder, layouts[k].name, NULL);
        if (g_file_test(self->paths[k], G_FILE_TEST_IS_REGULAR)) {
            self->files[k] = fopen(self->paths[k], "rbe");
        }
        if (!self->files[k]) {
            return SG_OK;
        }
    }
    for (int k = 0; k < N_COUNT_FILES; k++) {
        sg_uses_file(call, self->paths[k]);
    }
    return sg_offer(call, "reference_counts", &SgReferenceCounts_schema, NULL, &self->counts);
}

SgStatus count_files_read(CountFiles *self, SgCall *call, uint64_t event)
{
    SgReferenceCounts *counts = &self->counts;
    if (!sg_is_bound(counts->rows) || !sg_resize(call, &counts->rows, 1)) {
        return call->status;
    }
    uint32_t words[5];
    uint32_t *next = words;
    for (int k = 0; k < N_COUNT_FILES; k++) {
        const size_t size = layouts[k].n_words * sizeof *words;
        if (pread(fileno(self->files[k]), next, size, (off_t)(event * size)) != (ssize_t)size) {
            return sg_fail(call, "%s, event %" PRIu64 ", offset %" PRIu64 ": the file is cut short",
                           self->paths[k], event, event * size);
        }
        next += layouts[k].n_words;
    }
    counts->modules[0] = words[0];
    counts->data_words[0] = words[1];
    counts->clusters[0] = words[2];
    counts->ntuplets[0] = words[3];
    counts->vertices[0] = words[4];
    return SG_OK;
}

void count_files_close(CountFiles *self)
{
    for (int k = 0; k < N_COUNT_FILES; k++) {
        g_clear_pointer(&self->paths[k], g_free);
        g_clear_pointer(&self->files[k], fclose);
    }
}

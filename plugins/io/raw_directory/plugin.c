#include "plugins/io/lib/pixel_detector.h"
#include "plugins/io/raw_directory/count_files.h"
#include "plugins/io/raw_directory/raw_file.h"
#include "plugins/io/raw_directory/raw_pipe.h"
#include "plugins/io/raw_directory/readout.h"

#include <glib.h>

typedef struct {
    int32_t read_threads;
    RawFile file;
    RawPipe pipe; /* instead */
    SgRaw raw;
    PixelDetector detector;
    Readout readout;
    CountFiles count_files;
} RawDirectory;

static char *raw_path(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR) ? g_build_filename(path, "raw.bin", NULL)
                                                 : g_strdup(path);
}

static bool has_file(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* The format has no signature, so it is recognised by its name. No other reader takes a pipe, and a
 * folder without raw data may still serve for its conditions. */
static int32_t recognise(const char *path)
{
    g_autofree char *file = raw_path(path);
    g_autofree char *name = g_path_get_basename(file);
    if (g_file_test(file, G_FILE_TEST_EXISTS) && g_pattern_match_simple("*raw*.bin", name)) {
        return 50;
    }
    return raw_is_pipe(path) ? 2 : has_file(path, "cpefast.bin") ? 1 : 0;
}

static SgStatus offer_detector(RawDirectory *self, SgCall *call, const char *folder)
{
    if (self->pipe.path && !has_file(folder, "cpefast.bin")) {
        return sg_fail(call, "%s has no detector beside it; name one with --conditions PATH",
                       self->pipe.path);
    }
    return pixel_detector_offer(&self->detector, call, folder) == SG_OK
               ? readout_offer(&self->readout, call, folder, &self->detector.sensors)
               : call->status;
}

static SgStatus open_source(void *module, SgCall *call, const SgSourceRequest *request)
{
    RawDirectory *self = module;
    if (!request->path) {
        return sg_fail(call, "needs an input: a data directory, or its raw.bin");
    }
    g_autofree char *path = raw_path(request->path);
    g_autofree char *folder = g_path_get_dirname(path);
    if (request->only_conditions) {
        return offer_detector(self, call, folder);
    }
    if ((raw_is_pipe(path) ? raw_pipe_open(&self->pipe, call, path)
                           : raw_file_open(&self->file, call, path, self->read_threads)) != SG_OK ||
        (!request->conditions && offer_detector(self, call, folder) != SG_OK) ||
        sg_offer(call, "raw", &SgRaw_schema, NULL, &self->raw) != SG_OK || self->pipe.path) {
        return call->status;
    }
    sg_uses_file(call, path);
    return count_files_offer(&self->count_files, call, folder);
}

static SgStatus read_event(void *module, SgCall *call)
{
    RawDirectory *self = module;
    if (self->pipe.path) {
        call->source_id = self->pipe.event;
        return raw_pipe_read(&self->pipe, call, &self->raw);
    }
    const uint64_t event = self->file.event;
    call->source_id = event;
    const SgStatus status = raw_file_read(&self->file, call, &self->raw);
    call->bookmark = self->file.offset;
    return status == SG_OK ? count_files_read(&self->count_files, call, event) : status;
}

/* The file has no index, so a record is found only by its offset, or by a walk. */
static SgStatus seek(void *module, SgCall *call, uint64_t *n_events, uint64_t bookmark)
{
    RawFile *file = &((RawDirectory *)module)->file;
    if (bookmark > 0 && bookmark <= file->walk.file_size) {
        raw_file_seek(file, *n_events, bookmark);
    } else if (*n_events < file->event) {
        raw_file_seek(file, 0, 0);
    }
    *n_events = file->event;
    return call->status;
}

static SgStatus close_source(void *module, G_GNUC_UNUSED SgCall *call, G_GNUC_UNUSED bool complete)
{
    RawDirectory *self = module;
    raw_file_close(&self->file);
    raw_pipe_close(&self->pipe);
    count_files_close(&self->count_files);
    return SG_OK;
}

static const SgParam params[] = {
    SG_PARAM(RawDirectory, read_threads, .value = 11, .min = 0, .max = 64,
             .help = "Further threads that read raw.bin, where batches take megabytes"),
    {0},
};

SG_PLUGIN(RawDirectory, .name = "raw_directory",
          .help = "Reads CMS pixel raw data and its conditions from a data directory of "
                  "pixeltrack-standalone, or the raw data from a pipe",
          .params = params, .recognise = recognise, .open_source = open_source, .read = read_event,
          .close = close_source, .seek = seek, .seeks_anywhere = true);

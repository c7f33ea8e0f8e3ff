#include "plugins/io/lib/pixel_detector.h"
#include "plugins/io/raw_directory/count_files.h"
#include "plugins/io/raw_directory/raw_file.h"
#include "plugins/io/raw_directory/readout.h"

#include <glib.h>

typedef struct {
    int32_t read_threads;
    RawFile file;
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

/* The format has no signature, so it is recognised by its name. */
static int32_t recognise(const char *path)
{
    g_autofree char *file = raw_path(path);
    g_autofree char *name = g_path_get_basename(file);
    if (!g_file_test(file, G_FILE_TEST_EXISTS) || !g_pattern_match_simple("*raw*.bin", name)) {
        return 0;
    }
    return 50;
}

static SgStatus open_source(void *module, SgCall *call, const SgSourceRequest *request)
{
    RawDirectory *self = module;
    if (!request->path) {
        return sg_fail(call, "needs an input: a data directory, or its raw.bin");
    }
    g_autofree char *path = raw_path(request->path);
    g_autofree char *folder = g_path_get_dirname(path);
    if (raw_file_open(&self->file, call, path, self->read_threads) != SG_OK ||
        pixel_detector_offer(&self->detector, call, folder) != SG_OK ||
        readout_offer(&self->readout, call, folder, &self->detector.sensors) != SG_OK ||
        sg_offer(call, "raw", &SgRaw_schema, NULL, &self->raw) != SG_OK) {
        return call->status;
    }
    sg_uses_file(call, path);
    return count_files_offer(&self->count_files, call, folder);
}

static SgStatus read_event(void *module, SgCall *call)
{
    RawDirectory *self = module;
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
    const bool is_known = bookmark > 0 && bookmark <= file->walk.file_size;
    *n_events = is_known ? *n_events : 0;
    raw_file_seek(file, *n_events, is_known ? bookmark : 0);
    return call->status;
}

static SgStatus close_source(void *module, G_GNUC_UNUSED SgCall *call, G_GNUC_UNUSED bool complete)
{
    RawDirectory *self = module;
    raw_file_close(&self->file);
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
                  "pixeltrack-standalone",
          .params = params, .recognise = recognise, .open_source = open_source, .read = read_event,
          .close = close_source, .seek = seek);

#include "checksum.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK_BYTES = 256 << 10, SAMPLE_BYTES = 16 << 10, N_SAMPLES = 256 };

/* One to one in either argument, so a change of a single word always shows. */
static uint64_t mix(uint64_t sum, uint64_t word)
{
    const uint64_t product = (sum ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return product ^ product >> 29;
}

/* GLib's digests would be far slower than a GPU's events. Separate workers keep up with memory. */
uint64_t checksum_bytes(uint64_t sum, const void *bytes, size_t size)
{
    enum { WORKERS = 8 };
    uint64_t workers[WORKERS] = {1, 2, 3, 4, 5, 6, 7, 8};
    size_t done = 0;
    for (; done + sizeof workers <= size; done += sizeof workers) {
#pragma GCC unroll 8
        for (size_t worker = 0; worker < WORKERS; worker++) {
            uint64_t word;
            memcpy(&word, (const char *)bytes + done + worker * sizeof word, sizeof word);
            workers[worker] = mix(workers[worker], word);
        }
    }
    uint64_t rest[WORKERS] = {0};
    if (done < size) {
        memcpy(rest, (const char *)bytes + done, size - done);
    }
    sum = mix(sum, size);
    for (size_t worker = 0; worker < WORKERS; worker++) {
        sum = mix(sum, mix(workers[worker], rest[worker]));
    }
    return sum;
}

uint64_t checksum_text(uint64_t sum, const char *text)
{
    return checksum_bytes(sum, text, strlen(text));
}

uint64_t checksum_product(uint64_t sum, const SgProduct *product, uint32_t event)
{
    for (uint32_t c = 0; c < product->schema->n_columns; c++) {
        const SgColumn *column = sg_schema_column(product->schema, c);
        const uint32_t *offsets = column->counted_by ? product->item_offsets : product->offsets;
        const size_t size = sg_type_size(column->type);
        sum = checksum_bytes(sum, (const char *)product->columns[c] + offsets[event] * size,
                             (offsets[event + 1] - offsets[event]) * size);
    }
    return sum;
}

uint64_t checksum_events(const EventSlice *slice)
{
    const Events *events = slice->events;
    uint64_t total = 0;
    for (uint32_t event = slice->first; event < slice->first + slice->count; event++) {
        uint64_t sum = mix(mix(1, events->ids[event]), events->source_ids[event]);
        for (uint32_t i = 0; i < events->n_tables; i++) {
            if (events->tables[i]) {
                const SgProduct product = table_describe(events->tables[i]);
                sum = checksum_product(sum, &product, event);
            }
        }
        total += sum;
    }
    return total;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void add_files(GPtrArray *files, const char *path)
{
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    g_autoptr(GPtrArray) inside = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_ptr_array_add(inside, g_build_filename(path, name, NULL));
    }
    if (!listing) {
        g_ptr_array_add(inside, g_strdup(path));
    }
    g_ptr_array_sort(inside, compare_paths);
    for (guint i = 0; i < inside->len; i++) {
        if (g_file_test(inside->pdata[i], G_FILE_TEST_IS_REGULAR)) {
            g_ptr_array_add(files, g_strdup(inside->pdata[i]));
        }
    }
}

/* These return an error number. */

static int add_range(uint64_t *sum, int descriptor, uint64_t offset, uint64_t end, char *block)
{
    while (offset < end) {
        const size_t size = MIN(end - offset, BLOCK_BYTES);
        for (size_t done = 0; done < size;) {
            const ssize_t count =
                pread(descriptor, block + done, size - done, (off_t)(offset + done));
            if (count == 0 || (count < 0 && errno != EINTR)) {
                return count == 0 ? ENODATA : errno;
            }
            done += (size_t)MAX(count, 0);
        }
        *sum = checksum_bytes(*sum, block, size);
        offset += size;
    }
    return 0;
}

/* Reads `n_samples` from its start to its end, or all of it if that is 0. */
static int add_file(uint64_t *sum, const char *path, uint64_t size, uint64_t n_samples)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return errno;
    }
    g_autofree char *block = g_malloc(BLOCK_BYTES);
    const bool is_whole = n_samples == 0 || size <= n_samples * SAMPLE_BYTES;
    *sum = mix(*sum, size);
    int code = is_whole ? add_range(sum, descriptor, 0, size, block) : 0;
    for (uint64_t i = 0; !is_whole && i < n_samples && code == 0; i++) {
        const uint64_t offset = (size - SAMPLE_BYTES) * i / MAX(n_samples - 1, 1);
        code = add_range(sum, descriptor, offset, offset + SAMPLE_BYTES, block);
    }
    close(descriptor);
    return code;
}

SgStatus fingerprint_files(const GPtrArray *paths, bool may_sample, Fingerprint *print,
                           SgError *error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < paths->len; i++) {
        add_files(files, paths->pdata[i]);
    }
    g_autofree uint64_t *sizes = g_new0(uint64_t, files->len + 1);
    uint64_t total = 0, stamp = 0;
    for (guint i = 0; i < files->len; i++) {
        struct stat status = {0};
        (void)stat(files->pdata[i], &status); /* opening it will say what is wrong */
        total += sizes[i] = (uint64_t)status.st_size;
        stamp = checksum_bytes(stamp, &status.st_mtim, sizeof status.st_mtim);
        stamp = checksum_bytes(stamp, &status.st_ctim, sizeof status.st_ctim);
    }
    const bool is_sampled = may_sample && total > WHOLLY_READ_BYTES;
    *print = (Fingerprint){.stamp = is_sampled ? stamp | 1 : 0};
    for (guint i = 0; i < files->len; i++) {
        const int code = add_file(&print->content, files->pdata[i], sizes[i],
                                  is_sampled ? MAX(N_SAMPLES / files->len, 1) : 0);
        /* A file that may not be opened is its reader's to report, if it is ever needed. */
        if (code != 0 && code != EACCES) {
            return error_set(error, SG_FAILED, "cannot read %s: %s", (char *)files->pdata[i],
                             g_strerror(code));
        }
    }
    return SG_OK;
}

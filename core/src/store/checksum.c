#include "checksum.h"

#include "installation.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

/* Compiled in, so that nothing more has to be installed where the library runs. */
#define XXH_INLINE_ALL
#define XXH_PREFETCH_DIST 2048 /* a batch comes from main memory */
#include <xxhash.h>

enum { BLOCK_BYTES = 256 << 10, SAMPLE_BYTES = 16 << 10, N_SAMPLES = 256 };

uint64_t checksum_bytes(uint64_t sum, const void *bytes, size_t size)
{
    return XXH3_64bits_withSeed(bytes, size, sum);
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

static void add_files(GPtrArray *files, const char *path)
{
    g_autoptr(GHashTable) inside = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    list_folder(inside, path, "");
    g_hash_table_insert(inside, g_strdup(""), g_strdup(path));
    g_autoptr(GPtrArray) names = sorted_names(inside);
    for (guint i = 0; i < names->len; i++) {
        const char *file = g_hash_table_lookup(inside, names->pdata[i]);
        if (g_file_test(file, G_FILE_TEST_IS_REGULAR)) {
            g_ptr_array_add(files, g_strdup(file));
        }
    }
}

/* Reads `n_samples` spread from the file's start to its end, or all of it if that is 0. Returns an
 * error number. */
static int add_file(uint64_t *sum, const char *path, uint64_t size, uint64_t n_samples)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        return errno;
    }
    g_autofree char *block = g_try_malloc(BLOCK_BYTES);
    const bool is_whole = n_samples == 0 || size <= n_samples * SAMPLE_BYTES;
    const uint64_t n_pieces = is_whole ? (size + BLOCK_BYTES - 1) / BLOCK_BYTES : n_samples;
    *sum = checksum_bytes(*sum, &size, sizeof size);
    int code = block ? 0 : ENOMEM;
    for (uint64_t i = 0; i < n_pieces && code == 0; i++) {
        const uint64_t offset =
            is_whole ? i * BLOCK_BYTES : (size - SAMPLE_BYTES) * i / MAX(n_samples - 1, 1);
        const size_t length = is_whole ? MIN(size - offset, BLOCK_BYTES) : SAMPLE_BYTES;
        if (fseeko(file, (off_t)offset, SEEK_SET) == 0 && fread(block, length, 1, file) == 1) {
            *sum = checksum_bytes(*sum, block, length);
        } else {
            code = feof(file) ? ENODATA : errno;
        }
    }
    (void)fclose(file);
    return code;
}

uint64_t checksum_file(const char *path)
{
    struct stat status;
    uint64_t sum = 0;
    const bool is_file = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    return is_file && add_file(&sum, path, (uint64_t)status.st_size, 0) == 0 ? sum : 0;
}

static GPtrArray *list_files(const GPtrArray *paths)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < paths->len; i++) {
        add_files(files, paths->pdata[i]);
    }
    return files;
}

uint64_t checksum_times(const GPtrArray *paths)
{
    g_autoptr(GPtrArray) files = list_files(paths);
    uint64_t sum = 0;
    for (guint i = 0; i < files->len; i++) {
        struct stat status = {0};
        (void)stat(files->pdata[i], &status);
        sum = checksum_bytes(sum, &status.st_mtim, sizeof status.st_mtim);
        sum = checksum_bytes(sum, &status.st_ctim, sizeof status.st_ctim);
    }
    return sum | 1;
}

SgStatus fingerprint_files(const GPtrArray *paths, bool may_sample, Fingerprint *print,
                           SgError *error)
{
    g_autoptr(GPtrArray) files = list_files(paths);
    g_autofree uint64_t *sizes = g_new0(uint64_t, files->len + 1);
    uint64_t total = 0;
    for (guint i = 0; i < files->len; i++) {
        struct stat status = {0};
        (void)stat(files->pdata[i], &status); /* opening it will say what is wrong */
        total += sizes[i] = (uint64_t)status.st_size;
    }
    const bool is_sampled = may_sample && total > WHOLLY_READ_BYTES;
    *print = (Fingerprint){.stamp = is_sampled ? checksum_times(paths) : 0};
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

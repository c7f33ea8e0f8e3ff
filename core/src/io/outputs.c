#include "outputs.h"

#include <errno.h>
#include <sys/stat.h>

#define PARTIAL_SUFFIX ".partial"

static bool output_is_of_program(const Output *output)
{
    return !output->sink;
}

static void output_free(void *data)
{
    Output *output = data;
    partial_file_close(&output->file, output_is_of_program(output));
    g_free(output->file.path);
    g_free(output->file.partial_path);
    g_free(output->signature);
    g_free(output);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

void outputs_init(Outputs *outputs, bool overwrite)
{
    *outputs = (Outputs){overwrite, g_ptr_array_new_with_free_func(g_free),
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                         g_ptr_array_new_with_free_func(output_free)};
}

void outputs_clear(Outputs *outputs)
{
    g_clear_pointer(&outputs->claimed, g_ptr_array_unref);
    g_clear_pointer(&outputs->names, g_hash_table_unref);
    g_clear_pointer(&outputs->read, g_ptr_array_unref);
}

void outputs_protect(Outputs *outputs, const char *path)
{
    /* The files of an input all name the same folder. */
    const GPtrArray *read = outputs->read;
    if (read->len == 0 || !g_str_equal(read->pdata[read->len - 1], path)) {
        g_ptr_array_add(outputs->read, g_strdup(path));
    }
}

/* ---- The rules ---- */

static bool leads_to(const char *path, const struct stat *file)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == file->st_dev &&
           status.st_ino == file->st_ino;
}

static bool folder_holds(const char *folder, const struct stat *file)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!g_str_has_suffix(name, PARTIAL_SUFFIX) && leads_to(path, file)) {
            return true;
        }
    }
    return false;
}

/* Whether the file is empty, or begins as the signature says. */
static bool is_earlier_output(const char *path, const char *signature)
{
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "rbe") : NULL;
    if (!file) {
        return false;
    }
    char start[8192];
    const size_t size = fread(start, 1, sizeof start, file);
    const bool is_empty = size == 0 && !ferror(file);
    (void)fclose(file);
    g_autoptr(GRegex) pattern =
        signature ? g_regex_new(signature, G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL) : NULL;
    return is_empty ||
           (pattern && g_regex_match_full(pattern, start, (gssize)size, 0, 0, NULL, NULL));
}

/* Readers do not report which files of a folder they use. So every file there counts as an input,
 * except an earlier output. */
static SgStatus check_not_read(const Outputs *outputs, const Output *output, const char *path,
                               SgError *error)
{
    struct stat file;
    if (stat(path, &file) != 0 || S_ISCHR(file.st_mode)) {
        return SG_OK;
    }
    const bool may_be_data = S_ISREG(file.st_mode) && !is_earlier_output(path, output->signature);
    for (guint i = 0; i < outputs->read->len; i++) {
        const char *read = outputs->read->pdata[i];
        if (leads_to(read, &file)) {
            return error_set(error, SG_INVALID,
                             "writing %s would replace the input %s; choose another name",
                             output->file.path, read);
        }
        if (may_be_data && folder_holds(read, &file)) {
            return error_set(error, SG_INVALID,
                             "writing %s would replace a file of the input folder %s; choose "
                             "another name",
                             output->file.path, read);
        }
    }
    return SG_OK;
}

/* The same text for all ways to spell a path, whether or not the file exists. */
static char *real_name(const char *path)
{
    char *real = realpath(path, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *real_folder = real ? NULL : realpath(folder, NULL);
    g_autofree char *name = g_path_get_basename(path);
    return real ? real : g_build_filename(real_folder ? real_folder : folder, name, NULL);
}

static SgStatus take_name(Outputs *outputs, const char *path, SgError *error)
{
    return g_hash_table_add(outputs->names, real_name(path))
               ? SG_OK
               : error_set(error, SG_INVALID,
                           "two outputs would both be written to %s; give each a name of its own",
                           path);
}

static bool may_replace(const Outputs *outputs, const Output *output)
{
    struct stat status;
    return outputs->overwrite || lstat(output->file.path, &status) != 0 ||
           (output->kind == OUTPUT_RENEWED && S_ISREG(status.st_mode) &&
            is_earlier_output(output->file.path, output->signature));
}

static SgStatus check_forced(const Outputs *outputs, const Output *output, SgError *error)
{
    const char *path = output->file.path;
    if (may_replace(outputs, output) ||
        (output->kind == OUTPUT_RESUMED && g_file_test(path, G_FILE_TEST_EXISTS))) {
        return SG_OK;
    }
    return g_file_test(path, G_FILE_TEST_IS_SYMLINK)
               ? error_set(error, SG_INVALID,
                           "%s already exists, as a symbolic link; name its target, or --force "
                           "replaces the link",
                           path)
               : error_set(error, SG_INVALID, "%s already exists; --force replaces it", path);
}

/* /dev/stdout counts even if it leads to a regular file. */
static bool is_device(const char *path)
{
    struct stat status;
    return g_str_has_prefix(path, "/dev/std") || g_str_has_prefix(path, "/dev/fd/") ||
           g_str_has_prefix(path, "/proc/self/fd/") ||
           (stat(path, &status) == 0 && (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode)));
}

static Output *claim(Outputs *outputs, const char *path, OutputKind kind, const Module *sink,
                     const char *signature, SgError *error)
{
    g_autoptr(Output) output = g_new(Output, 1);
    *output = (Output){.file = {g_strdup(path), g_strconcat(path, PARTIAL_SUFFIX, NULL)},
                       .kind = kind,
                       .sink = sink,
                       .signature = g_strdup(signature),
                       .is_device = is_device(path)};
    const char *partial = output->file.partial_path;
    if (check_not_read(outputs, output, path, error) ||
        (!output->is_device &&
         (check_not_read(outputs, output, partial, error) || take_name(outputs, path, error) ||
          take_name(outputs, partial, error) || check_forced(outputs, output, error)))) {
        return NULL;
    }
    g_ptr_array_add(outputs->claimed, output);
    return g_steal_pointer(&output);
}

Output *outputs_claim_for_sink(Outputs *outputs, const char *path, OutputKind kind,
                               const Module *sink, SgError *error)
{
    return claim(outputs, path, kind, sink, sink->plugin->table.signature, error);
}

Output *outputs_claim_for_program(Outputs *outputs, const SgSideOutput *side, SgError *error)
{
    return claim(outputs, side->path, side->is_renewed ? OUTPUT_RENEWED : OUTPUT_OF_PROGRAM, NULL,
                 side->signature, error);
}

Output *outputs_find(const Outputs *outputs, const char *path)
{
    for (guint i = 0; i < outputs->claimed->len; i++) {
        Output *output = outputs->claimed->pdata[i];
        if (g_str_equal(output->file.path, path)) {
            return output;
        }
    }
    return NULL;
}

/* ---- Writing ---- */

static bool is_written_directly(const Output *output)
{
    return output->is_device && output_is_of_program(output);
}

SgStatus output_open(const Outputs *outputs, Output *output, bool keeps_content, SgError *error)
{
    PartialFile *file = &output->file;
    if (is_written_directly(output)) {
        file->stream = fopen(file->path, "ae");
        return file->stream ? SG_OK
                            : error_set(error, SG_FAILED, "cannot write %s: %s", file->path,
                                        g_strerror(errno));
    }
    if (output->is_device) {
        return error_set(error, SG_FAILED, "cannot write %s: it exists, and is not a regular file",
                         file->path);
    }
    if (!file->stream && partial_file_open(file, error)) {
        return error->status;
    }
    /* An unfinished report is worthless, but a sink's unfinished file holds events. */
    const char *worthless = output_is_of_program(output) ? output->signature : NULL;
    if (!outputs->overwrite && output->kind != OUTPUT_RESUMABLE && output->kind != OUTPUT_RESUMED &&
        !is_earlier_output(file->partial_path, worthless)) {
        partial_file_close(file, false);
        return error_set(error, SG_INVALID, "%s already exists; --force replaces it",
                         file->partial_path);
    }
    return keeps_content ? SG_OK : partial_file_empty(file, error);
}

SgStatus outputs_open_for_program(const Outputs *outputs, SgError *error)
{
    for (guint i = 0; i < outputs->claimed->len; i++) {
        Output *output = outputs->claimed->pdata[i];
        if (output_is_of_program(output) && output_open(outputs, output, false, error)) {
            return error->status = SG_INVALID;
        }
    }
    return SG_OK;
}

FILE *outputs_stream_for_program(const Outputs *outputs, uint32_t index)
{
    for (guint i = 0; i < outputs->claimed->len; i++) {
        const Output *output = outputs->claimed->pdata[i];
        if (output_is_of_program(output) && index-- == 0) {
            return output->file.stream;
        }
    }
    return NULL;
}

SgStatus outputs_flush(const Outputs *outputs, SgError *error)
{
    for (guint i = 0; i < outputs->claimed->len; i++) {
        Output *output = outputs->claimed->pdata[i];
        if (output->file.stream && !output_is_of_program(output) &&
            partial_file_flush(&output->file, error)) {
            return error->status;
        }
    }
    return SG_OK;
}

static SgStatus publish(const Outputs *outputs, Output *output, SgError *error)
{
    if (is_written_directly(output)) {
        return partial_file_flush(&output->file, error);
    }
    return may_replace(outputs, output)
               ? partial_file_publish(&output->file, error)
               : error_set(error, SG_FAILED, "%s appeared during the run, and is left as it is",
                           output->file.path);
}

SgStatus outputs_close(Outputs *outputs, bool of_program, bool complete, SgError *error)
{
    SgStatus status = SG_OK;
    for (guint i = 0; i < outputs->claimed->len; i++) {
        Output *output = outputs->claimed->pdata[i];
        if (output->file.stream && output_is_of_program(output) == of_program) {
            /* A sink's later file stays unfinished too, since it vouches for the earlier ones. */
            SgError later;
            if (complete && (of_program || status == SG_OK) &&
                publish(outputs, output, status == SG_OK ? error : &later)) {
                status = error->status;
            }
            partial_file_close(&output->file, of_program);
        }
    }
    return status;
}

#include "cli/lib/paths.h"
#include "cli/lib/stored.h"
#include "cli/run/execution.h"

enum { MERGE_BATCH = 16 };

static int merge(Options *options, char *output, const GPtrArray *parts)
{
    const guint n_parts = parts->len - 1;
    options->job.inputs = (const char *const *)parts->pdata;
    options->job.output = options->output = output;
    g_auto(Execution) execution = {0};
    const int status = execution_open(&execution, options);
    if (status) {
        return status;
    }
    for (const SgBatch *batch; (batch = execution_next(&execution));) {
        sg_job_release(execution.job, batch);
        execution_show_progress(&execution, execution.report->progress);
    }
    execution_hide_progress(&execution);
    if (execution.error.status == SG_END) {
        printf("Merged %u part%s into %s: %" PRIu64 " events, %" PRIu64 " of them skipped\n",
               n_parts, n_parts == 1 ? "" : "s", options->output, execution.report->events,
               execution.report->events_skipped);
    }
    return execution_status(&execution);
}

/* The streams of the run that made these files. A file that cannot be read tells of none; the merge
 * will say what is wrong with it. */
static GStrv find_streams(char **paths)
{
    for (bool is_stream = true; *paths && is_stream; paths++) {
        SgError unused;
        g_autoptr(SgJob) job = open_stored_events(*paths, &unused);
        g_auto(GStrv) names = job ? recorded_lines(sg_job_report(job), "streams") : NULL;
        g_auto(GStrv) own = job ? recorded_lines(sg_job_report(job), "stream") : NULL;
        if (names && *names) {
            return g_strsplit(*names, " ", 0);
        }
        is_stream = own && *own;
    }
    return g_new0(char *, 1);
}

/* The files of one stream, or the parts' own if `name` is NULL, ended by NULL. The user need not
 * list the streams' files, but a pattern such as part*.h5 does. */
static GPtrArray *list_parts(char **given, GStrv streams, const char *name)
{
    g_autoptr(GHashTable) of_streams = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char **path = given; *path; path++) {
        for (char **stream = streams; *stream; stream++) {
            g_hash_table_add(of_streams, stream_path(*path, *stream));
        }
    }
    GPtrArray *parts = g_ptr_array_new_with_free_func(g_free);
    for (char **path = given; *path; path++) {
        if (!g_hash_table_contains(of_streams, *path)) {
            g_ptr_array_add(parts, name ? stream_path(*path, name) : g_strdup(*path));
        }
    }
    g_ptr_array_add(parts, NULL);
    return parts;
}

/* Looks at what each merge will need, so that the likely refusals come before any file is made. */
static int check_files(const Options *options, const char *output, char **given, GStrv streams)
{
    if (!options->job.overwrite && g_file_test(output, G_FILE_TEST_EXISTS)) {
        return complain(EXIT_USAGE, "%s already exists; --force replaces it", output);
    }
    for (guint s = 0; s <= g_strv_length(streams); s++) {
        const char *name = s ? streams[s - 1] : NULL;
        g_autoptr(GPtrArray) parts = list_parts(given, streams, name);
        for (char **path = (char **)parts->pdata; *path; path++) {
            if (!g_file_test(*path, G_FILE_TEST_EXISTS)) {
                return complain(EXIT_USAGE, "%s: no such file%s%s", *path,
                                name ? "; it should hold a part's stream " : "", name ? name : "");
            }
        }
    }
    return EXIT_DONE;
}

/* The output itself comes last, as in a run. */
static int merge_all(Options *options, const char *output, char **given)
{
    g_auto(GStrv) streams = find_streams(given);
    int status = *streams ? check_files(options, output, given, streams) : EXIT_DONE;
    for (char **name = streams; status == EXIT_DONE || status == EXIT_SKIPPED; name++) {
        g_autoptr(GPtrArray) parts = list_parts(given, streams, *name);
        g_autofree char *path = *name ? stream_path(output, *name) : g_strdup(output);
        status = merge(options, path, parts);
        if (!*name) {
            break;
        }
    }
    return status;
}

int command_merge(char **arguments)
{
    Options options = {.job = SG_OPTIONS_INIT};
    g_autofree char *output = NULL;
    g_autoptr(GPtrArray) mended = g_ptr_array_new_with_free_func(g_free);
    const Option table[] = {
        {"output", "FILE.h5", &option_text, (void *)&output, "Where to write the joined events"},
        {"force", NULL, NULL, &options.job.overwrite, "Replace an existing output"},
        {"mended", "PLUGIN", &option_texts, mended,
         "Join parts that different versions of this plugin made", true},
        {0},
    };
    g_auto(GStrv) parts = parse_command_line(
        arguments, &(CommandLine){"--output FILE.h5 PART.h5...",
                                  "Joins the outputs of all shards of a run, given in any "
                                  "order,\nand the files of their streams.",
                                  1, G_MAXUINT, table});
    if (!parts || !output) {
        return parts ? complain_of_usage("give --output FILE.h5") : EXIT_USAGE;
    }
    SgError error;
    g_autoptr(SgChain) chain = options.chain = sg_chain_parse("", "merge", &error);
    options.job.mode = SG_MODE_MERGE;
    g_ptr_array_add(mended, NULL);
    options.job.mended = (const char *const *)mended->pdata;
    options.job.keeps_relative_paths = true;
    options.job.threads = 2; /* one reads while the other writes */
    options.job.batch = MERGE_BATCH;
    return chain ? merge_all(&options, output, parts) : complain_of(&error);
}

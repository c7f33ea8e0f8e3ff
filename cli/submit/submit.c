#include "cli/submit/submit.h"

#include "cli/lib/installation.h"
#include "cli/lib/paths.h"
#include "cli/run/summary.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *name;
    char *(*text)(const Submission *submission);
} scripts[] = {{"queue.sh", queue_script}, {"shard.sh", shard_script}, {"merge.sh", merge_script}};

static void add_word(GString *words, const char *text)
{
    g_autofree char *word = shell_word(text);
    g_string_append_printf(words, " %s", word);
}

/* The user's options, without those that are submit's own, or differ from shard to shard. */
static void add_run_words(GString *words, const Options *options)
{
    add_word(words, options->chain_name);
    for (guint i = 0; i < options->given->len; i++) {
        const char *word = options->given->pdata[i];
        if (!g_regex_match_simple("^--(jobs|at-once|retries|sbatch|merge-sbatch|dry-run|"
                                  "output|report|trace|resume)(=|$)",
                                  word, G_REGEX_RAW, 0)) {
            add_word(words, word);
        }
    }
}

/* An empty text is allowed: it gives the merge none of the shards' options. */
static bool add_sbatch_options(const char *text, void *words)
{
    g_auto(GStrv) split = NULL;
    if (*text && (!g_shell_parse_argv(text, NULL, &split, NULL) || split[0][0] != '-')) {
        return false;
    }
    g_string_append_c(words, ' ');
    for (char **word = split; word && *word; word++) {
        add_word(words, *word);
    }
    return true;
}

static int parse(Submission *self, char **arguments)
{
    const OptionType sbatch = {add_sbatch_options,
                               "options that begin with a dash, quoted as for a shell"};
    const Option entries[] = {
        {"jobs", "N", &option_from_1, &self->n_jobs,
         "The number of shards, each a task of the array", true},
        {"at-once", "N", &option_from_1, &self->at_once,
         "Run at most this many shards at a time (default: no limit)", true},
        {"retries", "N", &option_from_0, &self->retries,
         "How often unfinished shards are queued again (default: 3)", true},
        {"sbatch", "OPTIONS", &sbatch, self->shard_sbatch,
         "Options for sbatch, such as '--time=2:00:00 --gpus=1'", true},
        {"merge-sbatch", "OPTIONS", &sbatch, self->merge_sbatch,
         "Options for the merge job (default: those of --sbatch)", true},
        {"dry-run", NULL, NULL, &self->is_dry_run, "Only print the scripts"},
        {0},
    };
    Options *options = &self->options;
    const int status = options_parse(
        options, arguments, FOR_SUBMIT, entries,
        "Runs a chain on Slurm, as an array of shards and a job that merges them.\n"
        "Shards that fail or are killed are resumed. Submitting again continues the run.");
    if (status) {
        return status;
    }
    if (self->n_jobs == 0 || !options->output) {
        return complain_of_usage("give %s", self->n_jobs == 0 ? "--jobs N" : "--output FILE.h5");
    }
    add_run_words(self->run_words, options);
    if (self->merge_sbatch->len == 0) {
        g_string_assign(self->merge_sbatch, self->shard_sbatch->str);
    }
    if (options->job.threads) {
        g_autofree char *cores = g_strdup_printf(" --cpus-per-task=%u", options->job.threads);
        g_string_prepend(self->shard_sbatch, cores);
    }
    return EXIT_DONE;
}

/* What the shards and this command will write, apart from events: the names in `paths`. */
static GArray *list_side_outputs(const Submission *self, GPtrArray *paths)
{
    GArray *list = g_array_new(TRUE, TRUE, sizeof(SgSideOutput));
    SgSideOutput shared[3];
    json_list_outputs(&self->options, shared);
    for (const SgSideOutput *output = shared; output->path; output++) {
        for (uint32_t shard = 0; shard < self->n_jobs; shard++) {
            g_autofree char *number = g_strdup_printf("%u", shard);
            char *path = part_path(output->path, number, self->n_jobs);
            g_ptr_array_add(paths, path);
            g_array_append_vals(list, &(SgSideOutput){path, output->signature, true}, 1);
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        char *path = g_build_filename(self->folder, scripts[i].name, NULL);
        g_ptr_array_add(paths, path);
        g_array_append_vals(list, &(SgSideOutput){path, "#!/bin/sh\n# .*\nfolder=", true}, 1);
    }
    return list;
}

/* Checks the job now, rather than after hours in the queue. This node may have no GPU. */
static int validate(const Submission *self)
{
    const Options *options = &self->options;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) side_outputs = list_side_outputs(self, paths);
    SgOptions plan = options->job;
    plan.side_outputs = (const SgSideOutput *)side_outputs->data;
    plan.mode = SG_MODE_PLAN;
    plan.device = SG_DEVICE_CPU;
    plan.gpu = 0;
    plan.resume = false;
    SgError error;
    g_autoptr(SgJob) job = sg_job_open(options->chain, &plan, &error);
    if (!job) {
        return complain_of(&error);
    }
    return sg_job_report(job)->reader
               ? EXIT_DONE
               : complain(EXIT_USAGE, "this chain needs an input: give --input PATH");
}

static int locate(Submission *self)
{
    const char *output = self->options.output;
    g_autofree char *parent = g_path_get_dirname(output);
    g_autofree char *name = g_path_get_basename(output);
    g_autofree char *real_parent = realpath(parent, NULL);
    if (!real_parent || access(real_parent, W_OK) != 0) {
        return complain(EXIT_USAGE, "cannot write %s: %s", output, g_strerror(errno));
    }
    self->program = installed_program();
    self->directory = g_get_current_dir();
    self->output = g_build_filename(real_parent, name, NULL);
    self->folder = g_strconcat(self->output, ".parts", NULL);
    if (strchr(self->folder, '\\')) {
        return complain(EXIT_USAGE, "Slurm cannot write logs to %s, since that has a backslash",
                        self->folder);
    }
    /* All jobs for this output share a name, retries included. */
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, self->output, -1);
    self->job_name = g_strdup_printf("sagitta-%.10s", digest);
    return EXIT_DONE;
}

/* A partial output of another run would make the merge fail, so it is refused now. */
static int check_partial(const Submission *self)
{
    g_autofree char *partial = g_strconcat(self->options.output, ".partial", NULL);
    g_autofree char *mark = g_build_filename(self->folder, MERGING_MARK, NULL);
    return self->options.job.overwrite || !g_file_test(partial, G_FILE_TEST_EXISTS) ||
                   g_file_test(mark, G_FILE_TEST_EXISTS)
               ? EXIT_DONE
               : complain(EXIT_USAGE, "%s is left from another run; --force replaces it", partial);
}

/* Whether the command ran and succeeded. Its standard output is ours unless `out` is given. */
static bool run_command(const char *const *command, char **out)
{
    int status;
    return g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, out, NULL,
                        &status, NULL) &&
           status == 0;
}

/* Slurm's indices must be below MaxArraySize. A cluster may further limit their number. Where
 * scontrol gives no answer, sbatch refuses the array itself. */
static int check_array_size(const Submission *self)
{
    g_autofree char *scontrol = g_find_program_in_path("scontrol");
    g_autofree char *settings = NULL;
    if (!scontrol || !run_command(SG_NAMES(scontrol, "show", "config"), &settings)) {
        return EXIT_DONE;
    }
    g_autoptr(GRegex) limits =
        g_regex_new("\\b(MaxArraySize|max_array_tasks) *= *(\\d+)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(limits, settings, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autofree char *limit = g_match_info_fetch(match, 2);
        if (self->n_jobs > g_ascii_strtoull(limit, NULL, 10)) {
            return complain(EXIT_USAGE,
                            "--jobs %u is more than this cluster allows in a job array: its %s "
                            "is %s",
                            self->n_jobs, name, limit);
        }
    }
    return EXIT_DONE;
}

/* Two jobs must never write the same part. */
static int check_slurm(const Submission *self)
{
    g_autofree char *sbatch = g_find_program_in_path("sbatch");
    g_autofree char *squeue = g_find_program_in_path("squeue");
    g_autofree char *jobs = NULL;
    if (!sbatch) {
        return complain(EXIT_FAILED, "Slurm's sbatch is not on the PATH; --dry-run needs no Slurm");
    }
    if (!squeue || !g_file_test(self->folder, G_FILE_TEST_EXISTS)) {
        return EXIT_DONE;
    }
    if (!run_command(SG_NAMES(squeue, "--noheader", "--format=%i", "--name", self->job_name),
                     &jobs)) {
        return complain(EXIT_FAILED, "squeue cannot tell whether jobs are still running in %s",
                        self->folder);
    }
    return *g_strstrip(jobs) == '\0'
               ? EXIT_DONE
               : complain(EXIT_USAGE,
                          "jobs for %s are still queued or running; wait, or scancel --name %s",
                          self->options.output, self->job_name);
}

/* Every shard runs again, to check that its part still matches the chain and the input. */
static void forget_statuses(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_str_has_prefix(name, "status-")) {
            (void)g_remove(path);
        }
    }
}

static int write_scripts(const Submission *self)
{
    if (!self->is_dry_run && g_mkdir(self->folder, 0777) != 0 && errno != EEXIST) {
        return complain(EXIT_FAILED, "cannot make %s: %s", self->folder, g_strerror(errno));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        g_autofree char *path = g_build_filename(self->folder, scripts[i].name, NULL);
        g_autofree char *text = scripts[i].text(self);
        g_autoptr(GError) error = NULL;
        if (self->is_dry_run) {
            printf("==> %s <==\n%s\n", path, text);
        } else if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0777,
                                             &error)) {
            return complain(EXIT_FAILED, "%s", error->message);
        }
    }
    return EXIT_DONE;
}

static int queue(const Submission *self)
{
    g_autofree char *script = g_build_filename(self->folder, scripts[0].name, NULL);
    g_autofree char *shards = g_strdup_printf("0-%u", self->n_jobs - 1);
    if (self->is_dry_run) {
        g_autofree char *word = shell_word(script);
        printf("Without --dry-run, this would run: sh %s 0 %s\n", word, shards);
        return EXIT_DONE;
    }
    forget_statuses(self->folder);
    if (!run_command(SG_NAMES("/bin/sh", script, "0", shards), NULL)) {
        return complain(EXIT_FAILED, "sbatch failed, and nothing is queued");
    }
    say("The logs are in %s, and merge.log there says how it ends.\n"
        "Watch it with squeue --name %s, and stop it with scancel --name %s",
        self->folder, self->job_name, self->job_name);
    return EXIT_DONE;
}

static void submission_clear(Submission *self)
{
    options_clear(&self->options);
    g_string_free(self->run_words, TRUE);
    g_string_free(self->shard_sbatch, TRUE);
    g_string_free(self->merge_sbatch, TRUE);
    g_free(self->program);
    g_free(self->directory);
    g_free(self->output);
    g_free(self->folder);
    g_free(self->job_name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Submission, submission_clear)

int command_submit(char **arguments)
{
    g_auto(Submission) self = {.retries = 3,
                               .run_words = g_string_new(NULL),
                               .shard_sbatch = g_string_new(NULL),
                               .merge_sbatch = g_string_new(NULL)};
    int status;
    if ((status = parse(&self, arguments)) || (status = check_array_size(&self)) ||
        (status = locate(&self)) || (status = validate(&self)) || (status = check_partial(&self)) ||
        (!self.is_dry_run && (status = check_slurm(&self))) || (status = write_scripts(&self))) {
        return status;
    }
    return queue(&self);
}

#include "cli/submit/submit.h"

#include "cli/lib/paths.h"

static void add_variable(GString *script, const char *name, const char *value)
{
    g_autofree char *word = shell_word(value);
    g_string_append_printf(script, "%s=%s\n", name, word);
}

static GString *begin_script(const Submission *submission, const char *purpose)
{
    GString *script = g_string_new(NULL);
    g_string_printf(script, "#!/bin/sh\n# %s\n", purpose);
    add_variable(script, "folder", submission->folder);
    return script;
}

/* The word for a shard's part of the output, inside "$folder". */
static char *part_in_folder(const Submission *submission, const char *shard)
{
    g_autofree char *name = g_path_get_basename(submission->output);
    g_autofree char *inside = g_build_filename(submission->folder, name, NULL);
    return part_word(inside, shard, submission->n_jobs);
}

/* "afterany", unlike "afterok", cannot leave the merge pending for ever. */
char *queue_script(const Submission *submission)
{
    GString *script =
        begin_script(submission, "Queues the shards $2 and their merge, after $1 retries.");
    /* Slurm reads a log's whole path as a pattern. */
    g_autoptr(GString) logs = g_string_new(submission->folder);
    g_string_replace(logs, "%", "%%", 0);
    add_variable(script, "logs", logs->str);
    add_variable(script, "name", submission->job_name);
    g_autofree char *limit =
        submission->at_once ? g_strdup_printf("%%%u", submission->at_once) : g_strdup("");
    g_string_append_printf(
        script,
        "cd \"$folder\" || exit\n"
        "array=$(sbatch%s --parsable --job-name=\"$name\" --open-mode=append \\\n"
        "    --output=\"$logs/shard-%%a.log\" --array=\"$2%s\" \"$folder/shard.sh\") || exit\n"
        "array=${array%%%%;*}\n"
        "merge=$(sbatch%s --parsable --job-name=\"$name\" --open-mode=append \\\n"
        "    --output=\"$logs/merge.log\" --dependency=\"afterany:$array\" \\\n"
        "    \"$folder/merge.sh\" \"$1\") || {\n"
        "    scancel \"$array\"\n"
        "    exit 1\n"
        "}\n"
        "echo \"Queued shards $2 as job array $array, and their merge as job ${merge%%%%;*}\"\n",
        submission->shard_sbatch->str, limit, submission->merge_sbatch->str);
    return g_string_free(script, FALSE);
}

static void add_own_file(GString *script, const Submission *submission, const char *option,
                         const char *path)
{
    if (path) {
        g_autofree char *word = part_word(path, "\"$shard\"", submission->n_jobs);
        g_string_append_printf(script, " %s %s", option, word);
    }
}

char *shard_script(const Submission *submission)
{
    const Options *options = &submission->options;
    GString *script = begin_script(submission, "Runs one shard, or continues it.");
    g_autofree char *part = part_in_folder(submission, "\"$shard\"");
    add_variable(script, "sagitta", submission->program);
    add_variable(script, "directory", submission->directory);
    g_string_append_printf(script,
                           "shard=${SLURM_ARRAY_TASK_ID:?}\n"
                           "rm -f \"$folder/status-$shard\"\n"
                           "cd \"$directory\" || exit\n"
                           "# At the time limit, wait until the run has saved its events.\n"
                           "trap : TERM INT HUP USR1 USR2 XCPU\n"
                           "\"$sagitta\" run --shard \"$shard/%u\" --resume --output %s",
                           submission->n_jobs, part);
    add_own_file(script, submission, "--report", options->report_path);
    add_own_file(script, submission, "--trace", options->trace_path);
    if (!options->job.threads) {
        g_string_append(script, " ${SLURM_CPUS_ON_NODE:+\"--threads=$SLURM_CPUS_ON_NODE\"}");
    }
    g_string_append_printf(script,
                           " \\\n   %s\n"
                           "status=$?\n"
                           "echo \"$status\" >\"$folder/status-$shard\"\n"
                           "# Status 3: it finished, but skipped events.\n"
                           "[ \"$status\" = 3 ] || exit \"$status\"\n",
                           submission->run_words->str);
    return g_string_free(script, FALSE);
}

/* A part alone does not show that its shard succeeded: it may be from a run with another chain. */
static const char review_shards[] =
    "cd \"$folder\" || exit\n"
    "unfinished='' shard=0\n"
    "while [ \"$shard\" -lt \"$shards\" ]; do\n"
    "    status=$(cat \"status-$shard\" 2>/dev/null)\n"
    "    case $status in\n"
    "    0 | 3) ;;\n"
    "    *)\n"
    "        echo \"Shard $shard did not finish (${status:+exit status }${status:-killed}).\" \\\n"
    "            \"Its log, shard-$shard.log, ends with:\"\n"
    "        tail -n 3 \"shard-$shard.log\" 2>/dev/null | sed 's/^/    /'\n"
    "        unfinished=$unfinished${unfinished:+,}$shard\n"
    "        # Status 2 is a refusal, which would come again.\n"
    "        [ \"$status\" != 2 ] || retries=0\n"
    "        ;;\n"
    "    esac\n"
    "    shard=$((shard + 1))\n"
    "done\n"
    "give_up() {\n"
    "    printf 'sagitta: %s, so %s was not written. %s\\n' \"$1\" \"$output\" \\\n"
    "        'The work so far is kept: submit the same command again to carry on.' >&2\n"
    "    exit 1\n"
    "}\n"
    "if [ -n \"$unfinished\" ]; then\n"
    "    [ \"$1\" -lt \"$retries\" ] || give_up \"shards $unfinished failed, after $1 retries\"\n"
    "    sh queue.sh $(($1 + 1)) \"$unfinished\" || give_up 'sbatch failed'\n"
    "    exit 0\n"
    "fi\n";

char *merge_script(const Submission *submission)
{
    GString *script = begin_script(
        submission, "Merges the parts, or queues unfinished shards again; $1 counts the retries.");
    g_autofree char *parts = part_in_folder(submission, "*");
    add_variable(script, "sagitta", submission->program);
    add_variable(script, "output", submission->output);
    const SgOptions *job = &submission->options.job;
    g_autoptr(GString) options = g_string_new(job->overwrite ? " --force" : "");
    for (const char *const *plugin = job->mended; plugin && *plugin; plugin++) {
        g_autofree char *word = shell_word(*plugin);
        g_string_append_printf(options, " --mended=%s", word);
    }
    g_string_append_printf(
        script,
        "shards=%u\nretries=%u\n%s"
        "set -- %s\n"
        "touch " MERGING_MARK "\n"
        "\"$sagitta\" merge%s --output \"$output\" \"$@\" || [ $? = 3 ] ||\n"
        "    give_up 'the merge failed'\n"
        "for part; do rm -f -- \"${part%%.*}\".*.\"${part##*.}\"; done # streams\n"
        "rm -f -- \"$@\" status-* " MERGING_MARK "\n"
        "printf 'Finished %%s\\n' \"$output\"\n",
        submission->n_jobs, submission->retries, review_shards, parts, options->str);
    return g_string_free(script, FALSE);
}

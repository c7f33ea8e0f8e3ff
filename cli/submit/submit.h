/* A run as Slurm jobs: an array of shards, and behind it a job that merges their parts, or first
 * queues the unfinished ones again. Shell scripts in a folder beside the output do all of it. */
#ifndef CLI_SUBMIT_H
#define CLI_SUBMIT_H

#include "cli/lib/options.h"

/* A file in that folder from the start of a merge until its success. The output's partial file is
 * then probably the merge's own, and the next merge decides whether it may be replaced. */
#define MERGING_MARK "merging"

typedef struct {
    Options options;
    uint32_t n_jobs, retries;
    uint32_t at_once; /* the most shards that run at a time; 0 for no limit */
    bool is_dry_run;
    /* Quoted for a shell, each word with a space before it. */
    GString *run_words, *shard_sbatch, *merge_sbatch;
    char *program, *directory, *output, *folder; /* absolute */
    char *job_name;
} Submission;

/* Queues the shards $2, and their merge; $1 counts the retries so far. */
char *queue_script(const Submission *submission);
char *shard_script(const Submission *submission);
char *merge_script(const Submission *submission);

#endif

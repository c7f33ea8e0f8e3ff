#include "cli/lib/auto_shard.h"

#include "cli/lib/paths.h"

#include <sched.h>
#include <unistd.h>

/* The names of a launcher's environment variables. */
typedef struct {
    const char *rank, *size, *local_rank, *local_size;
} Launcher;

/* Inside an allocation mpirun passes on Slurm's variables, which then describe its daemons, so its
 * own come first. srun also sets those of PMI or PMIx, without the local ones. */
static const Launcher mpi_launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK",
     "MV2_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    {"PMI_RANK", "PMI_SIZE", "PMI_LOCAL_RANK", "PMI_LOCAL_SIZE"},
};
static const Launcher plain_pmi = {"PMI_RANK", "PMI_SIZE"};

/* This process's position among those that the launcher started. */
typedef struct {
    uint64_t rank, size, local_rank, local_size;
    uint64_t cores; /* that Slurm gave this task, or 0 */
    bool is_launched;
    bool is_refused; /* and the user was told why */
} Process;

static bool is_set(const char *name)
{
    return name && g_getenv(name);
}

static uint64_t number_in(Process *process, const char *name, uint64_t otherwise)
{
    guint64 number = otherwise;
    if (is_set(name) &&
        !g_ascii_string_to_unsigned(g_getenv(name), 10, 0, UINT32_MAX, &number, NULL)) {
        complain(EXIT_USAGE, "--shard auto: %s is '%s', not a number", name, g_getenv(name));
        process->is_refused = true;
    }
    return number;
}

static void read_launcher(Process *process, const Launcher *launcher)
{
    process->is_launched = true;
    process->rank = number_in(process, launcher->rank, 0);
    process->size = number_in(process, launcher->size, 0);
    process->local_rank = number_in(process, launcher->local_rank, process->rank);
    process->local_size = number_in(process, launcher->local_size, 1);
    if (!process->is_refused && process->rank >= process->size) {
        complain(EXIT_USAGE, "--shard auto: %s is %" PRIu64 ", but %s is %s", launcher->rank,
                 process->rank, launcher->size,
                 is_set(launcher->size) ? g_getenv(launcher->size) : "not set");
        process->is_refused = true;
    }
}

/* A batch script and salloc's shell are also "task 0 of N", but nothing runs the other tasks. */
static bool is_srun_task(Process *process)
{
    const uint32_t first_special_step = 0xfffffff0;
    return is_set("SLURM_PROCID") &&
           (is_set("SLURM_STEP_ID") ? number_in(process, "SLURM_STEP_ID", 0) < first_special_step
                                    : g_strcmp0(g_getenv("ENVIRONMENT"), "BATCH") != 0);
}

static void read_srun(Process *process)
{
    const char *size = is_set("SLURM_STEP_NUM_TASKS") ? "SLURM_STEP_NUM_TASKS" : "SLURM_NTASKS";
    read_launcher(process, &(Launcher){"SLURM_PROCID", size, "SLURM_LOCALID"});
    process->cores = number_in(process, "SLURM_CPUS_PER_TASK", 0);
    for (const char *neighbours = g_getenv("SLURM_GTIDS"); neighbours && *neighbours;) {
        process->local_size += *neighbours++ == ',';
    }
}

static void read_rank(Process *process)
{
    for (size_t i = 0; i < G_N_ELEMENTS(mpi_launchers); i++) {
        const Launcher *launcher = &mpi_launchers[i];
        if (is_set(launcher->rank) &&
            (is_set(launcher->local_rank) || !g_str_equal(launcher->rank, plain_pmi.rank))) {
            read_launcher(process, launcher);
            return;
        }
    }
    if (is_srun_task(process)) {
        read_srun(process);
    } else if (is_set(plain_pmi.rank)) {
        read_launcher(process, &plain_pmi);
    } else if (is_set("PMIX_RANK")) {
        /* PMIx has no variable for the size, so this works only where PMI's is set too. */
        read_launcher(process, &(Launcher){"PMIX_RANK", "PMI_SIZE"});
    }
}

/* Each task of a job array takes consecutive shards, one for each of its ranks. */
static void read_array(Process *process)
{
    if (!is_set("SLURM_ARRAY_TASK_ID")) {
        return;
    }
    const uint64_t id = number_in(process, "SLURM_ARRAY_TASK_ID", 0);
    const uint64_t count = number_in(process, "SLURM_ARRAY_TASK_COUNT", 0);
    const uint64_t first = number_in(process, "SLURM_ARRAY_TASK_MIN", 0);
    const uint64_t step = number_in(process, "SLURM_ARRAY_TASK_STEP", 1);
    const uint64_t last = first + (count - 1) * step;
    if (count == 0 || step == 0 || id < first || id > last || count * process->size > UINT32_MAX ||
        number_in(process, "SLURM_ARRAY_TASK_MAX", last) != last) {
        complain(EXIT_USAGE, "--shard auto needs a job array whose indices are one range, such as "
                             "0-15; give --shard I/N instead");
        process->is_refused = true;
        return;
    }
    if (!process->is_launched) {
        process->cores = number_in(process, "SLURM_CPUS_ON_NODE", 0);
    }
    process->is_launched = true;
    process->rank += (id - first) / step * process->size;
    process->size *= count;
}

/* One for each core that it is bound to, but at most its share of the node. */
static uint32_t threads_for(const Process *process)
{
    const uint64_t online = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    const uint64_t part = process->cores ? process->cores : online / MAX(process->local_size, 1);
    cpu_set_t bound;
    const uint64_t allowed =
        sched_getaffinity(0, sizeof bound, &bound) == 0 ? (uint64_t)CPU_COUNT(&bound) : online;
    return (uint32_t)CLAMP(part, 1, allowed);
}

static void say_how_to_merge(const char *output, uint32_t n_shards)
{
    g_autofree char *whole = shell_word(output);
    g_autofree char *parts = part_word(output, "*", n_shards);
    say("When all have finished: sagitta merge --output %s %s", whole, parts);
}

int choose_auto_shard(Options *options)
{
    Process process = {.size = 1, .local_size = 1};
    read_rank(&process);
    read_array(&process);
    if (process.is_refused) {
        return EXIT_USAGE;
    }
    if (!process.is_launched) {
        return complain(EXIT_USAGE, "--shard auto needs a launcher: start it with srun or mpirun, "
                                    "or as a Slurm job array; or give --shard I/N");
    }
    SgOptions *job = &options->job;
    job->shard = (uint32_t)process.rank;
    job->n_shards = (uint32_t)process.size;
    job->threads = job->threads ? job->threads : threads_for(&process);
    /* Where the launcher shows each rank only its own GPU, that is number 0. */
    if (!options->names_gpu && job->device != SG_DEVICE_CPU && process.local_rank > 0) {
        const uint32_t n_gpus = sg_count_gpus();
        job->gpu = n_gpus ? (uint32_t)(process.local_rank % n_gpus) : 0;
    }
    if (options->output && job->shard == 0) {
        say_how_to_merge(options->output, job->n_shards);
    }
    g_autofree char *shard = g_strdup_printf("%u", job->shard);
    char **paths[] = {&options->output, &options->report_path, &options->trace_path};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_autofree char *shared = *paths[i];
        *paths[i] = shared ? part_path(shared, shard, job->n_shards) : NULL;
    }
    job->output = options->output;
    say("This process takes shard %u/%u%s%s", job->shard, job->n_shards,
        job->output ? ", and writes " : "", job->output ? job->output : "");
    return EXIT_DONE;
}

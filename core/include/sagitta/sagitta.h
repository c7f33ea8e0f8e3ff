/* Running chains from a program: open a chain, override it, open a job, and pull its batches.
 *
 * These functions are for programs; a plugin calls none of them. Jobs share no state, and the
 * library never prints, exits or handles signals. Unless a function says otherwise:
 * - Any thread may call it, but a catalogue, chain or job is used by one thread at a time.
 * - It copies what it needs of its arguments.
 * - The caller closes what it opens, and closing NULL does nothing.
 * - On an error it fills the caller's SgError, and returns NULL or that status.
 *
 * <sagitta/schema.h> says how these structs grow. */
#ifndef SAGITTA_SAGITTA_H
#define SAGITTA_SAGITTA_H

#include <sagitta/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* This layout never changes. */
typedef struct {
    SgStatus status;
    char message[2044]; /* names the place and the cause */
} SgError;

/* These two return constant texts, such as "1.0.0" and "float32". */
const char *sg_version(void);
const char *sg_type_name(SgType type);
/* The GPUs that this process may use, which SgOptions.gpu counts from 0. Starts CUDA. */
uint32_t sg_count_gpus(void);

/* For a program that reports crashes; safe in a signal handler. If the calling thread is in a
 * plugin, it returns true, and writes a text such as "module 'fit' (plugin fit), at event 5", cut
 * to `size` bytes, which is at least 1. Otherwise the text has what all other threads do in
 * plugins, if anything. Threads in plugins have a signal stack, so SA_ONSTACK also catches a stack
 * overflow. */
bool sg_describe_activity(char *text, size_t size);

/* ---- What is installed ---- */

typedef struct SgCatalogue SgCatalogue;

/* Plugins and chains beside the library, and plugins in SAGITTA_PLUGIN_PATH. It owns whatever its
 * functions return. Lists of names are sorted, and ended by NULL. */
SgCatalogue *sg_catalogue_open(void);
void sg_catalogue_close(SgCatalogue *catalogue);
const char *const *sg_catalogue_plugins(SgCatalogue *catalogue);
const char *const *sg_catalogue_chains(SgCatalogue *catalogue);
/* Whether the plugin is in SAGITTA_PLUGIN_PATH. It then hides an installed one of the same name. */
bool sg_catalogue_is_users(SgCatalogue *catalogue, const char *name);
/* Loads a plugin. None of its tables is NULL. Step through them with the two functions below, since
 * a later library has longer entries. */
const SgPlugin *sg_catalogue_plugin(SgCatalogue *catalogue, const char *name, SgError *error);

static inline const SgParam *sg_next_param(const SgPlugin *plugin, const SgParam *param)
{
    return (const SgParam *)((const char *)param + plugin->param_size);
}

static inline const SgPort *sg_next_port(const SgPlugin *plugin, const SgPort *port)
{
    return (const SgPort *)((const char *)port + plugin->port_size);
}

/* ---- Chains ---- */

typedef struct SgChain SgChain;

/* Reads a chain file, or an installed chain, and those that it extends. */
SgChain *sg_chain_open(const char *name_or_path, SgError *error);
/* The same from text, which messages call `name`. */
SgChain *sg_chain_parse(const char *text, const char *name, SgError *error);
/* Applies "MODULE.KEY=VALUE", or "KEY=VALUE" for a key of the chain itself. */
SgStatus sg_chain_set(SgChain *chain, const char *assignment, SgError *error);
/* Makes a plugin that is part of the program known to this chain, ahead of installed ones. The
 * plugin and `user_data` stay the caller's, and must outlast the chain's jobs. sg_job_open() checks
 * the plugin. */
void sg_chain_add_plugin(SgChain *chain, const SgPlugin *plugin, void *user_data);
void sg_chain_close(SgChain *chain);

/* ---- For the Python package ---- */

/* Makes the plugin for a module that has the key `python`, or fills `error` and returns NULL. The
 * module's settings come as JSON: each is [name, place, folder, value], and a group's value is
 * {"keys": [settings]}. The loader checks the keys. The plugin must outlast the chain's jobs. */
typedef const SgPlugin *SgPythonLoader(const char *settings, SgError *error);

/* Whether a module has the key `python`, so that its jobs need a loader. */
bool sg_chain_needs_python(const SgChain *chain);
void sg_chain_set_python_loader(SgChain *chain, SgPythonLoader *loader);
/* In a producer's method: keeps the column or scratch array that begins at `address`, unchanged,
 * until it is released on any thread. That may be after the job is closed. It keeps the memory
 * around it too, outside the job's limit, so it is not for every batch. */
void sg_hold_memory(const void *address);
void sg_release_memory(const void *address);
/* In produce_gpu(): waits for every stream of the GPU, also those of other libraries. */
SgStatus sg_wait_for_all_streams(SgError *error);

/* ---- Jobs ---- */

typedef enum { SG_DEVICE_AUTO = 0, SG_DEVICE_CPU, SG_DEVICE_GPU } SgDevice;

typedef enum {
    SG_MODE_RUN = 0,
    /* Only builds and checks the graph. It needs no input and no GPU, and has no batches. */
    SG_MODE_PLAN,
    /* Holds the whole input in host memory, and cycles through it until the job is closed. */
    SG_MODE_CYCLE,
    /* Joins the inputs, which are all the shards of one run in any order, into the output of that
     * run. The chain is empty. */
    SG_MODE_MERGE,
} SgMode;

/* A file that the program writes about a job, such as a report. This layout never changes. */
typedef struct {
    const char *path;
    const char *signature; /* as in SgPlugin; may be NULL */
    bool is_renewed;       /* an earlier file with that signature is replaced without `overwrite` */
} SgSideOutput;

/* Start from SG_OPTIONS_INIT. Zero asks for the default, except in `max_events`. Lists are ended by
 * NULL. */
typedef struct {
    uint32_t size;
    SgMode mode;
    const char *const *inputs;
    const char *output;
    const char *const *keep;  /* replaces the chain's list; "*" is all that the input stores */
    const char *const *reuse; /* stored products to read instead of computing them */
    SgDevice device;
    uint32_t gpu;
    uint32_t threads; /* including the calling thread */
    uint32_t streams; /* batches in flight, if a module is on the GPU */
    uint32_t batch;
    uint32_t vector_bits; /* at most this wide: 128, 256 or 512 */
    uint64_t max_events;  /* UINT64_MAX for all */
    uint64_t memory;      /* bytes, for host and device separately */
    bool overwrite;
    bool skip_failed_events;
    /* Gives each column and scratch array an allocation of its own, filled with `poison_byte`. */
    bool poison;
    uint8_t poison_byte;
    /* Every output and scratch list starts with no room, so that growth and retry are exercised. */
    bool starve;
    /* Continues the output where an earlier job with the same chain and input stopped, if one did.
     * The job has no batches if that output is complete. */
    bool resume;
    /* Splits the events into `n_shards` contiguous ranges, and takes one of them, from 0. */
    uint32_t shard, n_shards;
    double checkpoint_seconds; /* between the points from which a killed job can be resumed */
    /* Files that the program itself reads or writes. No output replaces the former, and the latter,
     * ended by {0}, follow the same rules as `output`. See sg_job_side_output(). */
    const char *const *side_inputs;
    const SgSideOutput *side_outputs;
    /* Relative paths are made absolute as the job opens. A program that never changes its working
     * directory may set this, to have them in messages as the user wrote them. */
    bool keeps_relative_paths;
    /* Plugins whose source may differ from that which made the events so far, in a job that
     * resumes, or between the parts of a merge. The output's accounts record it. */
    const char *const *mended;
    /* From 2 to 32: on the CPU, producers that are written once are rehearsed by a team of so many
     * members, who take turns in shuffled orders. This is slow, and shows races. */
    uint32_t team_size;
    bool isolates_team;        /* a member then sees the others' writes only after a barrier */
    const char *const *joined; /* inputs with more products for the same events, by source_id */
    const char *conditions;    /* an input whose conditions replace those of the others */
    /* If there are any, only the events with these ids are read. */
    const uint64_t *event_ids;
    uint64_t n_event_ids;
    double delay; /* the seconds for which a batch waits for more events of a live input */
} SgOptions;

/* clang-format off */
#define SG_OPTIONS_INIT {.size = sizeof(SgOptions), .max_events = UINT64_MAX}
/* clang-format on */

/* A product that a module reads. */
typedef struct {
    const char *label;
    const char *from; /* the label of the module that makes it, or NULL for the input */
    bool is_condition;
    bool is_copied; /* between host and device */
} SgEdge;

typedef struct {
    const char *label;
    const char *plugin;
    SgDevice device;
    bool lacks_gpu_method; /* and so runs on the CPU in a job that prefers the GPU */
    bool is_condition;     /* it makes conditions, and runs on no events */
    uint32_t n_inputs;
    const SgEdge *const *inputs;
    double seconds;                  /* summed over threads, or over streams, which overlap */
    uint64_t rows;                   /* of its first output */
    double last_start, last_seconds; /* for the latest batch; the start is on CLOCK_MONOTONIC */
    bool bits_may_vary;              /* as its plugin declares */
    uint64_t events;                 /* that it ran on */
} SgModuleReport;

/* The sum of a tally's column. */
typedef struct {
    const char *label;
    const SgColumn *column;
    uint64_t sum;
    double ratio; /* if the column has one; 0 if the denominator is 0 */
} SgTally;

typedef struct {
    const char *name;
    bool is_filter;            /* it stands for the chain's `filter` */
    uint32_t prescale, offset; /* before any change */
    uint32_t n_requirements;
    const char *const *requirements; /* as the chain has them */
    const SgEdge *const *tested;     /* the product of each */
    const char *const *summed;       /* the modules whose `path` it is, ended by NULL */
    uint64_t tried, accepted;        /* events */
} SgPathReport;

/* One of the chain's `streams`. */
typedef struct {
    const char *name;
    const char *const *paths; /* ended by NULL */
    uint32_t n_kept;
    const SgEdge *const *kept;
    const SgProduct *const *products; /* as its batches list them, without data */
    uint64_t events;                  /* that it took, including skipped ones */
} SgStreamReport;

/* One of SgOptions.joined. */
typedef struct {
    const char *path;
    uint64_t events;  /* that it has */
    uint64_t matched; /* of those, so far; it skips the others */
} SgJoinReport;

/* The job's plan, and its totals over the batches delivered so far. The job owns all of it. */
typedef struct {
    const char *chain;         /* fully resolved */
    const char *reader;        /* the source plugin, or NULL in a plan without input */
    const char *gpu_name;      /* NULL if no module runs on a GPU */
    const char *no_gpu_reason; /* why SG_DEVICE_AUTO chose the CPU, or NULL */
    uint32_t gpu_driver_version, gpu_runtime_version; /* 1000 * major + 10 * minor */
    uint32_t threads, streams, batch, vector_bits;
    const char *const *read; /* labels taken from the input, ended by NULL */
    uint32_t n_modules, n_kept, n_conditions, n_tallies;
    const SgModuleReport *const *modules; /* those that run, in order */
    const SgEdge *const *kept;
    const SgProduct *const *products;   /* the n_kept products as batches list them, without data */
    const SgProduct *const *conditions; /* as the job opens; each batch has its own */
    const SgTally *const *tallies;
    uint64_t events;      /* processed, including those that no path accepted */
    uint64_t events_kept; /* delivered */
    uint64_t events_skipped;
    uint64_t events_cycled; /* the length of the input, in SG_MODE_CYCLE */
    uint64_t repeats;       /* times that a batch ran again, with more room or in parts */
    uint64_t peak_host_bytes, peak_device_bytes;
    double progress;      /* from 0 to 1, or negative if unknown */
    uint32_t last_worker; /* the thread or stream that ran the latest batch */
    /* Events done before a resume. They count in the events and tallies, but not in the modules. */
    uint64_t events_resumed;
    const SgProvenance *provenance; /* of the first input, if that is an event file; else NULL */
    const char *unfinished_input;   /* the first input that may lack events, or NULL */
    const char *accounts; /* what makes each product of this job, as an output stores it */
    /* Their counts include the events before a resume. */
    uint32_t n_paths, n_event_streams, n_histograms;
    const SgPathReport *const *paths;
    const SgStreamReport *const *event_streams;
    const SgProduct *const *histograms; /* tables of `low`, `high` and `count` */
    uint32_t n_changes;                 /* of the chain's, that held for the latest batch */
    uint32_t n_joins;
    const SgJoinReport *const *joins;
    /* The modules that do not run, although the user changed them by --set or on top of an
     * installed chain; ended by NULL. */
    const char *const *idle;
} SgReport;

typedef struct SgJob SgJob;

/* Checks everything that can be checked before the first event. The chain and the options are not
 * needed afterwards. */
SgJob *sg_job_open(const SgChain *chain, const SgOptions *options, SgError *error);
/* Gives the next batch in event order, after the sinks have written it. The calling thread does
 * work while it waits. Anything but SG_OK is final, and the sinks are closed by then. SG_END means
 * that all went well. A menu may leave a batch without events. The batch belongs to the job, and
 * lasts until it is released; the caller may hold several. */
SgStatus sg_job_next(SgJob *job, const SgBatch **batch, SgError *error);
/* Gives a batch back, from any thread, before the job is closed. */
void sg_job_release(SgJob *job, const SgBatch *batch);
/* Makes sg_job_next() return SG_CANCELLED. Safe from any thread and from a signal handler. */
void sg_job_cancel(SgJob *job);
/* The same, but it first delivers what has come from a live input, which cannot be read again. */
void sg_job_interrupt(SgJob *job);
/* Cancels the job, and closes its sinks as incomplete without waiting for the modules that are
 * running. Safe while another thread is in sg_job_next(), but not in a signal handler. It returns
 * what sg_job_next() will, and the report does not change afterwards. */
SgStatus sg_job_stop(SgJob *job, SgError *error);
/* Lasts until the job is closed. sg_job_next() updates it, so read it between those calls. */
const SgReport *sg_job_report(const SgJob *job);
/* The stream for the side output of this index, which the job owns. NULL in a plan. */
FILE *sg_job_side_output(SgJob *job, uint32_t index);
/* Closes those streams, and gives the files their names. Without this call, none appears. */
SgStatus sg_job_publish_side_outputs(SgJob *job, SgError *error);
/* Stops the job. Sinks that are still open are closed as incomplete. */
void sg_job_close(SgJob *job);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif

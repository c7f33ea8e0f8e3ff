/* What a plugin is, and what it may ask of the core.
 *
 * A plugin declares one struct for a module: its parameters, the tables it derives from them, and
 * views of its inputs and outputs. Constant tables describe each member. The core fills the struct
 * and passes it to every callback as `module`.
 *
 * The core owns that struct, which starts zeroed, and all that it points to. The plugin owns its
 * tables, which last as long as it is loaded, and whatever a source or sink allocates until its
 * close(). <sagitta/schema.h> says how these structs grow. */
#ifndef SAGITTA_PLUGIN_H
#define SAGITTA_PLUGIN_H

#ifndef SG_WARN_IN_HEADERS
#pragma GCC system_header
#endif

#include <sagitta/schema.h>

#include <stdarg.h>
#include <stdio.h>

/* The core loads plugins of its own major version and of its own or an earlier minor one. */
#define SG_INTERFACE_MAJOR 1
#define SG_INTERFACE_MINOR 1

/* ---- Parameters ---- */

/* The layouts of these four lists never change. */
typedef struct {
    const float *values;
    uint32_t count;
} SgFloats;

typedef struct {
    const double *values;
    uint32_t count;
} SgDoubles;

typedef struct {
    const int32_t *values;
    uint32_t count;
} SgInts;

/* A list of groups in the chain; an array of the plugin's own struct here. */
typedef struct {
    const void *values;
    uint32_t count;
} SgRecords;

typedef enum {
    SG_PARAM_BOOL = 1, /* bool */
    SG_PARAM_INT,      /* int32_t */
    SG_PARAM_FLOAT,    /* float */
    SG_PARAM_STRING,   /* const char *, in host memory */
    SG_PARAM_INTS,
    SG_PARAM_FLOATS,
    SG_PARAM_RECORDS,
    SG_PARAM_DOUBLE, /* double */
    SG_PARAM_DOUBLES,
} SgParamType;

/* Lists reach a GPU method in device memory, except those inside records. */
typedef struct SgParam {
    const char *name;
    SgParamType type;
    uint32_t offset;
    double value;     /* the default of a number or bool, or the index of the default choice */
    const char *text; /* the default of a string, or of a list in chain syntax; else empty */
    double min, max;  /* inclusive, for each element of a list; both 0 for no limits */
    const char *unit;
    const char *help;
    const char *const *choices;   /* an int32_t that the chain gives by name; see SG_NAMES */
    const struct SgParam *fields; /* the members of a record; the array ends with {0} */
    uint32_t record_size;
    bool required;
    bool is_path; /* a file name; a relative one starts from the chain file that sets it */
} SgParam;

/* ---- Ports ---- */

typedef struct {
    const char *name; /* an input's key in the chain; a later output is `label.name` */
    const SgSchema *schema;
    uint32_t offset;
    /* An input: the columns read, or NULL for all that are not optional; the others stay NULL.
     * An output has every column that is not optional, and the optional ones named here. */
    const char *const *columns;
    const char *const *optional_columns; /* an input's columns to bind if they exist */
    /* The product to read if the chain names none. If NULL, a required input uses its own name. */
    const char *default_label;
    const char *help;
    bool optional; /* see sg_is_bound() */
    bool is_list;
    const char *rows_of; /* replaces that of the schema */
    /* An input that takes a product of any type, if it has the columns that are read, with the same
     * types and units. To choose columns as the job opens, see <sagitta/columns.h>. */
    bool any_schema;
} SgPort;

/* ---- Calls from the core ---- */

typedef struct SgCall SgCall;

/* What a kernel needs to know of its batch. This layout never changes. */
typedef struct {
    uint32_t n_events;
    uint32_t *stop;             /* device memory; not 0 once the batch has overflowed or failed */
    const uint64_t *source_ids; /* device memory */
} SgGpuBatch;

/* How a file of events was made. A sink stores the texts, and hands them back unchanged. */
typedef struct {
    uint32_t size;
    const char *version;
    const char *chain;  /* fully resolved, without devices */
    const char *record; /* what was read, and how far; may be empty */
    /* The file may lack events: its job stopped early, or read such a file. */
    bool is_unfinished;
    const char *accounts; /* what made each product; empty in a file of release 1.0 */
} SgProvenance;

/* One of the tasks of sg_run_tasks(), numbered from 0. */
typedef void SgTask(void *data, uint32_t index);

/* In <sagitta/team_host.h>. */
struct SgLayout_;
struct SgMember_;

/* The core's services. Use them through the functions below. */
typedef struct {
    uint32_t size;
    SgStatus (*fail)(SgCall *call, const char *param, int32_t element, const char *format,
                     va_list arguments);
    bool (*grow)(SgCall *call, SgRows *rows, uint64_t count);
    void *(*scratch)(SgCall *call, size_t count, size_t element_size);
    void *(*table)(SgCall *call, void *member, size_t count, size_t element_size);
    SgStatus (*offer)(SgCall *call, const char *label, const SgSchema *schema,
                      const char *const *optional_columns, void *view);
    SgRows (*scratch_rows)(SgCall *call);
    uint32_t (*gpu_error)(SgCall *call, const char *message);
    void (*uses_file)(SgCall *call, const char *path);
    void (*tell_provenance)(SgCall *call, const SgProvenance *provenance);
    FILE *(*open_output)(SgCall *call, const char *path);
    void (*run_tasks)(SgCall *call, uint32_t n_tasks, SgTask *task, void *data);
    const SgSchema *(*input_schema)(SgCall *call, const void *view);
    int32_t (*read_column)(SgCall *call, const void *view, const char *name, const char *param,
                           int32_t element);
    int32_t (*add_column)(SgCall *call, void *view, const SgColumn *column, size_t size);
    SgStatus (*inherit_columns)(SgCall *call, void *output, const void *input);
    void (*gpu_copy)(SgCall *call, void *to, const void *from, size_t size);
    SgStatus (*gpu_wait)(SgCall *call);
    SgStatus (*gpu_layout)(SgCall *call, struct SgLayout_ *layout);
    SgStatus (*set_bins)(SgCall *call, const double *edges, uint32_t n_edges, const char *quantity,
                         const char *unit);
    SgStatus (*renew)(SgCall *call, void *view);
} SgHost;

/* The context of one callback. It belongs to the core, and is valid only during that call. */
struct SgCall {
    uint32_t size;
    const SgHost *host;
    void *user_data; /* as given to sg_chain_add_plugin() */
    /* SG_OK until a request fails, so several requests can share one check. */
    SgStatus status;
    uint32_t vector_bits; /* widest vector instructions to use: 128, 256 (AVX2), 512 (AVX-512) */
    /* The event's number in the input, which also seeds random numbers. In a source's read() it
     * starts as the event's position, and may be replaced. */
    uint64_t source_id;
    uint8_t event_status; /* an SgEventStatus; see read() */
    double progress;      /* a source's read() sets it to the share of its input read, if known */
    void *stream;         /* the cudaStream_t of a GPU method */
    SgGpuBatch gpu;
    /* A source of events that an earlier job wrote restores these two in read(). */
    uint64_t event_id;
    const char *skip_reason; /* with event_status; it lasts until the next call */
    uint64_t bookmark;       /* read() may set it to where the next event begins; see seek() */
    /* In read(): this event joins the batch of the previous one. If a column then starts where the
     * previous event ended, whatever read() wrote past that end is still there. */
    bool continues_batch;
    /* In read(): how many events the batch is likely to take yet, this one included. */
    uint64_t events_wanted;
    void *worker; /* start_worker() sets it, and that worker's methods get it back */
    /* In produce_batch() and produce_gpu(): the batch's events, in host memory. The GPU chooses its
     * own events, so there the two lists are NULL until sg_gpu_wait(). */
    uint32_t n_events;
    const uint64_t *ids, *source_ids;
    uint32_t gpu_number; /* with `stream`: the CUDA device that it belongs to */
    /* open_source() sets this if events come when they will, and only once, as through a pipe. Its
     * read() then waits for at most `patience` seconds, and may return SG_WAITING. */
    bool is_live;
    bool passes_over; /* in read(): the job skips this event, and needs only its numbers */
    double patience;
};

/* The arguments of open_source(), valid during that call. */
typedef struct {
    uint32_t size;
    /* NULL if the chain names the source and the user gave no input. A source with recognise()
     * then opens only if one of its path parameters is set. */
    const char *path;
    uint64_t max_events; /* the user's limit, or UINT64_MAX; a generator makes this many */
    /* The path that --conditions names, or NULL. The job takes the detector from there, so a source
     * need not offer one. If it needs one to read its events, it should look there first. */
    const char *conditions;
    bool only_conditions; /* `path` is that one, and no event will be read */
} SgSourceRequest;

/* The arguments of open_sink(), valid until the sink is closed. */
typedef struct {
    uint32_t size;
    const char *path; /* the user's output, or NULL for a sink that the chain names */
    bool overwrite;
    /* Append to the unfinished output that recall() found, if its provenance is unchanged. */
    bool resume;
    /* Its record is brought up to date for checkpoint() and close(). */
    const SgProvenance *provenance;
    uint32_t n_products, n_conditions;
    const SgProduct *const *products; /* as every batch will list them, without data */
    const SgProduct *const *conditions;
    /* Tables of `low`, `high` and `count`, which are up to date for checkpoint() and close(). */
    uint32_t n_histograms;
    const SgProduct *const *histograms;
    /* Of `conditions`, which are those that the job opens with. Each batch has its own. */
    uint64_t conditions_checksum;
} SgSinkRequest;

/* The callbacks that a plugin sets make it a producer, a source or a sink. A callback that does
 * not return SG_OK gives its reason through sg_fail(); the core adds module and event. Only the
 * core calls them. Several modules and jobs may use a plugin at once, each with its own struct. */
typedef struct {
    uint32_t size, param_size, port_size;
    uint16_t interface_major, interface_minor;
    const char *name; /* must match its file, NAME.so */
    const char *help;
    uint32_t module_size;
    const SgParam *params; /* each of these three is ended by {0}, or NULL */
    const SgPort *inputs;
    const SgPort *outputs;

    /* Producers. One whose outputs are conditions runs on the CPU, after prepare(). If a module's
     * settings or conditions change within a job, it starts anew, with another struct. */

    /* Optional. Called once for a struct, on any thread, with parameters filled and
     * conditions bound. Checks them, and derives constants: plain members, and arrays through
     * sg_table(). */
    SgStatus (*prepare)(void *module, SgCall *call);
    /* Makes the outputs of one event, sizing them with sg_resize(). Called from many threads, each
     * with its own copy of the module, and again for the same event if a batch is repeated: it
     * writes only to outputs and scratch memory. */
    SgStatus (*produce_cpu)(void *module, SgCall *call);
    /* Optional. Enqueues the same work for a whole batch on call->stream, and never waits. Called
     * from each stream's thread, with its own copy of the module, which is in host memory and
     * points into device memory. See <sagitta/gpu.cuh>. */
    SgStatus (*produce_gpu)(void *module, SgCall *call);

    /* Sources and sinks keep their state in the module. Calls come one at a time, in event order,
     * from any thread. */

    /* Optional. A source rates the content at `path`, and a sink the file name; 0 means "not
     * mine". The plugin with the highest rating is used. Several jobs may call it at once. */
    int32_t (*recognise)(const char *path);
    /* Announces products with sg_offer(), and fills the conditions among them. */
    SgStatus (*open_source)(void *module, SgCall *call, const SgSourceRequest *request);
    /* Fills the bound products with the next event, or returns SG_END. To skip an event, the core
     * binds no product. A failure is final, unless read() also sets call->event_status: then only
     * this event is lost, and the job may skip it and read on. */
    SgStatus (*read)(void *module, SgCall *call);
    SgStatus (*open_sink)(void *module, SgCall *call, const SgSinkRequest *request);
    /* The batch lasts for this call. */
    SgStatus (*write)(void *module, SgCall *call, const SgBatch *batch);
    /* Optional. Follows every open, even a failed one. `complete` is false if the job stopped
     * early. */
    SgStatus (*close)(void *module, SgCall *call, bool complete);

    /* Optional, before the first read(). Skips up to `*n_events` events, if that is faster than
     * reading them, and stores there how many it skipped. `bookmark` is what read() set for the
     * last of those events in an earlier job on the same input, or 0. */
    SgStatus (*seek)(void *module, SgCall *call, uint64_t *n_events, uint64_t bookmark);

    /* Optional, both or neither: a sink with these can be resumed. */

    /* Before open_sink(). Calls sg_tell_provenance() if there is a `complete` output at `path`, or
     * else an unfinished one for it. */
    SgStatus (*recall)(void *module, SgCall *call, const char *path, bool complete);
    /* Stores the events so far together with the provenance, so that they outlast a crash. */
    SgStatus (*checkpoint)(void *module, SgCall *call);

    /* Optional, for a sink: a regular expression that matches the first bytes of its files. In an
     * input's folder, --force replaces only a file that matches; any other may be data. */
    const char *signature;

    /* SG_PLUGIN sets these two. */

    /* Returns 0 if its kernels can run on the thread's GPU, or else a cudaError_t. */
    int (*probe_gpu)(void);
    /* Set by compiling with -DSG_TRUSTED, for a well-tested producer. Its outputs are then not
     * checked, which on the GPU saves their copy to the host, and its launches may be replayed. */
    bool is_trusted;

    /* Tells versions of the plugin apart. SG_PLUGIN takes it from -DSG_SOURCE_CHECKSUM. Without it,
     * the core takes a checksum of the plugin's file, so that every other build differs too. */
    const char *source_checksum;
    /* Its outputs stand for what a detector recorded, or for the truth. So a later job may
     * reconstruct them with other conditions than they were made in. */
    bool simulates;

    /* More for producers, all optional. */

    /* The same input may give other bits on another device or in another batch, as when another
     * library runs a network. The accounts of its products say so. */
    bool bits_may_vary;
    /* Called once before prepare(), with parameters filled but no input bound. Chooses the columns
     * of the module's SgAny ports; see <sagitta/columns.h>. It may also call sg_table(). */
    SgStatus (*declare)(void *module, SgCall *call);
    /* Instead of produce_cpu: makes the outputs of a whole batch. Views show the batch as they do
     * on the GPU, but in host memory, and `count` is the batch's total. Size each output with
     * sg_resize(), and fill rows.offsets[1] to [n_events]. The core fills the rest of a list's
     * offsets, and first_item. An event's result may not depend on the other events. */
    SgStatus (*produce_batch)(void *module, SgCall *call);
    /* For memory or a model that lasts from batch to batch, but cannot be shared. Called before a
     * worker first runs the module, with `stream` set if that is on the GPU. It stores what it
     * makes in call->worker. One thread at a time has that worker. A failure ends the job. */
    SgStatus (*start_worker)(void *module, SgCall *call);
    /* Releases what a successful start_worker() stored, once no batch uses it. */
    void (*stop_worker)(void *worker);
    /* SG_PRODUCER sets it: one member's share of produce_cpu; see SgOptions.team_size. */
    void (*rehearse)(const void *module, SgCall *call, const struct SgMember_ *member);

    /* More for sources. */

    /* seek() may also be called between reads. It still counts from the first event, and goes back
     * if need be, but not further than it must. */
    bool seeks_anywhere;
    /* Its format cannot list an event without rows, so in a join a missing event is an empty one.
     */
    bool omits_empty_events;
} SgPlugin;

/* ---- Services ----
 *
 * A callback calls these on its own thread, with the `call` that it was given. The core copies
 * texts, and owns and frees the memory that it hands out. */

/* Records why the callback fails, and returns the status for it to return. */
__attribute__((format(printf, 2, 3))) static inline SgStatus sg_fail(SgCall *call,
                                                                     const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const SgStatus status = call->host->fail(call, NULL, -1, format, arguments);
    va_end(arguments);
    return status;
}

/* Likewise for a bad parameter, in prepare() or an open. The message gets the file and line of the
 * parameter, or of its list's `element` if that is not -1. */
__attribute__((format(printf, 4, 5))) static inline SgStatus
sg_fail_param(SgCall *call, const char *param, int32_t element, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const SgStatus status = call->host->fail(call, param, element, format, arguments);
    va_end(arguments);
    return status;
}

/* CPU code: makes room for `count` rows, or items, in this event, without changing their number.
 * The view's pointers may move. On false, return call->status. */
static inline bool sg_reserve(SgCall *call, SgRows *rows, uint64_t count)
{
    return count <= rows->capacity || call->host->grow(call, rows, count);
}

/* CPU code: sets the number of rows, or items, that an output has in this event. It starts at 0.
 * Rows that remain keep their values, new ones are uninitialised, and the view's pointers may move.
 * On false, return call->status. */
static inline bool sg_resize(SgCall *call, SgRows *rows, uint64_t count)
{
    if (!sg_reserve(call, rows, count)) {
        return false;
    }
    rows->count = (uint32_t)count;
    return true;
}

/* An uninitialised array on the method's device, padded like a column. It lasts until the method's
 * work is done. On NULL, return call->status. */
#define SG_SCRATCH(call, Type, count) ((Type *)(call)->host->scratch(call, count, sizeof(Type)))

/* In prepare(): a zeroed array that lasts as long as the struct. Returns its address, and also
 * stores it in `member`, a pointer inside the module. For a GPU method, `member` points to a device
 * copy. On NULL, return call->status. */
static inline void *sg_table(SgCall *call, void *member, size_t count, size_t element_size)
{
    return call->host->table(call, member, count, element_size);
}

/* In open_source(): announces a product; the schema is copied. The core binds `view`, which must
 * last until close(): a condition at once, any other product before each read(), if the job needs
 * it. Size it with sg_resize(). An index column's `refers_to` is a label. */
static inline SgStatus sg_offer(SgCall *call, const char *label, const SgSchema *schema,
                                const char *const *optional_columns, void *view)
{
    return call->host->offer(call, label, schema, optional_columns, view);
}

/* In read(): empties a condition that was offered, and binds its view until the call ends. What it
 * is then filled with holds from this event on. */
static inline SgStatus sg_renew(SgCall *call, void *view)
{
    return call->host->renew(call, view);
}

/* In open_source(): names a file that events are read from, so that the core can tell whether two
 * jobs had the same input. If a source names none, its path stands for them. */
static inline void sg_uses_file(SgCall *call, const char *path)
{
    call->host->uses_file(call, path);
}

/* In open_source() or recall(): reports how the file was made. The texts are copied. */
static inline void sg_tell_provenance(SgCall *call, const SgProvenance *provenance)
{
    call->host->tell_provenance(call, provenance);
}

/* In open_sink() or recall(): opens PATH.partial, which is empty unless it is being resumed. The
 * stream is the core's. After close(), the core closes it, and renames the file to `path` if the
 * job is complete. It refuses a path that would replace an input, another output, or without
 * --force any file. On NULL, return call->status. */
static inline FILE *sg_open_output(SgCall *call, const char *path)
{
    return call->host->open_output(call, path);
}

/* Calls task(data, index) for each index below `n_tasks`, and returns when all are done. In read(),
 * the job's threads share the tasks, which therefore may not use `call` or wait for each other. */
static inline void sg_run_tasks(SgCall *call, uint32_t n_tasks, SgTask *task, void *data)
{
    call->host->run_tasks(call, n_tasks, task, data);
}

/* In produce_gpu(): enqueues a copy from and to host or device memory, in any combination. */
static inline void sg_gpu_copy(SgCall *call, void *to, const void *from, size_t size)
{
    call->host->gpu_copy(call, to, from, size);
}

/* In produce_gpu(): waits for all that the stream holds. This is slow. It is for a method that must
 * copy row counts to the host, to call another library. Such a plugin cannot be SG_TRUSTED. */
static inline SgStatus sg_gpu_wait(SgCall *call)
{
    return call->host->gpu_wait(call);
}

/* In declare(), for a module whose product is of kind SG_HISTOGRAM: gives the rising edges of up to
 * 10,000 bins. Bin 0 is the underflow, bin 1 begins at the first edge, and from `n_edges` on it is
 * the overflow. `unit` may be NULL. */
static inline SgStatus sg_set_bins(SgCall *call, const double *edges, uint32_t n_edges,
                                   const char *quantity, const char *unit)
{
    return call->host->set_bins(call, edges, n_edges, quantity, unit);
}

/* ---- Declarations ---- */

/* clang-format off */
#define SG_NAMES(...) SG_ARRAY_OF_(const char *, __VA_ARGS__, NULL)

/* The parameter `member` of struct `Module`, typed by the member. The rest are SgParam fields. */
#define SG_PARAM(Module, member, ...)                                                              \
    SG_ENTRY_(SgParam, .name = #member, .offset = offsetof(Module, member),                        \
              .type = SG_PARAM_TYPE_(((Module *)0)->member), __VA_ARGS__)

/* The input `member`, of type ViewIn or ViewList. The rest are SgPort fields. */
#define SG_INPUT(Module, member, View, ...)                                                        \
    SG_ENTRY_(SgPort, .name = #member, .schema = &View##_schema,                                   \
              .offset = offsetof(Module, member),                                                  \
              .is_list = SG_IS_LIST_(((Module *)0)->member, View##In, View##List), __VA_ARGS__)

/* The output `member`, of type View. The first output takes the module's label. */
#define SG_OUTPUT(Module, member, View, ...)                                                       \
    SG_ENTRY_(SgPort, .name = #member, .schema = &View##_schema,                                   \
              .offset = SG_OFFSET_OF_(Module, member, View), __VA_ARGS__)

#ifdef SG_CUDA
#define SG_ENTRY_(...) {}
#else
#define SG_ENTRY_ SG_FIELDS_
#endif

#ifndef SG_SOURCE_CHECKSUM
#define SG_SOURCE_CHECKSUM NULL
#endif
#ifndef SG_TRUSTED
#define SG_TRUSTED 0
#endif

/* <sagitta/gpu.cuh> defines it, so its address is NULL in a plugin without kernels. */
#ifdef __cplusplus
extern "C"
#endif
__attribute__((weak, visibility("hidden"))) int sg_probe_gpu_(void);

/* Initialises an SgPlugin. The rest are its fields. */
#define SG_PLUGIN_TABLE(Module, ...)                                                               \
    SG_FIELDS_(SgPlugin, .size = sizeof(SgPlugin), .param_size = sizeof(SgParam),                  \
               .port_size = sizeof(SgPort), .interface_major = SG_INTERFACE_MAJOR,                 \
               .interface_minor = SG_INTERFACE_MINOR, .module_size = sizeof(Module),               \
               .probe_gpu = sg_probe_gpu_, .is_trusted = SG_TRUSTED,                               \
               .source_checksum = SG_SOURCE_CHECKSUM, __VA_ARGS__)

#ifndef __cplusplus

/* Defines the one symbol that a plugin exports. */
#define SG_PLUGIN(Module, ...)                                                                     \
    static const SgPlugin sg_plugin_table_;                                                        \
    __attribute__((visibility("default"))) const SgPlugin *sg_plugin(void);                        \
    const SgPlugin *sg_plugin(void) { return &sg_plugin_table_; }                                  \
    static const SgPlugin sg_plugin_table_ = SG_PLUGIN_TABLE(Module, __VA_ARGS__)

#define SG_PARAM_TYPE_(member)                                                                     \
    _Generic(member, bool: SG_PARAM_BOOL, int32_t: SG_PARAM_INT, float: SG_PARAM_FLOAT,            \
             const char *: SG_PARAM_STRING, SgInts: SG_PARAM_INTS, SgFloats: SG_PARAM_FLOATS,      \
             SgRecords: SG_PARAM_RECORDS, double: SG_PARAM_DOUBLE, SgDoubles: SG_PARAM_DOUBLES)
#define SG_IS_LIST_(member, In, List) _Generic(member, In: false, List: true)
#define SG_OFFSET_OF_(Module, member, View)                                                        \
    _Generic(((Module *)0)->member, View: offsetof(Module, member))

#else

#define SG_PLUGIN(Module, ...)                                                                     \
    static const SgPlugin sg_plugin_table_ = SG_PLUGIN_TABLE(Module, __VA_ARGS__);                 \
    extern "C" __attribute__((visibility("default"))) const SgPlugin *sg_plugin(void)              \
    { return &sg_plugin_table_; }                                                                  \
    static_assert(__is_trivial(Module) && __is_standard_layout(Module),                            \
                  "the core fills and copies the module byte for byte, so it must be a plain "     \
                  "struct, without constructors or initial values")

#define SG_PARAM_TYPE_(member) sg_param_type_((decltype(member) *)NULL)
#define SG_IS_LIST_(member, In, List) (SgInputView_<In, List>::is_list((decltype(member) *)NULL))
#define SG_OFFSET_OF_(Module, member, View)                                                        \
    ((void)static_cast<View *>((decltype(Module::member) *)NULL), offsetof(Module, member))
extern "C++" {
static inline SgParamType sg_param_type_(bool *) { return SG_PARAM_BOOL; }
static inline SgParamType sg_param_type_(int32_t *) { return SG_PARAM_INT; }
static inline SgParamType sg_param_type_(float *) { return SG_PARAM_FLOAT; }
static inline SgParamType sg_param_type_(double *) { return SG_PARAM_DOUBLE; }
static inline SgParamType sg_param_type_(const char **) { return SG_PARAM_STRING; }
static inline SgParamType sg_param_type_(SgInts *) { return SG_PARAM_INTS; }
static inline SgParamType sg_param_type_(SgFloats *) { return SG_PARAM_FLOATS; }
static inline SgParamType sg_param_type_(SgDoubles *) { return SG_PARAM_DOUBLES; }
static inline SgParamType sg_param_type_(SgRecords *) { return SG_PARAM_RECORDS; }
template <class In, class List> struct SgInputView_ {
    static bool is_list(In *) { return false; }
    static bool is_list(List *) { return true; }
};
}

#endif
/* clang-format on */

/* Declares a method that C and CUDA files share: `SG_METHOD(jets_gpu);`. */
#ifdef __cplusplus
#define SG_METHOD(name) extern "C" SgStatus name(void *module, SgCall *call)
#else
#define SG_METHOD(name) SgStatus name(void *module, SgCall *call)
#endif

/* For `.produce_gpu`, in a plugin that is built with -DSG_WITH_GPU only where there is nvcc. */
#ifdef SG_WITH_GPU
#define SG_IF_GPU(method) method
#else
#define SG_IF_GPU(method) NULL
#endif

#endif

/* A module: a plugin with its settings, its wiring, and the struct that its callbacks get. */
#ifndef CORE_GRAPH_MODULE_H
#define CORE_GRAPH_MODULE_H

#include "catalogue.h"
#include "chain/setting.h"
#include "store/condition.h"
#include "store/histogram.h"

/* Before a condition's label: the one that the input gives, even if a module replaces it. */
#define INPUT_PREFIX "input."

/* A port's connection to one product. */
typedef struct {
    const SgPort *port;
    char *label;
    const char *place;
    bool is_named; /* by the chain, not by default */
    size_t view_offset;
    Binding *binding;             /* NULL for an optional port that is not used */
    bool chooses_columns;         /* see declare.h */
    bool is_only_counted;         /* for an output: paths test it, and nothing else uses it */
    const Product *inherits_from; /* for an output; may be NULL */
} Wire;

/* What one of the chain's changes sets in a module. */
typedef struct {
    uint32_t n_changes; /* it holds once so many do */
    const Setting *settings;
    GPtrArray *values; /* Setting: for each key, the latest that this or an earlier change set */
} ModuleChange;

struct Module {
    gatomicrefcount references;
    char *label;
    const Plugin *plugin;
    Setting *settings;
    Setting *resolved;        /* with defaults, and without the device */
    SgDevice device;          /* as its `device` key asks */
    const Setting *path;      /* of a tally or a histogram that sees only one path's events */
    Histogram *histogram;     /* from sg_set_bins(); the report fills it */
    GArray *inputs, *outputs; /* Wire */
    /* The plugin's struct, followed by the views of its lists of inputs. The device's is a host
     * copy that points into device memory. */
    char *state[N_SIDES];
    size_t state_size;
    GPtrArray *memory;
    GArray *constants;   /* Constant */
    GHashTable *workers; /* a worker's or stream's Arena -> what start_worker() made for it */
    GMutex workers_mutex;
    SharedArena *device_memory; /* of the constants */
    GArray *changes;            /* ModuleChange */
    uint64_t changes_checksum;  /* of when they hold, and what they set; 0 without any */

    /* Set by the graph. */
    bool awaits_change; /* the chain reuses its condition, which holds until a change */
    Side side;
    uint32_t position;
    GPtrArray *made;     /* Product */
    GPtrArray *finished; /* Product: those whose host memory is free once it has run */
};

/* An array that the struct points to, and that a GPU method needs a copy of. */
typedef struct {
    size_t offset, size;
} Constant;

/* The plugin that the settings name. */
const Plugin *module_find_plugin(const Setting *settings, SgCatalogue *catalogue, SgError *error);
/* Checks the settings, which may be NULL for all defaults, and fills the parameters. */
Module *module_new(const char *label, const Plugin *plugin, const Setting *settings,
                   SgError *error);
Module *module_ref(Module *module);
/* Drops a reference, from any thread. */
void module_free(Module *module);

static inline Wire *wire_at(const GArray *wires, guint index)
{
    return &g_array_index(wires, Wire, index);
}

static inline SgView *wire_view(const Wire *wire, void *state)
{
    return (SgView *)((char *)state + wire->view_offset);
}

/* That of its first output. */
static inline SgSchemaKind module_kind(const Module *module)
{
    return module->plugin->table.outputs[0].schema->kind;
}

static inline bool module_makes_conditions(const Module *module)
{
    return module_kind(module) == SG_CONDITION;
}

/* Whether all its settings, apart from the device and from changes, are an installed chain's. */
bool module_begins_as_installed(const Module *module);

static inline bool module_is_set_by_user(const Module *module)
{
    return module->changes->len > 0 || !module_begins_as_installed(module);
}

/* Whether it reads the input's condition that it replaces. */
bool module_patches_input(const Module *module);
/* Whether its condition is made again, in place of the input's, when the user changes `source`,
 * whose product it reads. A patch leaves the input's other conditions, unless they are merely
 * derived. */
static inline bool module_follows(const Module *module, const Module *source)
{
    return !module_patches_input(source) || !module->plugin->table.params->name;
}
/* Copies the struct of the module's side to `state`, of state_size bytes, for one thread's use. */
void module_instantiate(const Module *module, void *state);
/* Points the lists of inputs in `state` at the views that follow it. */
void module_link_lists(const Module *module, void *state);
/* Puts the module and its plugin in front of the message. */
SgStatus module_blame(const Module *module, SgError *error);

#endif

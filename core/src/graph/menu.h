/* A chain's paths and streams, and the events that each module must run on for their sake.
 *
 * Every job has a menu. Without `paths` it is one stream that takes every event, and `filter` is
 * one path. */
#ifndef CORE_GRAPH_MENU_H
#define CORE_GRAPH_MENU_H

#include "module.h"

#define PATHS_LABEL "paths"

typedef struct {
    uint32_t n_changes; /* it holds once so many of the chain's `changes` do */
    uint32_t every, offset;
} Prescale;

/* One step of a path: its prescale, or a requirement. An event reaches a step by passing it and all
 * before it. Paths that begin alike share their steps. Every event reaches step 0. */
typedef struct {
    uint32_t previous;
    GArray *prescales;    /* Prescale, in order; NULL for a requirement */
    char *label;          /* of the product whose rows are counted */
    const char *place;    /* in the chain */
    uint32_t least, most; /* rows */
    Product *product;
} PathStep;

typedef struct {
    const char *name;
    const Setting *requirements; /* as written; may be NULL */
    Prescale prescale;           /* before any change */
    uint32_t tried, accepted;    /* steps */
} Path;

/* A set of events: those that reach any of some steps. NULL stands for every event. */
typedef struct {
    uint32_t index;
    GArray *steps;     /* uint32_t */
    GPtrArray *tested; /* Product: those whose numbers of rows decide it */
} Gate;

/* What one file takes. The first is the job's own output, which has no name. */
typedef struct {
    const char *name;
    const Setting *paths; /* names; NULL for the first */
    const Setting *keep;  /* likewise */
    GArray *steps;        /* uint32_t: it takes the events that reach any */
    GPtrArray *kept;      /* Product */
    const Gate *gate;
    uint64_t resumed_at; /* its file already has the events before this position of the input */
} EventStream;

typedef struct {
    GArray *steps;   /* PathStep */
    GArray *paths;   /* Path */
    GArray *streams; /* EventStream */
    bool is_filter;
    bool is_off;        /* by paths = "" */
    Product *decisions; /* the product `paths`, or NULL */

    /* Set by menu_plan(). */
    GPtrArray *gates;
    GPtrArray *runs_on; /* const Gate, by module position */
    GPtrArray *counted; /* likewise: the events that its tallies or histogram sum over */
} Menu;

/* Checks all but the labels. The settings must outlast the menu. */
Menu *menu_new(const Setting *settings, const GPtrArray *producers, SgError *error);
void menu_free(Menu *menu);

static inline PathStep *menu_step(const Menu *menu, guint index)
{
    return &g_array_index(menu->steps, PathStep, index);
}

static inline Path *menu_path(const Menu *menu, guint index)
{
    return &g_array_index(menu->paths, Path, index);
}

static inline EventStream *menu_stream(const Menu *menu, guint index)
{
    return &g_array_index(menu->streams, EventStream, index);
}

static inline bool menu_writes_paths(const Menu *menu)
{
    return menu->paths->len > 0 && !menu->is_filter;
}

/* The events that a module runs on. `module` is NULL for the input. */
static inline const Gate *menu_gate(const Menu *menu, const Module *module)
{
    return module ? menu->runs_on->pdata[module->position] : NULL;
}

/* NULL if there is none of that name, which may be NULL. */
const Path *menu_find_path(const Menu *menu, const char *name);
/* The prescale of a step, for events under `n_changes` of the chain's changes. */
Prescale step_prescale(const PathStep *step, uint32_t n_changes);
/* Whether a module runs for the sake of its sums, even if nothing keeps or reads its product. */
bool menu_sums(const Menu *menu, const Module *module);
/* The product `paths`, for the caller to free. */
Product *menu_new_decisions(const Menu *menu);
/* Its requirements and all its prescales, on one line; to be freed. */
char *menu_describe_path(const Menu *menu, const Path *path);
/* Adds the keys that describe it to a resolved chain. */
void menu_format(const Menu *menu, Setting *root);

/* Once steps and streams have their products: sorts the modules so that each comes after those
 * that decide whether it runs, and gives them their positions and gates. */
void menu_plan(Menu *menu, GPtrArray *modules);

#endif

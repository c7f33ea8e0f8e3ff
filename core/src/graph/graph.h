/* The modules of a chain, and which of them run, in what order and where, for a given input. */
#ifndef CORE_GRAPH_GRAPH_H
#define CORE_GRAPH_GRAPH_H

#include "account.h"
#include "changes.h"
#include "menu.h"

/* Why a stored product is read, from the weakest reason to the strongest. */
typedef enum {
    READ_FOR_LACK_OF_INPUTS, /* or since the input's condition replaces an installed default */
    READ_FOR_ANOTHER,        /* another stored product in use was made from it */
    READ_BY_CHAIN,           /* the chain's `reuse` */
    READ_BY_OPTION,          /* --reuse */
} ReadReason;

/* A stored product was made with the input's condition, so the job's may not differ from that. */
typedef struct {
    const Product *stored;
    const Product *offered, *used;
} Tie;

typedef struct {
    Setting *settings;
    GPtrArray *producers; /* every Module that the chain declares, running or not */
    GPtrArray *sinks;     /* Module; those that the chain declares, apart from `output` */
    Menu *menu;
    Changes *changes;
    bool has_live_input; /* whose conditions may change without notice */
    Accounts *accounts;  /* of the input's products; after graph_audit(), of the job's */

    /* Set by graph_select(). */
    const GPtrArray *offered;     /* all of the input's products, read or not */
    GHashTable *reused;           /* label -> ReadReason, for those that no module may make */
    GPtrArray *condition_modules; /* those that run, each after what it reads */
    GPtrArray *event_modules;     /* likewise */
    GPtrArray *products;          /* all that exist in the job, by their index */
    GPtrArray *own_products;      /* those that are not the input's */
    GPtrArray *read;              /* taken from the input, conditions included */

    GArray *ties; /* Tie; set by graph_audit() */
} Graph;

/* Takes the chain's resolved settings. Checks every module, and that the graph has no cycle. */
Graph *graph_new(Setting *settings, SgCatalogue *catalogue, SgError *error);
void graph_free(Graph *graph);

/* The module that has an output of this label, whether it runs or not; or NULL. */
Module *graph_find_maker(const Graph *graph, const char *label);
Product *graph_find_product(const GPtrArray *products, const char *label);
/* The labels of all modules' outputs, in an array for the caller to free. */
GPtrArray *graph_made_labels(const Graph *graph);
/* Adds the labels of `products`, which may be NULL. */
void graph_add_labels(GPtrArray *labels, const GPtrArray *products);
/* Fails for a label that neither a module nor the input has, and suggests the nearest. */
SgStatus graph_refuse_unknown(const Graph *graph, const char *place, const char *label,
                              SgError *error);

/* Chooses the modules that feed a kept product, a path or a histogram, and wires them. `offered`
 * holds the input's products. If it is NULL, the input is assumed to have what no module makes. */
SgStatus graph_select(Graph *graph, const GPtrArray *offered, const SgOptions *options,
                      SgError *error);
/* Creates the running modules' products, and binds their ports. graph_select() calls it. */
SgStatus graph_wire(Graph *graph, Module *module, GHashTable *needed, SgError *error);
/* Binds a new module to the products of a running one, whose place it takes in an interval. Fails
 * if its settings make it read or write other columns. */
SgStatus graph_wire_like(const Graph *graph, Module *module, const Module *model, SgError *error);
/* Once the conditions are made: refuses a stored product that disagrees with the job's settings or
 * conditions, and gives every product its account. */
SgStatus graph_audit(Graph *graph, SgError *error);
SgStatus graph_refuse_tie(const Tie *tie, SgError *error);
/* Puts each module on its device, and plans copies and lifetimes. Returns whether any is on the
 * GPU. */
bool graph_place(Graph *graph, bool prefer_gpu);

/* The chain with every default written out, to be freed. `input` and `output` may be NULL. The
 * chain of an output has only the modules that ran. */
char *graph_format(const Graph *graph, const Module *input, const Module *output);

#endif

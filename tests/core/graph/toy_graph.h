/* Random graphs of the toy plugins, and what they must give, worked out without the core. */
#ifndef TESTS_CORE_GRAPH_TOY_GRAPH_H
#define TESTS_CORE_GRAPH_TOY_GRAPH_H

#include "tests/support/property.h"

enum { MAX_NODES = 16, MAX_EVENTS = 24, MAX_PICKS = 4, MAX_PARENTS = MAX_PICKS + 2, NONE = -1 };

typedef enum { INPUT, EXPAND, PICK, GATHER } NodeKind;

/* A module, which reads earlier nodes by their index. Node 0 is the input. */
typedef struct {
    NodeKind kind;
    char label[16];
    int numbers;
    int offset, start, step, refuse; /* of EXPAND; the first and last may be NONE */
    int least;                       /* of PICK */
    int picks[MAX_PICKS], n_picks;   /* of GATHER */
    const char *device;              /* or NULL for the job's */
    bool is_kept, are_counts_kept;
    GArray *values[MAX_EVENTS]; /* of uint32_t: its numbers, or the rows that it picks */
    bool fails[MAX_EVENTS];     /* it, or a node that feeds it */
} Node;

typedef struct {
    Node nodes[MAX_NODES];
    int n_nodes, filter;
    uint32_t n_events;
} ToyGraph;

/* Its modules may be placed on `device` or on the CPU. The last one is always kept. */
ToyGraph random_graph(SgDevice device);
void toy_graph_clear(ToyGraph *graph);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ToyGraph, toy_graph_clear)

TestEvents *toy_graph_input(const ToyGraph *graph);
/* The chain, to be freed, with a line for each module, in a random order. `more` is added to the
 * settings of node `edited`, if that is not NONE, and `line` receives its line. */
char *toy_graph_chain(const ToyGraph *graph, int edited, const char *more, uint32_t *line);
/* The same without `keep` and `filter`. */
GString *toy_graph_modules(const ToyGraph *graph, int edited, const char *more, uint32_t *line);
/* Lists the nodes that one reads, and returns how many. */
int toy_graph_parents(const Node *node, int parents[MAX_PARENTS]);
/* The events that a job which skips failures gives, of those before `end`. */
TestEvents *toy_graph_result(const ToyGraph *graph, uint32_t end);
/* Whether a module that runs refuses this event. */
bool toy_graph_fails(const ToyGraph *graph, uint32_t event);

#endif

/* Keeps the least of many distances at hand while they change: a tree whose leaves are the
 * distances, and in which every other node holds the least of its children. */
#ifndef PLUGINS_ANALYSIS_JETS_QUEUE_H
#define PLUGINS_ANALYSIS_JETS_QUEUE_H

#include <sagitta/kernels/team.h>

/* A wide tree has few levels, and a GPU thread can load a node's children all at once. */
enum { CHILDREN = 8 };

#define NO_ENTRY UINT64_MAX

typedef struct {
    uint64_t *nodes; /* the children of node k start at CHILDREN * k + 1 */
    uint32_t first_leaf;
} Queue;

/* Entries order by distance, which is not negative, and then by index. */
SG_INLINE uint64_t entry_of(float distance, uint32_t index)
{
    return (uint64_t)sg_float_bits(distance) << 32 | index;
}

/* Its leaves are empty. Fill them, and then call order_queue(). */
SG_INLINE Queue new_queue(SgTeam *team, uint32_t n_leaves)
{
    const uint32_t first_leaf = n_leaves / (CHILDREN - 1) + 1;
    const uint32_t n_nodes = CHILDREN * first_leaf + 1;
    const Queue queue = {SG_ARRAY(team, uint64_t, n_nodes), first_leaf};
    SG_FOR_EACH (team, node, n_nodes) {
        queue.nodes[node] = NO_ENTRY;
    }
    sg_wait(team);
    return queue;
}

SG_INLINE uint64_t lesser(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

SG_INLINE uint64_t least_child(Queue queue, uint32_t node)
{
    const uint64_t *child = queue.nodes + (size_t)CHILDREN * node + 1;
    return lesser(lesser(lesser(child[0], child[1]), lesser(child[2], child[3])),
                  lesser(lesser(child[4], child[5]), lesser(child[6], child[7])));
}

/* The rest is for one member. */

SG_INLINE void order_queue(Queue queue)
{
    for (uint32_t node = queue.first_leaf; node-- > 0;) {
        queue.nodes[node] = least_child(queue, node);
    }
}

SG_INLINE void set_entry(Queue queue, uint32_t index, uint64_t entry)
{
    uint32_t node = queue.first_leaf + index;
    while (queue.nodes[node] != entry) {
        queue.nodes[node] = entry;
        if (node == 0) {
            break;
        }
        node = (node - 1) / CHILDREN;
        entry = least_child(queue, node);
    }
}

#endif

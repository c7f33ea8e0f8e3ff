/* Joins items into groups. Each item has a parent, whose number is lower, or is its own parent:
 * then it is its group's root. A root is the group's lowest item, whatever the order of joining. */
#ifndef PLUGINS_LIB_UNION_FIND_H
#define PLUGINS_LIB_UNION_FIND_H

#include "plugins/lib/atomics.h"

/* Rem's algorithm, which shortens the paths that it climbs. Many threads may join at once: one that
 * replaces a parent goes on to join that parent. */
SG_METHOD_INLINE void sg_join(uint32_t *parents, uint32_t a, uint32_t b)
{
    while (a != b) {
        const uint32_t high = sg_maxu(a, b);
        b = sg_minu(a, b);
        const uint32_t replaced = sg_atomic_min(&parents[high], b);
        a = replaced == high ? b : replaced;
    }
}

/* For when all joining is done. */
SG_METHOD_INLINE uint32_t sg_root_of(const uint32_t *parents, uint32_t item)
{
    while (parents[item] != item) {
        item = parents[item];
    }
    return item;
}

#endif

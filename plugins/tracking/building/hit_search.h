/* Finds the hits that match each lane's state, on the layer where it stands. Windows hold few hits
 * or many, and each device has its own way to keep its lanes busy all the same. Both define:
 *
 * HitSearch           with the member `windows`.
 * start_hit_search()  follows choose_layer() for each lane of a set.
 * match_next_hits()   returns the lanes that have found one more hit, whose `index`, `row` and
 * `gain` are in `windows`. It is called until it has emptied the set `searching`.
 *
 * The hits come in no particular order. */
#ifndef PLUGINS_TRACKING_BUILDING_HIT_SEARCH_H
#define PLUGINS_TRACKING_BUILDING_HIT_SEARCH_H

#ifdef __cplusplus
#include "plugins/tracking/building/hit_search_gpu.cuh"
#else
#include "plugins/tracking/building/hit_search_cpu.h"
#endif

#endif

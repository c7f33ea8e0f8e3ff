/* Connected pixels within a tile of whole modules, found by one block.
 *
 * Pixels go into lists by column, and each links to a neighbour that comes before it. That leaves
 * trees; the few pixels that touch a second tree then join those. Each step only reads what an
 * earlier one wrote, apart from atomics. */
#ifndef PLUGINS_PIXEL_CLUSTERS_TILE_CUH
#define PLUGINS_PIXEL_CLUSTERS_TILE_CUH

#include "plugins/pixel/clusters/clusters.h"

#include <sagitta/gpu.cuh>

typedef struct __align__(8)
{
    uint32_t key;
    uint16_t module, charge;
}
Pixel;

/* In shared memory if it fits, and else in scratch. */
typedef struct {
    const Pixel *pixels;
    uint32_t count;
    uint32_t *parent, *root, *other; /* by pixel */
    uint32_t *slots;                 /* the first pixel of each list; later the list of roots */
    uint32_t slot_mask;              /* their number is a power of 2, and at least count */
} Tile;

#define FOR_TILE_PIXELS(pixel, tile)                                                               \
    for (uint32_t pixel = threadIdx.x; pixel < (tile).count; pixel += blockDim.x)

/* A list holds a column of a module, and seldom more than one. It runs through `root`. */
static __device__ __forceinline__ uint32_t *list_of(Tile tile, uint32_t key, uint32_t module)
{
    /* Fibonacci hashing spreads the modules; within one, columns take consecutive lists. */
    return &tile.slots[((module * 0x9e3779b1u >> __clz(tile.slot_mask)) + (key >> 16)) &
                       tile.slot_mask];
}

/* A key that wraps at the module's border has a row or column of 65535, which no pixel has. */
static __device__ __forceinline__ void link_to_neighbours(Tile tile, uint32_t pixel)
{
    const Pixel own = tile.pixels[pixel];
    const uint32_t corner = own.key - pixel_key(1, 1);
    uint32_t repeat = SG_NONE, below = SG_NONE, beside = SG_NONE, above = SG_NONE;
    /* The list of its own column, and then that of the one before. A pixel that comes again there
     * needs only that copy, so the many copies of one pixel do not each go through them all. */
    uint32_t at = *list_of(tile, own.key, own.module);
    const uint32_t second = *list_of(tile, corner + 1, own.module);
    for (bool is_first = true; at != SG_NONE && repeat == SG_NONE;) {
        const Pixel found = tile.pixels[at];
        const uint32_t offset = found.module == own.module ? found.key - corner : SG_NONE;
        repeat = offset == pixel_key(1, 1) && at > pixel ? at : SG_NONE;
        below = offset == 0 || offset == pixel_key(0, 1) ? at : below;
        beside = offset == 1 ? at : beside;
        above = offset == 2 ? at : above;
        at = tile.root[at];
        if (at == SG_NONE && is_first) {
            at = second;
            is_first = false;
        }
    }
    /* The two pixels below touch each other, and the one beside touches them and the one above. */
    const uint32_t enough = repeat != SG_NONE ? repeat : beside;
    const uint32_t parent = enough != SG_NONE ? enough : below != SG_NONE ? below : above;
    tile.parent[pixel] = parent != SG_NONE ? parent : pixel;
    tile.other[pixel] = enough == SG_NONE && below != SG_NONE ? above : SG_NONE;
}

static __device__ __forceinline__ uint32_t follow(const uint32_t *parents, uint32_t pixel)
{
    for (uint32_t parent = parents[pixel]; parent != pixel; parent = parents[pixel]) {
        pixel = parent;
    }
    return pixel;
}

/* Leaves the same root in all pixels of a cluster. `pixels` must be complete. */
static __device__ __forceinline__ void find_roots(Tile tile)
{
    for (uint32_t slot = threadIdx.x; slot <= tile.slot_mask; slot += blockDim.x) {
        tile.slots[slot] = SG_NONE;
    }
    __syncthreads();
    FOR_TILE_PIXELS (pixel, tile) {
        const Pixel own = tile.pixels[pixel];
        tile.root[pixel] = atomicExch(list_of(tile, own.key, own.module), pixel);
    }
    __syncthreads();
    FOR_TILE_PIXELS (pixel, tile) {
        link_to_neighbours(tile, pixel);
    }
    __syncthreads();
    FOR_TILE_PIXELS (pixel, tile) {
        tile.root[pixel] = follow(tile.parent, pixel);
    }
    __syncthreads();
    for (;;) {
        bool has_joined = false;
        FOR_TILE_PIXELS (pixel, tile) {
            const uint32_t other = tile.other[pixel];
            if (other != SG_NONE && tile.root[other] != tile.root[pixel]) {
                const uint32_t a = tile.root[other], b = tile.root[pixel];
                atomicMin(&tile.parent[max(a, b)], min(a, b));
                has_joined = true;
            }
        }
        if (!__syncthreads_or(has_joined)) {
            return;
        }
        FOR_TILE_PIXELS (pixel, tile) {
            tile.root[pixel] = follow(tile.parent, tile.root[pixel]);
        }
        __syncthreads();
    }
}

/* Lists the roots in `slots`, counting them in `n_roots`, which starts at 0. A cluster's pixels
 * then run from its root's `parent` through `other`, and end with the root. */
static __device__ __forceinline__ void list_clusters(Tile tile, uint32_t *n_roots)
{
    FOR_TILE_PIXELS (pixel, tile) {
        if (tile.root[pixel] == pixel) {
            tile.other[pixel] = SG_NONE;
            tile.slots[atomicAdd(n_roots, 1u)] = pixel;
        } else {
            tile.other[pixel] = atomicExch(&tile.parent[tile.root[pixel]], pixel);
        }
    }
    __syncthreads();
}

#endif

/* Connected pixels within a tile of whole modules, found by one block.
 *
 * Pixels go into a hash table, and each links to a neighbour that comes before it. That leaves
 * trees; the few pixels that touch a second tree then join those. Each step only reads what an
 * earlier one wrote, apart from atomics. */
#ifndef PLUGINS_CLUSTERS_TILE_CUH
#define PLUGINS_CLUSTERS_TILE_CUH

#include "clusters.h"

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
    uint32_t *slots;                 /* a pixel or SG_NONE; later the list of roots */
    uint32_t slot_mask;              /* their number is a power of 2, at least 2 * count */
} Tile;

#define FOR_TILE_PIXELS(pixel, tile)                                                               \
    for (uint32_t pixel = threadIdx.x; pixel < (tile).count; pixel += blockDim.x)

static __device__ __forceinline__ uint32_t first_slot(Tile tile, uint32_t key, uint32_t module)
{
    /* Fibonacci hashing: the high bits of the product depend on all bits of the key. */
    return (key + module * 0x01000193u) * 0x9e3779b1u >> __clz(tile.slot_mask);
}

static __device__ __forceinline__ bool is_at(Tile tile, uint32_t pixel, uint32_t key,
                                             uint32_t module)
{
    const Pixel found = tile.pixels[pixel];
    return found.key == key && found.module == module;
}

/* Returns the pixel that stands for this place: itself, unless it is a repeat. */
static __device__ __forceinline__ uint32_t insert_pixel(Tile tile, uint32_t pixel)
{
    const Pixel own = tile.pixels[pixel];
    for (uint32_t slot = first_slot(tile, own.key, own.module);;
         slot = (slot + 1) & tile.slot_mask) {
        const uint32_t holder = atomicCAS(&tile.slots[slot], SG_NONE, pixel);
        if (holder == SG_NONE || is_at(tile, holder, own.key, own.module)) {
            return holder == SG_NONE ? pixel : holder;
        }
    }
}

static __device__ __forceinline__ uint32_t find_pixel(Tile tile, uint32_t key, uint32_t module)
{
    for (uint32_t slot = first_slot(tile, key, module);; slot = (slot + 1) & tile.slot_mask) {
        const uint32_t holder = tile.slots[slot];
        if (holder == SG_NONE || is_at(tile, holder, key, module)) {
            return holder;
        }
    }
}

/* A key that wraps at the module's border has a row or column of 65535, which no pixel has. */
static __device__ __forceinline__ void link_to_neighbours(Tile tile, uint32_t pixel)
{
    const Pixel own = tile.pixels[pixel];
    const uint32_t beside = own.key - pixel_key(0, 1);
    uint32_t parent = find_pixel(tile, beside, own.module);
    if (parent == SG_NONE) {
        /* These two touch each other, but only the pixel beside would have touched the third. */
        parent = find_pixel(tile, beside - 1, own.module);
        parent = parent != SG_NONE ? parent : find_pixel(tile, own.key - 1, own.module);
        const uint32_t above = find_pixel(tile, beside + 1, own.module);
        tile.other[pixel] = parent != SG_NONE ? above : SG_NONE;
        parent = parent != SG_NONE ? parent : above;
    }
    tile.parent[pixel] = parent != SG_NONE ? parent : pixel;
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
        tile.parent[pixel] = insert_pixel(tile, pixel);
        tile.other[pixel] = SG_NONE;
    }
    __syncthreads();
    FOR_TILE_PIXELS (pixel, tile) {
        if (tile.parent[pixel] == pixel) {
            link_to_neighbours(tile, pixel);
        }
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

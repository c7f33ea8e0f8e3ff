/* Finds the cluster of each pixel in a tile: a few whole modules, which one block works on.
 *
 * The tile's modules lie side by side on one grid, whose cells are numbered by column and then by
 * row. A sparse bitmap of that grid gives each pixel its rank among the cells that fired, in a
 * fixed number of steps whatever the order of the pixels. In that order a cell's neighbours are a
 * few places back. */
#ifndef PLUGINS_PIXEL_CLUSTERS_TILE_CUH
#define PLUGINS_PIXEL_CLUSTERS_TILE_CUH

#include "plugins/lib/union_find.h"
#include "plugins/pixel/clusters/bitmap.cuh"
#include "plugins/pixel/clusters/clusters.h"

/* A thread loads its pixels in groups, with one or two instructions for each column. */
#define GROUP 8u

#define FOR_GROUP(k) _Pragma("unroll") for (uint32_t k = 0; k < GROUP; k++)

typedef struct {
    uint32_t module[GROUP];
    uint32_t rows[GROUP / 2], columns[GROUP / 2], charges[GROUP / 2]; /* two in a word */
} Group;

static __device__ __forceinline__ uint32_t half_word(const uint32_t *words, uint32_t k)
{
    return words[k / 2] >> k % 2 * 16 & 0xffff;
}

/* The batch's pixels, with those of each module of an event side by side. */
typedef struct {
    const uint32_t *module;
    const uint16_t *row, *column, *charge;
    const uint32_t *origin; /* each one's row among the digis; NULL if that is unchanged */
    uint32_t capacity;
} Pixels;

/* Loads the rows from `first`, a multiple of GROUP. The last row stands in for any beyond it. */
static __device__ __forceinline__ Group load_group(const Pixels *pixels, uint32_t first)
{
    if (first + GROUP <= pixels->capacity) {
        const uint4 m = *(const uint4 *)(pixels->module + first);
        const uint4 n = *(const uint4 *)(pixels->module + first + 4);
        const uint4 r = *(const uint4 *)(pixels->row + first);
        const uint4 c = *(const uint4 *)(pixels->column + first);
        const uint4 q = *(const uint4 *)(pixels->charge + first);
        const Group group = {{m.x, m.y, m.z, m.w, n.x, n.y, n.z, n.w},
                             {r.x, r.y, r.z, r.w},
                             {c.x, c.y, c.z, c.w},
                             {q.x, q.y, q.z, q.w}};
        return group;
    }
    Group group = {};
    FOR_GROUP (k) {
        const uint32_t at = min(first + k, pixels->capacity - 1);
        group.module[k] = pixels->module[at];
        group.rows[k / 2] |= (uint32_t)pixels->row[at] << k % 2 * 16;
        group.columns[k / 2] |= (uint32_t)pixels->column[at] << k % 2 * 16;
        group.charges[k / 2] |= (uint32_t)pixels->charge[at] << k % 2 * 16;
    }
    return group;
}

/* An empty row lies between the columns, and an empty column between the modules. */
typedef struct {
    uint32_t column_cells, module_cells;
} Grid;

/* Before the first module. Cell 0 always counts as fired, and takes the pixels of a group that are
 * outside the tile. So cluster 0 is no real one. */
enum { MARGIN_COLUMNS = 2 };

/* For a pixel outside the module, which is refused later, it gives a cell that is safe to use. */
static __device__ __forceinline__ uint32_t grid_cell(Grid grid, uint32_t module_in_tile,
                                                     uint32_t row, uint32_t column)
{
    return MARGIN_COLUMNS * grid.column_cells + module_in_tile * grid.module_cells +
           min(column * grid.column_cells + row, grid.module_cells - 1);
}

/* The coarse bitmap has a bit for every 32 cells. */
SG_INLINE uint32_t coarse_words(Grid grid, uint32_t n_modules)
{
    return (MARGIN_COLUMNS * grid.column_cells + n_modules * grid.module_cells) / (32 * 32) + 1;
}

typedef struct {
    uint32_t cell;
    uint32_t rank; /* of its cell; in the end, the number of its cluster in the tile */
    bool is_root;  /* its cell is the lowest of its cluster */
} Pixel;

enum { LOOK_BACK = 16 };

/* A usual tile keeps `own` in registers and `words` in shared memory. A module that is too large
 * for that is a tile of its own, with both in global memory. */
typedef struct {
    uint32_t begin, end;       /* rows of the batch's pixels */
    uint32_t first_own, n_own; /* the block has room for more pixels than the tile has */
    Pixel *own;                /* this thread's pixels */
    uint32_t *words;
    /* The words hold two arrays of this length: enough for the coarse bitmap, and for three words
     * for each pixel. Later they hold the sums of `most_clusters` at a time. */
    uint32_t half, most_clusters;
} Tile;

#define FOR_OWN_GROUPS(first, tile)                                                                \
    if ((tile)->first_own < (tile)->end)                                                           \
    _Pragma("unroll 1") for (uint32_t first = 0; first < (tile)->n_own; first += GROUP)
#define FOR_OWN(k, tile)                                                                           \
    FOR_OWN_GROUPS (k##_first, tile)                                                               \
    _Pragma("unroll") for (uint32_t k##_in_group = 0, k = k##_first; k##_in_group < GROUP;         \
                           k##_in_group++, k++)

/* The first rank of each group that this warp has. A group is GROUP times a rank for each lane. */
#define FOR_WARP_GROUPS(first, tile, n_cells)                                                      \
    _Pragma("unroll 1") for (uint32_t first##_own = 0,                                             \
                             first = threadIdx.x / SG_WARP_SIZE * (tile)->n_own * SG_WARP_SIZE;    \
                             first##_own < (tile)->n_own && first < (n_cells);                     \
                             first##_own += GROUP, first += GROUP * SG_WARP_SIZE)

/* Returns the number of cells that fired. The fine bitmap has a word for each coarse bit that is
 * set, and takes the coarse one's place. */
static __device__ __forceinline__ uint32_t rank_cells(const Tile *tile, Bitmap map,
                                                      uint32_t n_coarse_words)
{
    Pixel *own = tile->own;
    clear_words(map.bits, n_coarse_words);
    if (threadIdx.x == 0) {
        bitmap_set(map, 0);
    }
    FOR_OWN (k, tile) {
        bitmap_set(map, own[k].cell / 32);
    }
    const uint32_t n_fine_words = bitmap_count(map, n_coarse_words);
    FOR_OWN (k, tile) {
        own[k].rank = 32 * bitmap_rank(map, own[k].cell / 32) + own[k].cell % 32;
    }
    clear_words(map.bits, n_fine_words);
    if (threadIdx.x == 0) {
        bitmap_set(map, 0);
    }
    FOR_OWN (k, tile) {
        bitmap_set(map, own[k].rank);
    }
    const uint32_t n_cells = bitmap_count(map, n_fine_words);
    FOR_OWN (k, tile) {
        own[k].rank = bitmap_rank(map, own[k].rank);
    }
    return n_cells;
}

/* A cell's place among the parents. Threads often ask for ranks that are GROUP apart, and the gaps
 * put those in different banks of shared memory. */
static __device__ __forceinline__ uint32_t node_of(uint32_t rank)
{
    return rank + rank / 32;
}

typedef struct {
    uint32_t n_cells;
    /* By rank. Before the first cell stand LOOK_BACK that are lower than any. */
    int32_t *cells;
    uint32_t *parents; /* by node */
    /* Pairs of nodes that are yet to be joined. */
    uint32_t *n_pairs, *one, *other;
} Links;

/* Links each cell to those that touch it from the column or the row before. Mostly these touch each
 * other, and it is enough to take the first as the parent; any other makes a pair. */
static __device__ __forceinline__ void link_group(Grid grid, const Links *links, uint32_t first)
{
    /* The corner is a column and a row before. Counted from there, cells 0 to 2 touch this one. */
    const int32_t *cells = links->cells;
    int32_t ranks[GROUP], corners[GROUP], found[GROUP];
    FOR_GROUP (k) {
        found[k] = ranks[k] =
            (int32_t)min(first + k * SG_WARP_SIZE + own_lane(), links->n_cells - 1);
        corners[k] = cells[ranks[k]] - (int32_t)grid.column_cells - 1;
    }
    for (bool is_far = true; is_far;) {
        is_far = false;
        FOR_GROUP (k) {
            const bool goes_back = (cells - LOOK_BACK)[found[k]] >= corners[k];
            found[k] -= goes_back ? LOOK_BACK : 0;
            is_far |= goes_back;
        }
    }
    uint32_t parents[GROUP], others[GROUP];
    FOR_GROUP (k) {
        for (int step = LOOK_BACK / 2; step > 0; step /= 2) {
            found[k] -= (cells - step)[found[k]] >= corners[k] ? step : 0;
        }
        const int32_t offset = cells[found[k]] - corners[k];
        const bool has_below = (cells - 1)[ranks[k]] - corners[k] == (int32_t)grid.column_cells;
        const bool has_gap = (offset == 0) & ((cells + 1)[found[k]] == corners[k] + 2);
        parents[k] = (uint32_t)(offset <= 2 ? found[k] : ranks[k] - has_below);
        others[k] = (uint32_t)(has_gap                     ? found[k] + 1
                               : (offset == 2) & has_below ? ranks[k] - 1
                                                           : 0);
    }
    FOR_GROUP (k) {
        /* Paths are shortened at once, as far as they run through the lanes of this warp. */
        const uint32_t lowest = first + k * SG_WARP_SIZE;
        for (int round = 0; round < 3; round++) {
            const uint32_t next = __shfl_sync(SG_WHOLE_WARP, parents[k], (int)parents[k]);
            parents[k] = parents[k] >= lowest ? next : parents[k];
        }
        links->parents[node_of(lowest) + own_lane()] = parents[k] = node_of(parents[k]);
    }
    uint32_t n_pairs = 0;
    FOR_GROUP (k) {
        n_pairs += others[k] != 0;
    }
    if (n_pairs > 0) {
        uint32_t pair = atomicAdd(links->n_pairs, n_pairs);
        FOR_GROUP (k) {
            if (others[k] != 0) {
                links->one[pair] = parents[k];
                links->other[pair++] = node_of(others[k]);
            }
        }
    }
}

/* Replaces each root's parent by the inverse of its cluster's number, and returns the number of
 * clusters. A root is the lowest cell of its cluster, which is the order that the product needs. */
static __device__ __forceinline__ uint32_t number_roots(const Tile *tile, const Links *links)
{
    uint32_t number = 0, n_clusters;
    FOR_WARP_GROUPS (first, tile, links->n_cells) {
        FOR_GROUP (k) {
            const uint32_t node = node_of(first) + node_of(k * SG_WARP_SIZE) + own_lane();
            number += links->parents[node] == node;
        }
    }
    number = scan_warps(warp_sum(number), &n_clusters);
    FOR_WARP_GROUPS (first, tile, links->n_cells) {
        FOR_GROUP (k) {
            const uint32_t node = node_of(first) + node_of(k * SG_WARP_SIZE) + own_lane();
            const bool is_root = links->parents[node] == node;
            const uint32_t own_number = warp_append(&number, is_root);
            if (is_root) {
                links->parents[node] = ~own_number;
            }
        }
    }
    __syncthreads();
    return n_clusters;
}

/* Turns each pixel's cell into its cluster's number, and returns the number of clusters. */
static __device__ __forceinline__ uint32_t number_clusters(Grid grid, const Tile *tile,
                                                           uint32_t n_modules)
{
    __shared__ uint32_t n_pairs;
    Pixel *own = tile->own;
    const Bitmap map = {tile->words, tile->words + tile->half};
    const uint32_t room = tile->n_own * TILE_THREADS;
    const Links links = {rank_cells(tile, map, coarse_words(grid, n_modules)),
                         (int32_t *)map.bits + room + LOOK_BACK,
                         map.before + room,
                         &n_pairs,
                         map.bits,
                         map.before};
    if (threadIdx.x < LOOK_BACK) {
        links.cells[-1 - (int)threadIdx.x] = INT32_MIN / 2;
    } else if (threadIdx.x == LOOK_BACK) {
        links.cells[0] = 0;
        n_pairs = 0;
    }
    FOR_OWN (k, tile) {
        if (own[k].rank > 0) {
            links.cells[own[k].rank] = (int32_t)own[k].cell;
        }
    }
    __syncthreads();
    FOR_WARP_GROUPS (first, tile, links.n_cells) {
        link_group(grid, &links, first);
    }
    __syncthreads();
    FOR_TILE (pair, n_pairs) {
        sg_join(links.parents, links.one[pair], links.other[pair]);
    }
    __syncthreads();
    const uint32_t n_clusters = number_roots(tile, &links);
    FOR_OWN_GROUPS (first, tile) {
        int32_t nodes[GROUP], all = 0;
        FOR_GROUP (k) {
            nodes[k] = (int32_t)links.parents[node_of(own[first + k].rank)];
            own[first + k].is_root = nodes[k] < 0;
        }
        while (all >= 0) {
            all = -1;
            FOR_GROUP (k) {
                nodes[k] = nodes[k] >= 0 ? (int32_t)links.parents[nodes[k]] : nodes[k];
                all &= nodes[k];
            }
        }
        FOR_GROUP (k) {
            own[first + k].rank = ~(uint32_t)nodes[k];
        }
    }
    return n_clusters;
}

#endif

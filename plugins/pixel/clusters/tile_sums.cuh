/* Sums the clusters of a tile, and lists those that pass the charge cut. */
#ifndef PLUGINS_PIXEL_CLUSTERS_TILE_SUMS_CUH
#define PLUGINS_PIXEL_CLUSTERS_TILE_SUMS_CUH

#include "plugins/pixel/clusters/tile.cuh"

/* It starts as zeros. An odd number of words spreads these over the banks of shared memory.
 * Atomic operations are what limits the kernel, so a pixel adds its charge only once for each axis:
 * to the lower edge if it lies there, or else to the upper one, or else in between. */
typedef struct {
    uint32_t n_pixels;
    uint32_t edges[N_EDGES];       /* the largest edge_value() */
    uint32_t charges[N_EDGES + 1]; /* at each edge, and in the rows between */
    uint32_t place; /* in the list, or SG_NONE; until then, 1 if a sum of charge has overflowed */
} Sums;

#define SUMS_WORDS (uint32_t)(sizeof(Sums) / sizeof(uint32_t))

/* A cluster is listed in two halves, each of which a warp stores with one instruction. */
typedef struct __align__(16)
{
    uint32_t n_pixels, charge;
    uint16_t edges[N_EDGES];
}
ListedSize;

typedef struct __align__(16)
{
    uint32_t at_edge[N_EDGES];
}
ListedCharges;

/* A tile lists its clusters from the row of its first pixel on, which leaves gaps between tiles. */
typedef struct {
    ListedSize *sizes;
    ListedCharges *edge_charges;
    uint32_t *first, *end; /* by module of one event; SG_NONE and 0 at the start */
} List;

/* The lowest row and column are inverted, so that each edge is a maximum. The highest column
 * carries the module along. */
static __device__ __forceinline__ uint32_t edge_value(const Group *group, uint32_t k, int side)
{
    return side == ROW_MIN      ? ~half_word(group->rows, k)
           : side == COLUMN_MIN ? ~half_word(group->columns, k)
           : side == ROW_MAX    ? half_word(group->rows, k)
                                : group->module[k] << 16 | half_word(group->columns, k);
}

static __device__ __forceinline__ uint32_t module_of(const Sums *sums)
{
    return sums->edges[COLUMN_MAX] >> 16;
}

/* Pixels of the clusters that are not in hand go to one more entry, which is never read. */
static __device__ __forceinline__ Sums *sums_of(const Tile *tile, uint32_t pixel,
                                                uint32_t first_cluster)
{
    return (Sums *)tile->words + min(tile->own[pixel].rank - first_cluster, tile->most_clusters);
}

static __device__ __forceinline__ void sum_pixels(const Pixels *pixels, const Tile *tile,
                                                  uint32_t first_cluster, uint32_t count)
{
    const bool may_overflow = tile->n_own * TILE_THREADS > UINT32_MAX / UINT16_MAX;
    Group group = {};
    clear_words(tile->words, count * SUMS_WORDS);
    FOR_OWN_GROUPS (first, tile) {
        group = load_group(pixels, tile->first_own + first);
        FOR_GROUP (k) {
            Sums *sums = sums_of(tile, first + k, first_cluster);
            atomicAdd(&sums->n_pixels, 1u);
            atomicMax(&sums->edges[ROW_MIN], edge_value(&group, k, ROW_MIN));
            atomicMax(&sums->edges[ROW_MAX], edge_value(&group, k, ROW_MAX));
            atomicMax(&sums->edges[COLUMN_MAX], edge_value(&group, k, COLUMN_MAX));
            if (tile->own[first + k].is_root &
                (tile->own[first + k].rank - first_cluster < count)) {
                sums->edges[COLUMN_MIN] = edge_value(&group, k, COLUMN_MIN);
            }
        }
    }
    __syncthreads();
    FOR_OWN_GROUPS (first, tile) {
        if (tile->n_own > GROUP) {
            group = load_group(pixels, tile->first_own + first);
        }
        FOR_GROUP (k) {
            Sums *sums = sums_of(tile, first + k, first_cluster);
            bool is_at[N_EDGES];
            for (int side = 0; side < N_EDGES; side++) {
                is_at[side] = sums->edges[side] == edge_value(&group, k, side);
            }
            const uint32_t charge = half_word(group.charges, k);
            const uint32_t by_row =
                !is_at[ROW_MIN] * (N_EDGES - (N_EDGES - ROW_MAX) * is_at[ROW_MAX]);
            if (atomicAdd(&sums->charges[by_row], charge) > ~charge && may_overflow) {
                sums->place = 1;
            }
            atomicAdd(&sums->charges[is_at[COLUMN_MIN] ? COLUMN_MIN : COLUMN_MAX],
                      is_at[COLUMN_MIN] | is_at[COLUMN_MAX] ? charge : 0);
        }
    }
    __syncthreads();
}

/* The most sums that list_sums() takes. */
#define LIST_ROUND (SG_WARP_SIZE * SG_WARP_SIZE)

static __device__ __forceinline__ uint32_t charge_of(const Sums *sums)
{
    const uint32_t edges = sg_add_saturating(sums->charges[ROW_MIN], sums->charges[ROW_MAX]);
    return sums->place ? UINT32_MAX : sg_add_saturating(edges, sums->charges[N_EDGES]);
}

static __device__ __forceinline__ void list_cluster(List list, uint32_t place, const Sums *sums)
{
    ListedSize size = {sums->n_pixels, charge_of(sums)};
    ListedCharges charges;
    for (int low = ROW_MIN, high = ROW_MAX; low <= COLUMN_MIN; low++, high++) {
        size.edges[low] = (uint16_t)~sums->edges[low];
        size.edges[high] = (uint16_t)sums->edges[high];
        charges.at_edge[low] = sums->charges[low];
        charges.at_edge[high] = sums->charges[size.edges[low] == size.edges[high] ? low : high];
    }
    list.sizes[place] = size;
    list.edge_charges[place] = charges;
}

/* Lists `count` sums from place `next` on, and returns the next place. */
static __device__ __forceinline__ uint32_t list_sums(SgGpuBatch batch, const Clusters *self,
                                                     List list, Sums *all, uint32_t count,
                                                     uint32_t next, uint32_t outside)
{
    __shared__ uint32_t passing[SG_WARP_SIZE]; /* a bit for each of the sums */
    const uint32_t n_words = (count + SG_WARP_SIZE - 1) / SG_WARP_SIZE;
    FOR_TILE (k, n_words * SG_WARP_SIZE) {
        const Sums *sums = &all[min(k, count - 1)];
        const ClusterModule sensor = self->modules[module_of(sums)];
        const uint32_t word =
            __ballot_sync(SG_WHOLE_WARP, k < count && charge_of(sums) > sensor.charge_cut);
        if (own_lane() == 0) {
            passing[k / SG_WARP_SIZE] = word;
        }
        if (sums->edges[ROW_MAX] >= sensor.n_rows ||
            (uint16_t)sums->edges[COLUMN_MAX] >= sensor.n_columns) {
            sg_gpu_fail(batch, outside);
        }
    }
    __syncthreads();
    const uint32_t n_in_word = own_lane() < n_words ? __popc(passing[own_lane()]) : 0;
    FOR_TILE (k, n_words * SG_WARP_SIZE) {
        const uint32_t word = passing[k / SG_WARP_SIZE], passes = word >> own_lane() & 1;
        const uint32_t place =
            next + warp_sum(own_lane() < k / SG_WARP_SIZE ? n_in_word : 0) + lanes_before(word);
        if (k < count) {
            Sums *sums = &all[k];
            const uint32_t module = module_of(sums);
            if (passes) {
                list_cluster(list, place, sums);
            }
            sums->place = passes ? place : SG_NONE;
            if (k == 0 || module_of(sums - 1) != module) {
                atomicMin(&list.first[module], place);
            }
            if (k == count - 1 || module_of(sums + 1) != module) {
                atomicMax(&list.end[module], place + passes);
            }
        }
    }
    __syncthreads();
    return next + warp_sum(n_in_word);
}

/* For now a member holds its cluster's place in the list. */
static __device__ __forceinline__ void list_members(const Clusters *self, const Pixels *pixels,
                                                    const Tile *tile, uint32_t first_cluster)
{
    FOR_OWN_GROUPS (first, tile) {
        FOR_GROUP (k) {
            const uint32_t row = tile->first_own + first + k;
            if (tile->own[first + k].rank - first_cluster < tile->most_clusters) {
                self->members.cluster[pixels->origin ? pixels->origin[row] : row] =
                    (int32_t)sums_of(tile, first + k, first_cluster)->place;
            }
        }
    }
}

/* Called by the whole block, once the pixels have their cells. */
static __device__ __forceinline__ void cluster_tile(SgGpuBatch batch, const Clusters *self,
                                                    const Pixels *pixels, Grid grid, List list,
                                                    const Tile *tile, uint32_t n_modules,
                                                    uint32_t outside)
{
    const uint32_t n_clusters = number_clusters(grid, tile, n_modules);
    uint32_t next = tile->begin;
    for (uint32_t first = 1; first < n_clusters; first += tile->most_clusters) {
        const uint32_t count = min(n_clusters - first, tile->most_clusters);
        sum_pixels(pixels, tile, first, count);
        for (uint32_t done = 0; done < count; done += LIST_ROUND) {
            next = list_sums(batch, self, list, (Sums *)tile->words + done,
                             min(count - done, LIST_ROUND), next, outside);
        }
        if (sg_is_bound(self->members.rows)) {
            list_members(self, pixels, tile, first);
        }
    }
}

#endif

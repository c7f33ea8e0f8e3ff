/* How a team on the GPU adds rows.
 *
 * An event's rows lie together in their output's space, and move when they outgrow their room, as
 * on the CPU. A round cannot move them, so it claims rows further on in the same space, which the
 * same pointers reach. When the team next waits, it sorts those by their rounds, and appends them.
 */
#ifndef SAGITTA_KERNELS_TEAM_GPU_ROWS_CUH
#define SAGITTA_KERNELS_TEAM_GPU_ROWS_CUH

#include <sagitta/kernels/team/sort.h>

template <class Element>
static inline __device__ void sg_copy_as_(char *to, const char *from, uint32_t count,
                                          uint32_t first, uint32_t stride)
{
#pragma unroll 4
    for (uint32_t k = first; k < count; k += stride) {
        ((Element *)to)[k] = ((const Element *)from)[k];
    }
}

/* Copies elements `first`, first + stride and so on, of `count`. */
static inline __device__ void sg_copy_elements_(char *to, size_t to_row, const char *from,
                                                size_t from_row, uint32_t size, uint32_t count,
                                                uint32_t first, uint32_t stride)
{
    to += to_row * size;
    from += from_row * size;
    if (size == 4) {
        sg_copy_as_<uint32_t>(to, from, count, first, stride);
    } else if (size == 1) {
        sg_copy_as_<uint8_t>(to, from, count, first, stride);
    } else if (size == 2) {
        sg_copy_as_<uint16_t>(to, from, count, first, stride);
    } else {
        sg_copy_as_<uint64_t>(to, from, count, first, stride);
    }
}

static inline __device__ SgRows *sg_rows_in_(char *module, const SgPlanPart_ *rows)
{
    return (SgRows *)(module + rows->part.offset);
}

static inline __device__ char **sg_array_in_(char *module, const SgPlanPart_ *array)
{
    return (char **)(module + array->part.offset);
}

static inline __device__ uint32_t *sg_start_of_(const SgPlan_ *plan, const SgPlanPart_ *rows)
{
    return plan->starts + (size_t)sg_gpu_event() * plan->layout.n_parts + (rows - plan->parts);
}

/* The handle of an output's rows is their part. */
static inline __device__ const SgPlanPart_ *sg_output_of_(const SgBlock_ *block, const SgRows *rows)
{
    const SgPlan_ *plan = block->plan;
    if ((uintptr_t)rows->handle - (uintptr_t)plan->parts >=
        plan->layout.n_parts * sizeof(SgPlanPart_)) {
        sg_gpu_refuse_(block, "sg_add_rows() takes the rows or items of a bound output");
    }
    return (const SgPlanPart_ *)rows->handle;
}

/* The whole team adds `count` rows to the event's own, and gets the first. */
static inline __device__ uint32_t sg_extend_(const SgBlock_ *block, const SgPlanPart_ *output,
                                             uint32_t count)
{
    SgRows *rows = sg_rows_in_(block->module, output);
    uint32_t *start = sg_start_of_(block->plan, output);
    const uint32_t first = rows->count, old_start = *start;
    const uint64_t needed = (uint64_t)first + count;
    const bool must_move = needed > rows->capacity;
    sg_gpu_barrier_();
    if (threadIdx.x == 0) {
        if (must_move) {
            const uint64_t room = (uint64_t)first + max(first, count);
            *start = sg_claim_(block, output->space, room);
            rows->capacity = (uint32_t)room;
        }
        rows->count = (uint32_t)needed;
    }
    sg_gpu_barrier_();
    if (must_move) {
        const uint32_t new_start = *start;
        for (const SgPlanPart_ *array = output + 1; array <= output + output->part.size; array++) {
            sg_copy_elements_(array->staged, new_start, array->staged, old_start, array->part.size,
                              first, threadIdx.x, SG_TEAM_SIZE);
            if (threadIdx.x == 0) {
                *sg_array_in_(block->module, array) =
                    array->staged + (size_t)new_start * array->part.size;
            }
        }
        sg_gpu_barrier_();
    }
    return first;
}

SG_NOT_INLINE_ uint32_t sg_add_together_(SgTeam team, const SgRows *rows, uint32_t count)
{
    return count == 0 ? rows->count
                      : sg_extend_(team.block_, sg_output_of_(team.block_, rows), count);
}

static __device__ __forceinline__ uint32_t sg_add_alone_(SgTeam *team, const SgRows *rows,
                                                         uint32_t count)
{
    if (count == 0) {
        return 0;
    }
    const SgPlanPart_ *output = sg_output_of_(team->block_, rows);
    const SgAdded_ added = {team->added_, output, team->round_,
                            sg_claim_(team->block_, output->space, count), count};
    team->added_ = (SgAdded_ *)sg_gpu_allocate_(team->block_, 1, sizeof added, false);
    *team->added_ = added;
    return added.start - *sg_start_of_(team->block_->plan, output);
}

/* Appends those of the `added` rows that belong to `output`, in this `order`. */
static inline __device__ void sg_append_(const SgBlock_ *block, const SgPlanPart_ *output,
                                         const SgAdded_ *const *added, const uint32_t *order,
                                         uint32_t *places, uint32_t n_added)
{
    for (uint32_t k = threadIdx.x; k < n_added; k += SG_TEAM_SIZE) {
        places[k] = added[order[k]]->rows == output ? added[order[k]]->count : 0;
    }
    const uint32_t count = sg_block_scan_array(places, n_added);
    if (count == 0) {
        return;
    }
    const uint32_t first = sg_extend_(block, output, count);
    const size_t start = (size_t)*sg_start_of_(block->plan, output) + first;
    for (uint32_t k = threadIdx.x; k < n_added; k += SG_TEAM_SIZE) {
        const SgAdded_ own = *added[order[k]];
        for (uint32_t a = 1; own.rows == output && a <= output->part.size; a++) {
            sg_copy_elements_(output[a].staged, start + places[k], output[a].staged, own.start,
                              output[a].part.size, own.count, 0, 1);
        }
    }
    sg_gpu_barrier_();
}

SG_NOT_INLINE_ void sg_settle_(SgTeam team)
{
    sg_gpu_barrier_();
    uint32_t n_own = 0, n_added;
    for (const SgAdded_ *own = team.added_; own; own = own->earlier) {
        n_own++;
    }
    uint32_t place = sg_block_scan(n_own, &n_added) + n_own;
    SgKeyed_ *keys = (SgKeyed_ *)sg_allocate_together_(
        &team, n_added, 2 * sizeof(SgKeyed_) + sizeof(SgAdded_ *) + sizeof(uint32_t));
    const SgAdded_ **added = (const SgAdded_ **)(keys + 2 * (size_t)n_added);
    for (const SgAdded_ *own = team.added_; own; own = own->earlier) {
        added[--place] = own;
        keys[place].key = own->round;
        keys[place].place = place;
    }
    sg_gpu_barrier_();
    const uint32_t *order = sg_merge_sort_(team, keys, n_added);
    const SgPlan_ *plan = team.block_->plan;
    for (uint32_t p = 0; p < plan->layout.n_parts; p++) {
        if (plan->parts[p].part.kind == SG_PART_OUTPUT_) {
            sg_append_(team.block_, &plan->parts[p], added, order, (uint32_t *)(added + n_added),
                       n_added);
        }
    }
}

#endif

/* A team on the GPU: a block of threads. A part of member.h.
 *
 * Nobody knows beforehand how much an event will write. So its scratch arrays and its rows are
 * claimed, as it goes, from spaces that the whole batch shares. The core learns their sizes as it
 * does those of outputs, and runs the batch again if one was too small. A member that cannot go on
 * just ends. The others miss it at their next barrier, and end too. */
#ifndef SAGITTA_KERNELS_TEAM_GPU_CUH
#define SAGITTA_KERNELS_TEAM_GPU_CUH

#include <sagitta/gpu.cuh>

/* A producer may define these two before it includes <sagitta/kernels/team.h>. They change its
 * speed, and never its results. */
#ifndef SG_TEAM_SIZE
#define SG_TEAM_SIZE 256 /* threads; a multiple of 32, up to 1024 */
#endif
#ifndef SG_TEAM_FAST_BYTES
#define SG_TEAM_FAST_BYTES 16384 /* shared memory for the first arrays that fit; up to 45,000 */
#endif

#define SG_NOT_INLINE_ static __device__ __noinline__ __attribute__((unused))

/* SG_INLINE functions are also parsed for the host, where they are never called. */
#if defined(__CUDACC__) && !defined(__CUDA_ARCH__)
#define SG_ON_GPU_(Type, expression) ((Type)0)
#else
#define SG_ON_GPU_(Type, expression) ((Type)(expression))
#endif

#ifndef SG_END_THREAD_
#define SG_END_THREAD_() asm volatile("exit;" ::: "memory")
#endif

/* Space 0 is the heap, which is counted in units. The others hold the rows of outputs. */
enum { SG_SPACES_ = 8, SG_HEAP_ = 0, SG_UNIT_ = 16 };

typedef struct {
    SgPart_ part;
    uint32_t owner; /* an array's rows or items, by their index among the parts */
    uint32_t space; /* of an output's rows or items */
    char *staged;   /* an output's array in that space */
} SgPlanPart_;

/* What the teams of one module and batch write for each other. It lies in SgLayout_.zeros. */
typedef struct {
    unsigned long long claimed[SG_SPACES_];
    unsigned long long refusal; /* the highest of ~(first number << 32 | thread) */
    uint32_t is_refusal_locked;
    uint32_t has_begun;
} SgProgress_;

static_assert(sizeof(SgProgress_) <= SG_ZERO_BYTES_, "the core clears too little");

/* In device memory, for one module and batch. The parts follow it, and then the module. None of
 * these changes once it is there. */
typedef struct {
    SgRows spaces[SG_SPACES_];
    SgLayout_ layout;
    SgPlanPart_ *parts;
    char *module; /* as the core gave it, with views of the whole batch */
    char *heap;
    uint32_t *starts; /* by event and part: where an output's rows are in their space */
} SgPlan_;

/* In shared memory. */
typedef struct SgBlock_ {
    uint4 fast[SG_TEAM_FAST_BYTES / SG_UNIT_];
    uint64_t exchange[SG_EXCHANGE_BYTES_ / sizeof(uint64_t)];
    uint32_t fast_used;
    SgGpuBatch batch;
    SgPlan_ *plan;
    SgProgress_ *progress;
    char *module; /* with views of this event */
} SgBlock_;

/* Rows that a round has added. */
typedef struct SgAdded_ {
    struct SgAdded_ *earlier;
    const SgPlanPart_ *rows;
    uint64_t round;
    uint32_t start, count; /* in their space */
} SgAdded_;

/* In gpu_rows.cuh. */
SG_NOT_INLINE_ void sg_settle_(SgTeam team);
SG_NOT_INLINE_ uint32_t sg_add_together_(SgTeam team, const SgRows *rows, uint32_t count);
static __device__ __forceinline__ uint32_t sg_add_alone_(SgTeam *team, const SgRows *rows,
                                                         uint32_t count);

static inline __device__ void sg_stop_(const SgBlock_ *block, uint32_t reason)
{
    sg_gpu_fail(block->batch, reason);
    SG_END_THREAD_();
}

static inline __device__ void sg_gpu_barrier_(void)
{
    if (__syncthreads_count(1) != SG_TEAM_SIZE) {
        SG_END_THREAD_();
    }
}

/* Tells the core that at least so much of a space is wanted. */
static inline __device__ void sg_report_claims_(const SgBlock_ *block, uint32_t space,
                                                uint64_t claimed)
{
    atomicMax(&block->plan->spaces[space].offsets[block->batch.n_events],
              claimed < UINT32_MAX ? (uint32_t)claimed : UINT32_MAX);
}

static inline __device__ uint32_t sg_claim_(const SgBlock_ *block, uint32_t space, uint64_t count)
{
    const uint64_t first = atomicAdd(&block->progress->claimed[space], (unsigned long long)count);
    if (first + count > block->plan->spaces[space].capacity) {
        sg_report_claims_(block, space, first + count);
        sg_stop_(block, SG_GPU_OVERFLOW);
    }
    return (uint32_t)first;
}

/* Only the first member may take fast memory, outside loops. */
static inline __device__ void *sg_gpu_allocate_(SgBlock_ *block, size_t count, size_t element_size,
                                                bool may_be_fast)
{
    const uint64_t too_many = 1ull << 36;
    const uint64_t units = count < too_many / element_size
                               ? (count * element_size + SG_UNIT_ - 1) / SG_UNIT_
                               : too_many;
    if (may_be_fast && block->fast_used + units <= SG_TEAM_FAST_BYTES / SG_UNIT_) {
        block->fast_used += (uint32_t)units;
        return block->fast + (block->fast_used - units);
    }
    return block->plan->heap + (size_t)sg_claim_(block, SG_HEAP_, units) * SG_UNIT_;
}

/* Of several reasons, that with the lowest first number stays, and then that of the lowest thread.
 * Events may mix theirs, but the core reports only an event alone. */
SG_NOT_INLINE_ void sg_give_reason_(const SgBlock_ *block, const char *message, uint32_t a,
                                    uint32_t b, uint32_t c)
{
    SgProgress_ *progress = block->progress;
    const unsigned long long rank = ~((unsigned long long)a << 32 | threadIdx.x);
    for (bool is_done = atomicMax(&progress->refusal, rank) >= rank; !is_done;) {
        if (atomicCAS(&progress->is_refusal_locked, 0u, 1u) == 0) {
            __threadfence();
            if (*(volatile unsigned long long *)&progress->refusal == rank) {
                SgRefusal_ *refusal = block->plan->layout.refusal;
                refusal->numbers[0] = a;
                refusal->numbers[1] = b;
                refusal->numbers[2] = c;
                for (char *text = refusal->text; (*text++ = *message++) != 0;) {
                }
            }
            __threadfence();
            atomicExch(&progress->is_refusal_locked, 0u);
            is_done = true;
        }
    }
}

static inline __device__ void sg_gpu_refuse_(const SgBlock_ *block, const char *message,
                                             uint32_t a = 0, uint32_t b = 0, uint32_t c = 0)
{
    sg_give_reason_(block, message, a, b, c);
    sg_stop_(block, block->plan->layout.error);
}

SG_INLINE void sg_refuse_(const SgTeam *team, const char *message, uint32_t a, uint32_t b,
                          uint32_t c)
{
    SG_ON_GPU_(void, sg_gpu_refuse_(team->block_, message, a, b, c));
}

SG_INLINE void sg_barrier_(const SgTeam *team)
{
    if (team->size_ > 1) {
        SG_ON_GPU_(void, sg_gpu_barrier_());
    }
}

SG_INLINE void sg_wait(SgTeam *team)
{
    /* One vote tells whether any member has added rows or has ended. */
    if (team->size_ > 1 && SG_ON_GPU_(int, __syncthreads_count(!team->added_)) != SG_TEAM_SIZE) {
        SG_ON_GPU_(void, sg_settle_(*team));
        team->added_ = NULL;
    }
}

SG_INLINE void *sg_allocate_(const SgTeam *team, size_t count, size_t element_size)
{
    return SG_ON_GPU_(void *, sg_gpu_allocate_(team->block_, count, element_size, team->size_ > 1));
}

SG_INLINE uint32_t sg_add_rows(SgTeam *team, const SgRows *rows, uint32_t count)
{
    sg_wait(team);
    return SG_ON_GPU_(uint32_t, team->size_ > 1 ? sg_add_together_(*team, rows, count)
                                                : sg_add_alone_(team, rows, count));
}

SG_INLINE uint32_t sg_add_to(SgTeam *, uint32_t *word, uint32_t value)
{
    return SG_ON_GPU_(uint32_t, atomicAdd(word, value));
}

SG_INLINE uint32_t sg_raise_to(SgTeam *, uint32_t *word, uint32_t value)
{
    return SG_ON_GPU_(uint32_t, atomicMax(word, value));
}

SG_INLINE uint32_t sg_lower_to(SgTeam *, uint32_t *word, uint32_t value)
{
    return SG_ON_GPU_(uint32_t, atomicMin(word, value));
}

SG_INLINE uint64_t sg_lower_to64(SgTeam *, uint64_t *word, uint64_t value)
{
    return SG_ON_GPU_(uint64_t, atomicMin((unsigned long long *)word, (unsigned long long)value));
}

#endif

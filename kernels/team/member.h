/* A member of a team, and the operations that each device provides. See <sagitta/kernels/team.h>.
 */
#ifndef SAGITTA_KERNELS_TEAM_MEMBER_H
#define SAGITTA_KERNELS_TEAM_MEMBER_H

#include <sagitta/kernels/maths.h>
#include <sagitta/team_host.h>

#include <setjmp.h>

/* As SG_INLINE, for a member function in C++. */
#define SG_INLINE_MEMBER SG_HOST_DEVICE_ inline __attribute__((always_inline))

/* The CPU method's team has the constant size 1, so once its functions are inlined, the compiler
 * leaves only plain loops. */
typedef struct {
    uint64_t source_id; /* the event's number in the input, which seeds random numbers */

    uint32_t rank_, size_;      /* 0 and 1 within a round */
    uint64_t round_, n_rounds_; /* counted through all loops; they order the added rows */
    void *exchange_;            /* SG_EXCHANGE_BYTES_, shared; free for use after a barrier */
#ifdef SG_CUDA
    struct SgBlock_ *block_;
    struct SgAdded_ *added_; /* this member's rows since the team last waited */
#else
    SgCall *call_;
    jmp_buf *exit_;
    const SgMember_ *rehearsal_; /* NULL in a real run */
#endif
} SgTeam;

/* Waits until all members are here. Each then sees what the others have written. */
SG_INLINE void sg_wait(SgTeam *team);

/* Adds `count` rows to an output, or items to its list, and returns the index at which to write the
 * first. Write every column of each; first_item is filled for you. The view's pointers may move, so
 * index them in a later statement.
 *
 * Outside a loop the team adds them once, and the index is their place.
 *
 * A round may add rows too, as often as it likes, and does not wait. They come out in the order in
 * which one thread would have added them. But they move to those places, and are in `rows.count`,
 * only when the team next waits: until then, the index is good for nothing but to write them. */
SG_INLINE uint32_t sg_add_rows(SgTeam *team, const SgRows *rows, uint32_t count);

SG_INLINE uint32_t sg_add_row(SgTeam *team, const SgRows *rows)
{
    return sg_add_rows(team, rows, 1);
}

/* Atomic changes, for a word that several rounds change. They do not wait. Each returns the word as
 * it was before, which depends on the order of the rounds. */
SG_INLINE uint32_t sg_add_to(SgTeam *team, uint32_t *word, uint32_t value);
SG_INLINE uint32_t sg_raise_to(SgTeam *team, uint32_t *word, uint32_t value);
SG_INLINE uint32_t sg_lower_to(SgTeam *team, uint32_t *word, uint32_t value);
SG_INLINE uint64_t sg_lower_to64(SgTeam *team, uint64_t *word, uint64_t value);

/* As sg_wait(), but added rows may stay where they are. */
SG_INLINE void sg_barrier_(const SgTeam *team);
/* For one member. */
SG_INLINE void *sg_allocate_(const SgTeam *team, size_t count, size_t element_size);
SG_INLINE void sg_refuse_(const SgTeam *team, const char *message, uint32_t a, uint32_t b,
                          uint32_t c);

#ifdef SG_CUDA
#include <sagitta/kernels/team/gpu.cuh>
#else
#include <sagitta/kernels/team/cpu.h>
#endif

#endif

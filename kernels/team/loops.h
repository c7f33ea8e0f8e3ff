/* A team's loops, scratch arrays and refusals. See <sagitta/kernels/team.h>. */
#ifndef SAGITTA_KERNELS_TEAM_LOOPS_H
#define SAGITTA_KERNELS_TEAM_LOOPS_H

#include <sagitta/kernels/team/member.h>

/* Shares out the rounds `index` = 0 to count - 1. The team waits neither before nor after. */
#define SG_FOR_EACH(team, index, count)                                                            \
    for (SgLoop_ index##_loop_ = sg_begin_loop_(team, count); index##_loop_.is_open;               \
         sg_end_loop_(team, &index##_loop_))                                                       \
        for (uint32_t index = index##_loop_.rank;                                                  \
             sg_begin_round_(team, &index##_loop_, index), index < index##_loop_.n;                \
             index += index##_loop_.size)

/* A loop of one round: one member runs the block, and the others go on without waiting. */
#define SG_ONCE(team) SG_ONCE_(team, SG_JOIN_(once_, __LINE__))

/* An uninitialised array, which lasts until the event is done. All members get the same one. */
#define SG_ARRAY(team, Type, count) ((Type *)sg_array_(team, count, sizeof(Type)))

/* SG_REFUSE(team, "particle %u has no momentum", row) fails the event, and does not return. Any
 * member may call it. The message is a literal, with up to three %u. If several rounds refuse, the
 * GPU reports the one whose first number is lowest. The core adds the module and the event. */
#define SG_REFUSE(team, ...) SG_REFUSE_(team, __VA_ARGS__, 0, 0, 0, )

/* Outside loops: drops all but the first `count` rows of an output, or items of its list. */
SG_INLINE void sg_keep_rows(SgTeam *team, const SgRows *rows, uint32_t count)
{
    sg_wait(team);
    if (team->rank_ == 0) {
        ((SgRows *)rows)->count = sg_minu(rows->count, count);
    }
    sg_barrier_(team);
}

/* ---- How they work ---- */

#define SG_ONCE_(team, index) SG_FOR_EACH (team, index, 1)
#define SG_JOIN_(a, b) SG_JOIN_EXPANDED_(a, b)
#define SG_JOIN_EXPANDED_(a, b) a##b
#define SG_REFUSE_(team, message, a, b, c, ...)                                                    \
    ((void)sizeof(char[sizeof("" message) <= sizeof((SgRefusal_ *)0)->text ? 1 : -1]),             \
     sg_refuse_(team, message, a, b, c))

typedef struct {
    uint32_t rank, size; /* of the member, outside the loop */
    uint32_t n;
    bool is_open;
} SgLoop_;

SG_INLINE SgLoop_ sg_begin_loop_(SgTeam *team, uint32_t count)
{
    const SgLoop_ loop = {team->rank_, team->size_, count, true};
    team->rank_ = 0;
    team->size_ = 1;
    return loop;
}

SG_INLINE void sg_begin_round_(SgTeam *team, const SgLoop_ *loop, uint32_t index)
{
    if (loop->size > 1) {
        team->round_ = team->n_rounds_ + index;
    }
}

SG_INLINE void sg_end_loop_(SgTeam *team, SgLoop_ *loop)
{
    team->rank_ = loop->rank;
    team->size_ = loop->size;
    team->n_rounds_ += loop->size > 1 ? loop->n : 0;
    loop->is_open = false;
}

/* Follows a barrier. */
SG_INLINE void *sg_allocate_together_(const SgTeam *team, size_t count, size_t element_size)
{
    if (team->size_ == 1) {
        return sg_allocate_(team, count, element_size);
    }
    if (team->rank_ == 0) {
        *(void **)team->exchange_ = sg_allocate_(team, count, element_size);
    }
    sg_barrier_(team);
    return *(void **)team->exchange_;
}

SG_INLINE void *sg_array_(SgTeam *team, size_t count, size_t element_size)
{
    sg_wait(team);
    return sg_allocate_together_(team, count, element_size);
}

#endif

/* A team on the CPU: one thread, or in a rehearsal several members that take turns. A part of
 * member.h, which includes it at its end. */
#include <sagitta/kernels/team/member.h>

#ifndef SAGITTA_KERNELS_TEAM_CPU_H
#define SAGITTA_KERNELS_TEAM_CPU_H

/* A long function. It gets a copy of the team, whose address must not escape. */
#define SG_NOT_INLINE_ static __attribute__((noinline, unused))

/* Ends the event's function. The call has the reason. */
SG_NOT_INLINE_ __attribute__((noreturn, cold)) void sg_leave_(SgCall *call, jmp_buf *exit,
                                                              const SgMember_ *rehearsal)
{
    if (rehearsal) {
        rehearsal->leave(call);
        __builtin_unreachable();
    }
    longjmp(*exit, 1);
}

SG_NOT_INLINE_ __attribute__((cold)) void sg_fail_with_(SgCall *call, const char *message,
                                                        uint32_t a, uint32_t b, uint32_t c)
{
    const uint32_t numbers[] = {a, b, c};
    char text[SG_REFUSAL_BYTES_];
    sg_format_refusal_(text, message, numbers);
    sg_fail(call, "%s", text);
}

SG_INLINE void sg_refuse_(const SgTeam *team, const char *message, uint32_t a, uint32_t b,
                          uint32_t c)
{
    sg_fail_with_(team->call_, message, a, b, c);
    sg_leave_(team->call_, team->exit_, team->rehearsal_);
}

SG_INLINE void sg_barrier_(const SgTeam *team)
{
    if (team->size_ > 1) {
        team->rehearsal_->wait(team->call_);
    }
}

SG_INLINE void sg_wait(SgTeam *team)
{
    sg_barrier_(team);
}

SG_INLINE void *sg_allocate_(const SgTeam *team, size_t count, size_t element_size)
{
    void *memory = team->call_->host->scratch(team->call_, count, element_size);
    if (!memory) {
        sg_leave_(team->call_, team->exit_, team->rehearsal_);
    }
    return memory;
}

SG_INLINE uint32_t sg_add_rows(SgTeam *team, const SgRows *rows, uint32_t count)
{
    sg_barrier_(team);
    const uint32_t first = rows->count;
    sg_barrier_(team);
    if (team->rank_ == 0 && !sg_resize(team->call_, (SgRows *)rows, (uint64_t)first + count)) {
        sg_leave_(team->call_, team->exit_, team->rehearsal_);
    }
    if (team->rehearsal_ && team->size_ == 1 && count > 0) {
        team->rehearsal_->added(team->call_, rows, team->round_, count);
    }
    sg_barrier_(team);
    return first;
}

#define SG_ATOMIC_(name, Word, result)                                                             \
    SG_INLINE Word name(SgTeam *team, Word *word, Word value)                                      \
    {                                                                                              \
        const Word old = *word;                                                                    \
        *word = (result);                                                                          \
        if (team->rehearsal_) {                                                                    \
            team->rehearsal_->publish(team->call_, word, sizeof old);                              \
        }                                                                                          \
        return old;                                                                                \
    }
SG_ATOMIC_(sg_add_to, uint32_t, old + value)
SG_ATOMIC_(sg_raise_to, uint32_t, old > value ? old : value)
SG_ATOMIC_(sg_lower_to, uint32_t, old < value ? old : value)
SG_ATOMIC_(sg_lower_to64, uint64_t, old < value ? old : value)
#undef SG_ATOMIC_

/* ---- The methods ---- */

SG_INLINE SgTeam sg_cpu_team_(SgCall *call, jmp_buf *exit, const SgMember_ *rehearsal)
{
    const SgTeam team = {call->source_id,
                         rehearsal ? rehearsal->rank : 0,
                         rehearsal ? rehearsal->size : 1,
                         0,
                         0,
                         rehearsal ? rehearsal->exchange : NULL,
                         call,
                         exit,
                         rehearsal};
    return team;
}

/* Its address is NULL unless the plugin is linked with what nvcc made of its source. */
#ifdef __cplusplus
extern "C"
#endif
    __attribute__((weak, visibility("hidden"))) SgStatus
    sg_produce_gpu_(void *module, SgCall *call);

#ifdef __x86_64__
#define SG_WIDE_VECTORS_ __attribute__((target("avx2")))
#else
#define SG_WIDE_VECTORS_
#endif

/* The function is compiled three times: for any CPU, for AVX2, and for a rehearsal. */
#define SG_CPU_METHODS_(Module, produce)                                                           \
    SG_NOT_INLINE_ void sg_produce_narrow_(const void *module, SgCall *call, jmp_buf *exit)        \
    {                                                                                              \
        SgTeam team = sg_cpu_team_(call, exit, NULL);                                              \
        produce((const Module *)module, &team);                                                    \
    }                                                                                              \
    SG_NOT_INLINE_ SG_WIDE_VECTORS_ void sg_produce_wide_(const void *module, SgCall *call,        \
                                                          jmp_buf *exit)                           \
    {                                                                                              \
        SgTeam team = sg_cpu_team_(call, exit, NULL);                                              \
        produce((const Module *)module, &team);                                                    \
    }                                                                                              \
    static SgStatus sg_produce_cpu_(void *module, SgCall *call)                                    \
    {                                                                                              \
        jmp_buf exit;                                                                              \
        if (setjmp(exit) == 0) {                                                                   \
            (call->vector_bits >= 256 ? sg_produce_wide_ : sg_produce_narrow_)(module, call,       \
                                                                               &exit);             \
        }                                                                                          \
        return call->status;                                                                       \
    }                                                                                              \
    static __attribute__((cold)) void sg_rehearse_(const void *module, SgCall *call,               \
                                                   const SgMember_ *member)                        \
    {                                                                                              \
        SgTeam team = sg_cpu_team_(call, NULL, member);                                            \
        produce((const Module *)module, &team);                                                    \
    }

#endif

/* A producer that is written once, for both devices: one function for one event.
 *
 *   SG_INLINE void produce(const Module *self, SgTeam *team)
 *   {
 *       SG_FOR_EACH (team, track, self->tracks.rows.count) {
 *           if (self->tracks.pt[track] >= self->pt_min) {
 *               const uint32_t row = sg_add_row(team, &self->hard.rows);
 *               self->hard.track[row] = track;
 *           }
 *       }
 *   }
 *   ...
 *   SG_PRODUCER(Module, produce, .name = "hard", .params = params, ...);
 *
 * A team runs the function: one thread on the CPU, and a block of threads on the GPU. Every member
 * runs every line, with local variables of its own, except that SG_FOR_EACH shares out its rounds.
 * The result has the bits that one thread would give, if the function keeps three rules:
 *
 * 1. No round reads or changes what another round writes. Several may store the same value.
 * 2. Between writing an array and reading it in another loop, or the reverse, the team calls
 *    sg_wait(). Everything below that takes `team` also waits, unless it says otherwise.
 * 3. Outside loops, all members take the same path, so a local variable that a round changes is of
 *    no use after the loop. No round ends its loop by `break` or `return`.
 *
 * `sagitta check --deep` tests these rules without a GPU.
 *
 * Within a round the member is a team of one, so all of this can be nested. Mark every function
 * that the team calls with SG_INLINE. If memory runs out, the team stops where it is, and the core
 * makes more room or reports the event; so nothing here returns an error.
 *
 * team/loops.h   SG_FOR_EACH, SG_ONCE, SG_ARRAY, SG_REFUSE
 * team/sums.h    SG_SUM, SG_COUNT, SG_MIN, SG_MAX, sg_scan, SG_WHERE
 * team/sort.h    SG_SORT
 * team/grid.h    sg_grid, SG_FOR_NEAR
 * team/member.h  sg_wait, sg_add_rows, and atomic changes
 *
 * Compile the file as C or C++ for the CPU, and again with `nvcc -x cu` for the GPU, and link the
 * two. So it must be valid C++: cast a `void *`, or hide host code behind `#ifndef SG_CUDA`. */
#ifndef SAGITTA_KERNELS_TEAM_H
#define SAGITTA_KERNELS_TEAM_H

#ifndef SG_WARN_IN_HEADERS
#pragma GCC system_header
#endif

#include <sagitta/kernels/team/grid.h>

#ifdef SG_CUDA

#include <sagitta/kernels/team/gpu_method.cuh>

/* nvcc would only warn of a call to a function that lacks SG_INLINE, and build a wrong kernel. */
#ifdef __CUDACC__
#pragma nv_diag_error 20011, 20013, 20014, 20015
#endif

/* The tables and prepare() serve only the CPU's compiler, which warns of what is truly unused. */
#ifdef __CUDACC__
#pragma nv_diag_suppress 177
#endif
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-variable"

#define SG_PRODUCER(Module, produce, ...)                                                          \
    SG_GPU_METHOD_(Module, produce)                                                                \
    static_assert(true, "")

#else

/* Takes the place of SG_PLUGIN, and gives the plugin both methods. The rest are SgPlugin fields. */
#define SG_PRODUCER(Module, produce, ...)                                                          \
    SG_CPU_METHODS_(Module, produce)                                                               \
    SG_PLUGIN(Module, .produce_cpu = sg_produce_cpu_, .produce_gpu = sg_produce_gpu_,              \
              .rehearse = sg_rehearse_, __VA_ARGS__)

#endif

#endif

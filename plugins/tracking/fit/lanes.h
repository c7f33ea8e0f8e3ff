/* The fits of SG_LANES tracks with equally many hits, side by side.
 *
 * The loop over hits is outside and the loop over tracks inside, so any number of hits vectorises.
 * Each loop body is one inlined call: the compiler would keep a body's own structs in memory. */
#ifndef PLUGINS_TRACKING_FIT_LANES_H
#define PLUGINS_TRACKING_FIT_LANES_H

#include "plugins/lib/vector.h"
#include "plugins/tracking/fit/fit.h"

/* Defines `Lanes`, which holds a struct of floats for each lane, member by member, and name_of()
 * and set_name(), which read and write one lane. */
/* clang-format off */
#define DEFINE_LANES(Lanes, name, Type)                                                            \
    typedef struct { float members[sizeof(Type) / sizeof(float)][SG_LANES]; } Lanes;               \
    typedef union { Type whole; float members[sizeof(Type) / sizeof(float)]; } Lanes##Value;       \
    SG_INLINE Type name##_of(const Lanes *lanes, size_t lane)                                      \
    {                                                                                              \
        Lanes##Value value;                                                                        \
        _Pragma("GCC unroll 32")                                                                   \
        for (size_t k = 0; k < sizeof(Type) / sizeof(float); k++) {                                \
            value.members[k] = lanes->members[k][lane];                                            \
        }                                                                                          \
        return value.whole;                                                                        \
    }                                                                                              \
    SG_INLINE void set_##name(Lanes *lanes, size_t lane, Type whole)                               \
    {                                                                                              \
        const Lanes##Value value = {whole};                                                        \
        _Pragma("GCC unroll 32")                                                                   \
        for (size_t k = 0; k < sizeof(Type) / sizeof(float); k++) {                                \
            lanes->members[k][lane] = value.members[k];                                            \
        }                                                                                          \
    }

DEFINE_LANES(HitLanes, hit, SgFitHit)
DEFINE_LANES(FrameHitLanes, frame_hit, SgFrameHit)
DEFINE_LANES(FrameLanes, frame, SgHelixFrame)
DEFINE_LANES(BrokenLineLanes, broken_line, SgBrokenLine)
DEFINE_LANES(RiemannLanes, riemann, SgRiemann)
DEFINE_LANES(CircleLanes, circle, SgCircleFit)
DEFINE_LANES(RiseLanes, rise, SgRiseSweep)
DEFINE_LANES(TrackLanes, track, SgFittedTrack)
/* clang-format on */

typedef struct {
    _Alignas(64) FrameLanes frame; /* which aligns the other lanes too */
    BrokenLineLanes broken_line;
    RiemannLanes riemann;
    CircleLanes circle;
    RiseLanes rise;
    TrackLanes tracks;
    SgFitModel model;
    uint32_t n_hits;
    HitLanes *hits; /* n_hits of them, from the inside out */
    FrameHitLanes *frame_hits;
} FitLanes;

SG_INLINE void fast_fit(FitLanes *fits, size_t lane)
{
    const SgFitHit first = hit_of(&fits->hits[0], lane);
    const SgFitHit middle = hit_of(&fits->hits[sg_fast_fit_middle(fits->n_hits)], lane);
    const SgFitHit last = hit_of(&fits->hits[fits->n_hits - 1], lane);
    set_frame(&fits->frame, lane,
              sg_helix_frame(fits->model, sg_fast_fit(first, middle, last), first.z, last));
}

SG_INLINE void frame_hit(FitLanes *fits, size_t lane, uint32_t hit)
{
    set_frame_hit(
        &fits->frame_hits[hit], lane,
        sg_frame_hit(fits->model, frame_of(&fits->frame, lane), hit_of(&fits->hits[hit], lane)));
}

SG_INLINE void start_broken_line(FitLanes *fits, size_t lane)
{
    set_broken_line(&fits->broken_line, lane,
                    sg_broken_line_start(fits->model, frame_of(&fits->frame, lane),
                                         frame_hit_of(&fits->frame_hits[fits->n_hits - 1], lane),
                                         frame_hit_of(&fits->frame_hits[fits->n_hits - 2], lane)));
}

SG_INLINE void add_to_broken_line(FitLanes *fits, size_t lane, uint32_t hit)
{
    set_broken_line(&fits->broken_line, lane,
                    sg_broken_line_add(fits->model, frame_of(&fits->frame, lane),
                                       broken_line_of(&fits->broken_line, lane),
                                       frame_hit_of(&fits->frame_hits[hit], lane)));
}

SG_INLINE void finish_broken_line(FitLanes *fits, size_t lane)
{
    set_track(&fits->tracks, lane,
              sg_broken_line_finish(fits->model, frame_of(&fits->frame, lane),
                                    broken_line_of(&fits->broken_line, lane), fits->n_hits));
}

SG_INLINE void guess_patatrack_sign(FitLanes *fits, size_t lane)
{
    SgHelixFrame frame = frame_of(&fits->frame, lane);
    frame.tilt_sign = sg_patatrack_sign(hit_of(&fits->hits[0], lane), hit_of(&fits->hits[1], lane),
                                        hit_of(&fits->hits[fits->n_hits - 2], lane),
                                        hit_of(&fits->hits[fits->n_hits - 1], lane));
    set_frame(&fits->frame, lane, frame);
}

SG_INLINE void finish_like_patatrack(FitLanes *fits, size_t lane)
{
    set_track(&fits->tracks, lane,
              sg_patatrack_finish(fits->model, frame_of(&fits->frame, lane),
                                  broken_line_of(&fits->broken_line, lane), fits->n_hits));
}

SG_INLINE void start_riemann(FitLanes *fits, size_t lane)
{
    set_riemann(&fits->riemann, lane, sg_riemann_start(frame_hit_of(&fits->frame_hits[0], lane)));
}

SG_INLINE void add_to_riemann(FitLanes *fits, size_t lane, uint32_t hit)
{
    set_riemann(&fits->riemann, lane,
                sg_riemann_add(fits->model, frame_of(&fits->frame, lane),
                               riemann_of(&fits->riemann, lane),
                               frame_hit_of(&fits->frame_hits[hit], lane)));
}

/* Also moves the frame onto the fitted circle. */
SG_INLINE void finish_riemann_circle(FitLanes *fits, size_t lane)
{
    const SgFitHit last = hit_of(&fits->hits[fits->n_hits - 1], lane);
    const SgHelixFrame fast = frame_of(&fits->frame, lane);
    const SgCircleFit circle = sg_riemann_circle(fast, riemann_of(&fits->riemann, lane).plane);
    set_circle(&fits->circle, lane, circle);
    set_frame(&fits->frame, lane, sg_helix_frame(fits->model, circle.circle, fast.z, last));
}

SG_INLINE void start_rise(FitLanes *fits, size_t lane)
{
    set_rise(&fits->rise, lane,
             sg_rise_sweep_start(fits->model, frame_of(&fits->frame, lane),
                                 frame_hit_of(&fits->frame_hits[fits->n_hits - 1], lane),
                                 frame_hit_of(&fits->frame_hits[fits->n_hits - 2], lane)));
}

SG_INLINE void add_to_rise(FitLanes *fits, size_t lane, uint32_t hit)
{
    set_rise(&fits->rise, lane,
             sg_rise_sweep_add(fits->model, frame_of(&fits->frame, lane),
                               rise_of(&fits->rise, lane),
                               frame_hit_of(&fits->frame_hits[hit], lane)));
}

SG_INLINE void finish_riemann(FitLanes *fits, size_t lane)
{
    const SgHelixFrame frame = frame_of(&fits->frame, lane);
    set_track(&fits->tracks, lane,
              sg_fitted_track(fits->model, frame, circle_of(&fits->circle, lane),
                              sg_rise_sweep_result(frame, rise_of(&fits->rise, lane)),
                              fits->n_hits));
}

static inline void put_hits_in_frames(FitLanes *fits)
{
    for (uint32_t hit = 0; hit < fits->n_hits; hit++) {
        SG_FOR_LANES (lane) {
            frame_hit(fits, lane, hit);
        }
    }
}

static inline void sweep_broken_line(FitLanes *fits)
{
    put_hits_in_frames(fits);
    SG_FOR_LANES (lane) {
        start_broken_line(fits, lane);
    }
    for (uint32_t hit = fits->n_hits - 2; hit-- > 0;) {
        SG_FOR_LANES (lane) {
            add_to_broken_line(fits, lane, hit);
        }
    }
}

static inline void fit_by_broken_line(FitLanes *fits)
{
    sweep_broken_line(fits);
    SG_FOR_LANES (lane) {
        finish_broken_line(fits, lane);
    }
}

static inline void fit_like_patatrack(FitLanes *fits)
{
    SG_FOR_LANES (lane) {
        guess_patatrack_sign(fits, lane);
    }
    sweep_broken_line(fits);
    SG_FOR_LANES (lane) {
        finish_like_patatrack(fits, lane);
    }
}

static inline void fit_by_riemann(FitLanes *fits)
{
    put_hits_in_frames(fits);
    SG_FOR_LANES (lane) {
        start_riemann(fits, lane);
    }
    for (uint32_t hit = 1; hit < fits->n_hits; hit++) {
        SG_FOR_LANES (lane) {
            add_to_riemann(fits, lane, hit);
        }
    }
    SG_FOR_LANES (lane) {
        finish_riemann_circle(fits, lane);
    }
    put_hits_in_frames(fits);
    SG_FOR_LANES (lane) {
        start_rise(fits, lane);
    }
    for (uint32_t hit = fits->n_hits - 2; hit-- > 0;) {
        SG_FOR_LANES (lane) {
            add_to_rise(fits, lane, hit);
        }
    }
    SG_FOR_LANES (lane) {
        finish_riemann(fits, lane);
    }
}

/* Makes `tracks` from `hits`. */
static inline void fit_lanes(const Fit *self, FitLanes *fits)
{
    SG_FOR_LANES (lane) {
        fast_fit(fits, lane);
    }
    if (self->method == FIT_RIEMANN) {
        fit_by_riemann(fits);
    } else if (self->patatrack_faults) {
        fit_like_patatrack(fits);
    } else {
        fit_by_broken_line(fits);
    }
}

#endif

/* With simple settings, one block takes an event through all stages in one kernel. Otherwise each
 * stage is a kernel, and each section of a mixture gets a block. */
#include "plugins/tracking/vertices/stages.h"

/* A few events leave most of the GPU idle, so their blocks are as large as can be. */
enum { THREADS = 512, MOST_THREADS = 1024, FEW_EVENTS = 32, WRITING_THREADS = 256 };
/* So do the blocks of a few sections. */
enum { FEW_SECTIONS = 64 };
/* An event within these limits keeps its temporary columns in shared memory. Their addresses are
 * then constants, which spares registers and instructions. */
enum { SHARED_TRACKS = 1344, SHARED_SEEDS = (3 * SHARED_TRACKS - 1) / N_SEED_COLUMNS };

/* What an event keeps between kernels, apart from its columns. */
typedef struct {
    Counts n;
    BeamLine line;
} EventState;

/* The working memory of the batch. */
typedef struct {
    uint32_t *memory;
    EventState *states;
} Scratch;

SG_METHOD_INLINE EventTracks event_tracks(const Vertices *self)
{
    return tracks_of_event(&self->tracks, sg_gpu_first(self->tracks.rows),
                           sg_gpu_count(self->tracks.rows));
}

SG_METHOD_INLINE uint32_t *event_memory(EventTracks tracks, Scratch scratch)
{
    return scratch.memory + (size_t)tracks.first * WORDS_PER_TRACK;
}

SG_METHOD_INLINE void save_state(Scratch scratch, const Work *work)
{
    if (threadIdx.x == 0) {
        const EventState state = {work->n, work->line};
        scratch.states[sg_gpu_event()] = state;
    }
}

/* Waits, so that no thread saves the state before all have read it. */
SG_METHOD_INLINE Work resume_work(EventTracks tracks, Scratch scratch)
{
    Work work = lay_out_work(event_memory(tracks, scratch), tracks.count);
    work.n = scratch.states[sg_gpu_event()].n;
    work.line = scratch.states[sg_gpu_event()].line;
    team_wait();
    return work;
}

SG_METHOD_INLINE void size_output(SgGpuBatch batch, const Vertices *self, Counts counts)
{
    sg_gpu_set_count(batch, self->vertices.rows, counts.reported);
    sg_gpu_set_count(batch, self->vertices.items, counts.list_length);
}

SG_METHOD_INLINE bool find_vertices(SgGpuBatch batch, const Vertices *self, Scratch scratch,
                                    bool is_mixture, Work work)
{
    work.is_simple = true;
    if (!run_stages(self, event_tracks(self), &work, is_mixture)) {
        return false;
    }
    save_state(scratch, &work);
    size_output(batch, self, work.n);
    return true;
}

SG_METHOD_INLINE void run_fused(SgGpuBatch batch, const Vertices *self, Scratch scratch,
                                bool is_mixture)
{
    __shared__ uint32_t shared[(size_t)N_TEMPORARY_COLUMNS * SHARED_TRACKS];
    const EventTracks tracks = event_tracks(self);
    uint32_t *memory = event_memory(tracks, scratch);
    if (tracks.count > SHARED_TRACKS ||
        !find_vertices(batch, self, scratch, is_mixture,
                       lay_out_apart(memory, tracks.count, shared, SHARED_TRACKS, SHARED_SEEDS))) {
        find_vertices(batch, self, scratch, is_mixture, lay_out_work(memory, tracks.count));
    }
}

/* Fused blocks wait at many barriers, so as many as possible should share a multiprocessor.
 * One kernel for both kinds of method would spill more registers. */
static __global__ void AT_ONCE(MOST_THREADS, 2)
    vertices_fused_mixture(SgGpuBatch batch, const __grid_constant__ Vertices self, Scratch scratch)
{
    if (!sg_gpu_stopped(batch)) {
        run_fused(batch, &self, scratch, true);
    }
}

static __global__ void AT_ONCE(MOST_THREADS, 2)
    vertices_fused_clusters(SgGpuBatch batch, const __grid_constant__ Vertices self,
                            Scratch scratch)
{
    if (!sg_gpu_stopped(batch)) {
        run_fused(batch, &self, scratch, false);
    }
}

static __global__ void __launch_bounds__(MOST_THREADS)
    vertices_select(SgGpuBatch batch, const __grid_constant__ Vertices self, Scratch scratch)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const EventTracks tracks = event_tracks(&self);
    Work work = lay_out_work(event_memory(tracks, scratch), tracks.count);
    order_along_beam(&self, tracks, &work);
    if (self.method == METHOD_MIXTURE) {
        seed_mixture(&self, tracks, &work); /* this layout has room for any seeds */
    }
    save_state(scratch, &work);
}

static __global__ void __launch_bounds__(MOST_THREADS)
    vertices_sections(SgGpuBatch batch, const __grid_constant__ Vertices self, Scratch scratch)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const Work work = resume_work(event_tracks(&self), scratch);
    fit_sections(&self, &work);
}

static __global__ void __launch_bounds__(MOST_THREADS)
    vertices_cluster(SgGpuBatch batch, const __grid_constant__ Vertices self, Scratch scratch,
                     int stage)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    Work work = resume_work(event_tracks(&self), scratch);
    run_clustering_stage(&self, &work, stage);
    save_state(scratch, &work);
}

static __global__ void __launch_bounds__(MOST_THREADS)
    vertices_rank(SgGpuBatch batch, const __grid_constant__ Vertices self, Scratch scratch)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    Work work = resume_work(event_tracks(&self), scratch);
    if (self.method == METHOD_MIXTURE) {
        join_sections(&self, &work);
    }
    rank_vertices(&work);
    save_state(scratch, &work);
    size_output(batch, &self, work.n);
}

/* A kernel of its own, since an event's rows have a place only once every event is counted. */
static __global__ void __launch_bounds__(MOST_THREADS)
    vertices_write(SgGpuBatch batch, const __grid_constant__ Vertices self, Scratch scratch)
{
    if (sg_gpu_stopped(batch)) {
        return;
    }
    const EventTracks tracks = event_tracks(&self);
    const Work work = resume_work(tracks, scratch);
    const uint32_t first_row = sg_gpu_first(self.vertices.rows);
    write_vertices(&work, &self.vertices, first_row, sg_gpu_first(self.vertices.items));
    FOR_EACH (rank, work.n.reported) {
        self.vertices.first_item[first_row + rank] = work.first_item[rank];
    }
    locate_vertices(&self, tracks, &work, &self.vertices, first_row);
}

static void launch_stages(const Vertices *self, SgCall *call, Scratch scratch, uint32_t threads)
{
    const dim3 grid = sg_gpu_event_grid(call);
    SG_LAUNCH(vertices_select, grid, threads, call, *self, scratch);
    if (self->method == METHOD_MIXTURE) {
        const uint32_t usual_tracks = self->tracks.rows.capacity / call->gpu.n_events;
        const dim3 by_section(count_sections(self, usual_tracks), call->gpu.n_events);
        /* NOLINTNEXTLINE(clang-analyzer-core.*): a grid has all its sizes */
        const bool are_few = by_section.x * by_section.y <= FEW_SECTIONS;
        SG_LAUNCH(vertices_sections, by_section, are_few ? MOST_THREADS : THREADS, call, *self,
                  scratch);
    } else {
        for (int stage = 0; stage < N_CLUSTERING_STAGES; stage++) {
            SG_LAUNCH(vertices_cluster, grid, threads, call, *self, scratch, stage);
        }
    }
    SG_LAUNCH(vertices_rank, grid, threads, call, *self, scratch);
}

SG_METHOD(vertices_gpu)
{
    const Vertices *self = (const Vertices *)module;
    const Scratch scratch = {
        SG_SCRATCH(call, uint32_t, (size_t)self->tracks.rows.capacity * WORDS_PER_TRACK),
        SG_SCRATCH(call, EventState, call->gpu.n_events)};
    if (call->status != SG_OK) {
        return call->status;
    }
    const dim3 grid = sg_gpu_event_grid(call);
    const uint32_t threads = call->gpu.n_events <= FEW_EVENTS ? MOST_THREADS : THREADS;
    if (!self->fused || !has_simple_settings(self)) {
        launch_stages(self, call, scratch, threads);
    } else if (self->method == METHOD_MIXTURE) {
        SG_LAUNCH(vertices_fused_mixture, grid, threads, call, *self, scratch);
    } else {
        SG_LAUNCH(vertices_fused_clusters, grid, threads, call, *self, scratch);
    }
    const bool is_busy = !has_simple_settings(self) && call->gpu.n_events <= FEW_EVENTS;
    SG_LAUNCH(vertices_write, grid, is_busy ? MOST_THREADS : WRITING_THREADS, call, *self, scratch);
    return sg_gpu_enqueued(call);
}

#include "tests/plugins/io/sample_source.h"

#include "tests/plugins/io/reading.h"

#include <string.h>

typedef struct {
    Shapes shapes;
    Score score;
    Setup setup;
    uint32_t event;
} Source;

typedef struct {
    ShapesIn shapes;
    Score score;
} Judge;

static uint32_t rows_in(uint64_t event, uint32_t n_rows)
{
    return event % 3 == 1 ? 0 : n_rows + (uint32_t)(event % 5);
}

static uint64_t bits_of(uint64_t event, uint32_t row)
{
    return (event * 1000003 + row + 1) * UINT64_C(0x9e3779b97f4a7c15);
}

static bool fill_shape(Shapes *shapes, SgCall *call, uint32_t row, uint64_t bits)
{
    shapes->u8[row] = (uint8_t)bits;
    shapes->i8[row] = (int8_t)bits;
    shapes->u16[row] = (uint16_t)bits;
    shapes->i16[row] = (int16_t)bits;
    shapes->n_corners[row] = (uint32_t)(bits >> 62);
    shapes->parent[row] = (int32_t)row - 1;
    shapes->u64[row] = bits;
    shapes->i64[row] = (int64_t)bits;
    shapes->f32[row] = row == 0 ? -0.0f : 1.0f / (float)bits;
    shapes->f64[row] = 1.0 / (double)bits;
    const uint32_t first = shapes->items.count;
    if (!sg_resize(call, &shapes->items, first + shapes->n_corners[row])) {
        return false;
    }
    for (uint32_t item = first; item < shapes->items.count; item++) {
        shapes->angle[item] = (double)bits / (item + 1);
        shapes->colour[item] = (uint8_t)(bits + item);
    }
    return true;
}

static SgStatus open_source(void *module, SgCall *call,
                            G_GNUC_UNUSED const SgSourceRequest *request)
{
    Source *self = module;
    const SampleJob *job = call->user_data;
    sg_offer(call, "shapes", &Shapes_schema, NULL, &self->shapes);
    sg_offer(call, job->extra_label ? job->extra_label : "score", &Score_schema, NULL,
             &self->score);
    if (sg_offer(call, "setup", &Setup_schema, NULL, &self->setup) == SG_OK &&
        sg_resize(call, &self->setup.rows, 1)) {
        self->setup.scale[0] = job->scale;
    }
    return call->status;
}

static SgStatus read_event(void *module, SgCall *call)
{
    Source *self = module;
    const SampleJob *job = call->user_data;
    if (self->event == job->n_events) {
        return SG_END;
    }
    const uint32_t event = self->event++;
    if (job->on_event && sg_is_bound(self->shapes.rows)) {
        job->on_event(event);
    }
    call->source_id = SAMPLE_SOURCE_ID(event);
    if (sg_is_bound(self->score.rows) && sg_resize(call, &self->score.rows, 1)) {
        self->score.tried[0] = 4;
        self->score.won[0] = 1;
    }
    bool has_room = sg_is_bound(self->shapes.rows) &&
                    sg_resize(call, &self->shapes.rows, rows_in(event, job->n_rows));
    for (uint32_t row = 0; has_room && row < self->shapes.rows.count; row++) {
        has_room = fill_shape(&self->shapes, call, row, bits_of(event, row));
    }
    return call->status;
}

static SgStatus judge(G_GNUC_UNUSED void *module, SgCall *call)
{
    const SampleJob *job = call->user_data;
    return job->refused_event && call->source_id == SAMPLE_SOURCE_ID(job->refused_event)
               ? sg_fail(call, "these shapes are ugly")
               : SG_OK;
}

static const SgPort judge_inputs[] = {SG_INPUT(Judge, shapes, Shapes, .help = "Shapes"), {0}};
static const SgPort judge_outputs[] = {SG_OUTPUT(Judge, score, Score, .help = "Empty"), {0}};
static const SgPlugin judge_plugin =
    SG_PLUGIN_TABLE(Judge, .name = "judge", .help = "Refuses one event", .inputs = judge_inputs,
                    .outputs = judge_outputs, .produce_cpu = judge);
static const SgPlugin source_plugin =
    SG_PLUGIN_TABLE(Source, .name = "sample", .help = "Makes shapes", .open_source = open_source,
                    .read = read_event);

SgStatus sample_write(SampleJob job, const char *output, SgError *error)
{
    g_autofree char *text = g_strdup_printf(
        "modules = { input = { plugin = \"sample\"; }; judge = { plugin = \"judge\"; }; };\n"
        "keep = [\"shapes\", \"%s\", \"judge\"];\n%s\n",
        job.extra_label ? job.extra_label : "score", job.chain ? job.chain : "");
    SgError ignored;
    error = error ? error : &ignored;
    SgChain *chain = sg_chain_parse(text, "sample.cfg", error);
    g_assert_nonnull(chain);
    sg_chain_add_plugin(chain, &source_plugin, &job);
    sg_chain_add_plugin(chain, &judge_plugin, &job);
    job.options.size = sizeof job.options;
    job.options.max_events = UINT64_MAX;
    job.options.device = SG_DEVICE_CPU;
    job.options.output = output;
    SgJob *running = sg_job_open(chain, &job.options, error);
    SgStatus status = running ? SG_OK : error->status;
    for (const SgBatch *batch = NULL;
         status == SG_OK && (status = sg_job_next(running, &batch, error)) == SG_OK;) {
        sg_job_release(running, batch);
    }
    if (running) {
        sg_job_close(running);
    }
    sg_chain_close(chain);
    if (error == &ignored && status != SG_END) {
        g_error("%s", error->message);
    }
    return status;
}

static void verify_shape(const ShapesIn *shapes, uint32_t row, uint64_t bits)
{
    const float f32 = row == 0 ? -0.0f : 1.0f / (float)bits;
    g_assert_true(shapes->u8[row] == (uint8_t)bits && shapes->i8[row] == (int8_t)bits);
    g_assert_true(shapes->u16[row] == (uint16_t)bits && shapes->i16[row] == (int16_t)bits);
    g_assert_true(shapes->n_corners[row] == bits >> 62 && shapes->parent[row] == (int32_t)row - 1);
    g_assert_true(shapes->u64[row] == bits && shapes->i64[row] == (int64_t)bits);
    g_assert_cmpmem(&shapes->f32[row], sizeof f32, &f32, sizeof f32);
    g_assert_true(shapes->f64[row] == 1.0 / (double)bits);
    const uint32_t first = shapes->first_item[row];
    for (uint32_t item = first; item < first + shapes->n_corners[row]; item++) {
        g_assert_true(shapes->angle[item] == (double)bits / (item + 1));
        g_assert_true(shapes->colour[item] == (uint8_t)(bits + item));
    }
}

uint32_t sample_verify(const char *path, uint32_t n_rows, uint32_t batch)
{
    SgOptions options = options_reading(SG_NAMES(path));
    options.batch = batch;
    g_autoptr(TestEvents) events = test_run_with("keep = [\"shapes\"];\n", NULL, &options, NULL);
    uint32_t n_done = 0;
    for (uint32_t event = 0; event < test_events_count(events); event++) {
        ShapesIn shapes;
        test_events_view(events, "shapes", event, &Shapes_schema, &shapes);
        if (test_events_status(events, event) != SG_EVENT_OK) {
            g_assert_cmpuint(shapes.rows.count, ==, 0);
            continue;
        }
        const uint64_t id = test_events_id(events, event);
        g_assert_cmpuint(shapes.rows.count, ==, rows_in(id, n_rows));
        for (uint32_t row = 0; row < shapes.rows.count; row++) {
            verify_shape(&shapes, row, bits_of(id, row));
        }
        n_done++;
    }
    return n_done;
}

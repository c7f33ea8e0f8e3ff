/* A schema's physical check holds for products from any source, and from a user's plugin. */
#include "tests/support/harness.h"

#include <sagitta/schemas/calorimeter.h>
#include <sagitta/schemas/hits.h>

typedef struct {
    float scale, local_scale, variance;
    SgGeometry geometry;
    SgBeamSpot beam_spot;
    SgCaloCells cells;
    SgHits hits;
    bool is_done;
} Source;

static void offer_zeros(SgCall *call, const SgSchema *schema, void *view, uint32_t n_rows)
{
    sg_offer(call, schema->name, schema, NULL, view);
    g_assert_true(sg_resize(call, view, n_rows));
    for (const SgColumn *c = schema->columns; c < schema->columns + schema->n_columns; c++) {
        if (!c->counted_by && !c->optional) {
            memset(G_STRUCT_MEMBER(void *, view, c->offset), 0, n_rows * sg_type_size(c->type));
        }
    }
}

/* One module at x = 3 cm, a beam at z = 2 cm, and two cells at x = 180 cm. */
static SgStatus open_source(void *module, SgCall *call,
                            G_GNUC_UNUSED const SgSourceRequest *request)
{
    Source *self = module;
    offer_zeros(call, &SgGeometry_schema, &self->geometry, 1);
    offer_zeros(call, &SgBeamSpot_schema, &self->beam_spot, 1);
    offer_zeros(call, &SgCaloCells_schema, &self->cells, 2);
    self->geometry.x[0] = 3;
    self->geometry.u_y[0] = self->geometry.v_z[0] = self->geometry.half_u[0] = 1;
    self->geometry.half_v[0] = self->beam_spot.z[0] = 2;
    self->cells.x[0] = self->cells.x[1] = 180 * self->scale;
    return sg_offer(call, "hits", &SgHits_schema, NULL, &self->hits);
}

static SgStatus fill_hit(SgHits *hits, SgCall *call, float scale, float local_scale, float variance)
{
    g_assert_true(sg_resize(call, &hits->rows, 1));
    hits->module[0] = hits->charge[0] = 0;
    hits->size_x[0] = hits->size_y[0] = 0;
    hits->x[0] = 3 * scale;
    hits->y[0] = 0.5f * scale;
    hits->z[0] = -3.5f * scale;
    hits->local_x[0] = 0.5f * local_scale;
    hits->local_y[0] = -1.5f * local_scale;
    hits->var_x[0] = hits->var_y[0] = variance;
    return SG_OK;
}

static SgStatus read_event(void *module, SgCall *call)
{
    Source *self = module;
    if (self->is_done) {
        return SG_END;
    }
    self->is_done = true;
    return fill_hit(&self->hits, call, self->scale, self->local_scale, self->variance);
}

/* It reads neither the geometry nor the beam spot, which the check of hits needs. */
typedef struct {
    float scale;
    SgHitsIn hits;
    SgCaloCellsIn cells;
    SgHits made;
} Producer;

static SgStatus produce(void *module, SgCall *call)
{
    Producer *self = module;
    return fill_hit(&self->made, call, self->scale, 1, 1e-6f);
}

/* The job must fail with `message`, or succeed if that is NULL. */
static void assert_outcome(const char *source, const char *producer, const char *keys,
                           const char *message)
{
    static const SgParam source_params[] = {SG_PARAM(Source, scale, .value = 1),
                                            SG_PARAM(Source, local_scale, .value = 1),
                                            SG_PARAM(Source, variance, .value = 1e-6),
                                            {0}};
    static const SgParam params[] = {SG_PARAM(Producer, scale, .value = 1), {0}};
    static const SgPort inputs[] = {SG_INPUT(Producer, hits, SgHits),
                                    SG_INPUT(Producer, cells, SgCaloCells, .optional = true),
                                    {0}};
    static const SgPort outputs[] = {SG_OUTPUT(Producer, made, SgHits), {0}};
    static const SgPlugin plugins[] = {
        SG_PLUGIN_TABLE(Source, .name = "giver", .params = source_params,
                        .open_source = open_source, .read = read_event),
        SG_PLUGIN_TABLE(Producer, .name = "maker", .params = params, .inputs = inputs,
                        .outputs = outputs, .produce_cpu = produce)};
    g_autofree char *text =
        g_strdup_printf("modules = { input = { plugin = \"giver\"; %s };"
                        "made = { plugin = \"maker\"; %s }; }; keep = [ \"made\" ]; %s",
                        source, producer, keys);
    SgError error = {0};
    SgChain *chain = sg_chain_parse(text, "test", &error);
    for (size_t k = 0; k < G_N_ELEMENTS(plugins); k++) {
        sg_chain_add_plugin(chain, &plugins[k], NULL);
    }
    SgOptions options = SG_OPTIONS_INIT;
    options.device = SG_DEVICE_CPU;
    SgJob *job = sg_job_open(chain, &options, &error);
    const SgBatch *batch;
    SgStatus status = job ? SG_OK : error.status;
    while (status == SG_OK && (status = sg_job_next(job, &batch, &error)) == SG_OK) {
        sg_job_release(job, batch);
    }
    if (message) {
        test_assert_mentions(error.message, message);
    } else if (status != SG_END) {
        g_error("%s", error.message);
    }
    sg_job_close(job);
    sg_chain_close(chain);
}

static void test_hits(void)
{
    assert_outcome("", "", "", NULL);
    assert_outcome("scale = 10;", "", "",
                   "hits: hit 0 at (30, 5, -35) is 31 cm away from its module");
    assert_outcome("scale = 10;", "", "unchecked = [ \"hits\" ];", NULL);
    assert_outcome("local_scale = 10;", "", "", "local_x and local_y of hit 0 disagree");
    assert_outcome("variance = 0;", "", "", "variance that is not above 0");
}

static void test_hits_of_a_plugin(void)
{
    assert_outcome("", "scale = 10;", "", "made: hit 0 at (30, 5, -35)");
}

static void test_cells(void)
{
    const char *reads = "cells = \"calo_cells\";";
    assert_outcome("", reads, "", NULL);
    assert_outcome("scale = 0.01;", reads, "", "calo_cells: * seem to be in metres");
    assert_outcome("scale = 10;", reads, "", "calo_cells: * seem to be in mm");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/physical-checks/hits", test_hits);
    g_test_add_func("/physical-checks/cells", test_cells);
    g_test_add_func("/physical-checks/hits-of-a-plugin", test_hits_of_a_plugin);
    return g_test_run();
}

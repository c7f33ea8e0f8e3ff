/* Tests the plugin's values on muons of a known momentum. `make check` runs it. */
#include <sagitta/sagitta.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Ten muons an event, with a pT of 3 GeV at eta = 1. */
static const char muons[] = "extends = \"example.cfg\"; keep = [ \"my_plugin\" ];"
                            "modules = { particles = { plugin = \"particle_gun\"; count = 10;"
                            "  pt_min = 3; pt_max = 3; eta_min = 1; eta_max = 1; }; };";

static void require(bool holds, const char *problem)
{
    if (!holds) {
        printf("FAILED: %s\n", problem);
        exit(EXIT_FAILURE);
    }
}

static const void *column(const SgProduct *product, const char *name)
{
    const int32_t c = sg_schema_find(product->schema, name);
    require(c >= 0, "a column is missing");
    return product->columns[c];
}

/* How many of 50 muons get a row with their momentum. */
static uint32_t count_muons(const char *setting)
{
    SgError error;
    SgOptions options = SG_OPTIONS_INIT;
    options.device = SG_DEVICE_CPU;
    options.max_events = 5;
    SgChain *chain = sg_chain_parse(muons, "test.c", &error);
    require(chain && sg_chain_set(chain, setting, &error) == SG_OK, error.message);
    SgJob *job = sg_job_open(chain, &options, &error);
    require(job, error.message);

    uint32_t count = 0;
    for (const SgBatch *batch; sg_job_next(job, &batch, &error) == SG_OK;) {
        const float *p = column(batch->products[0], "p");
        for (uint32_t row = 0; row < batch->products[0]->offsets[batch->n_events]; row++) {
            count += fabsf(p[row] / (3 * coshf(1)) - 1) < 0.15f;
        }
        sg_job_release(job, batch);
    }
    require(error.status == SG_END, error.message);
    sg_job_close(job);
    sg_chain_close(chain);
    return count;
}

int main(void)
{
    require(count_muons("my_plugin.pt_min=2") >= 45, "muons above pt_min lack their momentum");
    require(count_muons("my_plugin.pt_min=4") == 0, "muons below pt_min are listed");
    printf("The values are right.\n");
    return EXIT_SUCCESS;
}

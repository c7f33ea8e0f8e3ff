/* ACTS's detector table does not say what a sensor measures, or how well; its measurements do. This
 * averages them by layer, for a survey or a simulation of the same detector. */
#include "plugins/io/tracker_tables/tracker_tables.h"

#include <math.h>

/* Enough to reach every layer. */
enum { MAX_FILES = 20, MAX_ROWS = 300000 };

/* Of a layer, along u and v. */
typedef struct {
    double n_rows, n_unmeasured[2], n_variances[2], variance[2];
    double size[2]; /* of its largest sensor */
} Sums;

static void add_measurement(Sums *sums, Measurement measured)
{
    sums->n_rows++;
    for (int k = 0; k < 2; k++) {
        sums->n_unmeasured[k] += !measured.is_measured[k];
        sums->n_variances[k] += measured.variance[k] > 0;
        sums->variance[k] += measured.variance[k];
    }
}

/* A bad row is left for the job that reads its event, which can skip that. Returns the rows read.
 */
static uint32_t add_table(const TrackerTables *self, SgCall *call, const char *path, Sums *layers)
{
    HitTable table;
    hit_table_open(&table, &self->table, path);
    Csv *csv = table.events.csv;
    uint32_t count = 0;
    for (bool has_row = table.has_measurements && table.events.has_row; has_row && count < MAX_ROWS;
         has_row = csv_next(csv), count++) {
        const Module *module = read_hit_module(self, &table);
        const Measurement measured = module ? read_measurement(&table, module) : (Measurement){0};
        if (module && !csv_error(csv)) {
            add_measurement(&layers[module->layer], measured);
        }
        g_free(csv_take_row_error(csv));
    }
    if (table.has_measurements) {
        csv_status(csv, call);
    }
    csv_events_clear(&table.events);
    return count;
}

/* A layer without measurements is taken to be like the nearest one in its volume that has some. */
static const Sums *find_example(const Sums *layers, const uint32_t *volumes, uint32_t n_layers,
                                uint32_t layer)
{
    for (uint32_t step = 0; step < n_layers; step++) {
        const uint32_t others[] = {layer - step, layer + step};
        bool is_in_volume = false;
        for (int k = 0; k < 2; k++) {
            if (others[k] < n_layers && volumes[others[k]] == volumes[layer]) {
                is_in_volume = true;
                if (layers[others[k]].n_rows > 0) {
                    return &layers[others[k]];
                }
            }
        }
        if (!is_in_volume) {
            break;
        }
    }
    return &layers[layer];
}

SgStatus take_measured_sigmas(TrackerTables *self, SgCall *call, const char *input)
{
    Module *const first = self->table.modules, *const end = first + self->table.n_modules;
    const uint32_t n_layers = end[-1].layer + 1;
    g_autofree Sums *layers = g_new0(Sums, n_layers);
    g_autofree uint32_t *volumes = g_new0(uint32_t, n_layers);
    g_autoptr(GPtrArray) files = find_hit_files(input, self->true_hits);
    uint32_t n_rows = 0;
    for (guint k = 0; k < MIN(files->len, MAX_FILES) && n_rows < MAX_ROWS && call->status == SG_OK;
         k++) {
        n_rows += add_table(self, call, files->pdata[k], layers);
    }
    for (const Module *module = first; module < end; module++) {
        double *size = layers[module->layer].size;
        size[0] = fmax(size[0], 2 * fmax(module->half_u_low, module->half_u_high));
        size[1] = fmax(size[1], module->length);
        volumes[module->layer] = module->volume_id;
    }
    const Sums *sums = NULL;
    for (Module *module = first; n_rows > 0 && module < end; module++) {
        if (module == first || module->layer != module[-1].layer) {
            sums = find_example(layers, volumes, n_layers, module->layer);
        }
        double *const sigmas[] = {&module->sigma_u, &module->sigma_v};
        for (int k = 0; k < 2; k++) {
            if (2 * sums->n_unmeasured[k] > sums->n_rows) {
                *sigmas[k] = layers[module->layer].size[k] / sqrt(12.0);
            } else if (sums->n_variances[k] > 0) {
                *sigmas[k] = sqrt(sums->variance[k] / sums->n_variances[k]);
            }
        }
    }
    return call->status;
}

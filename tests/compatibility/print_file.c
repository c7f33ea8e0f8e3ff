/* Prints an event file as the library reads it.
 *   print_file values FILE   prints all its columns and values
 *   print_file chain FILE    prints the chain that made it */
#include <sagitta/sagitta.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void require(bool holds, const SgError *error)
{
    if (!holds) {
        (void)fprintf(stderr, "%s\n", error->message);
        exit(EXIT_FAILURE);
    }
}

static const char *or_dash(const char *text)
{
    return text && *text ? text : "-";
}

static void print_column(const char *owner, const SgColumn *column)
{
    printf("column %s/%s %s [%s] %s %s\n", owner, column->name, sg_type_name(column->type),
           or_dash(column->unit), or_dash(column->counted_by), or_dash(column->refers_to));
}

/* The number of values, their FNV-1a hash, and the first few if they are float32 or uint32. */
static void print_values(const SgProduct *product, uint32_t c)
{
    const SgColumn *column = sg_schema_column(product->schema, c);
    const uint32_t count = (column->counted_by ? product->item_offsets : product->offsets)[1];
    uint32_t hash = 2166136261u;
    for (size_t i = 0; i < count * sg_type_size(column->type); i++) {
        hash = (hash ^ ((const uint8_t *)product->columns[c])[i]) * 16777619u;
    }
    printf("  %s/%s %u #%08x", product->label, column->name, count, hash);
    for (uint32_t i = 0; i < count && i < 5; i++) {
        if (column->type == SG_FLOAT32) {
            printf(" %.9g", (double)((const float *)product->columns[c])[i]);
        } else if (column->type == SG_UINT32) {
            printf(" %u", ((const uint32_t *)product->columns[c])[i]);
        }
    }
    printf("\n");
}

static void print_products(const SgProduct *const *products, uint32_t count, bool are_values)
{
    for (uint32_t p = 0; p < count; p++) {
        for (uint32_t c = 0; c < products[p]->schema->n_columns; c++) {
            if (are_values) {
                print_values(products[p], c);
            } else {
                print_column(products[p]->label, sg_schema_column(products[p]->schema, c));
            }
        }
    }
}

static void print_events(SgJob *job)
{
    const SgReport *report = sg_job_report(job);
    print_products(report->products, report->n_kept, false);
    print_products(report->conditions, report->n_conditions, false);
    printf("conditions\n");
    print_products(report->conditions, report->n_conditions, true);
    SgError error;
    uint64_t interval = 0;
    for (const SgBatch *batch; sg_job_next(job, &batch, &error) == SG_OK;) {
        if (interval && interval != batch->conditions_checksum) {
            printf("conditions\n");
            print_products(batch->conditions, batch->n_conditions, true);
        }
        interval = batch->conditions_checksum;
        printf("event %" PRIu64 ", source_id %" PRIu64 ", status %u: %s\n", batch->ids[0],
               batch->source_ids[0], batch->statuses[0], or_dash(batch->skip_reason));
        print_products(batch->products, batch->n_products, true);
        sg_job_release(job, batch);
    }
    require(error.status == SG_END, &error);
    printf("%" PRIu64 " events, %" PRIu64 " skipped\n", report->events, report->events_skipped);
}

static void print_file(const char *path, bool just_chain)
{
    SgError error;
    SgOptions options = SG_OPTIONS_INIT;
    options.inputs = SG_NAMES(path);
    options.keep = SG_NAMES("*");
    options.device = SG_DEVICE_CPU;
    options.threads = options.batch = 1;
    SgChain *chain = sg_chain_parse("", path, &error);
    require(chain, &error);
    SgJob *job = sg_job_open(chain, &options, &error);
    sg_chain_close(chain);
    require(job, &error);
    if (just_chain) {
        printf("%s", sg_job_report(job)->provenance->chain);
    } else {
        print_events(job);
    }
    sg_job_close(job);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        return EXIT_FAILURE;
    }
    print_file(argv[2], strcmp(argv[1], "chain") == 0);
    return EXIT_SUCCESS;
}

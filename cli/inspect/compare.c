#include "cli/common/difference.h"
#include "cli/common/options.h"
#include "cli/common/stored.h"

/* Prints the difference, and returns true. */
G_GNUC_PRINTF(1, 2) static bool differ(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *difference = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    printf("The files differ: %s\n", difference);
    return true;
}

static int32_t find_product(const SgReport *report, const char *label)
{
    for (uint32_t i = 0; i < report->n_kept; i++) {
        if (g_str_equal(report->products[i]->label, label)) {
            return (int32_t)i;
        }
    }
    return -1;
}

/* Whether `own` has a product or column that `other` lacks. */
static bool has_more(const SgReport *own, const SgReport *other, const char *path)
{
    for (uint32_t p = 0; p < own->n_kept; p++) {
        const SgProduct *product = own->products[p];
        const int32_t twin = find_product(other, product->label);
        if (twin < 0) {
            return differ("only %s has the product %s", path, product->label);
        }
        const SgSchema *schema = other->products[twin]->schema;
        for (uint32_t c = 0; c < product->schema->n_columns; c++) {
            const SgColumn *column = sg_schema_column(product->schema, c);
            const int32_t match = sg_schema_find(schema, column->name);
            if (match < 0 || sg_schema_column(schema, (uint32_t)match)->type != column->type) {
                return differ("only %s has %s/%s of type %s", path, product->label, column->name,
                              sg_type_name(column->type));
            }
        }
    }
    return false;
}

static bool events_differ(const SgBatch *const batches[2], const SgReport *second, char **paths)
{
    const SgBatch *a = batches[0];
    const SgBatch *b = batches[1];
    if (!a || !b) {
        return differ("%s ends after %" PRIu64 " events", paths[a != NULL],
                      second->events - (b != NULL));
    }
    if (a->ids[0] != b->ids[0]) {
        const bool is_second_behind = b->ids[0] < a->ids[0];
        return differ("only %s has event %" PRIu64, paths[is_second_behind],
                      MIN(a->ids[0], b->ids[0]));
    }
    if (a->source_ids[0] != b->source_ids[0] || a->statuses[0] != b->statuses[0]) {
        return differ(
            "event %" PRIu64 " has source_id %" PRIu64 " and status %u against %" PRIu64 " and %u",
            a->ids[0], a->source_ids[0], a->statuses[0], b->source_ids[0], b->statuses[0]);
    }
    for (uint32_t p = 0; p < a->n_products; p++) {
        const SgProduct *product = a->products[p];
        g_autofree char *difference =
            first_difference(product, 0, b->products[find_product(second, product->label)], 0);
        if (difference) {
            return differ("in event %" PRIu64 ", %s", a->ids[0], difference);
        }
    }
    return false;
}

static int compare_jobs(SgJob *const jobs[2], char **paths)
{
    const SgReport *reports[] = {sg_job_report(jobs[0]), sg_job_report(jobs[1])};
    if (has_more(reports[0], reports[1], paths[0]) || has_more(reports[1], reports[0], paths[1])) {
        return EXIT_FAILED;
    }
    for (int status = EXIT_DONE;;) {
        const SgBatch *batches[2];
        for (int i = 0; i < 2; i++) {
            SgError error;
            if (sg_job_next(jobs[i], &batches[i], &error) > SG_END) {
                status = complain_of(&error);
            }
        }
        const bool is_over = !batches[0] && !batches[1];
        if (status == EXIT_DONE && !is_over && events_differ(batches, reports[1], paths)) {
            status = EXIT_FAILED;
        }
        sg_job_release(jobs[0], batches[0]);
        sg_job_release(jobs[1], batches[1]);
        if (status != EXIT_DONE || is_over) {
            return status;
        }
    }
}

int command_compare(char **arguments)
{
    g_auto(GStrv) paths = parse_operands(
        arguments, "A.h5 B.h5",
        "Exits with 0 if events and products are identical bit for bit, and else with 1.", 2, 2);
    if (!paths) {
        return EXIT_USAGE;
    }
    SgError error;
    g_autoptr(SgJob) first = open_stored_events(paths[0], &error);
    g_autoptr(SgJob) second = first ? open_stored_events(paths[1], &error) : NULL;
    if (!second) {
        return complain_of(&error);
    }
    const int status = compare_jobs((SgJob *const[]){first, second}, paths);
    if (status == EXIT_DONE) {
        printf("The files are identical: %" PRIu64 " events\n", sg_job_report(first)->events);
    }
    return status;
}

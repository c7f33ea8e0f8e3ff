#include "cli/lib/arguments.h"
#include "cli/lib/difference.h"
#include "cli/lib/stored.h"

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

/* A file's kept products, or its conditions. */
typedef struct {
    const SgProduct *const *products;
    uint32_t count;
    const char *kind, *path;
} Tables;

static const SgProduct *find_product(const SgProduct *const *products, uint32_t count,
                                     const char *label)
{
    for (uint32_t i = 0; i < count; i++) {
        if (g_str_equal(products[i]->label, label)) {
            return products[i];
        }
    }
    return NULL;
}

/* All that gives a column's numbers their meaning; to be freed. */
static char *describe_type(const SgColumn *column)
{
    GString *text = g_string_new(sg_type_name(column->type));
    const char *const parts[][2] = {
        {"unit", column->unit}, {"counted by", column->counted_by}, {"rows of", column->refers_to}};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i][1] && *parts[i][1]) {
            g_string_append_printf(text, ", %s %s", parts[i][0], parts[i][1]);
        }
    }
    return g_string_free(text, FALSE);
}

/* Whether `own` has a table or column that `other` lacks, or has with another meaning. */
static bool has_unmatched(Tables own, Tables other)
{
    for (uint32_t p = 0; p < own.count; p++) {
        const SgProduct *product = own.products[p];
        const SgProduct *twin = find_product(other.products, other.count, product->label);
        if (!twin) {
            return differ("only %s has the %s %s", own.path, own.kind, product->label);
        }
        if (!g_str_equal(product->schema->name, twin->schema->name)) {
            return differ("%s is of type %s in %s, and %s in %s", product->label,
                          product->schema->name, own.path, twin->schema->name, other.path);
        }
        for (uint32_t c = 0; c < product->schema->n_columns; c++) {
            const SgColumn *column = sg_schema_column(product->schema, c);
            const int32_t match = sg_schema_find(twin->schema, column->name);
            g_autofree char *ours = describe_type(column);
            g_autofree char *theirs =
                match < 0 ? NULL : describe_type(sg_schema_column(twin->schema, (uint32_t)match));
            if (g_strcmp0(ours, theirs) != 0) {
                return differ("only %s has %s/%s of type %s%s%s", own.path, product->label,
                              column->name, ours, theirs ? "; the other has " : "",
                              theirs ? theirs : "");
            }
        }
    }
    return false;
}

static bool layouts_differ(const SgReport *a, const SgReport *b, char **paths)
{
    const Tables products[] = {{a->products, a->n_kept, "product", paths[0]},
                               {b->products, b->n_kept, "product", paths[1]}};
    const Tables conditions[] = {{a->conditions, a->n_conditions, "condition", paths[0]},
                                 {b->conditions, b->n_conditions, "condition", paths[1]}};
    return has_unmatched(products[0], products[1]) || has_unmatched(products[1], products[0]) ||
           has_unmatched(conditions[0], conditions[1]) ||
           has_unmatched(conditions[1], conditions[0]);
}

static bool conditions_differ(const SgBatch *a, const SgBatch *b)
{
    for (uint32_t i = 0; i < a->n_conditions; i++) {
        const SgProduct *own = a->conditions[i];
        g_autofree char *difference =
            first_difference(own, 0, find_product(b->conditions, b->n_conditions, own->label), 0);
        if (difference) {
            return a->n_events
                       ? differ("in the conditions of event %" PRIu64 ", %s", a->ids[0], difference)
                       : differ("in the conditions, %s", difference);
        }
    }
    return false;
}

/* The conditions that a file opens with, which are all that one without events has. */
static SgBatch opening_of(const SgReport *report)
{
    return (SgBatch){.n_conditions = report->n_conditions, .conditions = report->conditions};
}

static bool histograms_differ(const SgReport *own, const SgReport *other, const char *path)
{
    g_auto(GStrv) ours = recorded_histograms(own);
    g_auto(GStrv) theirs = recorded_histograms(other);
    for (char **line = ours; *line; line++) {
        if (!g_strv_contains((const char *const *)theirs, *line)) {
            return differ("only %s has the histogram %.*s with these bins and counts", path,
                          (int)strcspn(*line, " "), *line);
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
    if (a->conditions_checksum != b->conditions_checksum && conditions_differ(a, b)) {
        return true;
    }
    for (uint32_t p = 0; p < a->n_products; p++) {
        const SgProduct *product = a->products[p];
        g_autofree char *difference = first_difference(
            product, 0, find_product(b->products, b->n_products, product->label), 0);
        if (difference) {
            return differ("in event %" PRIu64 ", %s", a->ids[0], difference);
        }
    }
    return false;
}

static int compare_jobs(SgJob *const jobs[2], char **paths)
{
    const SgReport *reports[] = {sg_job_report(jobs[0]), sg_job_report(jobs[1])};
    const SgBatch openings[] = {opening_of(reports[0]), opening_of(reports[1])};
    if (layouts_differ(reports[0], reports[1], paths) ||
        conditions_differ(&openings[0], &openings[1])) {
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
        "Compares events, products, conditions, histograms and units bit for bit, and "
        "prints\nthe first difference. Exits with 0 if there is none, and else with 1.",
        2, 2);
    if (!paths) {
        return EXIT_USAGE;
    }
    SgError error;
    g_autoptr(SgJob) first = open_stored_events(paths[0], &error);
    g_autoptr(SgJob) second = first ? open_stored_events(paths[1], &error) : NULL;
    if (!second) {
        return complain_of(&error);
    }
    say_if_unfinished(sg_job_report(first));
    say_if_unfinished(sg_job_report(second));
    int status = compare_jobs((SgJob *const[]){first, second}, paths);
    if (status == EXIT_DONE &&
        (histograms_differ(sg_job_report(first), sg_job_report(second), paths[0]) ||
         histograms_differ(sg_job_report(second), sg_job_report(first), paths[1]))) {
        status = EXIT_FAILED;
    }
    if (status == EXIT_DONE) {
        printf("The files are identical: %" PRIu64 " events\n", sg_job_report(first)->events);
    }
    return status;
}

#include "histogram.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static Product *describe(const char *label, const char *description, const char *unit)
{
    const SgColumn columns[] = {
        {"low", SG_FLOAT64, .unit = unit, .description = "The bin's lower edge, which it includes"},
        {"high", SG_FLOAT64, .unit = unit, .description = "Its upper edge, which it excludes"},
        {"count", SG_UINT64, .description = "Entries; the underflow is first, the overflow last"},
    };
    const SgSchema schema = {.n_columns = G_N_ELEMENTS(columns),
                             .columns = columns,
                             .name = "histogram",
                             .description = description,
                             .kind = SG_HISTOGRAM};
    return product_new(label, &schema, NULL);
}

Histogram *histogram_new(const char *label, const char *description, const char *unit,
                         const double *edges, uint32_t n_edges)
{
    bool is_sound = n_edges >= 2 && n_edges <= MAX_BINS + 1;
    for (uint32_t i = 0; is_sound && i < n_edges; i++) {
        is_sound = isfinite(edges[i]) && (i == 0 || edges[i - 1] < edges[i]);
    }
    if (!is_sound) {
        return NULL;
    }
    const uint32_t n_rows = n_edges + 1;
    double *all = g_new(double, n_rows + 1);
    all[0] = -HUGE_VAL;
    memcpy(all + 1, edges, n_edges * sizeof *edges);
    all[n_rows] = HUGE_VAL;
    uint64_t *counts = g_new0(uint64_t, n_rows);
    Product *product = describe(label, description ? description : "", unit ? unit : "");
    Histogram *histogram = g_new(Histogram, 1);
    *histogram = (Histogram){
        .public = {sizeof(SgProduct), product->label, &product->schema, histogram->offsets, NULL,
                   histogram->columns},
        .n_rows = n_rows,
        .edges = all,
        .counts = counts,
        .product = product,
        .offsets = {0, n_rows},
        .columns = {all, all + 1, counts},
    };
    return histogram;
}

void histogram_free(Histogram *histogram)
{
    if (histogram) {
        product_free(histogram->product);
        g_free(histogram->edges);
        g_free(histogram->counts);
        g_free(histogram);
    }
}

void histogram_fill(Histogram *histogram, const Table *entries, const uint8_t *flags)
{
    const uint32_t *bins = entries->arrays[product_find_column(entries->product, "bin")];
    const uint32_t *counts = entries->arrays[product_find_column(entries->product, "count")];
    const uint32_t *offsets = entries->offsets[ROWS];
    for (uint32_t event = 0; event < entries->n_events; event++) {
        for (uint32_t row = offsets[event]; (!flags || flags[event]) && row < offsets[event + 1];
             row++) {
            histogram->counts[MIN(bins[row], histogram->n_rows - 1)] += counts[row];
        }
    }
}

void histogram_add(Histogram *histogram, const Histogram *other)
{
    for (uint32_t row = 0; row < MIN(histogram->n_rows, other->n_rows); row++) {
        histogram->counts[row] += other->counts[row];
    }
}

/* The words are the three texts, and then the counts with the edges between them. */
enum { N_TEXTS = 3 };

void histogram_format(const Histogram *histogram, GString *text)
{
    const Product *product = histogram->product;
    const char *texts[N_TEXTS] = {product->label, product->schema.description,
                                  product->columns[0].unit};
    for (size_t i = 0; i < N_TEXTS; i++) {
        g_string_append_c(g_string_append_uri_escaped(text, texts[i], NULL, FALSE), ' ');
    }
    g_string_append_printf(text, "%" PRIu64, histogram->counts[0]);
    for (uint32_t row = 1; row < histogram->n_rows; row++) {
        char edge[G_ASCII_DTOSTR_BUF_SIZE];
        g_string_append_printf(text, " %s %" PRIu64,
                               g_ascii_dtostr(edge, sizeof edge, histogram->edges[row]),
                               histogram->counts[row]);
    }
}

Histogram *histogram_parse(const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", N_TEXTS + 2 * (MAX_BINS + 2));
    const guint n_words = g_strv_length(words);
    if (n_words <= N_TEXTS || (n_words - N_TEXTS) % 2 == 0) {
        return NULL;
    }
    const uint32_t n_edges = (n_words - N_TEXTS) / 2;
    g_autofree double *edges = g_new(double, n_edges + 1);
    for (uint32_t i = 0; i < n_edges; i++) {
        edges[i] = g_ascii_strtod(words[N_TEXTS + 2 * i + 1], NULL);
    }
    g_autofree char *label = g_uri_unescape_string(words[0], NULL);
    g_autofree char *description = g_uri_unescape_string(words[1], NULL);
    g_autofree char *unit = g_uri_unescape_string(words[2], NULL);
    Histogram *histogram = label ? histogram_new(label, description, unit, edges, n_edges) : NULL;
    for (uint32_t row = 0; histogram && row < histogram->n_rows; row++) {
        if (!g_ascii_string_to_unsigned(words[N_TEXTS + 2 * row], 10, 0, UINT64_MAX,
                                        &histogram->counts[row], NULL)) {
            g_clear_pointer(&histogram, histogram_free);
        }
    }
    return histogram;
}

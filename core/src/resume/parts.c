#include "parts.h"

#include <inttypes.h>

typedef struct {
    char *path;
    guint n_products;
    Record record;
    Accounts *accounts;
} Part;

static void part_clear(void *part)
{
    record_clear(&((Part *)part)->record);
    g_clear_pointer(&((Part *)part)->accounts, g_key_file_unref);
}

static Part *part_at(const GArray *parts, guint index)
{
    return &g_array_index(parts, Part, index);
}

static int by_shard(const void *first, const void *second)
{
    const uint64_t a = ((const Part *)first)->record.shard,
                   b = ((const Part *)second)->record.shard;
    return (a > b) - (a < b);
}

/* Compares it with the first part, whose provenance is kept in `model`. */
static SgStatus add_part(GArray *parts, const Input *input, char *path, SgProvenance **model,
                         SgError *error)
{
    g_autoptr(Source) source = input_open_source(input, path, FOR_EVENTS, error);
    if (!source) {
        return error->status;
    }
    if (!source->provenance) {
        return error_set(error, SG_INVALID, "%s is not an event file", path);
    }
    Part part = {path, source->products->len};
    record_parse(&part.record, source->provenance->record);
    part.accounts = accounts_parse(source->provenance->accounts);
    g_array_append_val(parts, part);
    if (!part.accounts) {
        return error_set(error, SG_FAILED, "%s: the accounts of its products are damaged", path);
    }
    if (!part.record.is_complete) {
        return error_set(error, SG_INVALID, "%s is incomplete; finish its run with --resume", path);
    }
    if (!*model) {
        *model = provenance_copy(source->provenance);
    }
    const Part *first = part_at(parts, 0);
    g_autofree char *difference =
        record_difference(&first->record, *model, &part.record, source->provenance);
    if (!difference && part.n_products != first->n_products) {
        return error_set(error, SG_INVALID, "%s and %s hold different products", first->path, path);
    }
    return difference ? error_set(error, SG_INVALID, "%s does not belong with %s: it was made %s",
                                  path, first->path, difference)
                      : SG_OK;
}

static SgStatus check_each_once(const GArray *parts, SgError *error)
{
    const uint64_t n_shards = part_at(parts, 0)->record.n_shards;
    g_autoptr(GString) missing = g_string_new(NULL);
    uint64_t next = 0;
    for (guint i = 0; i <= parts->len; i++) {
        const uint64_t shard = i < parts->len ? part_at(parts, i)->record.shard : n_shards;
        if (shard < next) {
            return error_set(error, SG_INVALID,
                             "shard %" PRIu64 "/%" PRIu64 " is repeated: in %s and %s", shard,
                             n_shards, part_at(parts, i - 1)->path, part_at(parts, i)->path);
        }
        if (shard > next) {
            g_string_append_printf(missing, "%s%" PRIu64, missing->len ? ", " : "", next);
        }
        if (shard > next + 1) {
            g_string_append_printf(missing, " to %" PRIu64, shard - 1);
        }
        next = shard + 1;
    }
    return missing->len
               ? error_set(error, SG_INVALID, "of the %" PRIu64 " shards, %s missing: %s", n_shards,
                           n_shards - parts->len == 1 ? "one is" : "these are", missing->str)
               : SG_OK;
}

static void add_totals(Record *whole, const Record *part)
{
    whole->events += part->events;
    whole->events_kept += part->events_kept;
    whole->events_skipped += part->events_skipped;
    whole->events_read += part->events_read;
    for (guint i = 0; i < MIN(whole->tallies->len, part->tallies->len); i++) {
        g_array_index(whole->tallies, uint64_t, i) += g_array_index(part->tallies, uint64_t, i);
    }
    for (guint i = 0; i < MIN(whole->histograms->len, part->histograms->len); i++) {
        histogram_add(whole->histograms->pdata[i], part->histograms->pdata[i]);
    }
}

/* Leaves the accounts of the whole in the first part. */
static SgStatus join_accounts(const GArray *parts, const char *const *mended, SgError *error)
{
    const Part *first = part_at(parts, 0);
    for (guint i = 1; i < parts->len; i++) {
        const Part *part = part_at(parts, i);
        g_autofree char *plugin = accounts_changed_plugin(first->accounts, part->accounts, mended);
        plugin = plugin ? plugin : accounts_changed_plugin(part->accounts, first->accounts, mended);
        if (plugin) {
            return error_set(error, SG_INVALID,
                             "%s and %s were made by different versions of plugin %s; --mended %s "
                             "joins them all the same",
                             first->path, part->path, plugin, plugin);
        }
        accounts_join(first->accounts, part->accounts, mended);
    }
    return SG_OK;
}

SgStatus parts_check(Input *input, const char *const *mended, Record *whole, char **accounts,
                     SgError *error)
{
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(Part));
    g_array_set_clear_func(parts, part_clear);
    g_autofree SgProvenance *model = NULL;
    for (char **path = input->paths; *path; path++) {
        if (add_part(parts, input, *path, &model, error)) {
            return error->status;
        }
    }
    if (parts->len == 0) {
        return error_set(error, SG_INVALID, "there are no parts to merge");
    }
    g_array_sort(parts, by_shard);
    if (check_each_once(parts, error) || join_accounts(parts, mended, error)) {
        return error->status;
    }
    *accounts = accounts_format(part_at(parts, 0)->accounts);
    *whole = part_at(parts, 0)->record;
    part_at(parts, 0)->record = (Record){0};
    whole->n_shards = 1;
    whole->whole_input = 0;
    for (guint i = 0; i < parts->len; i++) {
        input->paths[i] = part_at(parts, i)->path;
        if (i > 0) {
            add_totals(whole, &part_at(parts, i)->record);
        }
    }
    return SG_OK;
}

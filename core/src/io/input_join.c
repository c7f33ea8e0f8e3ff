/* Adding to each event the products that other inputs have under the same source id. */
#include "input.h"

#include <inttypes.h>

typedef struct {
    uint64_t source_id;
    uint64_t event, bookmark; /* where it is in the joined input */
    bool is_matched;
} JoinedEvent;

void join_clear(void *data)
{
    Join *join = data;
    if (join->current != join->first) {
        source_free(join->current);
    }
    source_free(join->first);
    g_clear_pointer(&join->index, g_array_unref);
}

static bool gives(const Join *join, const Product *product)
{
    return !product_is_condition(product) && g_ptr_array_find(join->first->products, product, NULL);
}

/* ---- Opening ---- */

static SgStatus want_products(const Input *input, const Join *join, SgError *error)
{
    for (guint i = 0; i < input->graph->read->len; i++) {
        Product *product = input->graph->read->pdata[i];
        if (gives(join, product) && source_want(join->current, product, error)) {
            return error->status;
        }
    }
    return SG_OK;
}

/* The job takes a label from the first input that has it, but may not use one that is in doubt. */
static SgStatus check_labels(const Input *input, const Join *join, SgError *error)
{
    for (guint i = 0; i < input->graph->read->len; i++) {
        const Product *product = input->graph->read->pdata[i];
        if (!product_is_condition(product) && !gives(join, product) &&
            graph_find_product(join->first->products, product->label)) {
            return error_set(error, SG_INVALID,
                             "--join: both %s and an earlier input have '%s', so the job cannot "
                             "tell which to read",
                             join->public.path, product->label);
        }
    }
    return SG_OK;
}

/* Whether `product` was made from something labelled like `other`, but not from that. */
static bool has_another_origin(Accounts *accounts, const Product *product, const Product *other)
{
    g_autoptr(GPtrArray) ids = account_history(accounts, product->label, HISTORY_WHOLE);
    g_autoptr(GPtrArray) theirs = account_history(accounts, other->label, HISTORY_WHOLE);
    bool has_label = false, has_account = false;
    for (guint i = 0; i < ids->len; i++) {
        g_autofree char *label = account_get(accounts, ids->pdata[i], "label");
        if (g_strcmp0(label, other->label) == 0) {
            has_label = true;
            has_account |=
                g_ptr_array_find_with_equal_func(theirs, ids->pdata[i], g_str_equal, NULL);
        }
    }
    return has_label && !has_account;
}

/* Tracks of one job may not be paired with the hits of another. */
static SgStatus check_origins(const Input *input, const Join *join, SgError *error)
{
    const GPtrArray *read = input->graph->read;
    for (guint i = 0; i < read->len; i++) {
        for (guint k = 0; !product_is_condition(read->pdata[i]) && k < read->len; k++) {
            const Product *product = read->pdata[i], *other = read->pdata[k];
            if (!product_is_condition(other) && gives(join, product) != gives(join, other) &&
                has_another_origin(input->graph->accounts, product, other)) {
                return error_set(error, SG_INVALID,
                                 "%s cannot be joined: '%s' was made from another '%s' than the "
                                 "one that the job would read",
                                 join->public.path, product->label, other->label);
            }
        }
    }
    return SG_OK;
}

SgStatus joins_connect(Input *input, SgError *error)
{
    for (guint i = 0; i < input->joins->len; i++) {
        if (check_labels(input, input_join(input, i), error) ||
            check_origins(input, input_join(input, i), error) ||
            want_products(input, input_join(input, i), error)) {
            return error->status;
        }
    }
    return SG_OK;
}

static int by_source_id(const void *first, const void *second)
{
    const uint64_t a = ((const JoinedEvent *)first)->source_id,
                   b = ((const JoinedEvent *)second)->source_id;
    return (a > b) - (a < b);
}

static JoinedEvent *find_event(const Join *join, uint64_t source_id)
{
    return join->index->len == 0 ? NULL
                                 : bsearch(&(JoinedEvent){source_id}, join->index->data,
                                           join->index->len, sizeof(JoinedEvent), by_source_id);
}

/* A fault within an event is left to the job that takes the event. */
static SgStatus pass_event(Source *source, EventLabel *label, SgError *error)
{
    *label = (EventLabel){source->next_event, source->next_event};
    const SgStatus status = source_read(source, NULL, 1, NULL, label, error);
    return is_failure(status) && label->status ? SG_OK : status;
}

static SgStatus list_events(Join *join, SgError *error)
{
    GArray *index = join->index = g_array_new(FALSE, FALSE, sizeof(JoinedEvent));
    SgStatus status;
    uint64_t bookmark = 0;
    for (EventLabel label; (status = pass_event(join->current, &label, error)) == SG_OK;) {
        g_array_append_vals(index, &(JoinedEvent){label.source_id, index->len, bookmark}, 1);
        bookmark = label.bookmark;
    }
    g_array_sort(index, by_source_id);
    join->public.events = index->len;
    const JoinedEvent *events = (const JoinedEvent *)index->data;
    for (guint i = 1; status == SG_END && i < index->len; i++) {
        if (events[i].source_id == events[i - 1].source_id) {
            return error_set(error, SG_INVALID,
                             "%s cannot be joined, since two of its events have the source_id "
                             "%" PRIu64,
                             join->public.path, events[i].source_id);
        }
    }
    return status == SG_END ? SG_OK : status;
}

static SgStatus refuse_unmatched(const Input *input, const Join *join, SgStatus status,
                                 SgError *error)
{
    error_set(error, status, "no event of %s has the source_id of an event of %s",
              join->public.path, input->first->name);
    const JoinedEvent *events = (const JoinedEvent *)join->index->data;
    return events ? error_append(error, ": its own are from %" PRIu64 " to %" PRIu64,
                                 events[0].source_id, events[join->index->len - 1].source_id)
                  : error_append(error, ": it has no events");
}

static SgStatus find_a_match(Input *input, const Join *join, SgError *error)
{
    SgStatus status = input_seek(input, (InputPlace){0}, error);
    EventLabel label;
    while (status == SG_OK && (status = input_pass_event(input, &label, error)) == SG_OK &&
           !find_event(join, label.source_id)) {
    }
    /* An input without events matches nothing, and a damaged one is left to the run. */
    return status == SG_END && input->place.position > 0
               ? refuse_unmatched(input, join, SG_INVALID, error)
               : SG_OK;
}

SgStatus joins_start(Input *input, SgError *error)
{
    for (guint i = 0; i < input->joins->len; i++) {
        if (list_events(input_join(input, i), error)) {
            return error->status;
        }
    }
    for (guint i = 0; !input_is_live(input) && i < input->joins->len; i++) {
        if (find_a_match(input, input_join(input, i), error)) {
            return error->status;
        }
    }
    return SG_OK;
}

SgStatus joins_check_matched(const Input *input, SgError *error)
{
    for (guint i = 0; input->place.position > 0 && !input->picks && i < input->joins->len; i++) {
        const Join *join = input_join(input, i);
        bool is_any = false;
        for (guint e = 0; e < join->index->len; e++) {
            is_any |= g_array_index(join->index, JoinedEvent, e).is_matched;
        }
        if (!is_any) {
            return refuse_unmatched(input, join, SG_FAILED, error);
        }
    }
    return SG_OK;
}

void joins_forget_matches(const Input *input)
{
    for (guint i = 0; i < input->joins->len; i++) {
        const GArray *index = input_join(input, i)->index;
        for (guint e = 0; index && e < index->len; e++) {
            g_array_index(index, JoinedEvent, e).is_matched = false;
        }
    }
}

/* ---- Reading ---- */

static SgStatus start_again(const Input *input, Join *join, SgError *error)
{
    source_close(join->current, true);
    Source *source = input_open_source(input, join->public.path, FOR_JOIN, error);
    if (!source) {
        return error->status = SG_FAILED;
    }
    if (join->current != join->first) {
        source_free(join->current);
    }
    join->current = source;
    return want_products(input, join, error);
}

static SgStatus read_joined(const Input *input, Join *join, const JoinedEvent *wanted,
                            Table *const *tables, EventLabel *label, SgError *error)
{
    SgStatus status =
        source_can_reach(join->current, wanted->event) ? SG_OK : start_again(input, join, error);
    status = status ? status : source_seek(join->current, wanted->event, wanted->bookmark, error);
    EventLabel own = {0};
    while (status == SG_OK && join->current->next_event < wanted->event) {
        status = pass_event(join->current, &own, error);
    }
    own = (EventLabel){wanted->event, wanted->event};
    status = status ? status : source_read(join->current, tables, 1, input->helpers, &own, error);
    if (status == SG_END || (status == SG_OK && own.source_id != wanted->source_id)) {
        return error_set(error, SG_FAILED, "%s changed during the run", join->public.path);
    }
    label->status = own.status;
    label->skip_reason = own.skip_reason;
    return status;
}

static SgStatus add_missing(const Input *input, const Join *join, Table *const *tables,
                            EventLabel *label, SgError *error)
{
    if (!join->first->module->plugin->table.omits_empty_events) {
        label->status = SG_EVENT_FAILED;
        return error_set(error, SG_FAILED, "the joined %s has no event with the source_id %" PRIu64,
                         join->public.path, label->source_id);
    }
    for (guint i = 0; i < input->graph->read->len; i++) {
        if (gives(join, input->graph->read->pdata[i])) {
            table_end_event(tables[i], 0, 0);
        }
    }
    return SG_OK;
}

SgStatus joins_read(const Input *input, Table *const *tables, EventLabel *label, uint64_t *matches,
                    SgError *error)
{
    SgStatus status = SG_OK;
    for (guint i = 0; i < input->joins->len && (status == SG_OK || label->status); i++) {
        Join *join = input_join(input, i);
        JoinedEvent *event = find_event(join, label->source_id);
        if (event && event->is_matched) {
            label->status = SG_EVENT_OK;
            return error_set(error, SG_FAILED,
                             "%s cannot be joined, since two events of the input have the "
                             "source_id %" PRIu64,
                             join->public.path, label->source_id);
        }
        if (event) {
            event->is_matched = true;
            *matches |= UINT64_C(1) << i;
        }
        join->is_in_step = event && !label->status;
        if (!label->status) {
            status = event ? read_joined(input, join, event, tables, label, error)
                           : add_missing(input, join, tables, label, error);
        }
    }
    return status;
}

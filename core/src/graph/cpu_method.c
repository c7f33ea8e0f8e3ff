#include "cpu_method.h"

static void bind_inputs(const CpuMethod *method, uint32_t event, void *state)
{
    const GArray *inputs = method->module->inputs;
    for (guint i = 0; i < inputs->len; i++) {
        const Wire *wire = wire_at(inputs, i);
        if (wire->binding && !product_is_condition(wire->binding->product)) {
            table_bind_event(method->inputs[wire->binding->product->index], wire->binding, event,
                             wire_view(wire, state));
        }
    }
}

SgStatus cpu_method_run(const CpuMethod *method, uint32_t first_event, uint32_t n_events,
                        Table *const *outputs, Arena *scratch, SgError *error)
{
    Module *module = method->module;
    void *state = g_alloca(module->state_size + 1);
    Cursor *cursors = g_newa(Cursor, module->outputs->len);
    guint n_cursors = 0;
    for (guint i = 0; i < module->outputs->len; i++) {
        const Wire *wire = wire_at(module->outputs, i);
        if (wire->binding) {
            cursors[n_cursors++] = (Cursor){outputs[wire->binding->product->index], wire->binding,
                                            wire_view(wire, state)};
        }
    }
    Call call;
    call_init(&call, module, scratch, error);
    call.public.vector_bits = method->vector_bits;
    for (uint32_t event = first_event; event < first_event + n_events; event++) {
        if (method->is_cancelled && *method->is_cancelled) {
            return error_set(error, SG_CANCELLED, "the job was cancelled");
        }
        module_instantiate(module, state);
        bind_inputs(method, event, state);
        for (guint i = 0; i < n_cursors; i++) {
            cursor_begin(&cursors[i]);
        }
        call.public.source_id = method->source_ids[event];
        if (call_finish(&call, module->plugin->table.produce_cpu(state, &call.public))) {
            return error->status;
        }
        for (guint i = 0; i < n_cursors; i++) {
            if (cursor_end(&cursors[i], error)) {
                return module_blame(module, error);
            }
        }
    }
    return SG_OK;
}

struct Helpers {
    GAsyncQueue *shares; /* the Helpers itself, in place of a Share, ends a thread */
    GPtrArray *threads;
    Budget *budget;
};

/* A run of events, with tables of its own that are joined afterwards. */
typedef struct {
    const CpuMethod *method;
    uint32_t first_event, n_events;
    Arena *arena;
    Table **outputs;
    SgError error;
    GAsyncQueue *finished;
} Share;

static void *run_shares(void *helpers)
{
    for (void *next; (next = g_async_queue_pop(((Helpers *)helpers)->shares)) != helpers;) {
        Share *share = next;
        g_autoptr(GAsyncQueue) finished = g_async_queue_ref(share->finished);
        share->error.status = cpu_method_run(share->method, share->first_event, share->n_events,
                                             share->outputs, share->arena, &share->error);
        g_async_queue_push(finished, share);
    }
    return NULL;
}

Helpers *helpers_new(uint32_t n_threads, Budget *budget)
{
    Helpers *helpers = g_new(Helpers, 1);
    *helpers = (Helpers){g_async_queue_new(), g_ptr_array_new(), budget};
    for (GThread *thread; helpers->threads->len < n_threads &&
                          (thread = g_thread_try_new("sagitta", run_shares, helpers, NULL));) {
        g_ptr_array_add(helpers->threads, thread);
    }
    if (helpers->threads->len == 0) {
        g_clear_pointer(&helpers, helpers_free);
    }
    return helpers;
}

void helpers_free(Helpers *helpers)
{
    if (!helpers) {
        return;
    }
    for (guint i = 0; i < helpers->threads->len; i++) {
        g_async_queue_push(helpers->shares, helpers);
    }
    for (guint i = 0; i < helpers->threads->len; i++) {
        g_thread_join(helpers->threads->pdata[i]);
    }
    g_ptr_array_unref(helpers->threads);
    g_async_queue_unref(helpers->shares);
    g_free(helpers);
}

/* Appends the share's results unless `status` is a failure, frees them, and returns the status. */
static SgStatus join_share(Share *share, Table *const *outputs, SgStatus status, SgError *error)
{
    const Module *module = share->method->module;
    if (status == SG_OK && share->error.status != SG_OK) {
        *error = share->error;
        status = error->status;
    }
    for (guint i = 0; i < module->made->len; i++) {
        const Product *product = module->made->pdata[i];
        Table *whole = outputs[product->index];
        Table *part = share->outputs[product->index];
        if (status == SG_OK && !table_append(whole, part, 0, share->n_events)) {
            out_of_memory(whole->arena, error);
            status = module_blame(module, error);
        }
        table_free(part);
    }
    g_free(share->outputs);
    arena_give_back(share->arena);
    return status;
}

SgStatus helpers_run(Helpers *helpers, const CpuMethod *method, uint32_t n_events,
                     uint32_t n_products, Table *const *outputs, SgError *error)
{
    const uint32_t n_shares = MIN(n_events, helpers->threads->len);
    g_autofree Share *shares = g_new(Share, n_shares);
    g_autoptr(GAsyncQueue) finished = g_async_queue_new();
    for (uint32_t s = 0; s < n_shares; s++) {
        const uint32_t first = (uint32_t)((uint64_t)n_events * s / n_shares);
        const uint32_t end = (uint32_t)((uint64_t)n_events * (s + 1) / n_shares);
        Share *share = &shares[s];
        *share = (Share){method,
                         first,
                         end - first,
                         arena_take(helpers->budget),
                         g_new0(Table *, n_products),
                         .finished = finished};
        for (guint i = 0; i < method->module->made->len; i++) {
            const Product *product = method->module->made->pdata[i];
            share->outputs[product->index] = table_new(product, share->arena, share->n_events);
        }
        g_async_queue_push(helpers->shares, share);
    }
    for (uint32_t s = 0; s < n_shares; s++) {
        g_async_queue_pop(finished);
    }
    SgStatus status = SG_OK;
    for (uint32_t s = 0; s < n_shares; s++) {
        status = join_share(&shares[s], outputs, status, error);
    }
    return status;
}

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

static SgStatus run_batch(const CpuMethod *method, uint32_t n_events, Cursor *cursors,
                          guint n_cursors, void *state, Call *call)
{
    const Module *module = method->module;
    if (method->is_cancelled && *method->is_cancelled) {
        return error_set(call->error, SG_CANCELLED, "the job was cancelled");
    }
    NOTE_CALLBACK(module, .ids = method->ids, .n_events = n_events);
    module_instantiate(module, state);
    for (guint i = 0; i < module->inputs->len; i++) {
        const Wire *wire = wire_at(module->inputs, i);
        if (wire->binding && !product_is_condition(wire->binding->product)) {
            table_bind_batch(method->inputs[wire->binding->product->index], wire->binding,
                             wire_view(wire, state));
        }
    }
    for (guint i = 0; i < n_cursors; i++) {
        cursor_begin_batch(&cursors[i], n_events);
    }
    call->public.n_events = n_events;
    call->public.ids = method->ids ? method->ids : method->source_ids;
    call->public.source_ids = method->source_ids;
    if (call_finish(call, module->plugin->table.produce_batch(state, &call->public))) {
        return call->error->status;
    }
    for (guint i = 0; i < n_cursors; i++) {
        if (cursor_end_batch(&cursors[i], n_events, call->error)) {
            return module_blame(module, call->error);
        }
    }
    return SG_OK;
}

SgStatus cpu_method_run(const CpuMethod *method, uint32_t n_events, Table *const *outputs,
                        Arena *scratch, SgError *error)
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
    if (call_find_worker(&call)) {
        return error->status;
    }
    if (module->plugin->table.produce_batch) {
        return run_batch(method, n_events, cursors, n_cursors, state, &call);
    }
    for (uint32_t event = 0; event < n_events; event++) {
        if (method->is_cancelled && *method->is_cancelled) {
            return error_set(error, SG_CANCELLED, "the job was cancelled");
        }
        NOTE_CALLBACK(module, .ids = method->ids ? &method->ids[event] : NULL);
        module_instantiate(module, state);
        bind_inputs(method, event, state);
        for (guint i = 0; i < n_cursors; i++) {
            cursor_begin(&cursors[i]);
        }
        call.public.source_id = method->source_ids[event];
        const SgStatus status = method->team.size > 1 && module->plugin->table.rehearse
                                    ? rehearse(method->team, state, &call, cursors, n_cursors)
                                    : module->plugin->table.produce_cpu(state, &call.public);
        if (call_finish(&call, status)) {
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

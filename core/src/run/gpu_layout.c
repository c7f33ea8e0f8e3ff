#include "gpu_layout.h"

#include "device.h"

static uint32_t offset_of_array(const Wire *wire, uint32_t array)
{
    uint32_t m = 0;
    while (wire->binding->members[m].array != array) {
        m++;
    }
    return (uint32_t)wire->view_offset + wire->binding->members[m].offset;
}

static void add_extent(GArray *parts, const Wire *wire, Extent extent, SgPartKind_ kind)
{
    const Binding *binding = wire->binding;
    const Product *product = binding->product;
    const size_t member = extent == ROWS ? offsetof(SgView, rows) : offsetof(SgView, items);
    const SgPart_ rows = {kind, (uint32_t)(wire->view_offset + member)};
    const guint position = parts->len;
    g_array_append_val(parts, rows);
    for (uint32_t m = 0; m < binding->n_members; m++) {
        const uint32_t array = binding->members[m].array;
        const bool fills_first_item = kind == SG_PART_OUTPUT_ && array == product->schema.n_columns;
        const SgPart_ part = {SG_PART_ARRAY_,
                              (uint32_t)wire->view_offset + binding->members[m].offset,
                              product->arrays[array].element_size,
                              fills_first_item ? offset_of_array(wire, product->count_column) : 0};
        if (product->arrays[array].extent == extent) {
            g_array_append_val(parts, part);
            g_array_index(parts, SgPart_, position).size++;
        }
    }
}

static void add_views(GArray *parts, const GArray *wires, SgPartKind_ kind)
{
    uint32_t linked = UINT32_MAX; /* the offset of the latest list */
    for (guint i = 0; i < wires->len; i++) {
        const Wire *wire = wire_at(wires, i);
        if (!wire->binding) {
            continue;
        }
        if (wire->port->is_list && wire->port->offset != linked) {
            linked = wire->port->offset;
            const SgPart_ link = {SG_PART_LINK_, linked, (uint32_t)wire->view_offset};
            g_array_append_val(parts, link);
        }
        const Product *product = wire->binding->product;
        for (Extent extent = ROWS; !product_is_condition(product) && extent < product->n_extents;
             extent++) {
            add_extent(parts, wire, extent, kind);
        }
    }
}

GArray *gpu_layout_parts(const Module *module)
{
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(SgPart_));
    add_views(parts, module->inputs, SG_PART_INPUT_);
    add_views(parts, module->outputs, SG_PART_OUTPUT_);
    return parts;
}

SgStatus gpu_layout_refusal(const SgRefusal_ *on_device, Stream *stream, SgError *error)
{
    SgRefusal_ refusal;
    stream_download(stream, &refusal, on_device, sizeof refusal);
    if (stream_wait(stream, error)) {
        return error->status;
    }
    refusal.text[sizeof refusal.text - 1] = '\0';
    char text[SG_REFUSAL_BYTES_];
    sg_format_refusal_(text, refusal.text, refusal.numbers);
    return error_set(error, SG_FAILED, "%s", text);
}

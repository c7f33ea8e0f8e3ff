/* What a job's sources offer together, and which of their conditions hold for an event. */
#include "input.h"

#include "graph/stored_accounts.h"
#include "store/checksum.h"

/* ---- Conditions ---- */

/* A file that a patched job wrote has the original. In any other input it is the condition itself.
 */
static Condition *find_condition(const Source *source, const char *label)
{
    Condition *condition = source ? source_condition(source, label) : NULL;
    return condition || !source || !g_str_has_prefix(label, INPUT_PREFIX)
               ? condition
               : source_condition(source, label + strlen(INPUT_PREFIX));
}

typedef struct {
    const Source *source;
    Condition *condition;
} Found;

static bool varies_in(const Source *source, const char *label)
{
    g_autoptr(Accounts) accounts =
        source->provenance ? accounts_parse(source->provenance->accounts) : NULL;
    return accounts && condition_varies(accounts, label);
}

/* Two sources must agree for each event that both give. Before the first event, only conditions
 * that hold throughout can be compared. */
static bool must_agree(const Source *source, const Join *join, const char *label)
{
    return join->index ? join->is_in_step
                       : !varies_in(source, label) && !varies_in(join->current, label);
}

/* The condition that comes with the events. Those of the joins must agree with it. */
static SgStatus find_recorded(const Input *input, const Source *source, const char *label,
                              Found *found, SgError *error)
{
    *found = (Found){source, find_condition(source, label)};
    for (guint i = 0; i < input->joins->len; i++) {
        const Source *joined = input_join(input, i)->current;
        Condition *condition = find_condition(joined, label);
        if (condition && !found->condition) {
            *found = (Found){joined, condition};
        } else if (condition && condition->checksum != found->condition->checksum &&
                   !find_condition(input->detector, label) &&
                   must_agree(found->source, input_join(input, i), label)) {
            return error_set(error, SG_INVALID,
                             "%s and %s cannot be joined, since they differ in the condition '%s'",
                             found->source->name, joined->name, label);
        }
    }
    return SG_OK;
}

/* Fills `item` with the rows that were found, as the job's product has them. */
static SgStatus adopt(const Input *input, const Product *product, Found found, GivenCondition *item,
                      SgError *error)
{
    const Product *theirs = found.condition->table[HOST]->product;
    Condition *last = input->conditions ? input->conditions->items[product->offer].condition : NULL;
    if (theirs != product && !have_same_columns(theirs, product)) {
        return error_set(error, SG_INVALID,
                         "the condition '%s' has other columns or units in %s than in %s; run them "
                         "separately",
                         product->label, found.source->name, input->first->name);
    }
    item->condition = last && last->checksum == found.condition->checksum ? condition_ref(last)
                      : theirs == product
                          ? condition_ref(found.condition)
                          : condition_copy(found.condition, product, input->condition_budget);
    return item->condition
               ? SG_OK
               : error_set(error, SG_OUT_OF_MEMORY, "%s: there is no memory for its '%s'",
                           found.source->name, product->label);
}

static SgStatus gather(const Input *input, const Source *source, const Product *product,
                       GivenCondition *item, SgError *error)
{
    Found found;
    if (find_recorded(input, source, product->label, &found, error)) {
        return error->status;
    }
    item->recorded = found.condition ? found.condition->checksum : 0;
    if (find_condition(input->detector, product->label)) {
        found = (Found){input->detector, find_condition(input->detector, product->label)};
    }
    if (!found.condition && g_ptr_array_find(input->graph->read, product, NULL)) {
        return error_set(error, SG_INVALID, "%s lacks the condition '%s', which %s has",
                         source->name, product->label, input->first->name);
    }
    if (!found.condition) {
        found = (Found){input->first, input->opening->items[product->offer].condition};
    }
    return adopt(input, product, found, item, error);
}

ConditionSet *input_gather_conditions(const Input *input, Source *source, SgError *error)
{
    g_autoptr(ConditionSet) set = condition_set_new(input->offered->len);
    for (guint i = 0; i < input->offered->len; i++) {
        if (product_is_condition(input->offered->pdata[i]) &&
            gather(input, source, input->offered->pdata[i], &set->items[i], error)) {
            return NULL;
        }
    }
    source->has_new_conditions = false;
    for (guint i = 0; i < input->joins->len; i++) {
        /* One that is not in step has yet to be compared. */
        input_join(input, i)->current->has_new_conditions = !input_join(input, i)->is_in_step;
    }
    const bool is_same = input->conditions && memcmp(set->items, input->conditions->items,
                                                     set->count * sizeof set->items[0]) == 0;
    return condition_set_ref(is_same ? input->conditions : set);
}

/* ---- Products and their accounts ---- */

static SgStatus add_accounts(const Input *input, const Source *source, const GPtrArray *products,
                             SgError *error)
{
    return accounts_add_input(input->graph->accounts, source->module, products, source->provenance,
                              input->catalogue, error)
               ? error_prefix(error, "%s: ", source->name)
               : SG_OK;
}

/* Those of the source's products that the job takes from it. */
static GPtrArray *taken_from(const Input *input, const Source *source)
{
    GPtrArray *products = g_ptr_array_new();
    for (guint i = 0; i < source->products->len; i++) {
        if (g_ptr_array_find(input->offered, source->products->pdata[i], NULL)) {
            g_ptr_array_add(products, source->products->pdata[i]);
        }
    }
    return products;
}

static void offer_new(GPtrArray *offered, const Source *source)
{
    for (guint i = 0; i < source->products->len; i++) {
        Product *product = source->products->pdata[i];
        if (!graph_find_product(offered, product->label)) {
            g_ptr_array_add(offered, product);
        }
    }
}

static SgStatus offer_detector(const Input *input, SgError *error)
{
    bool has_any = false;
    for (guint i = 0; i < input->detector->products->len; i++) {
        Product *product = input->detector->products->pdata[i];
        Product *replaced = graph_find_product(input->offered, product->label);
        guint index;
        if (!product_is_condition(product) || (replaced && !product_is_condition(replaced))) {
            continue;
        }
        if (g_ptr_array_find(input->offered, replaced, &index)) {
            input->offered->pdata[index] = product;
        } else {
            g_ptr_array_add(input->offered, product);
        }
        has_any = true;
    }
    return has_any ? SG_OK
                   : error_set(error, SG_INVALID, "--conditions: %s has no conditions",
                               input->detector->name);
}

/* Offers a condition a second time for the modules that read it as the input's own. */
static void offer_originals(const Input *input, const Module *module)
{
    for (guint i = 0; i < module->inputs->len; i++) {
        const char *label = wire_at(module->inputs, i)->label;
        const Product *model =
            g_str_has_prefix(label, INPUT_PREFIX)
                ? graph_find_product(input->offered, label + strlen(INPUT_PREFIX))
                : NULL;
        if (model && product_is_condition(model) && !graph_find_product(input->offered, label)) {
            Product *original = product_new(label, &model->schema, NULL);
            original->is_checked = model->is_checked;
            g_ptr_array_add(input->originals, original);
            g_ptr_array_add(input->offered, original);
        }
    }
}

SgStatus input_offer(Input *input, SgError *error)
{
    input->graph->has_live_input = input_is_live(input);
    input->offered = g_ptr_array_new();
    for (guint i = 0; i <= input->joins->len; i++) {
        const Source *source = i == 0 ? input->first : input_join(input, i - 1)->first;
        offer_new(input->offered, source);
        g_autoptr(GPtrArray) products = taken_from(input, source);
        if (add_accounts(input, source, products, error)) {
            return error->status;
        }
    }
    if (input->detector && offer_detector(input, error)) {
        return error->status;
    }
    for (guint i = 0; i < input->graph->producers->len; i++) {
        offer_originals(input, input->graph->producers->pdata[i]);
    }
    for (guint i = 0; i < input->offered->len; i++) {
        ((Product *)input->offered->pdata[i])->offer = i;
    }
    input->opening = input_gather_conditions(input, input->first, error);
    input->conditions = condition_set_ref(input->opening);
    for (guint i = 0; input->opening && i < input->originals->len; i++) {
        Product *original = input->originals->pdata[i];
        original->condition = input->opening->items[original->offer].condition->table[HOST];
        accounts_add(input->graph->accounts, input->first->module, original);
    }
    return input->opening ? SG_OK : error->status;
}

SgStatus input_add_later_source(Input *input, Source *source, SgError *error)
{
    g_autoptr(ConditionSet) set = input_gather_conditions(input, source, error);
    if (!set || add_accounts(input, source, source->products, error)) {
        return error->status;
    }
    for (guint i = 0; i < set->count; i++) {
        if (set->items[i].condition != input->opening->items[i].condition) {
            accounts_note_varying(input->graph->accounts,
                                  ((const Product *)input->offered->pdata[i])->label);
            input->later_conditions = checksum_bytes(
                input->later_conditions, &set->items[i].condition->checksum, sizeof(uint64_t));
        }
    }
    return SG_OK;
}

SgStatus input_add_detector_accounts(const Input *input, SgError *error)
{
    g_autoptr(GPtrArray) products = input->detector ? taken_from(input, input->detector) : NULL;
    for (guint i = 0; products && i < products->len; i++) {
        accounts_forget(input->graph->accounts, ((const Product *)products->pdata[i])->label);
    }
    return products ? add_accounts(input, input->detector, products, error) : SG_OK;
}

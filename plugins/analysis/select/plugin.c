/* Cuts on any columns of any product. */
#include "plugins/analysis/lib/selection.h"

#include <string.h>

#define UNSET 1e300 /* a chain cannot say "infinite" */

/* A cut as the chain gives it. */
typedef struct {
    const char *column;
    double min, max, abs_min, abs_max, equals;
} GivenCut;

typedef struct {
    SgRecords cuts;
    Selection selection;
    SgAnyIn from;
    SgAny selected;
} Select;

SG_INLINE void produce(const Select *self, SgTeam *team)
{
    select_rows(team, &self->selection, &self->from, &self->selected);
}

/* A limit in the column's own precision, so that a float which prints as 0.1 passes `max = 0.1`. */
static double limit_for(SgType type, double limit)
{
    if (fabs(limit) == UNSET) {
        return limit * HUGE_VAL;
    }
    return type == SG_FLOAT32 ? (double)(float)limit : limit;
}

static const char *fault_of(const GivenCut *given, const Cut *cut, SgType type)
{
    const double limits[] = {given->min, given->max, given->abs_min, given->abs_max, given->equals};
    bool has_limit = false;
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        const bool is_set = fabs(limits[i]) != UNSET;
        if (is_set && (type == SG_UINT64 || type == SG_INT64) && fabs(limits[i]) >= 0x1p53) {
            return "has a limit of 2^53 or more, which a chain cannot state exactly";
        }
        has_limit |= is_set;
    }
    if (!has_limit) {
        return "needs one of min, max, abs_min, abs_max and equals";
    }
    const double nearest = fmax(fmax(cut->min, -cut->max), 0), furthest = fmax(cut->max, -cut->min);
    if (cut->min > cut->max || fmax(cut->abs_min, nearest) > fmin(cut->abs_max, furthest)) {
        return "has limits that no value can pass";
    }
    return NULL;
}

static SgStatus read_cut(Select *self, SgCall *call, int32_t element, Cut *cut)
{
    const GivenCut *given = (const GivenCut *)self->cuts.values + element;
    const int32_t column = sg_read_column(call, &self->from, given->column, "cuts", element);
    if (column < 0) {
        return call->status;
    }
    const SgType type = (SgType)self->from.types[column];
    cut->column = (uint32_t)column;
    cut->min = limit_for(type, given->min);
    cut->max = limit_for(type, given->max);
    cut->abs_min = limit_for(type, given->abs_min);
    cut->abs_max = limit_for(type, given->abs_max);
    if (given->equals != UNSET) {
        cut->min = fmax(cut->min, limit_for(type, given->equals));
        cut->max = fmin(cut->max, limit_for(type, given->equals));
    }
    const char *fault = self->from.in_list[column]
                            ? "needs one value for each row, but that column is a list"
                            : fault_of(given, cut, type);
    return fault ? sg_fail_param(call, "cuts", element, "the cut on %s %s", given->column, fault)
                 : SG_OK;
}

/* An earlier `parent` is replaced, which would break a list. */
static bool is_part_of_list(const SgSchema *schema, const char *name)
{
    bool is_part = false;
    for (uint32_t c = 0; schema && c < schema->n_columns; c++) {
        const SgColumn *column = sg_schema_column(schema, c);
        is_part |= column->counted_by &&
                   (strcmp(column->name, name) == 0 || strcmp(column->counted_by, name) == 0);
    }
    return is_part;
}

static SgStatus declare(void *module, SgCall *call)
{
    Select *self = (Select *)module;
    Selection *selection = &self->selection;
    const SgColumn parent = SG_FIELDS_(SgColumn, .name = "parent", .type = SG_UINT32,
                                       .description = "The row in the input", .refers_to = "from");
    if (!self->selected.is_only_counted) {
        if (is_part_of_list(sg_input_schema(call, &self->from), parent.name)) {
            return sg_fail_param(call, "from", -1,
                                 "its list has a column named parent, which select needs for the "
                                 "row in its input; give that column another name");
        }
        sg_inherit_columns(call, &self->selected, &self->from);
        selection->parent = (uint32_t)sg_add_column(call, &self->selected, &parent);
    }
    selection->n_cuts = self->cuts.count;
    Cut *cuts = (Cut *)sg_table(call, (void *)&selection->cuts, selection->n_cuts, sizeof *cuts);
    for (uint32_t k = 0; k < selection->n_cuts && call->status == SG_OK; k++) {
        read_cut(self, call, (int32_t)k, &cuts[k]);
    }
    return call->status;
}

static const SgParam cut_fields[] = {
    SG_PARAM(GivenCut, column, .required = true, .help = "The column to cut on"),
    SG_PARAM(GivenCut, min, .value = -UNSET, .help = "Its lowest value"),
    SG_PARAM(GivenCut, max, .value = UNSET, .help = "Its highest value"),
    SG_PARAM(GivenCut, abs_min, .value = -UNSET, .help = "Its lowest absolute value"),
    SG_PARAM(GivenCut, abs_max, .value = UNSET, .help = "Its highest absolute value"),
    SG_PARAM(GivenCut, equals, .value = UNSET, .help = "Its only value; the default allows any"),
    {0},
};

static const SgParam params[] = {
    SG_PARAM(Select, cuts, .fields = cut_fields, .record_size = sizeof(GivenCut),
             .help = "A row must pass them all; a value on a limit passes"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Select, from, SgAny, .help = "The product to choose from"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Select, selected, SgAny,
              .help = "The rows that pass, in their order, with the input's type and columns, and "
                      "`parent`, the row in the input"),
    {0},
};

SG_PRODUCER(Select, produce, .name = "select",
            .help = "Keeps the rows that pass cuts on any columns", .params = params,
            .inputs = inputs, .outputs = outputs, .declare = declare);

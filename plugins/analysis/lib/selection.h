/* Keeps the rows of any product that pass every cut. `select` and `select_tracks` differ only in
 * how a chain states the cuts. */
#ifndef PLUGINS_ANALYSIS_LIB_SELECTION_H
#define PLUGINS_ANALYSIS_LIB_SELECTION_H

#include <sagitta/columns.h>
#include <sagitta/kernels/team.h>

/* The limits are inclusive. */
typedef struct {
    double min, max, abs_min, abs_max;
    uint32_t column; /* in the input's view */
} Cut;

typedef struct {
    const Cut *cuts;
    uint32_t n_cuts;
    uint32_t parent; /* the output's column for the row in the input, or SG_NONE */
} Selection;

SG_INLINE bool passes(const Selection *selection, const SgAnyIn *from, uint32_t row)
{
    for (const Cut *cut = selection->cuts; cut < selection->cuts + selection->n_cuts; cut++) {
        const double value = sg_any_value(from, cut->column, row), size = fabs(value);
        if (!(value >= cut->min && value <= cut->max && size >= cut->abs_min &&
              size <= cut->abs_max)) {
            return false;
        }
    }
    return true;
}

/* The items that belong to these rows. The product must have a list. */
SG_INLINE SgIndices items_of(SgTeam *team, const SgAnyIn *from, SgIndices rows)
{
    uint32_t *const starts = SG_ARRAY(team, uint32_t, rows.count);
    SG_FOR_EACH (team, k, rows.count) {
        const uint32_t row = rows.at[k];
        const uint32_t end =
            row + 1 < from->rows.count ? from->first_item[row + 1] : from->items.count;
        starts[k] = end - from->first_item[row];
    }
    const uint32_t n_items = sg_scan(team, starts, rows.count);
    uint32_t *const at = SG_ARRAY(team, uint32_t, n_items);
    SG_FOR_EACH (team, k, rows.count) {
        const uint32_t end = k + 1 < rows.count ? starts[k + 1] : n_items;
        for (uint32_t item = starts[k]; item < end; item++) {
            at[item] = from->first_item[rows.at[k]] + (item - starts[k]);
        }
    }
    const SgIndices items = {at, n_items};
    return items;
}

/* `to` has inherited the columns of `from`, unless it is only counted. */
SG_INLINE void select_rows(SgTeam *team, const Selection *selection, const SgAnyIn *from,
                           const SgAny *to)
{
    if (to->is_only_counted) {
        const uint32_t count = SG_COUNT(team, row, from->rows.count, passes(selection, from, row));
        sg_add_rows(team, &to->rows, count);
        return;
    }
    const SgIndices rows = SG_WHERE(team, row, from->rows.count, passes(selection, from, row));
    SgIndices items = {NULL, 0};
    if (from->items.count > 0) {
        items = items_of(team, from, rows);
        sg_add_rows(team, &to->items, items.count);
    }
    sg_add_rows(team, &to->rows, rows.count);
    for (uint32_t column = 0; column < to->n_columns; column++) {
        const SgIndices kept = to->in_list[column] ? items : rows;
        SG_FOR_EACH (team, k, kept.count) {
            if (column == selection->parent) {
                ((uint32_t *)to->columns[column])[k] = kept.at[k];
            } else {
                sg_any_copy(to, k, from, kept.at[k], column);
            }
        }
    }
}

#endif

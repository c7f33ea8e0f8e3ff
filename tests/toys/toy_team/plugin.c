/* Uses all that a team can do. tests/kernels/team.c has the same in plain loops. */
#include "tests/toys/toy_team/toy.h"

#include <sagitta/kernels/four_vector.h>
#include <sagitta/kernels/team.h>

typedef struct {
    int32_t made_up, refuse, keep;
    bool miscounts;
    NumbersList numbers;
    Points points;
    Numbers copies;
    Totals totals;
} Toy;

SG_INLINE void list_points(const Toy *self, SgTeam *team)
{
    const Points *points = &self->points;
    for (uint32_t k = 0; k < self->numbers.count; k++) {
        const NumbersIn *numbers = &self->numbers.views[k];
        const uint32_t first = sg_add_rows(team, &points->rows, numbers->rows.count);
        SG_FOR_EACH (team, i, numbers->rows.count) {
            points->value[first + i] = numbers->value[i];
        }
    }
    SG_FOR_EACH (team, i, self->made_up * (uint32_t)((team->source_id + 1) % 3)) {
        const uint32_t row = sg_add_row(team, &points->rows);
        points->value[row] = (i + (uint32_t)team->source_id) * 2654435761u >> 20;
    }
    sg_wait(team);
    SG_FOR_EACH (team, i, points->rows.count) {
        const uint32_t value = points->value[i];
        if ((int32_t)value == self->refuse) {
            SG_REFUSE(team, "point %u of %u has the value %u", i, points->rows.count, value);
        }
        points->eta[i] = (float)(value * 37 % 101) / 17 - 3;
        points->phi[i] = (float)(value * 61 % 127) / 20 - 3.15f;
        points->before[i] = value % 5;
    }
    sg_scan(team, points->before, points->rows.count);
}

SG_INLINE void order_points(const Points *points, SgTeam *team)
{
    const uint32_t n = points->rows.count;
    const uint32_t *by_eta = SG_SORT(team, i, n, -points->eta[i]);
    const uint32_t *by_digit = SG_SORT(team, i, n, (int32_t)(points->value[i] % 10) - 5);
    const SgGrid grid = sg_grid(team, points->eta, points->phi, n, TOY_REACH);
    SG_FOR_EACH (team, i, n) {
        points->by_eta[i] = by_eta[i];
        points->by_digit[i] = (uint16_t)by_digit[i];
        points->n_equal[i] = (uint8_t)SG_COUNT(team, j, n, points->value[j] == points->value[i]);
        const float eta = points->eta[i], phi = points->phi[i];
        uint32_t n_near = 0;
        SG_FOR_NEAR (j, &grid, eta, phi) {
            if (sg_delta_r2(eta, phi, points->eta[j], points->phi[j]) <= TOY_REACH * TOY_REACH) {
                const uint32_t item = sg_add_row(team, &points->items);
                points->near[item] = j;
                n_near++;
            }
        }
        points->n_near[i] = n_near;
    }
}

/* Rows from two loops and from one member, with no barrier between them. */
SG_INLINE void make_copies(const Toy *self, SgTeam *team)
{
    const Points *points = &self->points;
    const Numbers *copies = &self->copies;
    const SgIndices odd = SG_WHERE(team, i, points->rows.count, points->value[i] % 2);
    SG_FOR_EACH (team, i, points->rows.count) {
        const uint32_t n = points->value[i] % 4;
        const uint32_t *order = SG_SORT(team, k, n, n - k);
        const uint32_t first = sg_add_rows(team, &copies->rows, n);
        SG_FOR_EACH (team, k, n) {
            copies->value[first + k] = 10 * i + order[k];
        }
    }
    SG_ONCE (team) {
        const uint32_t row = sg_add_row(team, &copies->rows);
        copies->value[row] = odd.count;
    }
    SG_FOR_EACH (team, k, odd.count) {
        const uint32_t row = sg_add_row(team, &copies->rows);
        copies->value[row] = odd.at[k];
    }
    sg_keep_rows(team, &copies->rows, self->keep);
}

SG_INLINE void add_up(const Points *points, const Totals *totals, SgTeam *team)
{
    const uint32_t n = points->rows.count;
    const float sum_eta = SG_SUM(team, i, n, points->eta[i]);
    /* The number of rounds may be another result of the team. */
    const double sum_phi = SG_SUM(team, i, SG_COUNT(team, j, n, true), (double)points->phi[i] / 3);
    const uint32_t n_odd = SG_COUNT(team, i, n, points->value[i] % 2);
    const SgBest least = SG_MIN(team, i, SG_COUNT(team, j, n, true), points->eta[i]);
    const SgBest most = SG_MAX(team, i, n, points->value[i] % 10);
    uint32_t *words = SG_ARRAY(team, uint32_t, 3);
    sg_add_row(team, &totals->rows);
    SG_ONCE (team) {
        words[0] = words[1] = 0;
        words[2] = UINT32_MAX;
        totals->lowest_pair[0] = UINT64_MAX;
    }
    sg_wait(team);
    bool has_seven = false;
    SG_FOR_EACH (team, i, n) {
        const uint32_t value = points->value[i];
        sg_add_to(team, &words[0], value % 2 == 0);
        sg_raise_to(team, &words[1], value);
        sg_lower_to(team, &words[2], value);
        sg_lower_to64(team, &totals->lowest_pair[0], (uint64_t)value << 32 | i);
        has_seven |= value == 7;
    }
    has_seven = sg_any_member(team, has_seven);
    SG_ONCE (team) {
        totals->sum_eta[0] = sum_eta;
        totals->sum_phi[0] = sum_phi;
        totals->n_odd[0] = n_odd;
        totals->n_even[0] = words[0];
        totals->highest[0] = words[1];
        totals->lowest[0] = words[2];
        totals->at_min[0] = least.index;
        totals->at_max[0] = most.index;
        totals->has_seven[0] = has_seven;
    }
}

SG_INLINE void produce(const Toy *self, SgTeam *team)
{
    list_points(self, team);
    order_points(&self->points, team);
    if (sg_is_bound(self->copies.rows)) {
        make_copies(self, team);
    }
    add_up(&self->points, &self->totals, team);
    sg_add_rows(team, &self->points.items, self->miscounts);
}

static const SgParam params[] = {
    SG_PARAM(Toy, made_up, .help = "Up to twice so many points are added to those of the inputs"),
    SG_PARAM(Toy, refuse, .value = -1, .help = "Refuses an event with this value"),
    SG_PARAM(Toy, keep, .value = INT32_MAX, .help = "The most copies"),
    SG_PARAM(Toy, miscounts, .help = "Adds an item that no row counts"),
    {0},
};

static const SgPort inputs[] = {
    SG_INPUT(Toy, numbers, Numbers, .optional = true, .help = "The values"),
    {0},
};

static const SgPort outputs[] = {
    SG_OUTPUT(Toy, points, Points, .help = "The values, with their neighbours"),
    SG_OUTPUT(Toy, copies, Numbers, .optional = true, .help = "A varying number for each"),
    SG_OUTPUT(Toy, totals, Totals, .help = "Sums and extremes"),
    {0},
};

SG_PRODUCER(Toy, produce, .name = "toy_team", .help = "Uses all that a team can do",
            .params = params, .inputs = inputs, .outputs = outputs);

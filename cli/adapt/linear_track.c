/* Derivatives are differences between whole trajectories, so they hold for any field and any
 * module. That needs double precision, which the tracking does without. */
#include "cli/adapt/linear_track.h"

#include "kernels/physics/kalman/kalman.h"

typedef struct {
    Vector at, direction;
    double qop; /* 1 / GeV */
} Ray;

/* All that a trajectory depends on. */
typedef struct {
    const Track *track;
    const Calibration *calibration;
    const StatedField *field;
    double perigee[N_TRACK_PARAMETERS], shifts[N_SHIFTS];
    bool has_shape;
    double strength, origin_change; /* see set_shape() */
    /* At each site: the variance of a kink, and the share of q/p that ENERGY_LOSS = 1 adds. */
    double scattering[MAX_SITES], loss[MAX_SITES];
} Flight;

/* ---- The field ---- */

/* A solenoid as the plugin solenoid_field makes it, less its uniform part. */
static Vector shape_at(const double shifts[N_SHIFTS], double half_length, Vector point)
{
    const double per_cm = 1 / half_length;
    const double x = (point.x - shifts[COIL_X]) * per_cm, y = (point.y - shifts[COIL_Y]) * per_cm;
    const double t = (point.z - shifts[COIL_Z]) * per_cm, t2 = t * t, r2 = x * x + y * y;
    const double a = shifts[FIELD_Z2], b = shifts[FIELD_Z4], c = shifts[FIELD_Z6];
    const double f = t2 * (a + t2 * (b + t2 * c)), f1 = t * (2 * a + t2 * (4 * b + t2 * 6 * c));
    const double f2 = 2 * a + t2 * (12 * b + t2 * 30 * c), f3 = t * (24 * b + t2 * 120 * c);
    const double radial = r2 * f3 / 16 - f1 / 2;
    return (Vector){x * radial, y * radial, f - r2 * f2 / 4};
}

/* Hits cannot tell the field's scale, so the shape leaves it as stated at the origin. */
static void set_shape(Flight *flight)
{
    const double *shifts = flight->shifts;
    flight->has_shape = shifts[FIELD_Z2] != 0 || shifts[FIELD_Z4] != 0 || shifts[FIELD_Z6] != 0;
    flight->origin_change = shape_at(shifts, flight->calibration->half_length, (Vector){0}).z;
    flight->strength = 1 / (1 + flight->origin_change);
}

static void take_shifts(Flight *flight, const Calibration *calibration)
{
    flight->calibration = calibration;
    for (uint32_t k = 0; k < N_SHIFTS; k++) {
        flight->shifts[k] = value_of(calibration, k);
    }
    set_shape(flight);
}

static Vector field_change(const Flight *flight, Vector point)
{
    Vector change = shape_at(flight->shifts, flight->calibration->half_length, point);
    change.z -= flight->origin_change;
    return add((Vector){0}, flight->strength, change);
}

double coil_strength(const Calibration *calibration)
{
    Flight flight;
    take_shifts(&flight, calibration);
    return flight.strength;
}

static Vector field_at(const Flight *flight, Vector point)
{
    const StatedField *stated = flight->field;
    Vector field = {0, 0, stated->tesla};
    if (stated->grid.nodes) {
        const SgFieldVector mapped =
            sg_field_at(&stated->grid, (float)point.x, (float)point.y, (float)point.z);
        field = (Vector){mapped.x, mapped.y, mapped.z};
    }
    return flight->has_shape ? add(field, stated->tesla, field_change(flight, point)) : field;
}

/* ---- Trajectories ---- */

/* A step of Runge, Kutta and Nyström. */
static void move(const Flight *flight, Ray *ray, double path)
{
    const double k = (double)SG_GEV_PER_TESLA_CM * ray->qop;
    const Vector d = ray->direction, first = cross(d, field_at(flight, ray->at));
    const Vector middle =
        field_at(flight, add(add(ray->at, path / 2, d), k * path * path / 8, first));
    const Vector second = cross(add(d, k * path / 2, first), middle);
    const Vector third = cross(add(d, k * path / 2, second), middle);
    const Vector straight = add(ray->at, path, d);
    const Vector fourth =
        cross(add(d, k * path, third), field_at(flight, add(straight, k * path * path / 2, third)));
    const Vector inner = add(second, 1, third);
    ray->at = add(straight, k * path * path / 6, add(first, 1, inner));
    ray->direction = unit(add(d, k * path / 6, add(add(first, 2, inner), 1, fourth)));
}

static Vector normal_of(const Site *site)
{
    return cross(site->axes[0], site->axes[1]);
}

static bool move_to(const Flight *flight, Ray *ray, const Site *site)
{
    const double turn = 0.15; /* rad in a step */
    const double bending = (double)SG_GEV_PER_TESLA_CM * fabs(flight->field->tesla * ray->qop);
    const double longest = MIN(40, turn / MAX(bending, 1e-9));
    const Vector normal = normal_of(site);
    for (int step = 0; step < 200; step++) {
        const Vector offset = add(site->at, -1, ray->at);
        const bool is_far = dot(offset, ray->direction) > longest + 20;
        const double path = is_far ? longest : dot(offset, normal) / dot(ray->direction, normal);
        if (fabs(path) < 0.01) {
            const double k = (double)SG_GEV_PER_TESLA_CM * ray->qop;
            const Vector force = cross(ray->direction, field_at(flight, ray->at));
            ray->at = add(ray->at, path, ray->direction);
            ray->direction = add(ray->direction, k * path, force);
            return true;
        }
        move(flight, ray, CLAMP(path, -longest, longest));
    }
    return false;
}

static void find_kink_axes(Vector direction, Vector axes[2])
{
    axes[0] = unit((Vector){-direction.y, direction.x, 0});
    axes[1] = cross(direction, axes[0]);
}

static double thickness_of(const Calibration *calibration, const Site *site)
{
    if (site->layer != SG_NONE) {
        return layer_material(calibration, site->layer) *
               (site->is_overlap ? 1 - support_share(calibration) : 1);
    }
    return site->material == PIPE_MATERIAL
               ? pipe_material(calibration)
               : tube_material(calibration, site->material - FIRST_TUBE);
}

double secant_at(const Site *site, Vector direction)
{
    return 1 / MAX(fabs(dot(normal_of(site), direction)), 0.02);
}

/* Asks the track fit's own formulae, so that a fitted material means the same there. */
static void measure_matter(Flight *flight, uint32_t index, const Ray *ray)
{
    const Site *site = &flight->track->sites[index];
    const double thickness = thickness_of(flight->calibration, site);
    const double sine = hypot(ray->direction.x, ray->direction.y);
    const float qpt = (float)(ray->qop / sine);
    SgKalman state = {.helix = {.cos = 1, .cot = (float)(ray->direction.z / sine), .qpt = qpt}};
    const double crossed = thickness * secant_at(site, ray->direction);
    sg_kalman_cross(&state, sg_material((float)crossed, (float)USUAL_ENERGY_LOSS),
                    (float)(1 / sine));
    flight->scattering[index] = (double)SG_COV(&state, SG_K_PHI, SG_K_PHI) * sine * sine;
    flight->loss[index] = ((double)state.helix.qpt / (double)qpt - 1) / USUAL_ENERGY_LOSS;
}

static Ray launch(const Flight *flight)
{
    const double *p = flight->perigee, c = cos(p[PHI]), s = sin(p[PHI]);
    const double sine = 1 / sqrt(1 + p[COT] * p[COT]);
    return (Ray){add(flight->track->origin, 1, (Vector){p[TIP] * s, -p[TIP] * c, p[ZIP]}),
                 {c * sine, s * sine, p[COT] * sine},
                 p[QPT] * sine};
}

/* Notes the ray as it arrives at each site. The first trajectory also measures the matter. */
static bool follow(Flight *flight, bool is_first, Ray arrivals[MAX_SITES])
{
    Ray ray = launch(flight);
    for (uint32_t k = 0; k < flight->track->n_sites; k++) {
        const Site *site = &flight->track->sites[k];
        if (!move_to(flight, &ray, site)) {
            return false;
        }
        arrivals[k] = ray;
        if (is_first) {
            measure_matter(flight, k, &ray);
        }
        Vector axes[2];
        find_kink_axes(ray.direction, axes);
        ray.direction =
            unit(add(add(ray.direction, site->kink[0], axes[0]), site->kink[1], axes[1]));
        ray.qop *= 1 + flight->shifts[ENERGY_LOSS] * flight->loss[k];
    }
    return true;
}

/* To the left of the beam, where the track passes it. */
static double distance_from_beam(const Flight *flight)
{
    const Ray ray = launch(flight);
    const Vector d = ray.direction;
    const double *beam = flight->shifts, sine2 = d.x * d.x + d.y * d.y;
    Vector offset = {0};
    double z = ray.at.z;
    for (int round = 0; round < 2; round++) {
        const double rise = z - flight->calibration->beam_z;
        offset = (Vector){ray.at.x - beam[BEAM_X] - beam[BEAM_SLOPE_X] * rise,
                          ray.at.y - beam[BEAM_Y] - beam[BEAM_SLOPE_Y] * rise, 0};
        z = ray.at.z - dot(offset, d) * d.z / sine2;
    }
    return (offset.y * d.x - offset.x * d.y) / sqrt(sine2);
}

/* Returns the number of rows. */
static uint32_t find_misses(const Flight *flight, const Ray arrivals[MAX_SITES], Column *misses)
{
    uint32_t row = 0;
    misses->at[row++] = distance_from_beam(flight);
    for (uint32_t k = 0; k < flight->track->n_sites; k++) {
        const Site *site = &flight->track->sites[k];
        for (int axis = 0; axis < site->n_measured; axis++) {
            misses->at[row++] = dot(add(arrivals[k].at, -1, site->at), site->axes[axis]);
        }
    }
    return row;
}

/* ---- Derivatives ---- */

static void differentiate(const Flight *moved, const Ray arrivals[MAX_SITES], const Column *before,
                          double step, Column *derivative)
{
    const uint32_t n_rows = find_misses(moved, arrivals, derivative);
    for (uint32_t row = 0; row < n_rows; row++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.*): both have the same rows */
        derivative->at[row] = (derivative->at[row] - before->at[row]) / step;
    }
}

/* The changes of the perigee that give a unit kink along each axis at a site, and nothing else
 * there. `moved` are the arrivals at it after each parameter has been changed by its step. */
static void find_equivalents(const Site *site, const Ray *ray, const Ray *const moved[],
                             const double steps[], double changes[2][N_TRACK_PARAMETERS])
{
    enum { N = N_TRACK_PARAMETERS };
    Vector axes[2];
    find_kink_axes(ray->direction, axes);
    double m[N][N + 2] = {[0] = {[N] = 1}, [1] = {[N + 1] = 1}};
    for (int k = 0; k < N; k++) {
        for (int axis = 0; axis < 2; axis++) {
            m[axis][k] = dot(add(moved[k]->direction, -1, ray->direction), axes[axis]) / steps[k];
            m[2 + axis][k] = dot(add(moved[k]->at, -1, ray->at), site->axes[axis]) / steps[k];
        }
        m[4][k] = (moved[k]->qop - ray->qop) / steps[k];
    }
    for (int k = 0; k < N; k++) { /* Gauss and Jordan's elimination */
        int pivot = k;
        for (int row = k + 1; row < N; row++) {
            pivot = fabs(m[row][k]) > fabs(m[pivot][k]) ? row : pivot;
        }
        const double scale = 1 / m[pivot][k];
        for (int column = k; column < N + 2; column++) {
            const double value = m[pivot][column] * scale;
            m[pivot][column] = m[k][column];
            m[k][column] = value;
        }
        for (int row = 0; row < N; row++) {
            const double factor = row == k ? 0 : m[row][k];
            for (int column = k; column < N + 2; column++) {
                m[row][column] -= factor * m[k][column];
            }
        }
    }
    for (int k = 0; k < N; k++) {
        changes[0][k] = m[k][N];
        changes[1][k] = m[k][N + 1];
    }
}

static void add_error(LinearTrack *linear, uint32_t row, uint32_t parameter, double sigma)
{
    Source *source = &linear->sources[linear->n_sources++];
    *source =
        (Source){.first_row = row, .parameters = {parameter}, .n_parameters = 1, .sigma = sigma};
    source->effect.at[row] = sigma;
}

static void add_kink(LinearTrack *linear, Source kink, const double change[N_TRACK_PARAMETERS])
{
    for (uint32_t row = kink.first_row; row < linear->n_rows; row++) {
        double effect = 0;
        for (int k = 0; k < N_TRACK_PARAMETERS; k++) {
            effect += linear->of_track[k].at[row] * change[k];
        }
        kink.effect.at[row] = effect * kink.sigma;
        linear->residuals.at[row] += effect * *kink.kink;
    }
    linear->sources[linear->n_sources++] = kink;
}

static bool differentiate_by_shifts(LinearTrack *linear, const Flight *flight,
                                    const Ray arrivals[MAX_SITES], const Column *misses)
{
    for (uint32_t k = 0; k < N_SHIFTS; k++) {
        linear->of_shifts[k] = (Column){0};
        if (!flight->calibration->parameters[k].is_free || (k >= COIL_X && !flight->has_shape)) {
            continue;
        }
        const double step = k >= COIL_X ? 0.5 : k >= ENERGY_LOSS ? 2e-3 : 1e-5;
        Flight moved = *flight;
        moved.shifts[k] += step;
        set_shape(&moved);
        Ray others[MAX_SITES];
        if (k >= ENERGY_LOSS && !follow(&moved, false, others)) {
            return false;
        }
        differentiate(&moved, k >= ENERGY_LOSS ? others : arrivals, misses, step,
                      &linear->of_shifts[k]);
    }
    return true;
}

bool linearise(LinearTrack *linear, Track *track, const Calibration *calibration,
               const StatedField *field)
{
    static const double steps[N_TRACK_PARAMETERS] = {2e-3, 2e-3, 5e-5, 1e-4, 2e-4};
    Flight flight = {.track = track, .field = field};
    memcpy(flight.perigee, track->perigee, sizeof flight.perigee);
    take_shifts(&flight, calibration);
    Ray arrivals[MAX_SITES], others[N_TRACK_PARAMETERS][MAX_SITES];
    if (!follow(&flight, true, arrivals)) {
        return false;
    }
    Column misses;
    linear->n_rows = find_misses(&flight, arrivals, &misses);
    for (uint32_t row = 0; row < linear->n_rows; row++) {
        linear->residuals.at[row] = -misses.at[row];
    }
    for (int k = 0; k < N_TRACK_PARAMETERS; k++) {
        Flight moved = flight;
        moved.perigee[k] += steps[k];
        if (!follow(&moved, false, others[k])) {
            return false;
        }
        differentiate(&moved, others[k], &misses, steps[k], &linear->of_track[k]);
    }
    linear->n_sources = 0;
    add_error(linear, 0, BEAM_WIDTH, beam_width(calibration));
    for (uint32_t k = 0, row = 1; k < track->n_sites; k++) {
        Site *site = &track->sites[k];
        for (int axis = 0; axis < site->n_measured; axis++) {
            const uint32_t parameter = parameter_of(site->layer, axis);
            add_error(linear, row++, parameter,
                      sqrt(site->variance[axis] * exp(value_of(calibration, parameter))));
        }
        const Ray *const moved[] = {&others[0][k], &others[1][k], &others[2][k], &others[3][k],
                                    &others[4][k]};
        double changes[2][N_TRACK_PARAMETERS];
        find_equivalents(site, &arrivals[k], moved, steps, changes);
        for (int axis = 0; axis < 2 && row < linear->n_rows; axis++) {
            add_kink(linear,
                     (Source){.first_row = row,
                              .parameters = {site->material, OVERLAP_MATERIAL},
                              .n_parameters = site->is_overlap ? 2 : 1,
                              .sigma = sqrt(flight.scattering[k]),
                              .kink = &site->kink[axis]},
                     changes[axis]);
        }
    }
    return differentiate_by_shifts(linear, &flight, arrivals, &misses);
}

/* What a sample of tracks shows without any fit. */
#include "cli/adapt/detector_fit.h"

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double quantile(double *values, uint32_t count, double share)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return values[(uint32_t)(share * (count - 1))];
}

static double z_of(const Track *track)
{
    return track->origin.z + track->perigee[ZIP];
}

typedef struct {
    uint32_t event;
    double z;
} Start;

static int compare_starts(const void *a, const void *b)
{
    const Start *first = a, *second = b;
    return first->event != second->event ? (first->event > second->event ? 1 : -1)
                                         : compare_doubles(&first->z, &second->z);
}

/* Tracks that start within a millimetre of each other are taken to share a collision. */
static void measure_beam_length(Calibration *calibration, const Track *tracks, uint32_t n_tracks)
{
    g_autofree Start *starts = g_new(Start, n_tracks);
    double sum = 0, squares = 0, pairs = 0;
    for (uint32_t k = 0; k < n_tracks; k++) {
        starts[k] = (Start){tracks[k].event, z_of(&tracks[k])};
        sum += starts[k].z;
        squares += starts[k].z * starts[k].z;
    }
    qsort(starts, n_tracks, sizeof *starts, compare_starts);
    for (uint32_t k = 0, first = 0; k < n_tracks; k++) {
        while (starts[first].event != starts[k].event || starts[k].z - starts[first].z > 0.1) {
            first++;
        }
        pairs += 2 * (k - first) + 1;
    }
    const double count = n_tracks, mean = sum / count;
    const double length = sqrt(MAX(squares / count - mean * mean, 0));
    const double n = calibration->n_collisions = count * count / pairs;
    if (n < MIN_COLLISIONS_FOR_SIZE) {
        return;
    }
    if (!calibration->has_beam_length &&
        fabs(length - calibration->beam_length) >
            3 * MAX(length, calibration->beam_length) / sqrt(2 * n)) {
        calibration->beam_length = length;
    }
    const double move = mean - calibration->beam_z;
    if (fabs(move) > 4 * length / sqrt(n)) {
        calibration->beam_z = mean;
        calibration->parameters[BEAM_X].value += move * value_of(calibration, BEAM_SLOPE_X);
        calibration->parameters[BEAM_Y].value += move * value_of(calibration, BEAM_SLOPE_Y);
    }
}

/* A seed has no hole, so only the layers between it and the last hit count. */
static double measure_hole_rate(const Track *tracks, uint32_t n_tracks)
{
    double n_holes = 0, n_crossings = 0;
    for (const Track *track = tracks; track < tracks + n_tracks; track++) {
        const Site *last = &track->sites[track->n_sites - 1];
        uint32_t n_hit_layers = 0;
        for (const Site *site = track->sites; site < last; site++) {
            if (site->layer != SG_NONE && !site->is_overlap) {
                n_crossings += n_hit_layers >= 3;
                n_holes += n_hit_layers >= 3 && site->n_measured == 0;
                n_hit_layers += site->n_measured > 0;
            }
        }
    }
    return n_holes / MAX(n_crossings, 1);
}

static void add_tube_paths(Calibration *calibration, const Track *track)
{
    const Site *last_hit = NULL;
    for (const Site *site = track->sites; site < track->sites + track->n_sites; site++) {
        if (last_hit && site->layer == SG_NONE && site->material != PIPE_MATERIAL) {
            const Vector ahead = unit(add(site->at, -1, track->sites[0].at));
            LayerFacts *layer = &calibration->layers[last_hit->layer];
            layer->tube_paths[site->material - FIRST_TUBE] +=
                secant_at(site, ahead) / secant_at(last_hit, ahead) / layer->n_rows[ACROSS];
        }
        last_hit = site->n_measured > 0 ? site : last_hit;
    }
}

void describe_sample(Calibration *calibration, const Track *tracks, uint32_t n_tracks)
{
    for (LayerFacts *layer = calibration->layers;
         layer < calibration->layers + calibration->n_layers; layer++) {
        memset(layer->n_rows, 0, sizeof layer->n_rows);
        memset(layer->variance, 0, sizeof layer->variance);
        memset(layer->tube_paths, 0, sizeof layer->tube_paths);
    }
    g_autofree double *ends = g_new(double, n_tracks), *pts = g_new(double, n_tracks);
    for (uint32_t k = 0; k < n_tracks; k++) {
        const Track *track = &tracks[k];
        ends[k] = fabs(track->sites[track->n_sites - 1].at.z);
        pts[k] = 1 / MAX(fabs(track->perigee[QPT]), 1e-4);
        for (const Site *site = track->sites; site < track->sites + track->n_sites; site++) {
            for (int axis = 0; axis < site->n_measured; axis++) {
                LayerFacts *layer = &calibration->layers[site->layer];
                layer->variance[axis] +=
                    (site->variance[axis] - layer->variance[axis]) / ++layer->n_rows[axis];
            }
        }
    }
    calibration->field_reach = quantile(ends, n_tracks, 0.9);
    calibration->lowest_pt = quantile(pts, n_tracks, 0.1);
    measure_beam_length(calibration, tracks, n_tracks);
    calibration->hole_rate = measure_hole_rate(tracks, n_tracks);
    for (uint32_t k = 0; k < n_tracks; k++) {
        add_tube_paths(calibration, &tracks[k]);
    }
}

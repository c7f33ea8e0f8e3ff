#include "plugins/io/lib/pixel_detector.h"

#include "plugins/io/lib/binary_file.h"

#include <math.h>

/* What the format takes for granted. */
enum { CHIP_ROWS = 80, CHIP_COLUMNS = 52, CHIPS_ALONG_X = 2, CHIPS_ALONG_Y = 8 };
enum { N_LAYERS = 10, LADDER_MODULES = 8 };

/* cpefast.bin is a head, the modules and a tail. These are sizes, and offsets in the tail. */
enum { HEAD_BYTES = 20, TAIL_BYTES = 3720, TAIL_LAYER_STARTS = 3560, BEAM_SPOT_BYTES = 44 };

#define MAX_LENGTH 1e4f /* cm */

typedef struct {
    float barrel_thickness, disk_thickness, pitch_x, pitch_y;
    uint32_t n_modules;
} Head;

typedef struct {
    uint8_t in_barrel, at_positive_z;
    uint16_t layer, number, padding;
    uint32_t raw_id;
    float shift[2], drift[2], origin[3], error_x[3], error_y[3], centre[3], axes[3][3];
} Module;

_Static_assert(sizeof(Head) == HEAD_BYTES && sizeof(Module) == 112, "the layout of cpefast.bin");

static size_t module_offset(uint32_t module)
{
    return HEAD_BYTES + module * sizeof(Module);
}

static bool are_orthonormal(const float axes[3][3])
{
    for (int a = 0; a < 3; a++) {
        for (int b = 0; b <= a; b++) {
            const float product =
                axes[a][0] * axes[b][0] + axes[a][1] * axes[b][1] + axes[a][2] * axes[b][2];
            if (!(fabsf(product - (a == b ? 1.0f : 0.0f)) < 1e-3f)) {
                return false;
            }
        }
    }
    return true;
}

static SgStatus check_module(const BinaryFile *file, uint32_t index, const Module *module)
{
    const size_t at = module_offset(index);
    if (module->in_barrel > 1 || module->number != index) {
        return binary_file_fail(file, at, "expected module %u, found number %u with barrel flag %u",
                                index, module->number, module->in_barrel);
    }
    if (!are_orthonormal(module->axes)) {
        return binary_file_fail(file, at + offsetof(Module, axes),
                                "the axes of module %u are not orthonormal", index);
    }
    static const struct {
        size_t offset, count;
        float min, max;
        const char *what;
    } ranges[] = {
        {offsetof(Module, shift), 4, -1.0f, 1.0f, "a Lorentz shift or width"},
        {offsetof(Module, origin), 3, -MAX_LENGTH, MAX_LENGTH, "the origin in a module's frame"},
        {offsetof(Module, error_x), 6, 1e-7f, 10.0f, "a position error"},
        {offsetof(Module, centre), 3, -MAX_LENGTH, MAX_LENGTH, "a module's centre"},
    };
    SgStatus status = SG_OK;
    for (size_t k = 0; k < G_N_ELEMENTS(ranges) && status == SG_OK; k++) {
        status = binary_file_check_floats(file, at + ranges[k].offset, ranges[k].count,
                                          ranges[k].min, ranges[k].max, ranges[k].what);
    }
    return status;
}

static void fill_geometry(SgGeometry *geometry, uint32_t row, const Head *head,
                          const Module *module)
{
    geometry->in_barrel[row] = module->in_barrel;
    geometry->x[row] = module->centre[0];
    geometry->y[row] = module->centre[1];
    geometry->z[row] = module->centre[2];
    geometry->u_x[row] = module->axes[0][0];
    geometry->u_y[row] = module->axes[0][1];
    geometry->u_z[row] = module->axes[0][2];
    geometry->v_x[row] = module->axes[1][0];
    geometry->v_y[row] = module->axes[1][1];
    geometry->v_z[row] = module->axes[1][2];
    /* A chip has one big row, towards its neighbour, and two big columns. */
    geometry->half_u[row] = 0.5f * CHIPS_ALONG_X * (CHIP_ROWS + 1) * head->pitch_x;
    geometry->half_v[row] = 0.5f * CHIPS_ALONG_Y * (CHIP_COLUMNS + 2) * head->pitch_y;
    geometry->thickness[row] = module->in_barrel ? head->barrel_thickness : head->disk_thickness;
}

static void fill_sensor(SgPixelSensors *sensors, uint32_t row, const Head *head,
                        const Module *module)
{
    sensors->n_rows[row] = CHIPS_ALONG_X * CHIP_ROWS;
    sensors->n_columns[row] = CHIPS_ALONG_Y * CHIP_COLUMNS;
    sensors->chip_rows[row] = CHIP_ROWS;
    sensors->chip_columns[row] = CHIP_COLUMNS;
    sensors->big_border_x[row] = 0;
    sensors->big_border_y[row] = 1;
    sensors->pitch_x[row] = head->pitch_x;
    sensors->pitch_y[row] = head->pitch_y;
    sensors->shift_x[row] = module->shift[0];
    sensors->shift_y[row] = module->shift[1];
    sensors->drift_x[row] = module->drift[0];
    sensors->drift_y[row] = module->drift[1];
    sensors->origin_x[row] = module->origin[0];
    sensors->origin_y[row] = module->origin[1];
    sensors->origin_z[row] = module->origin[2];
    sensors->error_x[row] = module->error_x[0];
    sensors->error_x_single[row] = module->error_x[1];
    sensors->error_x_big[row] = module->error_x[2];
    sensors->error_y[row] = module->error_y[0];
    sensors->error_y_single[row] = module->error_y[1];
    sensors->error_y_big[row] = module->error_y[2];
}

static SgStatus fill_layers(SgGeometry *geometry, const BinaryFile *file)
{
    const uint32_t n_modules = geometry->rows.count;
    const size_t starts = module_offset(n_modules) + TAIL_LAYER_STARTS;
    for (uint32_t layer = 0; layer < N_LAYERS; layer++) {
        const size_t at = starts + layer * sizeof(uint32_t);
        const uint32_t first = binary_file_u32(file, at);
        const uint32_t end = binary_file_u32(file, at + sizeof(uint32_t));
        if (first > end || end > n_modules || (layer == 0 && first != 0) ||
            (layer == N_LAYERS - 1 && end != n_modules)) {
            return binary_file_fail(
                file, at, "layer %u runs from module %u to %u; the layers must divide 0 to %u",
                layer, first, end, n_modules);
        }
        for (uint32_t row = first; row < end; row++) {
            geometry->layer[row] = layer;
            geometry->ladder[row] = geometry->in_barrel[row] ? (row - first) / LADDER_MODULES : 0;
        }
    }
    return SG_OK;
}

static SgStatus read_head(const BinaryFile *file, Head *head)
{
    memcpy(head, file->bytes, sizeof *head);
    if (head->n_modules == 0 || head->n_modules > PIXEL_DETECTOR_MAX_MODULES) {
        return binary_file_fail(file, offsetof(Head, n_modules), "%u modules; expected 1 to %d",
                                head->n_modules, PIXEL_DETECTOR_MAX_MODULES);
    }
    const size_t size = module_offset(head->n_modules) + TAIL_BYTES;
    if (file->size != size) {
        return binary_file_fail(file, offsetof(Head, n_modules),
                                "%u modules take %zu bytes, but the file has %zu", head->n_modules,
                                size, file->size);
    }
    return binary_file_check_floats(file, 0, 4, 1e-5f, 1.0f, "a thickness or pitch");
}

static SgStatus read_modules(PixelDetector *detector, SgCall *call, const char *folder)
{
    g_auto(BinaryFile) file = {0};
    Head head;
    if (binary_file_load(&file, call, folder, "cpefast.bin", HEAD_BYTES) != SG_OK ||
        read_head(&file, &head) != SG_OK ||
        !sg_resize(call, &detector->geometry.rows, head.n_modules) ||
        !sg_resize(call, &detector->sensors.rows, head.n_modules)) {
        return call->status;
    }
    for (uint32_t row = 0; row < head.n_modules; row++) {
        Module module;
        memcpy(&module, file.bytes + module_offset(row), sizeof module);
        if (check_module(&file, row, &module) != SG_OK) {
            return call->status;
        }
        fill_geometry(&detector->geometry, row, &head, &module);
        fill_sensor(&detector->sensors, row, &head, &module);
    }
    return fill_layers(&detector->geometry, &file);
}

static SgStatus read_beam_spot(SgBeamSpot *beam, SgCall *call, const char *folder)
{
    g_auto(BinaryFile) file = {0};
    if (binary_file_load(&file, call, folder, "beamspot.bin", BEAM_SPOT_BYTES) != SG_OK ||
        binary_file_check_floats(&file, 0, 3, -MAX_LENGTH, MAX_LENGTH, "the position") != SG_OK ||
        binary_file_check_floats(&file, 12, 3, 0.0f, MAX_LENGTH, "a width") != SG_OK ||
        !sg_resize(call, &beam->rows, 1)) {
        return call->status;
    }
    float *const columns[] = {beam->x,       beam->y,       beam->z,
                              beam->sigma_z, beam->sigma_x, beam->sigma_y};
    for (size_t k = 0; k < G_N_ELEMENTS(columns); k++) {
        columns[k][0] = binary_file_f32(&file, k * sizeof(float));
    }
    return SG_OK;
}

SgStatus pixel_detector_offer(PixelDetector *detector, SgCall *call, const char *folder)
{
    sg_offer(call, "geometry", &SgGeometry_schema, NULL, &detector->geometry);
    sg_offer(call, "pixel_sensors", &SgPixelSensors_schema, NULL, &detector->sensors);
    sg_offer(call, "beam_spot", &SgBeamSpot_schema, NULL, &detector->beam_spot);
    if (call->status != SG_OK || read_modules(detector, call, folder) != SG_OK) {
        return call->status;
    }
    return read_beam_spot(&detector->beam_spot, call, folder);
}

/* The shape of a sensor. Rectangles and trapezoids keep their sizes; any other flat shape of ACTS
 * becomes a polygon, and its module the rectangle around that. */
#include "plugins/io/tracker_tables/tracker_tables.h"

#include <inttypes.h>
#include <math.h>

/* ACTS's bounds_type. */
enum {
    CONE = 0,
    CYLINDER = 1,
    DIAMOND = 2,
    DISC = 3,
    ELLIPSE = 4,
    LINE = 5,
    RECTANGLE = 6,
    TRAPEZOID = 7,
    TRIANGLE = 8,
    DISC_TRAPEZOID = 9,
    POLYGON = 10,
    ANNULUS = 11,
};

#define ARC_TOLERANCE 1e-3 /* cm between an arc and its chords, if MAX_CHORDS allow */
enum { MAX_CHORDS = 1024 };

typedef struct {
    double u, v;
} Point;

/* The row that is being read. Its corners count from the origin of ACTS's local frame. */
typedef struct {
    Csv *csv;
    const int *columns;
    Module *module;
    uint32_t n_corners;
    Point *corners;
} Shape;

double read_length(Csv *csv, int column)
{
    const double length = csv_double(csv, column);
    if (fabs(length) > MAX_LENGTH) {
        csv_reject(csv, column, "%g mm is too large for a detector", length);
    }
    return length * CM_PER_MM;
}

static bool has_parameter(const Shape *shape, int k)
{
    if (shape->columns[k] == CSV_ABSENT) {
        csv_reject(shape->csv, CSV_ABSENT, "this shape needs the column bound_param%d", k);
    }
    return shape->columns[k] != CSV_ABSENT;
}

static double length_at(const Shape *shape, int k)
{
    return has_parameter(shape, k) ? read_length(shape->csv, shape->columns[k]) : 0;
}

static double size_at(const Shape *shape, int k)
{
    const double size = length_at(shape, k);
    if (!(size > 0)) {
        csv_reject(shape->csv, shape->columns[k], "a module's size must be positive");
    }
    return size;
}

static double angle_at(const Shape *shape, int k)
{
    const double angle = has_parameter(shape, k) ? csv_double(shape->csv, shape->columns[k]) : 0;
    if (angle != 0 && csv_has_unit(shape->csv, shape->columns[k])) {
        csv_reject(shape->csv, shape->columns[k],
                   "in this shape it is an angle, so the header cannot give it a unit");
    } else if (fabs(angle) > 2 * G_PI + 1e-3) {
        csv_reject(shape->csv, shape->columns[k], "%g is too large for an angle in radians", angle);
    }
    return angle;
}

/* The parameter `k` is the inner radius, and `outer` the outer one. */
static void read_radii(const Shape *shape, int k, int outer, double radii[2])
{
    radii[0] = length_at(shape, k);
    radii[1] = size_at(shape, outer);
    if (!(radii[0] >= 0 && radii[0] < radii[1])) {
        csv_reject(shape->csv, shape->columns[k],
                   "the inner radius must be at least 0, and less than the outer one");
    }
    radii[0] = fmax(radii[0], ARC_TOLERANCE); /* so that every strip meets an inner edge */
}

static Point turned(Point point, double angle)
{
    return (Point){point.u * cos(angle) - point.v * sin(angle),
                   point.u * sin(angle) + point.v * cos(angle)};
}

/* Moves the module's centre to the middle of a rectangle in its frame. */
static void set_rectangle(Module *module, Point low, Point high)
{
    const Point middle = {(high.u + low.u) / 2, (high.v + low.v) / 2};
    module->half_u_low = module->half_u_high = (high.u - low.u) / 2;
    module->half_v = (high.v - low.v) / 2;
    module->origin[0] = -middle.u;
    module->origin[1] = -middle.v;
    for (int axis = 0; axis < 3; axis++) {
        module->centre[axis] += module->u[axis] * middle.u + module->v[axis] * middle.v;
    }
}

/* The parameters are the least u and v, then the greatest. */
static void read_rectangle(const Shape *shape)
{
    const Point low = {length_at(shape, 0), length_at(shape, 1)};
    const Point high = {length_at(shape, 2), length_at(shape, 3)};
    if (!(high.u > low.u && high.v > low.v)) {
        csv_reject(shape->csv, shape->columns[high.u > low.u ? 3 : 2],
                   "the rectangle ends before it begins");
    }
    set_rectangle(shape->module, low, high);
}

/* From the corners at u > 0 of a shape that is its own mirror image. */
static void add_mirrored(Shape *shape, const Point *half, uint32_t count, double turn)
{
    shape->n_corners = 2 * count;
    for (uint32_t k = 0; k < count; k++) {
        shape->corners[k] = turned(half[k], turn);
        shape->corners[2 * count - 1 - k] = turned((Point){-half[k].u, half[k].v}, turn);
    }
}

/* ACTS's may be turned clockwise within its frame. Earlier releases write -1 for that angle. */
static void read_trapezoid(Shape *shape, bool can_turn)
{
    const double low = shape->module->half_u_low = size_at(shape, 0);
    const double high = shape->module->half_u_high = size_at(shape, 1);
    const double half_v = shape->module->half_v = size_at(shape, 2);
    if (can_turn && csv_double(shape->csv, shape->columns[3]) != -1 && angle_at(shape, 3) != 0) {
        add_mirrored(shape, (Point[]){{low, -half_v}, {high, half_v}}, 2, -angle_at(shape, 3));
    }
}

/* Three half widths, at the low end, at v = 0 and at the high end; then the ends' distances. */
static void read_diamond(Shape *shape)
{
    const Point half[] = {{size_at(shape, 0), -size_at(shape, 3)},
                          {size_at(shape, 1), 0},
                          {size_at(shape, 2), size_at(shape, 4)}};
    add_mirrored(shape, half, 3, 0);
}

/* The table has seven parameters, so ACTS cannot write a polygon of more than three corners. */
static void read_triangle(Shape *shape)
{
    for (int k = 0; k < 3; k++) {
        shape->corners[shape->n_corners++] =
            (Point){length_at(shape, 2 * k), length_at(shape, 2 * k + 1)};
    }
    if (shape->columns[6] != CSV_ABSENT && csv_double(shape->csv, shape->columns[6]) != -1) {
        csv_reject(shape->csv, shape->columns[6], "the table has room for only three corners");
    }
}

/* Makes v the radius at the angle `phi` of ACTS's frame. The normal stays. */
static void turn_frame(Module *module, double phi)
{
    module->is_polar = true;
    module->middle_phi = phi;
    for (int axis = 0; axis < 3; axis++) {
        const double x = module->u[axis], y = module->v[axis];
        module->u[axis] = x * sin(phi) - y * cos(phi);
        module->v[axis] = x * cos(phi) + y * sin(phi);
    }
}

static void set_middle_strip(Module *module, double inner, double outer)
{
    module->middle_radius = (inner + outer) / 2;
    module->length = outer - inner;
}

/* Two half widths, two radii and the direction. As in ACTS's test of a point, the inner edge
 * touches the inner circle, and the outer corners lie on the outer one. */
static void read_disc_trapezoid(Shape *shape)
{
    double radii[2];
    read_radii(shape, 2, 3, radii);
    const double low = fmax(length_at(shape, 0), ARC_TOLERANCE), high = size_at(shape, 1);
    const double top = sqrt(fmax(radii[1] * radii[1] - high * high, 0));
    if (!(top > radii[0])) {
        csv_reject(shape->csv, shape->columns[1], "the trapezoid is too wide for its radii");
    }
    add_mirrored(shape, (Point[]){{low, radii[0]}, {high, top}}, 2, 0);
    turn_frame(shape->module, angle_at(shape, 4));
    set_middle_strip(shape->module, radii[0], top);
}

/* An ellipse around the origin, or a circle around a point near it. */
typedef struct {
    Point half_axes, centre;
} Arc;

/* Where the ray from the origin at an angle meets the arc. */
static Point point_of(Arc arc, double phi)
{
    const Point ray = {cos(phi) / arc.half_axes.u, sin(phi) / arc.half_axes.v};
    const Point centre = {arc.centre.u / arc.half_axes.u, arc.centre.v / arc.half_axes.v};
    const double square = ray.u * ray.u + ray.v * ray.v;
    const double aside = ray.u * centre.v - ray.v * centre.u;
    const double radius =
        (ray.u * centre.u + ray.v * centre.v + sqrt(square - aside * aside)) / square;
    return (Point){radius * cos(phi), radius * sin(phi)};
}

static bool are_chords_close(Arc arc, double from, double step, uint32_t count)
{
    for (uint32_t k = 0; k < count; k++) {
        const Point a = point_of(arc, from + k * step), b = point_of(arc, from + (k + 1) * step);
        const Point on = point_of(arc, from + (k + 0.5) * step);
        const double area = (b.u - a.u) * (on.v - a.v) - (b.v - a.v) * (on.u - a.u);
        if (fabs(step) > 1 || fabs(area) > ARC_TOLERANCE * hypot(b.u - a.u, b.v - a.v)) {
            return false;
        }
    }
    return true;
}

/* The area between two arcs and two angles, which is then turned. */
static void add_sector(Shape *shape, const Arc arcs[2], const double angles[2], double turn)
{
    for (int side = 0; side < 2 && !csv_error(shape->csv); side++) {
        const double from = angles[side], span = angles[!side] - from;
        uint32_t count = 1;
        while (count < MAX_CHORDS && !are_chords_close(arcs[side], from, span / count, count)) {
            count *= 2;
        }
        for (uint32_t k = 0; k <= count; k++) {
            shape->corners[shape->n_corners++] =
                turned(point_of(arcs[side], from + span * k / count), turn);
        }
    }
}

/* The parameter `k` is half the opening. */
static void read_opening(const Shape *shape, int k, double middle, double angles[2])
{
    const double half = angle_at(shape, k);
    if (!(half > 0 && half < G_PI + 1e-2)) {
        csv_reject(shape->csv, shape->columns[k], "half a sector's opening must be 0 to pi");
    }
    angles[0] = middle - fmin(half, G_PI);
    angles[1] = middle + fmin(half, G_PI);
}

/* The inner and the outer half axes, then half the opening and its direction. */
static void read_ellipse(Shape *shape)
{
    double along_u[2], along_v[2], angles[2];
    read_radii(shape, 0, 2, along_u);
    read_radii(shape, 1, 3, along_v);
    read_opening(shape, 4, angle_at(shape, 5), angles);
    const Arc arcs[] = {{.half_axes = {along_u[0], along_v[0]}},
                        {.half_axes = {along_u[1], along_v[1]}}};
    add_sector(shape, arcs, angles, 0);
}

/* Both begin with two radii. A disc has half its opening and its direction. An annulus has its two
 * edges, the direction that those count from, and the circles' centre in the frame of that
 * direction. */
static void read_ring(Shape *shape, bool is_annulus)
{
    double radii[2], angles[2];
    Point centre = {0, 0};
    read_radii(shape, 0, 1, radii);
    if (is_annulus) {
        angles[0] = angle_at(shape, 2);
        angles[1] = angle_at(shape, 3);
        centre = (Point){length_at(shape, 5), length_at(shape, 6)};
        if (!(angles[1] > angles[0] && angles[1] - angles[0] < 2 * G_PI + 1e-2)) {
            csv_reject(shape->csv, shape->columns[3],
                       "the annulus must end after it begins, within one turn");
        } else if (!(hypot(centre.u, centre.v) < radii[0])) {
            csv_reject(shape->csv, shape->columns[5],
                       "the point where the strips meet must be within the inner circle");
        }
    } else {
        read_opening(shape, 2, 0, angles);
    }
    const Arc arcs[] = {{{radii[0], radii[0]}, centre}, {{radii[1], radii[1]}, centre}};
    const double middle = (angles[0] + angles[1]) / 2;
    add_sector(shape, arcs, angles, G_PI_2 - middle);
    turn_frame(shape->module, angle_at(shape, is_annulus ? 4 : 3) + middle);
    const Point inner = point_of(arcs[0], middle), outer = point_of(arcs[1], middle);
    set_middle_strip(shape->module, hypot(inner.u, inner.v), hypot(outer.u, outer.v));
}

static void store_polygon(const Shape *shape, CsvList *corners)
{
    Module *module = shape->module;
    Point low = shape->corners[0], high = low;
    double area = 0; /* twice */
    for (uint32_t k = 0; k < shape->n_corners; k++) {
        const Point at = shape->corners[k], next = shape->corners[(k + 1) % shape->n_corners];
        low = (Point){fmin(low.u, at.u), fmin(low.v, at.v)};
        high = (Point){fmax(high.u, at.u), fmax(high.v, at.v)};
        area += at.u * next.v - at.v * next.u;
    }
    /* Also, random points of the rectangle must soon fall on the sensor. */
    if (!(fabs(area) > 1e-5 * (high.u - low.u) * (high.v - low.v))) {
        csv_reject(shape->csv, CSV_ABSENT, "the sensor has no area");
    }
    set_rectangle(module, low, high);
    module->first_corner = corners->count;
    module->n_corners = shape->n_corners;
    for (uint32_t k = 0; k < shape->n_corners; k++) {
        const SgLocal corner = {(float)(shape->corners[k].u + module->origin[0]),
                                (float)(shape->corners[k].v + module->origin[1])};
        csv_list_append(corners, shape->csv, &corner, sizeof corner, CSV_MAX_TABLE_ROWS,
                        "corners of sensors");
    }
}

void read_shape(Csv *csv, const ShapeColumns *columns, Module *module, CsvList *corners)
{
    Point points[2 * (MAX_CHORDS + 1)];
    Shape shape = {csv, columns->parameters, module, 0, points};
    const bool is_acts = columns->type != CSV_ABSENT;
    const uint64_t type = is_acts ? csv_unsigned(csv, columns->type) : TRAPEZOID;
    switch (type) {
    case RECTANGLE:
        read_rectangle(&shape);
        break;
    case TRAPEZOID:
        read_trapezoid(&shape, is_acts);
        break;
    case DIAMOND:
        read_diamond(&shape);
        break;
    case TRIANGLE:
    case POLYGON:
        read_triangle(&shape);
        break;
    case ELLIPSE:
        read_ellipse(&shape);
        break;
    case DISC_TRAPEZOID:
        read_disc_trapezoid(&shape);
        break;
    case DISC:
    case ANNULUS:
        read_ring(&shape, type == ANNULUS);
        break;
    default:
        csv_reject(csv, columns->type,
                   "a sensor must be flat and have edges, but shape %" PRIu64 " is %s", type,
                   type == CONE       ? "a cone"
                   : type == CYLINDER ? "a cylinder"
                   : type == LINE     ? "a wire or straw"
                                      : "without bounds, or unknown");
    }
    if (shape.n_corners > 0 && !csv_error(csv)) {
        store_polygon(&shape, corners);
    }
    module->length = module->is_polar ? module->length : 2 * module->half_v;
}

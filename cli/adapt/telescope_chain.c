/* The modules of a chain for a row of planes. */
#include "cli/adapt/chain_writer.h"
#include "cli/adapt/products.h"

static SgVec3 centre_of(const SgGeometryIn *g, uint32_t m)
{
    return sg_vec3(g->x[m], g->y[m], g->z[m]);
}

/* The first and the last module along an axis. Of those in one layer, it takes the one that is
 * nearest to the axis through the first. */
static void find_ends(const SgGeometryIn *g, SgVec3 axis, uint32_t ends[2])
{
    ends[0] = ends[1] = 0;
    for (uint32_t m = 0; m < g->rows.count; m++) {
        const float place = sg_vec3_dot(centre_of(g, m), axis);
        ends[0] = place < sg_vec3_dot(centre_of(g, ends[0]), axis) ? m : ends[0];
        ends[1] = place > sg_vec3_dot(centre_of(g, ends[1]), axis) ? m : ends[1];
    }
    for (int end = 0; end < 2; end++) {
        const SgVec3 through = end == 0 ? sg_vec3(0, 0, 0) : centre_of(g, ends[0]);
        float least = INFINITY;
        for (uint32_t m = 0; m < g->rows.count; m++) {
            const SgVec3 offset = sg_vec3_step(centre_of(g, m), through, -1);
            const float distance = sg_vec3_length(sg_vec3_cross(offset, axis));
            if (g->layer[m] == g->layer[ends[end]] && distance < least) {
                least = distance;
                ends[end] = m;
            }
        }
    }
}

/* It runs from the middle of the first plane to that of the last, and away from the origin. */
static void put_test_beam(Writer *writer, double momentum)
{
    SgGeometryIn g;
    view_condition(writer->report, "geometry", &SgGeometry_schema, &g);
    SgVec3 axis = normal_of_module(&g, 0);
    axis = sg_vec3_scale(axis, axis.x + axis.y + axis.z < 0 ? -1 : 1);
    uint32_t ends[2];
    find_ends(&g, axis, ends);
    const bool is_reversed = sg_vec3_dot(centre_of(&g, ends[1]), axis) < 0;
    const uint32_t first = ends[is_reversed], last = ends[!is_reversed];
    const SgVec3 ahead = sg_vec3_unit(sg_vec3_step(centre_of(&g, last), centre_of(&g, first), -1));
    const SgVec3 start = sg_vec3_step(centre_of(&g, first), ahead, -1);
    put(writer,
        "  particles = {\n    plugin = \"particle_beam\"; count = 20; momentum = %g; width = "
        "%.2g;\n"
        "    start = [ %.3f, %.3f, %.3f ]; direction = [ %.5f, %.5f, %.5f ];\n  };\n",
        momentum, MIN(0.2, (double)MIN(g.half_u[first], g.half_v[first]) / 3), (double)start.x,
        (double)start.y, (double)start.z, (double)ahead.x, (double)ahead.y, (double)ahead.z);
}

void put_telescope(Writer *writer, double momentum)
{
    put_simulation_heading(writer);
    put_test_beam(writer, momentum);
    put_response(writer, "\n    eta_max = 10; low_pt = 0; high_pt = 0; prompt_radius = 1000; "
                         "vertices = \"\"; collisions = \"\";");
    put(writer,
        "\n  # ---- The reconstruction ----\n\n"
        "  tracks = {\n    plugin = \"telescope\"; hits_min = %u;\n",
        MIN(writer->n_layers, 4));
    if (writer->calibration->field == NO_FIELD) {
        put(writer, "    momentum = %g;  # GeV; without a field, it sets the scattering\n",
            momentum);
    }
    put_by_layer(writer, "material");
    put(writer, "  };\n");
}

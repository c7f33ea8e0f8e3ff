/* The barrel (HB) and endcaps (HE) of a hadron calorimeter, from the nominal dimensions of CMS's.
 * A cell has a signed ring in eta, the first 5-degree sector that it covers, and a depth. */
#include <sagitta/kernels/maths.h>
#include <sagitta/plugin.h>
#include <sagitta/schemas/calorimeter.h>

#include <stdlib.h>

enum { BARREL = 1, ENDCAP = 2 };
enum { N_RINGS = 29, LAST_FINE_RING = 20, N_SECTORS = 72, N_DEPTHS = 7 };
enum { N_ADDRESSES = 2 * (2 * N_RINGS + 1) * N_SECTORS * N_DEPTHS, N_SLOTS = 8 };

typedef struct {
    SgCaloCells calo_cells;
} HcalGeometry;

/* Not every address has a cell. */
typedef struct {
    int part, ring, sector, depth;
} Address;

/* The front of each depth in cm, as a radius in the barrel and |z| in an endcap; 0 for none. */
static const struct {
    int part, first_ring, last_ring;
    float front[N_DEPTHS];
} towers[] = {
    {BARREL, 1, 15, {181.1f, 188.7f, 212.7f, 242.7f}},
    {BARREL, 16, 16, {181.1f, 194.7f, 212.7f}},
    {ENDCAP, 16, 16, {0, 0, 0, 418.768f}},
    {ENDCAP, 17, 17, {0, 409.698f, 466.558f}},
    {ENDCAP, 18, 18, {391.883f, 408.718f, 433.508f, 466.558f, 491.348f}},
    {ENDCAP, 19, 25, {400.458f, 416.978f, 441.768f, 466.558f, 491.348f, 524.398f}},
    {ENDCAP, 26, 28, {400.458f, 416.978f, 433.508f, 450.038f, 466.558f, 491.348f, 524.398f}},
    {ENDCAP, 29, 29, {400.458f, 416.978f, 433.508f}},
};

static int sectors_per_cell(int ring)
{
    return abs(ring) <= LAST_FINE_RING ? 1 : 2;
}

/* 0 where there is no cell. */
static float front_of(Address cell)
{
    const int ring = abs(cell.ring);
    for (size_t t = 0; t < sizeof towers / sizeof *towers; t++) {
        if (towers[t].part == cell.part && towers[t].first_ring <= ring &&
            ring <= towers[t].last_ring && cell.sector % sectors_per_cell(ring) == 0) {
            return towers[t].front[cell.depth - 1];
        }
    }
    return 0.0f;
}

static float outer_eta(int ring)
{
    static const float coarse[] = {1.830f, 1.930f, 2.043f, 2.172f, 2.322f,
                                   2.500f, 2.650f, 2.868f, 3.000f};
    return ring <= LAST_FINE_RING ? 0.087f * (float)ring : coarse[ring - LAST_FINE_RING - 1];
}

/* The middle of the front face. */
static void locate(SgCaloCells *cells, uint32_t row, Address cell)
{
    const int ring = abs(cell.ring);
    /* Behind the last ring, which is shallow, the one before it reaches to the edge. */
    const Address last = {cell.part, N_RINGS, 0, cell.depth};
    const bool is_wider = ring == N_RINGS - 1 && front_of(last) == 0.0f;
    const float growth = sg_expf(0.5f * (outer_eta(ring - 1) + outer_eta(ring + is_wider)));
    const float z_over_r = 0.5f * (growth - 1.0f / growth);
    const float radius = cell.part == BARREL ? front_of(cell) : front_of(cell) / z_over_r;
    const float z = cell.part == BARREL ? radius * z_over_r : front_of(cell);
    const float middle = (float)cell.sector + 0.5f * (float)sectors_per_cell(ring);
    const SgSinCos phi = sg_sincosf(2 * SG_PI / N_SECTORS * middle);
    cells->x[row] = radius * phi.cos;
    cells->y[row] = radius * phi.sin;
    cells->z[row] = cell.ring < 0 ? -z : z;
}

static Address step_around(Address cell, int step)
{
    cell.sector = (cell.sector + N_SECTORS + step * sectors_per_cell(cell.ring)) % N_SECTORS;
    return cell;
}

static Address step_along(Address cell, int step)
{
    cell.ring += cell.ring + step == 0 ? 2 * step : step;
    cell.sector -= cell.sector % sectors_per_cell(cell.ring);
    return cell;
}

/* Sides come first. A corner's step around is taken in the finer of the two rings. */
static Address in_slot(Address cell, int slot)
{
    static const int along[N_SLOTS] = {0, 0, -1, 1, -1, 1, -1, 1};
    static const int around[N_SLOTS] = {1, -1, 0, 0, 1, -1, -1, 1};
    return along[slot] * cell.ring > 0 ? step_along(step_around(cell, around[slot]), along[slot])
                                       : step_around(step_along(cell, along[slot]), around[slot]);
}

/* Rows follow these numbers, which count through part, ring, sector and depth. */
static Address address_numbered(int number)
{
    const int sector = number / N_DEPTHS, ring = sector / N_SECTORS;
    return (Address){BARREL + ring / (2 * N_RINGS + 1), ring % (2 * N_RINGS + 1) - N_RINGS,
                     sector % N_SECTORS, 1 + number % N_DEPTHS};
}

static uint32_t row_of(const uint32_t *rows, Address cell)
{
    const int ring = (cell.part - BARREL) * (2 * N_RINGS + 1) + cell.ring + N_RINGS;
    return front_of(cell) > 0.0f
               ? rows[(ring * N_SECTORS + cell.sector) * N_DEPTHS + cell.depth - 1]
               : SG_NONE;
}

static bool links_to(const uint32_t *rows, Address from, uint32_t row)
{
    bool is_linked = false;
    for (int slot = 0; slot < N_SLOTS; slot++) {
        is_linked |= row_of(rows, in_slot(from, slot)) == row;
    }
    return is_linked;
}

/* Keeps the links that lead back, each once. */
static void add_neighbours(SgCaloCells *cells, const uint32_t *rows, Address cell,
                           uint32_t *neighbours)
{
    const uint32_t row = row_of(rows, cell);
    cells->n_sides[row] = cells->n_neighbours[row] = 0;
    for (int slot = 0; slot < N_SLOTS; slot++) {
        const Address next = in_slot(cell, slot);
        const uint32_t other = row_of(rows, next);
        bool is_kept = other != SG_NONE && links_to(rows, next, row);
        for (uint32_t n = 0; n < cells->n_neighbours[row]; n++) {
            is_kept &= neighbours[n] != other;
        }
        if (is_kept) {
            neighbours[cells->n_neighbours[row]++] = other;
            cells->n_sides[row] += slot < (int)SG_CALO_MAX_SIDES;
        }
    }
}

static SgStatus produce(void *module, SgCall *call)
{
    SgCaloCells *cells = &((HcalGeometry *)module)->calo_cells;
    uint32_t *rows = SG_SCRATCH(call, uint32_t, N_ADDRESSES);
    if (!rows) {
        return call->status;
    }
    uint32_t n_cells = 0, n_links = 0;
    for (int number = 0; number < N_ADDRESSES; number++) {
        rows[number] = front_of(address_numbered(number)) > 0.0f ? n_cells++ : SG_NONE;
    }
    if (!sg_resize(call, &cells->rows, n_cells) ||
        !sg_resize(call, &cells->items, (uint64_t)n_cells * N_SLOTS)) {
        return call->status;
    }
    for (int number = 0; number < N_ADDRESSES; number++) {
        const Address cell = address_numbered(number);
        const uint32_t row = rows[number];
        if (row != SG_NONE) {
            cells->id[row] = row;
            cells->subdetector[row] = (uint32_t)cell.part;
            cells->depth[row] = (uint32_t)cell.depth;
            cells->threshold[row] = cells->seed_threshold[row] = SG_CALO_DEFAULT_THRESHOLD;
            locate(cells, row, cell);
            add_neighbours(cells, rows, cell, cells->neighbours + n_links);
            n_links += cells->n_neighbours[row];
        }
    }
    return sg_resize(call, &cells->items, n_links) ? SG_OK : call->status;
}

static const SgPort outputs[] = {
    SG_OUTPUT(HcalGeometry, calo_cells, SgCaloCells,
              .help = "Subdetector 1, the barrel, then 2, the endcaps; by eta, phi and depth"),
    {0},
};

SG_PLUGIN(HcalGeometry, .name = "hcal_geometry",
          .help = "The 15,840 cells of a hadron calorimeter like that of CMS in Run 3",
          .outputs = outputs, .produce_cpu = produce);

/* Seeding by triplets, and chains of several passes. */
#include "plugins/tracking/triplets/triplets.h"
#include "toy.h"

#define TRIPLETS                                                                                   \
    "plugin = \"triplets\"; material = [ 0.01 ]; layers = [ 0, 1, 2, 3, 8, 9, 10, 11, 12, 13 ];"
#define SEEDING(settings)                                                                          \
    "modules = {" TOY_FIELD "seeds = {" TRIPLETS settings                                          \
    "}; }; keep = [ \"seeds\", \"seeds.counts\" ];"

static const char two_passes[] =
    "modules = {" TOY_FIELD "  seeds = {" TRIPLETS "pt_min = 1; };"
    "  building = {" TOY_BUILDING "seeds = \"seeds\"; hits_min = 5; };"
    "  mask = { plugin = \"mask_hits\"; tracks = [ \"building\" ]; };"
    "  soft_seeds = { like = \"seeds\"; mask = \"mask\"; pt_min = 0.3; };"
    "  soft = { like = \"building\"; mask = \"mask\"; seeds = \"soft_seeds\"; };"
    "  all_used = { plugin = \"mask_hits\"; tracks = [ \"building\", \"soft\" ]; };"
    "  tracks = { plugin = \"merge_tracks\"; passes = [ \"building\", \"soft\" ]; };"
    "};"
    "keep = [ \"building\", \"soft\", \"all_used\", \"tracks\" ];";

static void assert_seeds(const Toy *toy, const char *chain, SgDevice device, const char *expected)
{
    g_autoptr(TestEvents) events = toy_run(toy, chain, device);
    SgNtupletsIn seeds;
    test_events_view(events, "seeds", 0, &SgNtuplets_schema, &seeds);
    g_autoptr(GString) found = g_string_new(NULL);
    for (uint32_t row = 0; row < seeds.rows.count; row++) {
        const uint32_t *hits = seeds.hits + seeds.first_item[row];
        for (uint32_t k = 0; k < seeds.n_hits[row]; k++) {
            g_string_append_printf(found, k ? " %u" : "(%u", hits[k]);
        }
        g_string_append_c(found, ')');
    }
    TripletCountsIn counts;
    test_events_view(events, "seeds.counts", 0, &TripletCounts_schema, &counts);
    if (counts.crowded[0] > 0) {
        g_string_append_printf(found, " %u crowded", counts.crowded[0]);
    }
    if (counts.narrowed[0] > 0) {
        g_string_append_printf(found, " %u narrowed", counts.narrowed[0]);
    }
    g_assert_cmpstr(found->str, ==, expected);
}

static void test_triplet_cuts(SgDevice device)
{
    g_auto(Toy) toy = toy_new(1);
    toy.is_exact = true;
    toy_shoot(&toy, particle_of(0.5, 0.05, 0.3, 8));
    assert_seeds(&toy, SEEDING(""), device, "(0 1 2)(1 2 3)");
    assert_seeds(&toy, SEEDING("max_depth = 3;"), device, "(0 1 2)");
    assert_seeds(&toy, SEEDING("pt_min = 1.99; z_sigmas = 1.61;"), device, "(0 1 2)(1 2 3)");
    assert_seeds(&toy, SEEDING("pt_min = 2.03;"), device, "");
    assert_seeds(&toy, SEEDING("z_sigmas = 1.59;"), device, "");
}

static void test_triplet_holes(SgDevice device)
{
    g_auto(Toy) toy = toy_new(2);
    toy.dead_layers = 1 << 1;
    toy_shoot(&toy, particle_of(0.5, 0.05, 0.3, 0));
    assert_seeds(&toy, SEEDING(""), device, "");
    assert_seeds(&toy, SEEDING("max_holes = 1;"), device, "(0 1 2)");
}

/* The azimuth wraps at -pi / 2, and the track bends across it. */
static void test_triplet_seam(SgDevice device)
{
    for (int charge = -1; charge <= 1; charge += 2) {
        g_auto(Toy) toy = toy_new(3);
        toy_shoot(&toy, particle_of(charge, -G_PI / 2 + charge * 0.024, -1, 0));
        assert_seeds(&toy, SEEDING(""), device, "(0 1 2)(1 2 3)");
    }
}

static void test_triplet_ties(SgDevice device)
{
    g_auto(Toy) toy = toy_new(4);
    toy_shoot(&toy, particle_of(0.5, 0.05, 0.3, 0));
    const ToyHit copy = *toy_hit(&toy, 0);
    for (int k = 0; k < 300; k++) {
        g_array_append_val(toy.hits, copy);
    }
    assert_seeds(&toy, SEEDING("max_depth = 3; per_hit = 3;"), device,
                 "(0 1 2)(8 1 2)(9 1 2) 1 crowded");
}

static void test_quadruplets(SgDevice device)
{
    g_auto(Toy) toy = toy_new(8);
    toy_shoot(&toy, particle_of(0.5, 0.05, 0.3, 0));
    toy.dead_layers = 1 << 3;
    toy_shoot(&toy, particle_of(0.5, 0.05 + G_PI, 0.3, 0));
    assert_seeds(&toy, SEEDING(""), device, "(0 1 2)(1 2 3)(8 9 10)");
    assert_seeds(&toy, SEEDING("quadruplets = true;"), device, "(0 1 2 3)");
}

/* Decoys lie beside the outer hit: 50 on softer circles, and 150 on stiffer ones. */
static void test_crowded_hit(SgDevice device)
{
    for (int n_stiffer = 0; n_stiffer <= 150; n_stiffer += 50) {
        g_auto(Toy) toy = toy_new(9);
        toy.is_exact = true;
        toy_shoot(&toy, particle_of(1.5, 0.05, 0.3, 0));
        const ToyHit middle = *toy_hit(&toy, 1), outer = *toy_hit(&toy, 2);
        const double straight = middle.at[1] * outer.at[0] / middle.at[0];
        for (int k = -50; k < n_stiffer; k++) {
            ToyHit decoy = outer;
            decoy.at[1] += (straight - outer.at[1]) * (0.02 * (k < 0 ? -1 : 1) + 0.003 * k);
            decoy.at[2] += 1;
            g_array_append_val(toy.hits, decoy);
        }
        const char *expected[][4] = {
            {"(0 1 2)", "(0 1 2)", "(0 1 2) 1 crowded", " 1 crowded"},
            {"(0 1 2)", "(0 1 2) 1 crowded", " 1 crowded", " 1 crowded"},
            {"(0 1 2) 1 crowded", " 1 crowded", " 1 crowded", " 1 crowded"}};
        assert_seeds(&toy, SEEDING("max_depth = 3;"), device, expected[0][n_stiffer / 50]);
        assert_seeds(&toy, SEEDING("max_depth = 3; max_partners = 51;"), device,
                     expected[1][n_stiffer / 50]);
        assert_seeds(&toy, SEEDING("max_depth = 3; max_partners = 50;"), device,
                     expected[2][n_stiffer / 50]);
    }
}

/* Particles of 0.55 and 5 GeV. Decoys on the far side crowd the ring of their outer hits, so that
 * each middle hit can expect 20 to 40 hits in its reach. */
static void test_narrowed_search(SgDevice device)
{
    g_auto(Toy) toy = toy_new(11);
    toy.is_exact = true;
    toy_shoot(&toy, particle_of(1.8, 0.05, 0.3, 0));
    toy_shoot(&toy, particle_of(0.2, 0.05 + G_PI / 2, 0.3, 0));
    ToyHit decoy = *toy_hit(&toy, 2);
    decoy.module += LADDERS / 2;
    decoy.at[0] *= -1;
    decoy.at[1] *= -1;
    for (int k = 0; k < 2500; k++) {
        g_array_append_val(toy.hits, decoy);
    }
    assert_seeds(&toy, SEEDING("max_depth = 3; max_reached = 40;"), device, "(0 1 2)(9 10 11)");
    assert_seeds(&toy, SEEDING("max_depth = 3; max_reached = 10;"), device, "(9 10 11) 2 narrowed");
}

/* How many of the particles have a seed of their own hits. */
static uint32_t count_seeded(const Toy *toy, const char *chain, SgDevice device)
{
    g_autoptr(TestEvents) events = toy_run(toy, chain, device);
    g_autoptr(GHashTable) seeded = g_hash_table_new(NULL, NULL);
    SgNtupletsIn seeds;
    test_events_view(events, "seeds", 0, &SgNtuplets_schema, &seeds);
    for (uint32_t row = 0; row < seeds.rows.count; row++) {
        const uint32_t *hits = seeds.hits + seeds.first_item[row];
        const int particle = toy_hit(toy, hits[0])->particle;
        if (memcmp(hits, &g_array_index(toy->seeds, uint32_t, 3 * particle), 3 * sizeof *hits) ==
            0) {
            g_hash_table_add(seeded, GINT_TO_POINTER(particle));
        }
    }
    return g_hash_table_size(seeded);
}

/* With two degrees of freedom, half of all true triplets have a chi-square below 1.39. The errors
 * are a little too wide here, since the toy has no beam pipe. */
static void test_triplet_chi2(SgDevice device)
{
    enum { COUNT = 600 };
    g_auto(Toy) toy = toy_new(10);
    toy_collide(&toy, COUNT, 0);
#define LOOSE "pt_min = 0.3; tip_sigma = 0; per_hit = 16; score_min = -50; max_holes = 1;"
    const uint32_t half = count_seeded(&toy, SEEDING(LOOSE "chi2_max = 1.39;"), device);
    g_assert_cmpuint(half, >, 0.46 * COUNT);
    g_assert_cmpuint(half, <, 0.62 * COUNT);
    g_assert_cmpuint(count_seeded(&toy, SEEDING(LOOSE), device), >=, 0.99 * COUNT);
}

static void test_unknown_layer(SgDevice device)
{
    g_auto(Toy) toy = toy_new(5);
    g_autoptr(TestEvents) input = toy_events_new(0);
    toy_record(&toy, input);
    test_assert_refused(
        "modules = {" TOY_FIELD
        "seeds = { plugin = \"triplets\"; layers = [ 0, 18 ]; }; }; keep = [ \"seeds\" ];",
        input, device, SG_INVALID, "*no layer 18*17*");
}

static void assert_merged(const TestEvents *events, uint32_t event)
{
    const SgTracksIn first = tracks_in(events, "building", event);
    const SgTracksIn second = tracks_in(events, "soft", event);
    const SgTracksIn all = tracks_in(events, "tracks", event);
    g_assert_cmpuint(all.rows.count, ==, first.rows.count + second.rows.count);
    for (uint32_t row = 0; row < all.rows.count; row++) {
        const SgTracksIn *pass = row < first.rows.count ? &first : &second;
        const uint32_t own = row < first.rows.count ? row : row - first.rows.count;
        g_assert_cmpfloat(all.pt[row], ==, pass->pt[own]);
        g_assert_cmpfloat(all.var_zip[row], ==, pass->var_zip[own]);
        g_assert_cmpmem(all.hits + all.first_item[row], all.n_hits[row] * sizeof(uint32_t),
                        pass->hits + pass->first_item[own], pass->n_hits[own] * sizeof(uint32_t));
    }
    SgHitMaskIn mask;
    test_events_view(events, "all_used", event, &SgHitMask_schema, &mask);
    g_autofree uint8_t *expected = g_malloc0(mask.rows.count + 1);
    for (uint32_t item = 0; item < all.items.count; item++) {
        expected[all.hits[item]] = 1;
    }
    g_assert_cmpmem(mask.used, mask.rows.count, expected, mask.rows.count);
}

static void test_two_passes(SgDevice device)
{
    enum { COUNT = 200 };
    g_auto(Toy) busy = toy_new(6);
    g_auto(Toy) empty = toy_new(6);
    toy_collide(&busy, COUNT, 0);
    toy_add_noise(&busy, 1000, 0, MODULES);
    g_autoptr(TestEvents) input = toy_events_new(0);
    toy_record(&busy, input);
    toy_record(&empty, input);
    toy_record(&busy, input);
    g_autoptr(TestEvents) events = test_run(two_passes, input, device);

    const SgTracksIn tracks = tracks_in(events, "tracks", 0);
    g_assert_cmpuint(tracks.rows.count, <=, COUNT);
    g_assert_cmpuint(toy_count_perfect(&busy, &tracks), >=, 0.93 * COUNT);
    g_assert_cmpuint(test_events_rows(events, "building", 0), >, COUNT / 4);
    g_assert_cmpuint(test_events_rows(events, "soft", 0), >, COUNT / 4);
    g_assert_cmpuint(test_events_rows(events, "all_used", 0), ==, busy.hits->len);
    g_assert_cmpuint(test_events_rows(events, "tracks", 1), ==, 0);
    test_assert_same_product(events, 2, events, 0, "tracks");
    assert_merged(events, 0);
}

/* Every hit has a double 20 um away, so each particle is found twice, by tracks that share nothing.
 * The particles fly where the azimuth wraps and where cells meet, and the last two 1 mrad apart. */
static void test_twins(SgDevice device)
{
    static const double directions[][2] = {{G_PI, 0}, {0, 0}, {1, 0.3}, {-2, -0.5}, {-2.001, -0.5}};
    enum { COUNT = G_N_ELEMENTS(directions) };
    g_auto(Toy) toy = toy_new(12);
    toy.is_exact = true;
    for (int k = 0; k < COUNT; k++) {
        toy_seed(&toy, toy_shoot(&toy, particle_of(0.05, directions[k][0], directions[k][1], 0)));
    }
    const uint32_t n_hits = toy.hits->len;
    for (uint32_t row = 0; row < n_hits; row++) {
        ToyHit hit = *toy_hit(&toy, row);
        const ToyModule module = toy_module(hit.module, 0);
        for (int i = 0; i < 3; i++) {
            hit.at[i] += 0.0014 * (module.u[i] - module.v[i]);
        }
        g_array_append_val(toy.hits, hit);
    }
#define MERGING(settings)                                                                          \
    "modules = {" TOY_FIELD "building = {" TOY_BUILDING "};"                                       \
    "mask = { plugin = \"mask_hits\"; tracks = [ \"building\" ]; };"                               \
    "seeds = {" TRIPLETS "mask = \"mask\"; };"                                                     \
    "rest = { like = \"building\"; mask = \"mask\"; seeds = \"seeds\"; };"                         \
    "tracks = { plugin = \"merge_tracks\"; passes = [ \"building\", \"rest\" ];" settings "}; };"  \
    "keep = [ \"building\", \"tracks\" ];"
    g_autoptr(TestEvents) all = toy_run(&toy, MERGING("twin_chi2 = 0;"), device);
    g_assert_cmpuint(test_events_rows(all, "tracks", 0), ==, 2 * COUNT);
    g_autoptr(TestEvents) once = toy_run(&toy, MERGING(""), device);
    const SgTracksIn first = tracks_in(once, "building", 0), kept = tracks_in(once, "tracks", 0);
    g_assert_cmpuint(kept.rows.count, ==, COUNT);
    g_assert_cmpmem(kept.hits, kept.items.count * sizeof(uint32_t), first.hits,
                    first.items.count * sizeof(uint32_t));
}

/* Copies of a few tracks of four pixel hits, side by side along the beam. The last copy has no
 * seeds, and is left to the second pass. */
static void test_66000_tracks(SgDevice device)
{
    enum { N_AZIMUTHS = 132, N_SEEDED = 66000, N_TRACKS = N_SEEDED + N_AZIMUTHS };
    g_auto(Toy) few = toy_new(7);
    g_auto(Toy) toy = toy_new(7);
    few.is_exact = true;
    for (uint32_t k = 0; k < N_AZIMUTHS; k++) {
        const double phi = 0.01 + 2 * G_PI * k / N_AZIMUTHS;
        const uint32_t first = toy_shoot(&few, particle_of(0.1, phi, 0, 0));
        for (uint32_t row = first, layer = 0; layer < PIXEL_BARRELS; row++) {
            g_assert_cmpuint(row, <, few.hits->len);
            if (toy_layer(&few, row) == layer) {
                *toy_hit(&few, first + layer++) = *toy_hit(&few, row);
            }
        }
        g_array_set_size(few.hits, first + PIXEL_BARRELS);
    }
    for (uint32_t row = 0; row < PIXEL_BARRELS * N_TRACKS; row++) {
        const uint32_t copy = row / few.hits->len;
        ToyHit hit = *toy_hit(&few, row % few.hits->len);
        hit.at[2] = row < PIXEL_BARRELS * N_SEEDED ? 0.1 * copy - 24.95 : 0;
        g_array_append_val(toy.hits, hit);
        if (row < PIXEL_BARRELS * N_SEEDED && row % PIXEL_BARRELS < 3) {
            g_array_append_val(toy.seeds, row);
        }
    }
    g_autoptr(TestEvents) input = toy_events_new(0);
    toy_record(&toy, input);
    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    g_autoptr(TestEvents) events = test_run_with(
        "modules = {" TOY_FIELD "building = {" TOY_BUILDING
        "  beam_constraint = false; seed_score_min = -50; score_min = -50; max_holes = 0; };"
        "mask = { plugin = \"mask_hits\"; tracks = [ \"building\" ]; };"
        "seeds = {" TRIPLETS "mask = \"mask\"; score_min = -50; };"
        "soft = { like = \"building\"; mask = \"mask\"; seeds = \"seeds\"; };"
        "tracks = { plugin = \"merge_tracks\"; passes = [ \"building\", \"soft\" ]; }; };"
        "keep = [ \"tracks\" ];",
        input, &options, NULL);
    const SgTracksIn tracks = tracks_in(events, "tracks", 0);
    g_assert_cmpuint(tracks.rows.count, ==, N_TRACKS);
    g_assert_cmpuint(tracks.items.count, ==, toy.hits->len);
    for (uint32_t item = 0; item < tracks.items.count; item++) {
        g_assert_cmpuint(tracks.hits[item], ==, item);
    }
}

/* The particle behind each hit id of a TrackML truth table; 0 is noise. */
static GHashTable *read_owners(const char *path)
{
    GHashTable *owners = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines + 1; *line && **line; line++) {
        char *rest;
        const gint64 id = g_ascii_strtoll(*line, &rest, 10);
        g_hash_table_insert(owners, g_memdup2(&id, sizeof id),
                            GSIZE_TO_POINTER(g_ascii_strtoull(rest + 1, NULL, 10)));
    }
    return owners;
}

static void test_trackml(SgDevice device)
{
    g_autofree char *folder = test_sample_path("trackml-barrel");
    if (folder == NULL) {
        return;
    }
    SgOptions options = SG_OPTIONS_INIT;
    options.device = device;
    options.inputs = (const char *const[]){folder, NULL};
    g_autoptr(TestEvents) events = test_run_with("extends = \"trackml\";", NULL, &options, NULL);
    g_autofree char *truth = g_build_filename(folder, "event000001000-truth.csv", NULL);
    g_autoptr(GHashTable) owners = read_owners(truth);
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    SgHitsIn hits;
    test_events_view(events, "hits", 0, &SgHits_schema, &hits);
    const SgTracksIn tracks = tracks_in(events, "tracks", 0);
    for (uint32_t row = 0; row < tracks.rows.count; row++) {
        const uint32_t *members = tracks.hits + tracks.first_item[row];
        void *particle = g_hash_table_lookup(owners, &hits.id[members[0]]);
        bool is_pure = particle != NULL;
        for (uint32_t k = 1; k < tracks.n_hits[row]; k++) {
            is_pure &= g_hash_table_lookup(owners, &hits.id[members[k]]) == particle;
        }
        if (is_pure) {
            g_hash_table_add(found, particle);
        }
    }
    g_test_message("%u pure tracks of %u", g_hash_table_size(found), tracks.rows.count);
    g_assert_cmpuint(g_hash_table_size(found), >, 1800);
    g_assert_cmpuint(g_hash_table_size(found), >, 0.93 * tracks.rows.count);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/triplets/cuts", test_triplet_cuts);
    test_add_on_both_devices("/triplets/holes", test_triplet_holes);
    test_add_on_both_devices("/triplets/seam", test_triplet_seam);
    test_add_on_both_devices("/triplets/ties", test_triplet_ties);
    test_add_on_both_devices("/triplets/quadruplets", test_quadruplets);
    test_add_on_both_devices("/triplets/crowded", test_crowded_hit);
    test_add_on_both_devices("/triplets/narrowed", test_narrowed_search);
    test_add_on_both_devices("/triplets/chi2", test_triplet_chi2);
    test_add_on_both_devices("/triplets/unknown-layer", test_unknown_layer);
    test_add_on_both_devices("/passes/two", test_two_passes);
    test_add_on_both_devices("/passes/twins", test_twins);
    test_add_on_both_devices("/passes/66000-tracks", test_66000_tracks);
    test_add_on_both_devices("/passes/trackml", test_trackml);
    return g_test_run();
}

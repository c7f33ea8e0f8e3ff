/* The building plugin, on given seeds. */
#include "plugins/tracking/building/building.h"
#include "toy.h"

#define CHAIN_WITH(field, settings)                                                                \
    "modules = {" field "building = {" TOY_BUILDING settings "}; };"                               \
    "keep = [ \"building\", \"building.counts\" ];"
#define CHAIN(settings) CHAIN_WITH(TOY_FIELD, settings)
#define FIELD_MAP                                                                                  \
    "field_map = { plugin = \"solenoid_field\"; coefficients = [ 2.0, 0.0, -0.4 ]; step = 5; };"

static SgTracksIn built(const TestEvents *events)
{
    return tracks_in(events, "building", 0);
}

static BuildingCountsIn counts_in(const TestEvents *events)
{
    BuildingCountsIn counts;
    test_events_view(events, "building.counts", 0, &BuildingCounts_schema, &counts);
    return counts;
}

/* The first track's hits, by their rows. */
static void assert_hits(const Toy *toy, const char *chain, SgDevice device, const char *expected)
{
    g_autoptr(TestEvents) events = toy_run(toy, chain, device);
    const SgTracksIn tracks = built(events);
    g_autoptr(GString) found = g_string_new(NULL);
    for (uint32_t item = 0; item < tracks.items.count; item++) {
        g_string_append_printf(found, item ? " %u" : "%u", tracks.hits[item]);
    }
    g_assert_cmpstr(found->str, ==, expected);
}

/* It crosses one module of each barrel. */
static Particle plain_particle(void)
{
    return particle_of(0.5, 0.05, 0.3, 0);
}

static void assert_positive_definite(const SgTracksIn *t, uint32_t row)
{
    const double phi = t->var_phi[row], tip = t->var_tip[row], qpt = t->var_qpt[row];
    const double phi_tip = t->cov_phi_tip[row], phi_qpt = t->cov_phi_qpt[row];
    const double tip_left = tip - phi_tip * phi_tip / phi;
    const double tip_qpt_left = (double)t->cov_tip_qpt[row] - phi_tip * phi_qpt / phi;
    g_assert_true(phi > 0 && tip_left > 0);
    g_assert_cmpfloat(qpt - phi_qpt * phi_qpt / phi, >, tip_qpt_left * tip_qpt_left / tip_left);
    const double cot = t->var_cot[row], zip = t->var_zip[row], cot_zip = t->cov_cot_zip[row];
    g_assert_true(cot > 0 && cot * zip > cot_zip * cot_zip);
}

static void assert_pulls(const Toy *toy, const SgTracksIn *t)
{
    double squares[5] = {0}, chi2 = 0;
    for (uint32_t row = 0; row < t->rows.count; row++) {
        const int index = toy_hit(toy, t->hits[t->first_item[row]])->particle;
        const Particle *truth = &g_array_index(toy->particles, Particle, index);
        const double pt = hypot(truth->p[0], truth->p[1]);
        const double residuals[] = {
            remainder((double)t->phi[row] - atan2(truth->p[1], truth->p[0]), 2 * G_PI), t->tip[row],
            t->charge[row] / (double)t->pt[row] - truth->charge / pt,
            sinh((double)t->eta[row]) - truth->p[2] / pt, (double)t->zip[row] - truth->at[2]};
        const double variances[] = {t->var_phi[row], t->var_tip[row], t->var_qpt[row],
                                    t->var_cot[row], t->var_zip[row]};
        for (int k = 0; k < 5; k++) {
            squares[k] += residuals[k] * residuals[k] / variances[k];
        }
        assert_positive_definite(t, row);
        chi2 += (double)t->chi2[row];
    }
    for (int k = 0; k < 5; k++) {
        g_assert_cmpfloat_with_epsilon(sqrt(squares[k] / t->rows.count), 1, 0.15);
    }
    g_assert_cmpfloat_with_epsilon(chi2 / t->rows.count, 1, 0.15);
}

static void check_event(SgDevice device, const char *chain, double falloff)
{
    enum { COUNT = 300 };
    g_auto(Toy) toy = toy_new(1);
    toy_collide(&toy, COUNT, falloff);
    toy_add_noise(&toy, 500, 0, MODULES);
    g_autoptr(TestEvents) events = toy_run(&toy, chain, device);
    const SgTracksIn tracks = built(events);
    g_assert_cmpuint(tracks.rows.count, <=, COUNT);
    g_assert_cmpuint(toy_count_perfect(&toy, &tracks), >=, 0.97 * COUNT);
    assert_pulls(&toy, &tracks);
}

static void test_by_score(SgDevice device)
{
    check_event(device, CHAIN(""), 0);
}

static void test_by_hits(SgDevice device)
{
    check_event(device, CHAIN("ranking = \"hits_then_chi2\"; candidates = 5; score_window = 1000;"),
                0);
}

static void test_field_map(SgDevice device)
{
    check_event(device, CHAIN_WITH(FIELD_MAP, ""), 0.4);
}

static void test_unknown_falloff(SgDevice device)
{
    g_auto(Toy) toy = toy_new(2);
    toy_collide(&toy, 100, 0.25);
    g_autoptr(TestEvents) events =
        toy_run(&toy,
                "modules = {" TOY_FIELD
                "building = { plugin = \"building\"; uniform_field_error = 0.25; }; };"
                "keep = [ \"building\" ];",
                device);
    const SgTracksIn tracks = built(events);
    g_assert_cmpuint(toy_count_perfect(&toy, &tracks), >=, 95);
}

static void test_displaced(SgDevice device)
{
    g_auto(Toy) toy = toy_new(3);
    toy.is_exact = true;
    Particle particle = particle_of(-1, G_PI / 2, 0.5, 2);
    particle.at[0] = 1.5;
    toy_seed(&toy, toy_shoot(&toy, particle));
    assert_hits(&toy, CHAIN(""), device, "");
    g_autoptr(TestEvents) events =
        toy_run(&toy, CHAIN("beam_constraint = false; seed_score_min = -10;"), device);
    const SgTracksIn tracks = built(events);
    g_assert_cmpuint(toy_count_perfect(&toy, &tracks), ==, 1);
    g_assert_cmpint(tracks.charge[0], ==, -1);
    g_assert_cmpfloat_with_epsilon(tracks.tip[0], 1.5f, 1e-4f);
    g_assert_cmpfloat_with_epsilon(tracks.zip[0], 2.0f, 1e-4f);
    g_assert_cmpfloat_with_epsilon(tracks.pt[0], 1.0f, 1e-4f);
    g_assert_cmpfloat(tracks.cov_phi_tip[0], >, 0);
}

static void test_holes(SgDevice device)
{
    g_auto(Toy) toy = toy_new(4);
    toy.is_exact = true;
    toy.dead_layers = 1 << 4 | 1 << 5;
    toy_seed(&toy, toy_shoot(&toy, plain_particle()));
    assert_hits(&toy, CHAIN("max_holes_in_row = 2;"), device, "0 1 2 3 4 5");
    assert_hits(&toy, CHAIN("max_holes_in_row = 1;"), device, "0 1 2 3");
    assert_hits(&toy, CHAIN("max_holes = 1;"), device, "0 1 2 3");
    assert_hits(&toy, CHAIN("max_holes = 1; hits_min = 5;"), device, "");
}

static void test_inside_the_seed(SgDevice device)
{
    g_auto(Toy) toy = toy_new(5);
    toy_shoot(&toy, plain_particle());
    g_array_append_vals(toy.seeds, (const uint32_t[]){2, 4, 5}, 3);
    assert_hits(&toy, CHAIN(""), device, "0 1 2 3 4 5 6 7");
}

static void test_overlaps(SgDevice device)
{
    g_auto(Toy) toy = toy_new(6);
    toy_seed(&toy, toy_shoot(&toy, particle_of(0.02, G_PI / LADDERS, -0.4, 0)));
    g_assert_cmpuint(toy.hits->len, ==, 2 * BARRELS);
    assert_hits(&toy, CHAIN(""), device, "0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15");
    g_autoptr(TestEvents) events = toy_run(&toy, CHAIN("max_overlaps = 0;"), device);
    g_assert_cmpuint(built(events).items.count, ==, BARRELS);
}

/* The particle scatters, and a decoy lies where it would have gone. */
static void test_branching(SgDevice device)
{
    g_auto(Toy) twin = toy_new(7);
    g_auto(Toy) toy = toy_new(7);
    twin.is_exact = toy.is_exact = true;
    toy.kink = 0.003;
    toy_shoot(&twin, plain_particle());
    toy_seed(&toy, toy_shoot(&toy, plain_particle()));
    g_array_append_vals(toy.hits, toy_hit(&twin, 3), 1);
    assert_hits(&toy, CHAIN("candidates = 1; chi2_max = 12; hits_min = 3; max_holes = 0;"), device,
                "0 1 2 8");
    assert_hits(&toy, CHAIN("candidates = 2; chi2_max = 12; max_holes = 0;"), device,
                "0 1 2 3 4 5 6 7");
}

#define SHORT "hits_min = 3; score_min = 0; "

/* A kick of 40 MeV, which is 30 times the usual scattering. The final fit must allow for it too. */
static void test_kink(SgDevice device)
{
    g_auto(Toy) toy = toy_new(19);
    toy.is_exact = true;
    toy.kink = 0.02;
    toy_seed(&toy, toy_shoot(&toy, plain_particle()));
    assert_hits(&toy, CHAIN(SHORT), device, "0 1 2");
    assert_hits(&toy, CHAIN(SHORT "kink = 0.05; kink_score_min = 100;"), device, "0 1 2");
    assert_hits(&toy, CHAIN(SHORT "kink = 0.05; max_holes = 0;"), device, "0 1 2");
    g_autoptr(TestEvents) events = toy_run(&toy, CHAIN(SHORT "kink = 0.05;"), device);
    const SgTracksIn tracks = built(events);
    g_assert_cmpuint(toy_count_perfect(&toy, &tracks), ==, 1);
    g_assert_cmpfloat_with_epsilon(tracks.phi[0], 0.05f, 1e-3f);
    g_assert_cmpfloat(tracks.chi2[0], <, 0.5f);
}

/* An electron of 10 GeV keeps a fifth of its energy. */
static void test_radiation(SgDevice device)
{
    g_auto(Toy) toy = toy_new(20);
    toy.is_exact = true;
    toy.loss = 0.8;
    toy_seed(&toy, toy_shoot(&toy, particle_of(-0.1, 0.05, 0.3, 0)));
    g_autoptr(TestEvents) plain = toy_run(&toy, CHAIN(SHORT), device);
    g_assert_cmpuint(built(plain).items.count, <=, 4);
    assert_hits(&toy, CHAIN(SHORT "kink = 0.05;"), device, "0 1 2 3 4 5 6 7");
}

/* The seed's score is about 10, and the hole after it costs more. */
static void test_score_floor(SgDevice device)
{
    g_auto(Toy) toy = toy_new(21);
    toy.is_exact = true;
    toy.dead_layers = 1 << 3;
    toy_seed(&toy, toy_shoot(&toy, plain_particle()));
#define COSTLY "hits_min = 3; score_min = -100; hole_penalty = 20;"
    assert_hits(&toy, CHAIN(COSTLY "score_floor = -20;"), device, "0 1 2 3 4 5 6");
    assert_hits(&toy, CHAIN(COSTLY "score_floor = 0;"), device, "0 1 2");
}

static void test_ties(SgDevice device)
{
    g_auto(Toy) toy = toy_new(8);
    toy_seed(&toy, toy_shoot(&toy, plain_particle()));
    for (uint32_t row = 3; row < BARRELS; row++) {
        const ToyHit copy = *toy_hit(&toy, row);
        g_array_append_val(toy.hits, copy);
    }
    assert_hits(&toy, CHAIN(""), device, "0 1 2 3 4 5 6 7");
}

static void test_duplicates(SgDevice device)
{
    g_auto(Toy) toy = toy_new(9);
    toy_shoot(&toy, plain_particle());
    g_array_append_vals(toy.seeds, (const uint32_t[]){0, 1, 2, 0, 1, 2, 0, 1, 2, 3, 4, 5}, 12);
    g_autoptr(TestEvents) cleaned = toy_run(&toy, CHAIN(""), device);
    g_assert_cmpuint(built(cleaned).rows.count, ==, 1);
    g_assert_cmpuint(counts_in(cleaned).seeds[0], ==, 2);
    g_assert_cmpuint(counts_in(cleaned).duplicates[0], ==, 1);
    g_autoptr(TestEvents) uncleaned = toy_run(&toy, CHAIN("seed_max_shared = 3;"), device);
    g_assert_cmpuint(built(uncleaned).rows.count, ==, 1);
    g_assert_cmpuint(counts_in(uncleaned).duplicates[0], ==, 3);
    g_autoptr(TestEvents) all =
        toy_run(&toy, CHAIN("seed_max_shared = 3; max_shared = 1;"), device);
    g_assert_cmpuint(built(all).rows.count, ==, 4);
}

/* The second particle crosses the first one's third hit, at another slope. */
static void test_twin_seeds(SgDevice device)
{
    g_auto(Toy) toy = toy_new(17);
    toy.is_exact = true;
    toy_shoot(&toy, plain_particle());
    const double shift = toy_hit(&toy, 2)->at[2];
    toy_shoot(&toy, particle_of(0.5, 0.05, 0, shift));
    g_array_append_vals(toy.seeds, (const uint32_t[]){0, 1, 2, 2, 3, 4}, 6);
    g_autoptr(TestEvents) all = toy_run(&toy, CHAIN(""), device);
    g_assert_cmpuint(counts_in(all).seeds[0], ==, 2);
    g_autoptr(TestEvents) twins = toy_run(&toy, CHAIN("seed_twin_chi2 = 5;"), device);
    g_assert_cmpuint(counts_in(twins).seeds[0], ==, 1);
    g_array_set_size(toy.seeds, 3);
    g_array_append_vals(toy.seeds, (const uint32_t[]){8, 9, 2}, 3);
    g_autoptr(TestEvents) crossing = toy_run(&toy, CHAIN("seed_twin_chi2 = 5;"), device);
    g_assert_cmpuint(counts_in(crossing).seeds[0], ==, 2);
    g_assert_cmpuint(built(crossing).rows.count, ==, 2);
}

/* Only the final fit finds the second hit on each layer. */
static void test_score_slack(SgDevice device)
{
    g_auto(Toy) toy = toy_new(6);
    toy_seed(&toy, toy_shoot(&toy, particle_of(0.02, G_PI / LADDERS, -0.4, 0)));
    g_array_set_size(toy.hits, 6);
    assert_hits(&toy, CHAIN("score_min = 20;"), device, "");
    assert_hits(&toy, CHAIN("score_min = 20; score_slack = 20;"), device, "0 1 2 3 4 5");
    assert_hits(&toy, CHAIN("score_min = 200; score_slack = 200;"), device, "");
    assert_hits(&toy, CHAIN("score_min = 20; score_slack = 20; overlap_score_max = 1;"), device,
                "");
}

static void test_masked_seed(SgDevice device)
{
    g_auto(Toy) toy = toy_new(15);
    toy_seed(&toy, toy_shoot(&toy, plain_particle()));
    g_autoptr(TestEvents) input = toy_events_new(0);
    toy_record(&toy, input);
    SgHitMask mask;
    test_events_add(input, "used", &SgHitMask_schema, toy.hits->len, 0, &mask);
    mask.used[0] = mask.used[2] = mask.used[5] = 1;
    g_autoptr(TestEvents) events = test_run(CHAIN("mask = \"used\";"), input, device);
    const uint32_t expected[] = {0, 1, 2, 3, 4, 6, 7};
    g_assert_cmpmem(built(events).hits, built(events).items.count * sizeof *expected, expected,
                    sizeof expected);
}

static void assert_quality(const Toy *toy, const char *chain, SgDevice device, SgQuality expected)
{
    g_autoptr(TestEvents) events = toy_run(toy, chain, device);
    g_assert_cmpuint(built(events).rows.count, ==, 1);
    g_assert_cmpuint(built(events).quality[0], ==, expected);
}

static void test_qualities(SgDevice device)
{
    g_auto(Toy) toy = toy_new(16);
    toy_seed(&toy, toy_shoot(&toy, particle_of(0.001, 0.05, 0.3, 0)));
    assert_quality(&toy, CHAIN(""), device, SG_QUALITY_HIGH_PURITY);
    assert_quality(&toy, CHAIN("high_purity_score = 1000;"), device, SG_QUALITY_TIGHT);
    assert_quality(&toy, CHAIN("high_purity_score = 1000; tight_score = 1000;"), device,
                   SG_QUALITY_STRICT);

    /* Three pixel hits cannot measure such a pT. */
    g_array_set_size(toy.hits, 3);
    assert_quality(&toy, CHAIN("hits_min = 3; score_min = 0; high_purity_score = -10;"), device,
                   SG_QUALITY_LOOSE);
}

static void test_track_chi2(SgDevice device)
{
    g_auto(Toy) toy = toy_new(23);
    toy_seed(&toy, toy_shoot(&toy, plain_particle()));
    g_autoptr(TestEvents) events = toy_run(&toy, CHAIN(""), device);
    const double chi2 = built(events).chi2[0];
    g_autofree char *above = g_strdup_printf(CHAIN("track_chi2_max = %f;"), 1.01 * chi2);
    g_autofree char *below = g_strdup_printf(CHAIN("track_chi2_max = %f;"), 0.99 * chi2);
    assert_hits(&toy, above, device, "0 1 2 3 4 5 6 7");
    assert_hits(&toy, below, device, "");
}

static void test_sizes(SgDevice device)
{
    static const int counts[] = {7, 0, 8, 9, 1, 15, 16, 0, 17, 127, 128, 129};
    g_autoptr(TestEvents) input = toy_events_new(0);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        g_auto(Toy) toy = toy_new(10);
        toy_collide(&toy, counts[i], 0);
        toy_add_noise(&toy, i == 1 ? 1 : 0, 0, MODULES);
        toy_record(&toy, input);
    }
    g_autoptr(TestEvents) events =
        test_run(CHAIN("chi2_max = 50; seed_score_min = -20;"), input, device);
    for (uint32_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        g_assert_cmpuint(test_events_rows(events, "building", i), ==, counts[i]);
    }
}

static void test_crowded(SgDevice device)
{
    enum { FIRST = 70000 };
    g_auto(Toy) toy = toy_new(11);
    toy_add_noise(&toy, FIRST, BARRELS * LADDERS, MODULES);
    toy_seed(&toy, toy_shoot(&toy, plain_particle()));
    assert_hits(&toy, CHAIN(""), device, "70000 70001 70002 70003 70004 70005 70006 70007");
}

static void test_degenerate(SgDevice device)
{
    g_auto(Toy) toy = toy_new(12);
    toy.is_exact = true;
    toy_seed(&toy, toy_shoot(&toy, particle_of(1e-4, 0, 0, 0)));
    toy_seed(&toy, toy_shoot(&toy, particle_of(1e-12, G_PI / 2, 0, 0)));
    const ToyHit origin = {0, {0, 0, 0}, NOISE};
    g_array_append_val(toy.hits, origin);
    g_array_append_vals(toy.seeds, (const uint32_t[]){3, 3, 3, 2, 1, 0, 16, 1, 2, 16, 16, 16}, 12);
    g_autoptr(TestEvents) input = toy_events_new(0);
    toy_record(&toy, input);
    const SgHits exact = toy_record(&toy, input);
    memset(exact.var_x, 0, toy.hits->len * sizeof(float));
    memset(exact.var_y, 0, toy.hits->len * sizeof(float));
    g_autoptr(TestEvents) events = test_run(CHAIN(""), input, device);
    for (uint32_t event = 0; event < 2; event++) {
        const SgTracksIn tracks = tracks_in(events, "building", event);
        g_assert_cmpuint(tracks.rows.count, ==, 2);
        g_assert_cmpuint(toy_count_perfect(&toy, &tracks), ==, 2);
        g_assert_cmpfloat_with_epsilon(tracks.pt[0], 1e4f, 1e2f);
        g_assert_cmpfloat(tracks.pt[1], >, 1e5f);
        g_assert_true(sg_is_finite(tracks.pt[1]));
        assert_positive_definite(&tracks, 0);
        assert_positive_definite(&tracks, 1);
    }
}

/* Tilted modules leave gaps, so a particle counts only if it has hits enough to be followed. */
static void check_barrel_pulls(SgDevice device, double qpt, double tilt)
{
    enum { COUNT = 300 };
    g_auto(Toy) toy = toy_new(14);
    toy.tilt = tilt;
    while (toy.seeds->len < 3 * COUNT) {
        const double phi = g_rand_double_range(toy.random, -G_PI, G_PI);
        const double cot = g_rand_double_range(toy.random, -0.8, 0.8);
        const uint32_t first =
            toy_shoot(&toy, particle_of(toy.seeds->len % 2 ? qpt : -qpt, phi, cot, 0));
        if (toy.hits->len - first >= BARRELS - 2) {
            toy_seed(&toy, first);
        } else {
            g_array_set_size(toy.hits, first);
        }
    }
    g_autoptr(TestEvents) events = toy_run(&toy, CHAIN(""), device);
    const SgTracksIn tracks = built(events);
    g_assert_cmpuint(tracks.rows.count, <=, COUNT);
    g_assert_cmpuint(toy_count_perfect(&toy, &tracks), >=, 0.97 * COUNT);
    assert_pulls(&toy, &tracks);
}

/* The disks have strips of `length` cm, and a hit lies at its strip's middle. Particles do not
 * scatter, and the coordinate across the strips is exact, so only the coarse one moves the pT, and
 * by little. */
static void check_strips(SgDevice device, double length, double qpt_tolerance)
{
    enum { COUNT = 20 };
    const double qpt = 0.2;
    g_auto(Toy) toy = toy_new(18);
    toy.is_exact = true;
    for (int k = 0; k < COUNT; k++) {
        toy_seed(&toy,
                 toy_shoot(&toy, particle_of(k % 2 ? qpt : -qpt, 0.314 * k, 2.6 + 0.1 * k, 0)));
    }
    g_autoptr(TestEvents) input = toy_events_new(0);
    const SgHits hits = toy_record(&toy, input);
    for (uint32_t row = 0; row < toy.hits->len; row++) {
        const ToyModule module = toy_module(hits.module[row], 0);
        const double *at = toy_hit(&toy, row)->at;
        const double v =
            (at[0] - module.centre[0]) * module.v[0] + (at[1] - module.centre[1]) * module.v[1];
        const double from_edge = v + module.half_v;
        const double shift = (floor(from_edge / length) + 0.5) * length - from_edge;
        if (module.layer >= BARRELS) {
            hits.x[row] = (float)(at[0] + shift * module.v[0]);
            hits.y[row] = (float)(at[1] + shift * module.v[1]);
            hits.var_y[row] = (float)(length * length / 12);
        }
    }
    g_autoptr(TestEvents) events = test_run(CHAIN(""), input, device);
    const SgTracksIn tracks = built(events);
    g_assert_cmpuint(tracks.rows.count, ==, COUNT);
    for (uint32_t row = 0; row < COUNT; row++) {
        g_assert_cmpfloat_with_epsilon((double)tracks.pt[row] * qpt, 1, qpt_tolerance);
    }
    g_assert_cmpuint(toy_count_perfect(&toy, &tracks), ==, COUNT);
}

static void test_long_strips(SgDevice device)
{
    check_strips(device, 14, 5e-3);
}

/* The module bounds the window then, and tracks near the strips' ends must still find them. */
static void test_whole_strips(SgDevice device)
{
    check_strips(device, 56, 2e-2);
}

/* The strips of the disks are turned by 0.2 rad within their modules, and each hit lies 3 cm along
 * its strip from the track. Two events, since on a GPU they share a warp. */
static void test_turned_strips(SgDevice device)
{
    enum { COUNT = 20 };
    const double along_u = sin(0.2), along_v = cos(0.2), var_along = 9, qpt = 0.2;
    g_auto(Toy) toy = toy_new(22);
    toy.is_exact = true;
    g_autoptr(TestEvents) input = toy_events_new(0);
    for (int event = 0; event < 2; event++) {
        for (int k = 0; k < COUNT; k++) {
            const double phi = 0.157 * (2 * k + event);
            toy_seed(&toy, toy_shoot(&toy, particle_of(qpt, phi, 2.6 + 0.1 * k, 0)));
        }
        const SgHits hits = toy_record(&toy, input);
        SgHitErrors errors;
        test_events_add(input, "hits.errors", &SgHitErrors_schema, toy.hits->len, 0, &errors);
        for (uint32_t row = 0; row < toy.hits->len; row++) {
            const ToyModule module = toy_module(hits.module[row], 0);
            const bool is_strip = module.layer >= BARRELS;
            errors.is_strip[row] = is_strip;
            errors.along_u[row] = is_strip ? (float)along_u : 0;
            errors.along_v[row] = is_strip ? (float)along_v : 1;
            errors.var_across[row] = hits.var_x[row];
            errors.var_along[row] = is_strip ? (float)var_along : hits.var_y[row];
            if (is_strip) {
                hits.x[row] += (float)(3 * (along_u * module.u[0] + along_v * module.v[0]));
                hits.y[row] += (float)(3 * (along_u * module.u[1] + along_v * module.v[1]));
                hits.var_x[row] += (float)(var_along * along_u * along_u);
                hits.var_y[row] = (float)(var_along * along_v * along_v);
            }
        }
    }
    g_autoptr(TestEvents) events = test_run(CHAIN(""), input, device);
    g_autoptr(TestEvents) projected = test_run(CHAIN("errors = \"\";"), input, device);
    const SgTracksIn tracks = tracks_in(events, "building", 1);
    g_assert_cmpuint(toy_count_perfect(&toy, &tracks), ==, 2 * COUNT);
    for (uint32_t row = 0; row < tracks.rows.count; row++) {
        g_assert_cmpfloat_with_epsilon((double)tracks.pt[row] * qpt, 1, 5e-3);
    }
    g_assert_cmpfloat(built(events).var_qpt[COUNT - 1], <,
                      0.5f * built(projected).var_qpt[COUNT - 1]);
}

static void test_10_tev(SgDevice device)
{
    check_barrel_pulls(device, 1e-4, 0);
}

static void test_tilted_modules(SgDevice device)
{
    check_barrel_pulls(device, 0.5, G_PI / 4);
}

static void test_refusals(SgDevice device)
{
    g_auto(Toy) toy = toy_new(13);
    toy_collide(&toy, 1, 0);
    g_autoptr(TestEvents) input = toy_events_new(0);
    toy_record(&toy, input);
    SgHitMask mask;
    test_events_add(input, "short", &SgHitMask_schema, 1, 0, &mask);
    test_assert_refused(CHAIN("mask = \"short\";"), input, device, SG_FAILED,
                        "*has 1 rows, but needs one for each of the*hits*");
    test_assert_refused(CHAIN_WITH("", ""), input, device, SG_INVALID, "*neither*field*");
    test_assert_refused(CHAIN("ranking = \"scor\";"), input, device, SG_INVALID, "*score*");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    test_add_on_both_devices("/building/by-score", test_by_score);
    test_add_on_both_devices("/building/by-hits-then-chi2", test_by_hits);
    test_add_on_both_devices("/building/field-map", test_field_map);
    test_add_on_both_devices("/building/unknown-falloff", test_unknown_falloff);
    test_add_on_both_devices("/building/displaced", test_displaced);
    test_add_on_both_devices("/building/holes", test_holes);
    test_add_on_both_devices("/building/inside-the-seed", test_inside_the_seed);
    test_add_on_both_devices("/building/overlaps", test_overlaps);
    test_add_on_both_devices("/building/branching", test_branching);
    test_add_on_both_devices("/building/kink", test_kink);
    test_add_on_both_devices("/building/radiation", test_radiation);
    test_add_on_both_devices("/building/score-floor", test_score_floor);
    test_add_on_both_devices("/building/ties", test_ties);
    test_add_on_both_devices("/building/duplicates", test_duplicates);
    test_add_on_both_devices("/building/twin-seeds", test_twin_seeds);
    test_add_on_both_devices("/building/score-slack", test_score_slack);
    test_add_on_both_devices("/building/masked-seed", test_masked_seed);
    test_add_on_both_devices("/building/qualities", test_qualities);
    test_add_on_both_devices("/building/track-chi2", test_track_chi2);
    test_add_on_both_devices("/building/sizes", test_sizes);
    test_add_on_both_devices("/building/crowded", test_crowded);
    test_add_on_both_devices("/building/degenerate", test_degenerate);
    test_add_on_both_devices("/building/long-strips", test_long_strips);
    test_add_on_both_devices("/building/whole-strips", test_whole_strips);
    test_add_on_both_devices("/building/turned-strips", test_turned_strips);
    test_add_on_both_devices("/building/10-tev", test_10_tev);
    test_add_on_both_devices("/building/tilted-modules", test_tilted_modules);
    test_add_on_both_devices("/building/refusals", test_refusals);
    return g_test_run();
}

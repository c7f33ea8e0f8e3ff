#include "tests/plugins/tracking/tracks/candidates.h"

#include <sagitta/schemas/geometry.h>
#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/track_scores.h>

#include <string.h>

uint32_t candidate_length(const Candidate *candidate)
{
    uint32_t length = 0;
    while (length < MAX_HITS && candidate->hits[length] != 0) {
        length++;
    }
    return length;
}

TestEvents *candidate_events_new(void)
{
    TestEvents *events = test_events_new();
    SgGeometry geometry;
    test_events_add(events, "geometry", &SgGeometry_schema, N_LAYERS, 0, &geometry);
    for (uint32_t module = 0; module < N_LAYERS; module++) {
        geometry.layer[module] = module;
    }
    return events;
}

/* Columns that no cut reads get values that tell the rows, and the columns, apart. */
static void fill_row(const SgTracks *tracks, uint32_t row, const Candidate *candidate, uint32_t tag)
{
    tracks->n_hits[row] = candidate_length(candidate);
    tracks->pt[row] = candidate->pt == 0.0f ? 2.0f : candidate->pt;
    tracks->eta[row] = candidate->eta;
    tracks->tip[row] = candidate->tip;
    tracks->zip[row] = candidate->zip;
    tracks->chi2[row] = candidate->chi2;
    tracks->charge[row] = candidate->is_negative ? -1 : 1;
    tracks->quality[row] = candidate->quality;
    tracks->var_qpt[row] = 1e-4f;
    tracks->var_cot[row] = 1e-4f;
    float *const others[] = {tracks->phi,         tracks->var_phi, tracks->cov_phi_tip,
                             tracks->cov_phi_qpt, tracks->var_tip, tracks->cov_tip_qpt,
                             tracks->cov_cot_zip, tracks->var_zip};
    for (uint32_t k = 0; k < G_N_ELEMENTS(others); k++) {
        others[k][row] = (float)(10 * tag + k);
    }
}

/* With `as_result`, only the expected candidates, with their expected quality. */
static void add_tracks(TestEvents *events, const char *label, const Candidate *candidates,
                       uint32_t count, bool as_result)
{
    uint32_t n_rows = 0;
    uint32_t n_items = 0;
    for (uint32_t k = 0; k < count; k++) {
        if (!as_result || candidates[k].expected != DROPPED) {
            n_rows++;
            n_items += candidate_length(&candidates[k]);
        }
    }
    SgTracks tracks;
    test_events_add(events, label, &SgTracks_schema, n_rows, n_items, &tracks);
    for (uint32_t k = 0, row = 0, item = 0; k < count; k++) {
        if (!as_result || candidates[k].expected != DROPPED) {
            fill_row(&tracks, row, &candidates[k], k);
            tracks.quality[row] = as_result ? candidates[k].expected : candidates[k].quality;
            memcpy(tracks.hits + item, candidates[k].hits, tracks.n_hits[row] * sizeof(uint32_t));
            item += tracks.n_hits[row++];
        }
    }
}

void add_candidates(TestEvents *events, const Candidate *candidates, uint32_t count)
{
    test_events_next(events);
    add_tracks(events, "fit", candidates, count, false);
    SgSchema of_fit = SgTrackScores_schema;
    of_fit.rows_of = "fit";
    SgTrackScores scores;
    test_events_add(events, "scores", &of_fit, count, 0, &scores);
    uint32_t n_hits = 0;
    for (uint32_t row = 0; row < count; row++) {
        scores.score[row] = candidates[row].score;
        for (uint32_t k = 0; k < MAX_HITS; k++) {
            n_hits = MAX(n_hits, candidates[row].hits[k] + 1);
        }
    }
    SgHits hits;
    test_events_add(events, "hits", &SgHits_schema, n_hits, 0, &hits);
    for (uint32_t hit = 0; hit < n_hits; hit++) {
        hits.module[hit] = hit % N_LAYERS;
    }
}

void assert_verdicts(const TestEvents *result, uint32_t event, const Candidate *candidates,
                     uint32_t count)
{
    SgTracksIn tracks;
    test_events_view(result, "tracks", event, &SgTracks_schema, &tracks);
    g_autofree Candidate *judged = g_memdup2(candidates, count * sizeof *candidates);
    for (uint32_t k = 0, row = 0; k < count; k++) {
        const bool is_kept = row < tracks.rows.count && tracks.phi[row] == (float)(10 * k);
        const uint8_t quality = is_kept ? tracks.quality[row++] : DROPPED;
        judged[k].expected = quality;
        if (candidates[k].expected == KEPT ? quality < LOOSE : quality != candidates[k].expected) {
            g_error("candidate %u of event %u has quality %u, not %u", k, event, quality,
                    candidates[k].expected);
        }
    }
    g_autoptr(TestEvents) expected = test_events_new();
    test_events_next(expected);
    add_tracks(expected, "tracks", judged, count, true);
    test_assert_same_product(result, event, expected, 0, "tracks");
}

char *chain_of(const char *plugin, const char *settings)
{
    return g_strdup_printf(
        "modules = { tracks = { plugin = \"%s\"; %s }; };\nkeep = [\"tracks\"];\n", plugin,
        settings);
}

void check_candidates(const char *plugin, const char *settings, SgDevice device,
                      const Candidate *candidates, uint32_t count)
{
    g_autoptr(TestEvents) input = candidate_events_new();
    add_candidates(input, candidates, count);
    g_autofree char *chain = chain_of(plugin, settings);
    g_autoptr(TestEvents) result = test_run(chain, input, device);
    assert_verdicts(result, 0, candidates, count);
}

void check_refused(const char *plugin, const char *settings, const char *pattern)
{
    g_autoptr(TestEvents) input = candidate_events_new();
    add_candidates(input, NULL, 0);
    g_autofree char *chain = chain_of(plugin, settings);
    test_assert_refused(chain, input, SG_DEVICE_CPU, SG_INVALID, pattern);
}

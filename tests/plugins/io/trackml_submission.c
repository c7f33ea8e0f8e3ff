/* The writer of TrackML submissions. */
#include "tests/support/trackers.h"

#include <sagitta/schemas/hits.h>
#include <sagitta/schemas/tracks.h>

#include <string.h>

typedef struct {
    SgHitsIn hits;
    SgTracks tracks;
} TwoTracks;

/* They share hit 2, and leave hit 5. */
static SgStatus make_two_tracks(void *module, SgCall *call)
{
    static const uint32_t members[] = {0, 1, 2, 2, 3, 4};
    SgTracks *tracks = &((TwoTracks *)module)->tracks;
    if (!sg_resize(call, &tracks->rows, 2) || !sg_resize(call, &tracks->items, 6)) {
        return call->status;
    }
    tracks->n_hits[0] = tracks->n_hits[1] = 3;
    memcpy(tracks->hits, members, sizeof members);
    return SG_OK;
}

static const SgPort inputs[] = {SG_INPUT(TwoTracks, hits, SgHits, .help = "Six or more"), {0}};
static const SgPort outputs[] = {SG_OUTPUT(TwoTracks, tracks, SgTracks, .help = "Two"), {0}};
static const SgPlugin two_tracks =
    SG_PLUGIN_TABLE(TwoTracks, .name = "two_tracks", .help = "Fixed tracks", .inputs = inputs,
                    .outputs = outputs, .produce_cpu = make_two_tracks);

static SgError submit(const char *folder, const char *output, const char *const *keep)
{
    SgError error = {0};
    SgChain *chain =
        sg_chain_parse("modules = { tracks = { plugin = \"two_tracks\"; }; };\n", "test", &error);
    sg_chain_add_plugin(chain, &two_tracks, NULL);
    SgOptions options = SG_OPTIONS_INIT;
    options.inputs = SG_NAMES(folder);
    options.output = output;
    options.keep = keep;
    SgJob *job = sg_job_open(chain, &options, &error);
    for (const SgBatch *batch; job && (error.status = sg_job_next(job, &batch, &error)) == SG_OK;) {
        sg_job_release(job, batch);
    }
    sg_job_close(job);
    sg_chain_close(chain);
    return error;
}

static char *folder_with_event(void)
{
    g_autoptr(GString) hits = g_string_new("hit_id,x,y,z,volume_id,layer_id,module_id\n");
    for (int id = 60; id > 0; id -= 10) {
        g_string_append_printf(hits, "%d,30,2,-%d,8,4,1\n", id, id);
    }
    char *folder = new_folder();
    write_file(folder, "detectors.csv", TRACKML_DETECTOR);
    write_file(folder, "event000000042-hits.csv", hits->str);
    return folder;
}

static void assert_submission(const char *path)
{
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_assert_cmpstr(text, ==,
                    "event_id,hit_id,track_id\n42,60,1\n42,50,1\n42,40,1\n42,30,2\n42,20,2\n"
                    "42,10,0\n");
}

static void test_every_hit_once(void)
{
    g_autofree char *folder = folder_with_event();
    g_autofree char *output = g_build_filename(folder, "submission.csv", NULL);
    test_assert_mentions(submit(folder, output, SG_NAMES("tracks")).message, "keep 'hits' too");
    test_assert_mentions(submit(folder, output, SG_NAMES("hits")).message, "needs tracks");
    g_assert_cmpint(submit(folder, output, SG_NAMES("tracks", "hits")).status, ==, SG_END);
    assert_submission(output);
}

static void test_stopped_early(void)
{
    g_autofree char *folder = folder_with_event();
    write_file(folder, "event000000043-hits.csv", "damaged\n");
    g_autofree char *output = g_build_filename(folder, "submission.csv", NULL);
    g_autofree char *partial = g_strconcat(output, ".partial", NULL);
    g_assert_cmpint(submit(folder, output, SG_NAMES("hits", "tracks")).status, ==, SG_FAILED);
    g_assert_false(g_file_test(output, G_FILE_TEST_EXISTS));
    assert_submission(partial);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/submission/every-hit-once", test_every_hit_once);
    g_test_add_func("/submission/stopped-early", test_stopped_early);
    return g_test_run();
}

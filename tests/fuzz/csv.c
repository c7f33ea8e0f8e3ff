/* The input is a byte that picks a reader, a byte that picks how its tables are stored, and the
 * tables, separated by form feeds. */
#include "fuzz.h"

#include "tests/plugins/io/tables.h"

#include <gio/gio.h>

enum { N_SAMPLES = G_N_ELEMENTS(table_samples) };
enum { GZIP = 1, CUT_SHORT = 2, UTF16 = 4, AS_FOLDER = 8, ADD_REPEATS = 16, SKIP = 32 };

static char *folders[N_SAMPLES];

void fuzz_set_up(void)
{
    for (int k = 0; k < N_SAMPLES; k++) {
        const TableSample *sample = &table_samples[k];
        folders[k] = test_data_directory(sample->name);
        g_autoptr(GString) seed = g_string_new_len((char[]){(char)k, 0}, 2);
        for (int t = 0; t < MAX_SAMPLE_TABLES && sample->tables[t].name; t++) {
            g_string_append_printf(seed, "%s\f", sample->tables[t].text);
        }
        fuzz_add_seed(seed->str, seed->len);
        g_strdelimit(seed->str + 2, ",", ';');
        g_strdelimit(seed->str + 2, ".", ',');
        fuzz_add_seed(seed->str, seed->len);
    }
}

static void write_table(const char *folder, const char *name, const char *text, size_t size,
                        uint8_t flags)
{
    g_autofree char *stored = NULL;
    gsize stored_size = size;
    if (flags & UTF16) {
        stored = g_convert(text, (gssize)size, "UTF-16", "LATIN1", NULL, &stored_size, NULL);
    } else if (flags & GZIP) {
        g_autoptr(GZlibCompressor) gzip = g_zlib_compressor_new(G_ZLIB_COMPRESSOR_FORMAT_GZIP, 1);
        const size_t room = 2 * size + 100;
        gsize taken = 0;
        stored = g_malloc(room);
        g_converter_convert(G_CONVERTER(gzip), text, size, stored, room, G_CONVERTER_INPUT_AT_END,
                            &taken, &stored_size, NULL);
    }
    const bool is_cut = stored && stored_size > 0 && (flags & CUT_SHORT);
    fuzz_write(folder, name, stored ? stored : text, stored_size - is_cut);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2) {
        return 0;
    }
    const TableSample *sample = &table_samples[data[0] % N_SAMPLES];
    const char *folder = folders[data[0] % N_SAMPLES];
    const uint8_t flags = data[1];
    const char *at = (const char *)data + 2, *const end = (const char *)data + size;
    for (int t = 0; t < MAX_SAMPLE_TABLES && sample->tables[t].name; t++) {
        const char *stop = at ? memchr(at, '\f', (size_t)(end - at)) : NULL;
        if (at) {
            write_table(folder, sample->tables[t].name, at, (size_t)((stop ? stop : end) - at),
                        flags);
        } else {
            fuzz_write(folder, sample->tables[t].name, NULL, 0);
        }
        at = stop ? stop + 1 : NULL;
    }
    g_autoptr(GString) chain = g_string_new(sample->chain);
    g_string_replace(chain, "%s", folder, 1);
    if (flags & ADD_REPEATS) {
        g_string_replace(chain, "\"calo_table\";", "\"calo_table\"; repeats = \"add\";", 1);
    }
    g_autofree char *input = g_build_filename(folder, flags & AS_FOLDER ? "" : sample->input, NULL);
    SgOptions options = fuzz_options();
    options.skip_failed_events = flags & SKIP;
    fuzz_run(chain->str, input, options);
    return 0;
}

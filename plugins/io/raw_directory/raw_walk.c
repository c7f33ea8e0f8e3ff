#include "plugins/io/raw_directory/raw_walk.h"

#include <sagitta/schemas/raw.h>

#include <inttypes.h>

static void pass_record_header(RawWalk *walk, uint32_t n_feds)
{
    if (n_feds > SG_MAX_FED_ID + 1) {
        walk->fault = g_strdup_printf(
            "%u FEDs are more than exist; the file is damaged, or not raw data", n_feds);
        return;
    }
    walk->place += sizeof n_feds;
    walk->feds_left = n_feds;
}

static void pass_fed(RawWalk *walk, uint32_t id, uint32_t size)
{
    if (id > SG_MAX_FED_ID) {
        walk->fault = g_strdup_printf("FED id %u is above %u; the file is damaged, or not raw data",
                                      id, SG_MAX_FED_ID);
        return;
    }
    walk->place += sizeof id;
    const uint64_t rest = walk->file_size - walk->place - sizeof size;
    if (size > rest) {
        walk->fault = g_strdup_printf("FED %u has a size of %u bytes, but only %" PRIu64
                                      " follow; the file is cut short or damaged",
                                      id, size, rest);
    } else if (size % sizeof(uint64_t) != 0) {
        walk->fault = g_strdup_printf("FED %u has a size of %u bytes, which is not a multiple of 8",
                                      id, size);
    } else {
        walk->place += sizeof size + size;
        walk->feds_left--;
    }
}

void raw_walk_through(RawWalk *walk, const void *bytes, uint64_t begin, uint64_t end)
{
    while (!walk->fault && raw_walk_header_end(walk) <= end) {
        const uint32_t *words = (const uint32_t *)bytes + (walk->place - begin) / sizeof *words;
        if (walk->feds_left == 0) {
            pass_record_header(walk, words[0]);
        } else {
            pass_fed(walk, words[0], words[1]);
        }
        if (!walk->fault && walk->feds_left == 0) {
            g_array_append_val(walk->ends, walk->place);
        }
    }
}

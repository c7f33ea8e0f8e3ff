/* Moving through an input without decoding it. */
#include "input.h"

/* Places noted while counting, from which a shard's start is quickly reached. */
typedef struct {
    InputPlace places[256];
    uint32_t count;
    uint64_t stride;
} Milestones;

static void note_place(Milestones *milestones, InputPlace place)
{
    if (place.position < milestones->places[milestones->count - 1].position + milestones->stride) {
        return;
    }
    if (milestones->count == G_N_ELEMENTS(milestones->places)) {
        milestones->count /= 2;
        milestones->stride *= 2;
        for (size_t i = 0; i < milestones->count; i++) {
            milestones->places[i] = milestones->places[2 * i];
        }
    }
    milestones->places[milestones->count++] = place;
}

/* Goes on to `position` in the current source, or returns SG_END at its end. A fault within an
 * event is left to the job that takes the event. */
static SgStatus pass_over(Input *input, uint64_t position, Milestones *milestones, SgError *error)
{
    InputPlace *place = &input->place;
    if (place->event == 0) {
        uint64_t n_events = position - place->position;
        if (source_seek(input->current, &n_events, 0, error)) {
            return error->status;
        }
        place_advance(place, n_events, 0);
    }
    while (place->position < position) {
        EventLabel label = {place->position, place->position};
        const SgStatus status = source_read(input->current, NULL, 1, NULL, &label, error);
        if (status == SG_END || (status != SG_OK && !label.status)) {
            return status;
        }
        place_advance(place, 1, label.bookmark);
        if (milestones) {
            note_place(milestones, *place);
        }
    }
    return SG_OK;
}

/* Stops early at the end of all inputs. */
static SgStatus advance(Input *input, uint64_t position, Milestones *milestones, SgError *error)
{
    SgStatus status = SG_OK;
    while (status == SG_OK && (status = pass_over(input, position, milestones, error)) == SG_END) {
        status = input_switch(input, input->place.input + 1, error);
        if (status == SG_OK && milestones) {
            note_place(milestones, input->place);
        }
    }
    return status == SG_END ? SG_OK : status;
}

static SgStatus seek_from(Input *input, InputPlace known, uint64_t position, SgError *error)
{
    const bool is_fresh =
        input->current && input->place.input == known.input && input->place.event == 0;
    input->end.status = SG_OK;
    input->place.position = known.position - known.event;
    SgStatus status = is_fresh ? SG_OK : input_switch(input, known.input, error);
    uint64_t n_events = known.bookmark ? known.event : 0;
    if (status == SG_OK &&
        (status = source_seek(input->current, &n_events, known.bookmark, error)) == SG_OK) {
        place_advance(&input->place, n_events, n_events == known.event ? known.bookmark : 0);
        status = advance(input, position, NULL, error);
    }
    if (status <= SG_END && (status == SG_END || input->place.position != position)) {
        return error_set(error, SG_FAILED, "%s has fewer events than it had before",
                         input->first->name);
    }
    return status;
}

SgStatus input_seek(Input *input, InputPlace place, SgError *error)
{
    return seek_from(input, place, place.position, error);
}

/* Exact, although the product may need 96 bits. */
static uint64_t shard_start(uint64_t n_events, uint64_t shard, uint64_t n_shards)
{
    return n_events / n_shards * shard + n_events % n_shards * shard / n_shards;
}

SgStatus input_choose_shard(Input *input, uint32_t shard, uint32_t n_shards, SgError *error)
{
    Milestones milestones = {.count = 1, .stride = 1};
    if (input_seek(input, (InputPlace){0}, error) ||
        advance(input, input->max_events, &milestones, error)) {
        return error_prefix(error, "cannot count the events to share: ");
    }
    input->start = shard_start(input->place.position, shard, n_shards);
    input->stop = shard_start(input->place.position, (uint64_t)shard + 1, n_shards);
    while (milestones.places[milestones.count - 1].position > input->start) {
        milestones.count--;
    }
    return seek_from(input, milestones.places[milestones.count - 1], input->start, error);
}

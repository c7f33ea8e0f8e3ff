/* Moving through an input without decoding it. */
#include "input.h"

#include <inttypes.h>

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

/* A fault within an event is left to the job that takes the event. */
static SgStatus pass_event(Input *input, EventLabel *label, SgError *error)
{
    *label = (EventLabel){input->place.position, input->place.position};
    const SgStatus status = source_read(input->current, NULL, 1, NULL, label, error);
    if (status != SG_OK && !(is_failure(status) && label->status)) {
        return status;
    }
    place_advance(&input->place, 1, label->bookmark);
    return SG_OK;
}

SgStatus input_pass_event(Input *input, EventLabel *label, SgError *error)
{
    SgStatus status = input->current ? SG_OK : SG_END;
    while (status == SG_OK && (status = pass_event(input, label, error)) == SG_END) {
        status = input_switch(input, input->place.input + 1, error);
    }
    return status;
}

/* Goes as near to `position` as the current source can without reading. */
static SgStatus leap(Input *input, uint64_t position, uint64_t bookmark, SgError *error)
{
    InputPlace *place = &input->place;
    const uint64_t first = place->position - place->event;
    if (source_seek(input->current, position - first, bookmark, error)) {
        return error->status;
    }
    const uint64_t event = input->current->next_event;
    if (event != place->event) {
        *place = (InputPlace){first + event, place->input, event,
                              first + event == position ? bookmark : 0};
    }
    return SG_OK;
}

/* Goes on to `position` in the current source, or returns SG_END at its end. */
static SgStatus pass_over(Input *input, uint64_t position, Milestones *milestones, SgError *error)
{
    SgStatus status = leap(input, position, 0, error);
    for (EventLabel label; status == SG_OK && input->place.position < position;) {
        status = pass_event(input, &label, error);
        if (milestones && status == SG_OK) {
            note_place(milestones, input->place);
        }
    }
    return status;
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
    SgStatus status = SG_OK;
    input->end.status = SG_OK;
    if (!input->current || input->place.input != known.input ||
        !source_can_reach(input->current, known.event)) {
        input->place.position = known.position - known.event;
        status = input_switch(input, known.input, error);
    }
    if (status == SG_OK && known.bookmark) {
        status = leap(input, known.position, known.bookmark, error);
    }
    status = status ? status : advance(input, position, NULL, error);
    if (status <= SG_END && (status == SG_END || input->place.position != position)) {
        return error_set(error, SG_FAILED, "%s has fewer events than it had before",
                         input->first->name);
    }
    return status;
}

SgStatus input_seek(Input *input, InputPlace place, SgError *error)
{
    joins_forget_matches(input);
    return seek_from(input, place, place.position, error);
}

/* ---- Picked events ---- */

static SgStatus refuse_id(const Input *input, uint64_t id, SgStatus status, SgError *error)
{
    return error_set(error, status, "--event-ids: %s%s has no event with the id %" PRIu64 "%s",
                     input->first->name, input->keeps_ids ? "" : ", with the other inputs,", id,
                     input->max_events < UINT64_MAX ? " within --events" : "");
}

/* An event file has ids of its own, in any order. */
static SgStatus pick_by_stored_id(Input *input, SgError *error)
{
    g_autoptr(GHashTable) missing = g_hash_table_new(g_int64_hash, g_int64_equal);
    uint64_t *ids = (uint64_t *)input->event_ids->data;
    for (guint i = 0; i < input->event_ids->len; i++) {
        g_hash_table_add(missing, &ids[i]);
    }
    SgStatus status = SG_OK;
    while (status == SG_OK && g_hash_table_size(missing) > 0 &&
           input->place.position < input->max_events) {
        const InputPlace place = input->place;
        EventLabel label;
        status = input_pass_event(input, &label, error);
        g_array_append_vals(input->picks, &place,
                            status == SG_OK && g_hash_table_remove(missing, &label.id));
    }
    for (guint i = 0; !is_failure(status) && i < input->event_ids->len; i++) {
        if (g_hash_table_contains(missing, &ids[i])) {
            return refuse_id(input, ids[i], SG_INVALID, error);
        }
    }
    return is_failure(status) ? status : SG_OK;
}

/* Whether a live input has the event shows only later. */
static SgStatus pick_by_position(Input *input, uint64_t id, SgError *error)
{
    InputPlace place = {id, 0, id};
    SgStatus status = id < input->max_events ? SG_OK : SG_END;
    if (status == SG_OK && !input_is_live(input) &&
        (status = advance(input, id, NULL, error)) == SG_OK) {
        place = input->place;
        EventLabel label;
        status = input_pass_event(input, &label, error);
    }
    g_array_append_val(input->picks, place);

    return status == SG_END ? refuse_id(input, id, SG_INVALID, error) : status;
}

SgStatus input_start(Input *input, SgError *error)
{
    if (input->event_ids) {
        input->picks = g_array_new(FALSE, FALSE, sizeof(InputPlace));
        const bool has_stored_ids = input->keeps_ids && input->first->provenance;
        SgStatus status = has_stored_ids ? pick_by_stored_id(input, error) : SG_OK;
        for (guint i = 0; !has_stored_ids && status == SG_OK && i < input->event_ids->len; i++) {
            status = pick_by_position(input, g_array_index(input->event_ids, uint64_t, i), error);
        }
        if (status != SG_OK) {
            return status;
        }
    }
    return joins_start(input, error) ? error->status : input_seek(input, (InputPlace){0}, error);
}

static InputPlace pick_at(const Input *input, guint index)
{
    return g_array_index(input->picks, InputPlace, index);
}

SgStatus input_reach_pick(Input *input, SgError *error)
{
    guint next = 0;
    for (guint end = input->picks->len; next < end;) {
        const guint middle = (next + end) / 2;
        if (pick_at(input, middle).position < input->place.position) {
            next = middle + 1;
        } else {
            end = middle;
        }
    }
    if (next == input->picks->len || pick_at(input, next).position >= input->stop) {
        return SG_END;
    }
    const InputPlace pick = pick_at(input, next);
    if (!input_is_live(input)) {
        return seek_from(input, pick, pick.position, error);
    }
    const SgStatus status = pass_over(input, pick.position, NULL, error);
    return status == SG_END ? refuse_id(input, pick.position, SG_FAILED, error) : status;
}

SgStatus input_check_end(const Input *input, SgError *error)
{
    const guint n_picks = input->picks ? input->picks->len : 0;
    if (n_picks > 0 && input->place.position <= pick_at(input, n_picks - 1).position) {
        return refuse_id(input, input->place.position, SG_FAILED, error);
    }
    return joins_check_matched(input, error);
}

uint64_t input_position_after(const Input *input, uint64_t n_events)
{
    return input->picks && n_events > 0
               ? pick_at(input, (guint)MIN(n_events, input->picks->len) - 1).position + 1
               : n_events;
}

/* ---- Shards ---- */

/* Exact, although the product may need 96 bits. */
static uint64_t shard_start(uint64_t n_events, uint64_t shard, uint64_t n_shards)
{
    return n_events / n_shards * shard + n_events % n_shards * shard / n_shards;
}

SgStatus input_choose_shard(Input *input, uint32_t shard, uint32_t n_shards, SgError *error)
{
    if (input_check_rereadable(input, "shared among shards", error)) {
        return error->status;
    }
    if (input->picks) {
        input->start = input_position_after(input, shard_start(input->picks->len, shard, n_shards));
        input->stop = input_position_after(
            input, shard_start(input->picks->len, (uint64_t)shard + 1, n_shards));
        return seek_from(input, (InputPlace){0}, input->start, error);
    }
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

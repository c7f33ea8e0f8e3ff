/* Reading and checking a menu. */
#include "menu.h"

#define NAME_PATTERN "^[A-Za-z][A-Za-z0-9_-]{0,127}$"

enum { MAX_REQUIREMENTS = 100 };

typedef struct {
    Menu *menu;
    const Setting *root;    /* its place is in the file that extends no other */
    const Setting *changes; /* may be NULL */
    GHashTable *steps;      /* a text for what a step does -> its index */
    SgError *error;
} MenuReader;

/* ---- Settings ---- */

static SgStatus check_group(const Setting *group, const char *kind, const char *const *keys,
                            SgError *error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (; *keys; keys++) {
        g_ptr_array_add(known, (void *)*keys);
    }
    if (!g_regex_match_simple(NAME_PATTERN, group->name, G_REGEX_RAW, 0)) {
        return error_set(error, SG_INVALID,
                         "%s: a %s's name is a letter, and up to 127 more letters, digits, _ or -",
                         group->place, kind);
    }
    g_autofree char *owner = g_strdup_printf("%s '%s'", kind, group->name);
    const bool is_wrong = setting_expect(group, SETTING_GROUP, "a group, in { }", error) ||
                          setting_check_keys(group, known, owner, error);
    return is_wrong ? error->status : SG_OK;
}

static SgStatus check_texts(const Setting *list, SgError *error)
{
    bool is_wrong = list && setting_expect(list, SETTING_LIST, "a list, in [ ]", error);
    for (guint i = 0; list && !is_wrong && i < list->children->len; i++) {
        is_wrong = setting_expect(list->children->pdata[i], SETTING_TEXT, "text, in quotes", error);
    }
    return is_wrong ? error->status : SG_OK;
}

/* Leaves `value` as it is if the group lacks the key. */
static SgStatus read_count(const Setting *group, const char *key, uint32_t least, uint32_t *value,
                           SgError *error)
{
    const Setting *setting = setting_get(group, key);
    if (!setting) {
        return SG_OK;
    }
    const bool is_in_range = setting->number >= least && setting->number <= UINT32_MAX;
    const bool is_whole = setting->type == SETTING_REAL && is_in_range &&
                          (uint32_t)setting->number == setting->number;
    if (!is_whole && setting_expect(setting, SETTING_INTEGER, "a whole number", error)) {
        return error->status;
    }
    if (!is_in_range) {
        return error_set(error, SG_INVALID,
                         "%s: the %s of path '%s' must be from %u to %u, not %.0f", setting->place,
                         key, group->name, least, UINT32_MAX, setting->number);
    }
    *value = (uint32_t)setting->number;
    return SG_OK;
}

static bool is_empty_text(const Setting *setting)
{
    return setting && setting->type == SETTING_TEXT && !*setting->text;
}

/* ---- Paths ---- */

const Path *menu_find_path(const Menu *menu, const char *name)
{
    for (guint i = 0; name && i < menu->paths->len; i++) {
        if (g_str_equal(menu_path(menu, i)->name, name)) {
            return menu_path(menu, i);
        }
    }
    return NULL;
}

static const Path *expect_path(const Menu *menu, const char *name, const char *place,
                               SgError *error)
{
    const Path *path = menu_writes_paths(menu) ? menu_find_path(menu, name) : NULL;
    if (!path) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        for (guint i = 0; menu_writes_paths(menu) && i < menu->paths->len; i++) {
            g_ptr_array_add(names, (void *)menu_path(menu, i)->name);
        }
        error_set(error, SG_INVALID, "%s: the chain has no path '%s'", place, name);
        error_suggest(error, name, names);
    }
    return path;
}

static void step_clear(void *step)
{
    g_free(((PathStep *)step)->label);
    g_clear_pointer(&((PathStep *)step)->prescales, g_array_unref);
}

/* Takes the step and its key, and returns the index of the one with that key. */
static uint32_t add_step(const MenuReader *reader, char *key, PathStep step)
{
    GArray *steps = reader->menu->steps;
    const uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(reader->steps, key));
    if (known) {
        step_clear(&step);
    } else {
        g_array_append_val(steps, step);
    }
    g_hash_table_insert(reader->steps, key, GUINT_TO_POINTER(known ? known : steps->len - 1));
    return known ? known : steps->len - 1;
}

static uint32_t add_requirement(const MenuReader *reader, uint32_t previous, const char *label,
                                const char *place, uint32_t least, uint32_t most)
{
    return add_step(reader, g_strdup_printf("%u %u %u %s", previous, least, most, label),
                    (PathStep){previous, NULL, g_strdup(label), place, least, most});
}

static SgStatus read_requirement(const MenuReader *reader, const Setting *text, Path *path)
{
    g_auto(GStrv) parts = g_regex_split_simple("^\\s*([^\\s<>=!]+)\\s*(?:([<>=]=)\\s*(\\d+)\\s*)?$",
                                               text->text, G_REGEX_RAW, 0);
    const guint n_parts = g_strv_length(parts);
    const bool has_number = n_parts > 3;
    uint64_t rows = 1;
    if (n_parts < 2 ||
        (has_number && !g_ascii_string_to_unsigned(parts[3], 10, 0, TABLE_MAX_ROWS, &rows, NULL))) {
        return error_set(reader->error, SG_INVALID,
                         "%s: path '%s' requires \"%s\"; write a label, alone or with >=, <= or == "
                         "and a number of rows up to %u, as in \"jets >= 2\"",
                         text->place, path->name, text->text, TABLE_MAX_ROWS);
    }
    const char comparison = has_number ? *parts[2] : '>';
    path->accepted = add_requirement(reader, path->accepted, parts[1], text->place,
                                     comparison == '<' ? 0 : (uint32_t)rows,
                                     comparison == '>' ? UINT32_MAX : (uint32_t)rows);
    return SG_OK;
}

static SgStatus read_prescale(const Setting *group, Prescale *prescale, SgError *error)
{
    if (read_count(group, "prescale", 1, &prescale->every, error) ||
        read_count(group, "offset", 0, &prescale->offset, error)) {
        return error->status;
    }
    const Setting *offset = setting_get(group, "offset");
    return prescale->offset < prescale->every
               ? SG_OK
               : error_set(error, SG_INVALID,
                           "%s: path '%s' would never be tried: its offset, %u, must be below its "
                           "prescale, %u",
                           offset ? offset->place : group->place, group->name, prescale->offset,
                           prescale->every);
}

static SgStatus read_prescales(const MenuReader *reader, const Setting *group, Path *path)
{
    if (read_prescale(group, &path->prescale, reader->error)) {
        return SG_INVALID;
    }
    g_autoptr(GArray) prescales = g_array_new(FALSE, FALSE, sizeof(Prescale));
    Prescale prescale = path->prescale;
    g_array_append_val(prescales, prescale);
    for (guint i = 0; reader->changes && i < reader->changes->children->len; i++) {
        const Setting *change =
            setting_get(setting_get(reader->changes->children->pdata[i], "paths"), path->name);
        prescale.n_changes = i + 1;
        if (change && read_prescale(change, &prescale, reader->error)) {
            return SG_INVALID;
        }
        g_array_append_vals(prescales, &prescale, change != NULL);
    }
    if (prescales->len > 1 || prescale.every > 1) {
        char *key = prescales->len > 1 ? g_strdup(path->name)
                                       : g_strdup_printf("%u/%u", prescale.offset, prescale.every);
        path->tried = add_step(reader, key, (PathStep){0, g_steal_pointer(&prescales)});
    }
    return SG_OK;
}

Prescale step_prescale(const PathStep *step, uint32_t n_changes)
{
    const Prescale *prescales = (const Prescale *)step->prescales->data;
    guint first = 0;
    for (guint end = step->prescales->len; end - first > 1;) {
        const guint middle = (first + end) / 2;
        *(prescales[middle].n_changes <= n_changes ? &first : &end) = middle;
    }
    return prescales[first];
}

static SgStatus read_path(const MenuReader *reader, const Setting *group)
{
    Path path = {group->name, setting_get(group, "require"), {.every = 1}};
    if (check_group(group, "path", SG_NAMES("require", "prescale", "offset"), reader->error) ||
        check_texts(path.requirements, reader->error) || read_prescales(reader, group, &path)) {
        return SG_INVALID;
    }
    /* Most likely a misspelt override, which would accept every event. */
    if (!path.requirements && !settings_share_file(reader->root, group)) {
        expect_path(reader->menu, path.name, group->place, reader->error);
        return error_append(reader->error, "; a new path needs `require`, which may be [ ]");
    }
    path.accepted = path.tried;
    for (guint i = 0; path.requirements && i < path.requirements->children->len; i++) {
        if (i == MAX_REQUIREMENTS) {
            return error_set(reader->error, SG_INVALID,
                             "%s: path '%s' has more than %d requirements, which is the limit",
                             path.requirements->place, path.name, MAX_REQUIREMENTS);
        }
        if (read_requirement(reader, path.requirements->children->pdata[i], &path)) {
            return SG_INVALID;
        }
    }
    g_array_append_val(reader->menu->paths, path);
    return SG_OK;
}

static SgStatus read_paths(const MenuReader *reader, const Setting *settings)
{
    Menu *menu = reader->menu;
    const Setting *paths = menu->is_off ? NULL : setting_get(settings, "paths");
    if (paths && setting_expect(paths, SETTING_GROUP, "a group, in { }", reader->error)) {
        return SG_INVALID;
    }
    for (guint i = 0; paths && i < paths->children->len; i++) {
        if (read_path(reader, paths->children->pdata[i])) {
            return SG_INVALID;
        }
    }
    const Setting *filter = setting_get(settings, "filter");
    if (!filter || !*filter->text) {
        return SG_OK;
    }
    if (menu->paths->len > 0) {
        return error_set(reader->error, SG_INVALID,
                         "%s: a chain has a filter or paths, not both; filter = \"\" removes the "
                         "one, and paths = \"\" the others",
                         filter->place);
    }
    const Path path = {filter->text, .prescale.every = 1,
                       .accepted =
                           add_requirement(reader, 0, filter->text, filter->place, 1, UINT32_MAX)};
    g_array_append_val(menu->paths, path);
    menu->is_filter = true;
    return SG_OK;
}

/* ---- What names a path ---- */

static EventStream *add_stream(Menu *menu, const Setting *group)
{
    const EventStream stream = {group ? group->name : NULL, setting_get(group, "paths"),
                                setting_get(group, "keep"),
                                g_array_new(FALSE, TRUE, sizeof(uint32_t)), g_ptr_array_new()};
    g_array_append_val(menu->streams, stream);
    return menu_stream(menu, menu->streams->len - 1);
}

static void stream_clear(void *stream)
{
    g_array_unref(((EventStream *)stream)->steps);
    g_ptr_array_unref(((EventStream *)stream)->kept);
}

static SgStatus read_stream(Menu *menu, const Setting *group, SgError *error)
{
    EventStream *stream = add_stream(menu, group);
    if (check_group(group, "stream", SG_NAMES("paths", "keep"), error) ||
        check_texts(stream->paths, error) || check_texts(stream->keep, error)) {
        return error->status;
    }
    if (!stream->keep || !stream->paths || stream->paths->children->len == 0) {
        return error_set(error, SG_INVALID, "%s: stream '%s' needs %s", group->place, group->name,
                         stream->keep ? "paths = [ \"NAME\" ];" : "keep = [ \"LABEL\" ];");
    }
    for (guint i = 0; i < stream->paths->children->len; i++) {
        const Setting *name = stream->paths->children->pdata[i];
        const Path *path = expect_path(menu, name->text, name->place, error);
        if (!path) {
            return error->status;
        }
        g_array_append_val(stream->steps, path->accepted);
    }
    return SG_OK;
}

static SgStatus read_streams(Menu *menu, const Setting *settings, SgError *error)
{
    const Setting *streams = setting_get(settings, "streams");
    streams = menu->is_off || is_empty_text(streams) ? NULL : streams;
    if (streams && setting_expect(streams, SETTING_GROUP, "a group, in { }", error)) {
        return error->status;
    }
    const guint n_named = streams ? streams->children->len : 0;
    GArray *steps = add_stream(menu, NULL)->steps;
    for (guint i = 0; n_named == 0 && i < menu->paths->len; i++) {
        g_array_append_val(steps, menu_path(menu, i)->accepted);
    }
    g_array_set_size(steps, MAX(steps->len, 1)); /* step 0, for every event */
    for (guint i = 0; i < n_named; i++) {
        if (read_stream(menu, streams->children->pdata[i], error)) {
            return error->status;
        }
    }
    return SG_OK;
}

static SgStatus check_changed_paths(const Menu *menu, const Setting *change, SgError *error)
{
    const Setting *paths = menu->is_off ? NULL : setting_get(change, "paths");
    if (paths && setting_expect(paths, SETTING_GROUP, "a group, in { }", error)) {
        return error->status;
    }
    for (guint i = 0; paths && i < paths->children->len; i++) {
        const Setting *path = paths->children->pdata[i];
        const Setting *require = setting_get(path, "require");
        if (require) {
            return error_set(error, SG_INVALID,
                             "%s: a change may not alter the graph, as new requirements for path "
                             "'%s' would; it may set its prescale and offset",
                             require->place, path->name);
        }
        if (!expect_path(menu, path->name, path->place, error) ||
            check_group(path, "changed path", SG_NAMES("prescale", "offset"), error)) {
            return error->status;
        }
    }
    return SG_OK;
}

static SgStatus check_changes(const MenuReader *reader, const GPtrArray *producers)
{
    for (guint i = 0; reader->changes && i < reader->changes->children->len; i++) {
        const Setting *change = reader->changes->children->pdata[i];
        if (check_changed_paths(reader->menu, change, reader->error)) {
            return SG_INVALID;
        }
        for (guint m = 0; m < producers->len; m++) {
            const Module *module = producers->pdata[m];
            const Setting *set = module_kind(module) == SG_HISTOGRAM
                                     ? setting_get(setting_get(change, "modules"), module->label)
                                     : NULL;
            if (set) {
                return error_set(reader->error, SG_INVALID,
                                 "%s: histogram '%s' sums over the whole job, so it cannot change",
                                 set->place, module->label);
            }
        }
    }
    return SG_OK;
}

static SgStatus check_modules(const Menu *menu, const GPtrArray *producers, SgError *error)
{
    for (guint m = 0; m < producers->len; m++) {
        const Module *module = producers->pdata[m];
        if (menu_writes_paths(menu) && g_str_equal(module->label, PATHS_LABEL)) {
            return error_set(error, SG_INVALID,
                             "%s: the label '" PATHS_LABEL
                             "' is that of the menu's decisions; rename the module",
                             module->settings->place);
        }
        if (module->path && !menu->is_off &&
            !expect_path(menu, module->path->text, module->path->place, error)) {
            return error->status;
        }
    }
    return SG_OK;
}

Menu *menu_new(const Setting *settings, const GPtrArray *producers, SgError *error)
{
    Menu *menu = g_new(Menu, 1);
    *menu = (Menu){.steps = g_array_new(FALSE, TRUE, sizeof(PathStep)),
                   .paths = g_array_new(FALSE, FALSE, sizeof(Path)),
                   .streams = g_array_new(FALSE, FALSE, sizeof(EventStream)),
                   .is_off = is_empty_text(setting_get(settings, "paths"))};
    g_array_set_clear_func(menu->steps, step_clear);
    g_array_set_clear_func(menu->streams, stream_clear);
    g_array_set_size(menu->steps, 1);
    g_autoptr(GHashTable) steps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const MenuReader reader = {menu, settings, setting_get(settings, "changes"), steps, error};
    if (read_paths(&reader, settings) || read_streams(menu, settings, error) ||
        check_changes(&reader, producers) || check_modules(menu, producers, error)) {
        menu_free(menu);
        return NULL;
    }
    return menu;
}

void menu_free(Menu *menu)
{
    if (!menu) {
        return;
    }
    g_array_unref(menu->steps);
    g_array_unref(menu->paths);
    g_array_unref(menu->streams);
    g_clear_pointer(&menu->gates, g_ptr_array_unref);
    g_clear_pointer(&menu->runs_on, g_ptr_array_unref);
    g_clear_pointer(&menu->counted, g_ptr_array_unref);
    g_free(menu);
}

bool menu_sums(const Menu *menu, const Module *module)
{
    return module->path ? !menu->is_off : module_kind(module) == SG_HISTOGRAM;
}

/* ---- Describing it ---- */

Product *menu_new_decisions(const Menu *menu)
{
    g_autofree SgColumn *columns = g_new(SgColumn, menu->paths->len);
    for (guint i = 0; i < menu->paths->len; i++) {
        columns[i] = (SgColumn){menu_path(menu, i)->name, SG_UINT8,
                                (uint32_t)(sizeof(SgView) + i * sizeof(void *)),
                                .description = "1 if the path accepts the event, and else 0"};
    }
    const SgSchema schema = {.view_size = sizeof(SgView) + menu->paths->len * sizeof(void *),
                             .n_columns = menu->paths->len,
                             .columns = columns,
                             .name = PATHS_LABEL,
                             .description = "One row for each event, with the menu's decisions"};
    return product_new(PATHS_LABEL, &schema, NULL);
}

char *menu_describe_path(const Menu *menu, const Path *path)
{
    g_autofree char *required =
        path->requirements ? setting_format_value(path->requirements) : NULL;
    GString *text = g_string_new(required ? required : "( )");
    const GArray *prescales = menu_step(menu, path->tried)->prescales;
    for (guint i = 0; prescales && i < prescales->len; i++) {
        const Prescale *prescale = &g_array_index(prescales, Prescale, i);
        g_string_append_printf(text, ", prescale %u offset %u", prescale->every, prescale->offset);
        if (i > 0) {
            g_string_append_printf(text, " from change %u", prescale->n_changes);
        }
    }
    return g_string_free(text, FALSE);
}

static void put_number(Setting *group, const char *name, uint32_t number)
{
    Setting *setting = setting_new(SETTING_INTEGER, name, NULL);
    setting->number = number;
    setting_put(group, setting);
}

static Setting *put_group(Setting *parent, const char *name)
{
    if (!setting_get(parent, name)) {
        setting_put(parent, setting_new(SETTING_GROUP, name, NULL));
    }
    return setting_get(parent, name);
}

void menu_format(const Menu *menu, Setting *root)
{
    if (menu->is_filter) {
        setting_put(root, setting_new_text("filter", NULL, menu_path(menu, 0)->name));
    }
    if (menu->is_off) {
        setting_put(root, setting_new_text("paths", NULL, ""));
    }
    for (guint i = 0; menu_writes_paths(menu) && i < menu->paths->len; i++) {
        const Path *path = menu_path(menu, i);
        Setting *group = put_group(put_group(root, "paths"), path->name);
        setting_put(group, path->requirements ? setting_copy(path->requirements)
                                              : setting_new(SETTING_LIST, "require", NULL));
        put_number(group, "prescale", path->prescale.every);
        put_number(group, "offset", path->prescale.offset);
    }
    for (guint i = 1; i < menu->streams->len; i++) {
        const EventStream *stream = menu_stream(menu, i);
        Setting *group = put_group(put_group(root, "streams"), stream->name);
        setting_put(group, setting_copy(stream->paths));
        setting_put(group, setting_copy(stream->keep));
    }
    if (menu->streams->len == 1) {
        Setting *keep = setting_new(SETTING_LIST, "keep", NULL);
        const GPtrArray *kept = menu_stream(menu, 0)->kept;
        for (guint i = 0; i < kept->len; i++) {
            setting_put(keep, setting_new_text(NULL, NULL, ((Product *)kept->pdata[i])->label));
        }
        setting_put(root, keep);
    }
}

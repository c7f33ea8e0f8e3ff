#include "plugins/io/lib/csv_columns.h"

#include <string.h>

#define HOW_TO_IGNORE "remove it, or begin its name with \"ignored\""

void csv_columns_init(CsvColumns *self, const CsvField *header, uint32_t count)
{
    *self = (CsvColumns){
        .columns = g_new0(CsvColumn, count + 1), /* never NULL */
        .count = (int)count,
        .missing = g_array_new(FALSE, FALSE, sizeof(CsvWanted)),
        .event_column = CSV_ABSENT,
        .units = g_array_new(FALSE, FALSE, sizeof(int)),
        .labels = g_array_new(FALSE, FALSE, sizeof(int)),
        .labels_of_events = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    for (CsvColumn *column = self->columns; column < self->columns + count; column++, header++) {
        column->text = g_strndup(header->begin, (gsize)(header->end - header->begin));
        column->name = csv_name_parse(header->begin, header->end);
        column->is_claimed = g_str_has_prefix(column->name.whole, "ignored");
    }
}

void csv_columns_clear(CsvColumns *self)
{
    for (int column = 0; column < self->count; column++) {
        g_free(self->columns[column].text);
    }
    g_free(self->columns);
    g_clear_pointer(&self->missing, g_array_unref);
    g_clear_pointer(&self->units, g_array_unref);
    g_clear_pointer(&self->labels, g_array_unref);
    g_clear_pointer(&self->labels_of_events, g_hash_table_unref);
}

typedef enum { BY_WHOLE_NAME, BY_STEM, BY_OTHER_SPELLING, N_MATCHES } Match;

static bool is_match(const CsvColumn *column, const char *name, const char *also, Match match)
{
    return match == BY_WHOLE_NAME ? g_str_equal(column->name.whole, name)
           : match == BY_STEM     ? !column->is_claimed && g_str_equal(column->name.stem, name)
                              : !column->is_claimed && csv_name_matches(column->name.stem, also);
}

static char *claim(CsvColumn *column, const CsvWanted *wanted, bool has_unit)
{
    column->is_claimed = true;
    g_strlcpy(column->unit, csv_name_of(wanted->unit ? wanted->unit : "").whole, CSV_MAX_NAME);
    if (!has_unit || csv_unit_power(column->name.unit, column->unit, &column->power)) {
        return NULL;
    }
    return wanted->unit
               ? g_strdup_printf(
                     "this unit cannot be converted; give %s in %s, and name the column so",
                     wanted->name, wanted->unit)
               : g_strdup_printf("%s takes no unit; if the column is as the manual describes, name "
                                 "it just %s",
                                 wanted->name, wanted->name);
}

char *csv_columns_find(CsvColumns *self, const CsvWanted *wanted, int *found)
{
    const CsvName name = csv_name_of(wanted->name);
    *found = CSV_ABSENT;
    for (Match match = BY_WHOLE_NAME; match < N_MATCHES; match++) {
        for (int column = 0; column < self->count; column++) {
            if (!is_match(&self->columns[column], name.whole, wanted->also, match)) {
                continue;
            }
            if (*found != CSV_ABSENT) {
                *found = CSV_ABSENT;
                return g_strdup_printf("the header has two columns called %s", wanted->name);
            }
            *found = column;
        }
        if (*found != CSV_ABSENT) {
            CsvColumn *column = &self->columns[*found];
            return claim(column, wanted, match != BY_WHOLE_NAME && *column->name.unit);
        }
    }
    g_array_append_val(self->missing, *wanted);
    return NULL;
}

/* Such as x and y, or px and pz. */
static bool are_components(const CsvColumn *a, const CsvColumn *b)
{
    const size_t length = strlen(a->name.stem);
    return length == strlen(b->name.stem) && g_str_equal(a->unit, b->unit) &&
           strncmp(a->name.stem, b->name.stem, length - 1) == 0;
}

/* After "x (m)", a plain "y" may be in m too, or in the reader's unit. */
static char *check_components(const CsvColumns *self, int *blamed)
{
    const CsvColumn *end = self->columns + self->count;
    for (const CsvColumn *given = self->columns; given < end; given++) {
        for (const CsvColumn *plain = self->columns; given->power != 0 && plain < end; plain++) {
            if (!*plain->name.unit && are_components(given, plain)) {
                *blamed = (int)(plain - self->columns);
                return g_strdup_printf("the column %s has a unit, so give this one its unit too",
                                       given->text);
            }
        }
    }
    return NULL;
}

static char *refuse_other(const CsvColumns *self)
{
    GString *text = g_string_new("this column would have no effect; ");
    for (guint k = 0; k < self->missing->len; k++) {
        g_string_append_printf(text, "%s%s", k ? ", " : "name it as one of ",
                               g_array_index(self->missing, CsvWanted, k).name);
    }
    g_string_append(text, self->missing->len ? "; or else " HOW_TO_IGNORE : HOW_TO_IGNORE);
    return g_string_free(text, FALSE);
}

char *csv_columns_check_unread(CsvColumns *self, int *blamed)
{
    for (int column = 0; column < self->count; column++) {
        const CsvName *name = &self->columns[column].name;
        if (self->columns[column].is_claimed || !*name->whole) {
            continue;
        }
        for (guint k = 0; k < self->missing->len; k++) {
            const CsvWanted *wanted = &g_array_index(self->missing, CsvWanted, k);
            if (csv_name_matches(name->stem, wanted->like) ||
                csv_name_resembles(name->stem, csv_name_of(wanted->name).whole)) {
                *blamed = column;
                return g_strdup_printf(
                    "this column is not read, but looks like %s, which the table "
                    "lacks; if it is that, name it so; if not, " HOW_TO_IGNORE,
                    wanted->name);
            }
        }
        if (self->refuses_others) {
            *blamed = column;
            return refuse_other(self);
        }
        if (csv_name_matches(name->whole, ".*units?")) {
            g_array_append_val(self->units, column);
        } else if (self->holds_events &&
                   csv_name_matches(name->stem, self->event_column == CSV_ABSENT ? EVENT_LIKE_NAMES
                                                                                 : RUN_NAMES)) {
            g_array_append_val(self->labels, column);
        }
    }
    return check_components(self, blamed);
}

static char *check_unit(const CsvColumns *self, CsvField field)
{
    const CsvName given = csv_name_parse(field.begin, field.end);
    for (const CsvColumn *read = self->columns; read < self->columns + self->count; read++) {
        int power = 0;
        if (csv_unit_power(given.whole, read->unit, &power) && power != read->power) {
            return g_strdup_printf("a column of units is not read; put the unit into the header, "
                                   "as in \"%s (%.*s)\"",
                                   read->name.stem, (int)(field.end - field.begin), field.begin);
        }
    }
    return NULL;
}

/* Rows that are taken as one event must agree in whatever else may number events. */
static char *check_label(CsvColumns *self, const CsvField *fields, int column)
{
    const bool is_numbered = self->event_column != CSV_ABSENT;
    const CsvField event = is_numbered ? fields[self->event_column] : (CsvField){"", NULL};
    g_autofree char *key = g_strdup_printf(
        "%d %.*s", column, is_numbered ? (int)(event.end - event.begin) : 0, event.begin);
    g_autofree char *label =
        g_strndup(fields[column].begin, (gsize)(fields[column].end - fields[column].begin));
    const char *first = g_hash_table_lookup(self->labels_of_events, key);
    if (!first) {
        g_hash_table_insert(self->labels_of_events, g_steal_pointer(&key), g_steal_pointer(&label));
    }
    if (!first || g_str_equal(first, label)) {
        return NULL;
    }
    return g_strdup_printf(
        "'%.40s' follows '%.40s' in rows that would be read as one event; %s; if "
        "the column has another meaning, " HOW_TO_IGNORE,
        label, first,
        self->is_one_event ? "this table must hold a single event"
                           : "give each event its own number, in a column named event");
}

char *csv_columns_check_row(CsvColumns *self, const CsvField *fields, int *blamed)
{
    char *problem = NULL;
    for (guint k = 0; !problem && k < self->units->len; k++) {
        *blamed = g_array_index(self->units, int, k);
        problem = check_unit(self, fields[*blamed]);
    }
    for (guint k = 0; !problem && k < self->labels->len; k++) {
        *blamed = g_array_index(self->labels, int, k);
        problem = check_label(self, fields, *blamed);
    }
    return problem;
}

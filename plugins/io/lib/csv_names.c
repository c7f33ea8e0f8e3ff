#include "plugins/io/lib/csv_names.h"

#include <stdlib.h>
#include <string.h>

typedef enum { LENGTH, AREA, ENERGY, FIELD, CHARGE, ANGLE } Quantity;

typedef struct {
    Quantity quantity;
    int power;
    const char *names; /* each between spaces */
} Unit;

static const Unit units[] = {
    {LENGTH, 0, " m metre metres meter meters "},
    {LENGTH, -2, " cm "},
    {LENGTH, -3, " mm "},
    {LENGTH, -6, " um micron microns "},
    {AREA, 0, " m2 "},
    {AREA, -4, " cm2 "},
    {AREA, -6, " mm2 "},
    {AREA, -12, " um2 "},
    {ENERGY, 0, " ev "},
    {ENERGY, 3, " kev "},
    {ENERGY, 6, " mev mevc mevc2 "},
    {ENERGY, 9, " gev gevc gevc2 "},
    {ENERGY, 12, " tev tevc "},
    {FIELD, 0, " t tesla "},
    {FIELD, -1, " kg kgauss kilogauss "},
    {FIELD, -3, " mt "},
    {FIELD, -4, " g gauss "},
    {CHARGE, 0, " e electrons "},
    {CHARGE, 3, " ke "},
    {ANGLE, 0, " rad radian radians "},
    {ANGLE, -3, " mrad "},
    {ANGLE, -6, " urad "},
};

static const Unit *find_unit(const char *name)
{
    char spaced[CSV_MAX_NAME + 2];
    g_snprintf(spaced, sizeof spaced, " %s ", name);
    for (size_t k = 0; k < G_N_ELEMENTS(units); k++) {
        if (strstr(units[k].names, spaced)) {
            return &units[k];
        }
    }
    return NULL;
}

/* Other symbols stay, so that x' is not x, and an unknown letter in a unit is not dropped. */
static void simplify(const char *at, const char *end, char *name)
{
    size_t length = 0;
    for (; at < end && length < CSV_MAX_NAME - 1; at++) {
        const bool has_two = end - at >= 2;
        if (has_two && (!memcmp(at, "\u00b5", 2) || !memcmp(at, "\u03bc", 2))) {
            name[length++] = 'u';
            at++;
        } else if (has_two && !memcmp(at, "\u00b2", 2)) {
            name[length++] = '2';
            at++;
        } else if (has_two && !memcmp(at, "\u00a0", 2)) {
            at++;
        } else if (!strchr(" _-#.,:/^()[]\r\n", *at)) {
            name[length++] = g_ascii_tolower(*at);
        }
    }
    name[length] = '\0';
}

/* A unit is anything in brackets, or a known one at the end: x_mm, x/mm, x in mm. */
static const char *find_end_of_stem(const char *begin, const char *end, char *unit)
{
    for (const char *at = begin + 1; at < end; at++) {
        if (!strchr(" _/([", *at)) {
            continue;
        }
        const bool has_in = end - at > 4 && !g_ascii_strncasecmp(at + 1, "in", 2) && at[3] == *at;
        simplify(at + (has_in ? 4 : 1), end, unit);
        if (*at == '(' || *at == '[' || find_unit(unit)) {
            return at;
        }
    }
    *unit = '\0';
    return end;
}

CsvName csv_name_parse(const char *begin, const char *end)
{
    CsvName name;
    end = MIN(end, begin + 2 * (ptrdiff_t)CSV_MAX_NAME);
    simplify(begin, end, name.whole);
    simplify(begin, find_end_of_stem(begin, end, name.unit), name.stem);
    return name;
}

CsvName csv_name_of(const char *text)
{
    return csv_name_parse(text, text + strlen(text));
}

bool csv_name_matches(const char *name, const char *pattern)
{
    g_autofree char *anchored = pattern ? g_strdup_printf("^(%s)$", pattern) : NULL;
    return pattern && g_regex_match_simple(anchored, name, G_REGEX_RAW, 0);
}

/* One letter is missing, added or changed. */
static bool is_one_edit_away(const char *a, const char *b)
{
    while (*a && *a == *b) {
        a++;
        b++;
    }
    return (*a && g_str_equal(a + 1, b)) || (*b && g_str_equal(a, b + 1)) ||
           (*a && *b && g_str_equal(a + 1, b + 1));
}

static bool has_same_letters(const char *a, const char *b)
{
    int surplus[256] = {0}, n_unequal = 0;
    for (; *a && *b; a++, b++) {
        surplus[(unsigned char)*a]++;
        surplus[(unsigned char)*b]--;
    }
    for (size_t k = 0; k < G_N_ELEMENTS(surplus); k++) {
        n_unequal += surplus[k] != 0;
    }
    return !*a && !*b && n_unequal == 0;
}

/* Short names resemble too much by chance, so each test needs some length. */
bool csv_name_resembles(const char *name, const char *wanted)
{
    const size_t length = strlen(wanted);
    return (strlen(name) >= 3 && g_str_has_prefix(wanted, name)) ||
           (length >= 4 && (strstr(name, wanted) || has_same_letters(name, wanted))) ||
           (length >= 5 && is_one_edit_away(name, wanted));
}

bool csv_unit_power(const char *from, const char *to, int *power)
{
    const Unit *given = find_unit(from), *wanted = find_unit(to);
    if (!given || !wanted || given->quantity != wanted->quantity) {
        return false;
    }
    *power = given->power - wanted->power;
    return true;
}

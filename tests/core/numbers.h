/* Events of toy numbers, written as text: "1 2|3||4" is four events. */
#ifndef TESTS_CORE_NUMBERS_H
#define TESTS_CORE_NUMBERS_H

#include "tests/support/harness.h"
#include "tests/toys/toys.h"

static inline TestEvents *events_of(const char *text)
{
    TestEvents *events = test_events_new();
    g_auto(GStrv) parts = g_strsplit(text, "|", 0);
    for (char **part = parts; *part; part++) {
        g_auto(GStrv) words = g_strsplit(*part, " ", 0);
        Numbers numbers;
        test_events_next(events);
        test_events_add(events, "numbers", &Numbers_schema, g_strv_length(words), 0, &numbers);
        for (uint32_t row = 0; words[row]; row++) {
            numbers.value[row] = (uint32_t)g_ascii_strtoull(words[row], NULL, 10);
        }
    }
    return events;
}

static inline void assert_numbers(const TestEvents *events, const char *label, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t event = 0; event < test_events_count(events); event++) {
        NumbersIn numbers;
        test_events_view(events, label, event, &Numbers_schema, &numbers);
        g_string_append(text, event ? "|" : "");
        for (uint32_t row = 0; row < numbers.rows.count; row++) {
            g_string_append_printf(text, "%s%u", row ? " " : "", numbers.value[row]);
        }
    }
    g_assert_cmpstr(text->str, ==, expected);
}

#endif

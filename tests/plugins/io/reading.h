/* Runs chains on files. */
#ifndef TESTS_PLUGINS_IO_READING_H
#define TESTS_PLUGINS_IO_READING_H

#include "tests/support/harness.h"

#include <locale.h>

static inline SgOptions options_reading(const char *const *inputs)
{
    SgOptions options = SG_OPTIONS_INIT;
    options.inputs = inputs;
    options.device = SG_DEVICE_CPU;
    return options;
}

static inline TestEvents *run_on(const char *chain, const char *path, SgError *error)
{
    const SgOptions options = options_reading(SG_NAMES(path));
    return test_run_with(chain, NULL, &options, error);
}

static inline void assert_unreadable(const char *chain, const char *path, const char *pattern)
{
    SgError error = {0};
    test_events_free(run_on(chain, path, &error));
    g_assert_cmpint(error.status, !=, SG_OK);
    test_assert_mentions(error.message, pattern);
}

/* Switches the process to a locale with decimal commas; or marks the test as skipped. */
static inline bool use_comma_locale(void)
{
    for (const char *const *name = SG_NAMES("", "de_DE.UTF-8", "fr_FR.UTF-8"); *name; name++) {
        if (setlocale(LC_ALL, *name) && *localeconv()->decimal_point == ',') {
            return true;
        }
    }
    (void)setlocale(LC_ALL, "C");
    g_test_skip("no locale with decimal commas is installed");
    return false;
}

#endif

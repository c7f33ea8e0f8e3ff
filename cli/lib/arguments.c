#include "cli/lib/arguments.h"

static bool read_text(const char *text, void *target)
{
    g_free(*(char **)target);
    *(char **)target = g_strdup(text);
    return *text;
}

static bool add_text(const char *text, void *target)
{
    g_ptr_array_add(target, g_strdup(text));
    return *text;
}

static bool read_from_0(const char *text, void *target)
{
    guint64 number = 0;
    const bool is_number = g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX, &number, NULL);
    *(uint32_t *)target = (uint32_t)number;
    return is_number;
}

static bool read_from_1(const char *text, void *target)
{
    return read_from_0(text, target) && *(uint32_t *)target > 0;
}

static bool read_real_number(const char *text, void *target)
{
    char *end;
    *(double *)target = g_ascii_strtod(text, &end);
    return *text && !*end;
}

const OptionType option_text = {read_text, "a value"};
const OptionType option_texts = {add_text, "a value"};
const OptionType option_from_0 = {read_from_0, "a number from 0"};
const OptionType option_from_1 = {read_from_1, "a number from 1"};
const OptionType option_real_number = {read_real_number, "a number"};

int complain_of_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return complain(EXIT_USAGE, "%s; see %s --help", problem, g_get_prgname());
}

/* What GLib found for one option. */
typedef struct {
    GStrv values;
    gboolean is_on;
} Found;

static void found_clear(void *found)
{
    g_strfreev(((Found *)found)->values);
}

/* Returns an exit status. */
static int apply(const Option *option, const Found *found, GPtrArray *given)
{
    if (found->is_on) {
        *(bool *)option->target = true;
        g_ptr_array_add(given, g_strconcat("--", option->name, NULL));
    }
    for (char **value = found->values; value && *value; value++) {
        if (!option->may_repeat && !g_str_equal(*value, found->values[0])) {
            return complain_of_usage("--%s is given twice, as '%s' and '%s', but takes one value",
                                     option->name, found->values[0], *value);
        }
        if (!option->type->read(*value, option->target)) {
            return complain_of_usage("--%s takes %s, not '%s'", option->name,
                                     option->type->expected, *value);
        }
        g_ptr_array_add(given, g_strconcat("--", option->name, "=", *value, NULL));
    }
    return EXIT_DONE;
}

static void add_option(GOptionContext *context, const Option *option, Found *found)
{
    /* As file names, values arrive unconverted, whatever the locale. */
    const GOptionEntry entries[] = {
        {option->name, 0, 0, option->type ? G_OPTION_ARG_FILENAME_ARRAY : G_OPTION_ARG_NONE,
         option->type ? (void *)&found->values : &found->is_on, option->help, option->operand},
        {NULL},
    };
    g_option_context_add_main_entries(context, entries, NULL);
}

GStrv parse_command_line(char **arguments, const CommandLine *line)
{
    guint n_options = 0;
    while (line->options && line->options[n_options].name) {
        n_options++;
    }
    g_autoptr(GArray) found = g_array_new(FALSE, TRUE, sizeof(Found));
    g_array_set_clear_func(g_array_set_size(found, n_options + 1), found_clear);
    g_autoptr(GOptionContext) context = g_option_context_new(line->usage);
    g_option_context_set_summary(context, line->summary);
    for (guint i = 0; i < n_options; i++) {
        add_option(context, &line->options[i], &g_array_index(found, Found, i));
    }
    Found *rest = &g_array_index(found, Found, n_options);
    add_option(context, &(Option){G_OPTION_REMAINING, NULL, &option_texts}, rest);

    g_auto(GStrv) words = g_strdupv(arguments);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse_strv(context, &words, &error)) {
        complain_of_usage("%s", error->message);
        return NULL;
    }
    g_autoptr(GPtrArray) given =
        line->given ? g_ptr_array_ref(line->given) : g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < n_options; i++) {
        if (apply(&line->options[i], &g_array_index(found, Found, i), given)) {
            return NULL;
        }
    }
    const guint count = rest->values ? g_strv_length(rest->values) : 0;
    if (count > line->most) {
        complain_of_usage("unexpected '%s'", rest->values[line->most]);
        return NULL;
    }
    if (count < line->least) {
        complain_of_usage("an argument is missing");
        return NULL;
    }
    return count > 0 ? g_steal_pointer(&rest->values) : g_new0(char *, 1);
}

GStrv parse_operands(char **arguments, const char *usage, const char *summary, guint least,
                     guint most)
{
    return parse_command_line(arguments, &(CommandLine){usage, summary, least, most});
}

#include "cli/lib/accounts.h"

static GKeyFile *parse(const char *text)
{
    GKeyFile *accounts = g_key_file_new();
    g_key_file_load_from_data(accounts, text, (gsize)-1, 0, NULL);
    return accounts;
}

/* A list is given with commas. NULL if there is no such group or key. */
static char *get(GKeyFile *accounts, const char *group, const char *key)
{
    g_auto(GStrv) list =
        group ? g_key_file_get_string_list(accounts, group, key, NULL, NULL) : NULL;
    return list ? g_strjoinv(", ", list) : NULL;
}

static char *get_of_product(GKeyFile *accounts, const char *label, const char *key)
{
    g_autofree char *escaped = g_uri_escape_string(label, NULL, FALSE);
    g_autofree char *group = g_strconcat("product ", escaped, NULL);
    return get(accounts, group, key);
}

void print_account(const char *text, const char *label)
{
    g_autoptr(GKeyFile) accounts = parse(text);
    g_autofree char *id = get_of_product(accounts, label, "account");
    if (!id) {
        return;
    }
    g_autofree char *origin = get_of_product(accounts, label, "origin");
    g_autofree char *held = get_of_product(accounts, label, "held_against");
    g_autofree char *module = get(accounts, id, "module");
    g_autofree char *plugin = get(accounts, id, "plugin");
    g_autofree char *mended = get(accounts, id, "mended");
    gsize n_parts = 0;
    g_strfreev(g_key_file_get_string_list(accounts, id, "parts", &n_parts, NULL));
    printf(", %s", g_strcmp0(origin, "read") == 0 ? "read; " : "");
    if (n_parts > 0) {
        printf("made in %zu ways%s%s%s", n_parts, mended ? ", since " : "", mended ? mended : "",
               mended ? " was mended" : "");
    } else if (plugin) {
        printf("%s %s", module ? "made by plugin" : "from the reader", plugin);
    } else if (g_key_file_has_key(accounts, id, "menu", NULL)) {
        printf("decided by the chain's paths");
    } else {
        printf("of unknown origin");
    }
    if (held) {
        printf("; reused despite %s", held);
    }
}

void say_overruled(const SgReport *report)
{
    g_autoptr(GKeyFile) accounts = parse(report->accounts);
    for (uint32_t i = 0; i < report->n_conditions; i++) {
        const char *label = report->conditions[i]->label;
        g_autofree char *replaces = get_of_product(accounts, label, "replaces_input");
        if (replaces) {
            say("Your own '%s' replaces the input's, which is different", label);
        }
    }
    for (const char *const *label = report->read; *label; label++) {
        g_autofree char *held = get_of_product(accounts, *label, "held_against");
        if (held) {
            say("'%s' is read from the input, so it ignores %.200s", *label, held);
        }
    }
}

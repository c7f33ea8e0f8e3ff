#include "account.h"

#include "installation.h"
#include "python_module.h"
#include "store/checksum.h"

#include <inttypes.h>

#define PRODUCT_PREFIX "product "
#define SETTING_PREFIX "setting."
#define DRAFT "draft"

Accounts *accounts_parse(const char *text)
{
    g_autoptr(Accounts) accounts = g_key_file_new();
    const bool is_sound = g_key_file_load_from_data(accounts, text, (gsize)-1, 0, NULL);
    return is_sound ? g_steal_pointer(&accounts) : NULL;
}

/* ---- Reading ---- */

/* A label from a file may hold characters that a group's name may not. */
static char *product_group(const char *label)
{
    g_autofree char *escaped = g_uri_escape_string(label, NULL, FALSE);
    return g_strconcat(PRODUCT_PREFIX, escaped, NULL);
}

static GPtrArray *product_labels(Accounts *accounts)
{
    GPtrArray *labels = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) groups = g_key_file_get_groups(accounts, NULL);
    for (char **group = groups; *group; group++) {
        char *label = g_str_has_prefix(*group, PRODUCT_PREFIX)
                          ? g_uri_unescape_string(*group + strlen(PRODUCT_PREFIX), NULL)
                          : NULL;
        if (label) {
            g_ptr_array_add(labels, label);
        }
    }
    return labels;
}

char *account_get(Accounts *accounts, const char *id, const char *key)
{
    return id ? g_key_file_get_string(accounts, id, key, NULL) : NULL;
}

/* The id of a product's account, or NULL. */
static char *account_of(Accounts *accounts, const char *label)
{
    g_autofree char *group = product_group(label);
    g_autofree char *id = account_get(accounts, group, "account");
    return id && g_key_file_has_key(accounts, id, "label", NULL) ? g_steal_pointer(&id) : NULL;
}

char *account_get_setting(Accounts *accounts, const char *id, const char *name)
{
    g_autofree char *key = g_strconcat(SETTING_PREFIX, name, NULL);
    return id ? g_key_file_get_value(accounts, id, key, NULL) : NULL;
}

char *account_setting_text(const Module *module, const Setting *setting)
{
    if (setting == setting_python(module->resolved)) {
        return g_strdup_printf("\"%s\"", python_module_name(setting));
    }
    const uint64_t file =
        plugin_takes_path(module->plugin, setting->name) ? checksum_file(setting->text) : 0;
    return file ? g_strdup_printf("file %016" PRIx64, file) : setting_format_value(setting);
}

char *condition_content(const Product *condition)
{
    return g_strdup_printf("%016" PRIx64, condition_checksum(condition->condition));
}

char *account_changes_text(const Module *module)
{
    return module->changes->len ? g_strdup_printf("%016" PRIx64, module->changes_checksum) : NULL;
}

bool condition_varies(Accounts *accounts, const char *label)
{
    g_autofree char *group = product_group(label);
    return g_key_file_has_key(accounts, group, "varies", NULL);
}

/* Adds the ids that are listed under `key`, except repeats and those of missing accounts. */
static void add_listed(GPtrArray *ids, Accounts *accounts, const char *id, const char *key)
{
    g_auto(GStrv) listed = g_key_file_get_string_list(accounts, id, key, NULL, NULL);
    for (char **next = listed; next && *next; next++) {
        if (g_key_file_has_key(accounts, *next, "label", NULL) &&
            !g_ptr_array_find_with_equal_func(ids, *next, g_str_equal, NULL)) {
            g_ptr_array_add(ids, g_strdup(*next));
        }
    }
}

GPtrArray *account_history(Accounts *accounts, const char *label, History history)
{
    GPtrArray *ids = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *group = product_group(label);
    add_listed(ids, accounts, group, "account");
    for (guint i = 0; i < ids->len; i++) {
        const char *id = ids->pdata[i];
        add_listed(ids, accounts, id, "parts");
        if (history == HISTORY_WHOLE || !(g_key_file_has_key(accounts, id, "content", NULL) ||
                                          g_key_file_has_key(accounts, id, "simulated", NULL))) {
            add_listed(ids, accounts, id, "inputs");
        }
    }
    return ids;
}

/* Adds the parts of a product's account, or the account itself if it has none. */
static void add_parts(GPtrArray *ids, Accounts *accounts, const char *label)
{
    g_autofree char *group = product_group(label);
    g_autofree char *id = account_of(accounts, label);
    const bool has_parts = id && g_key_file_has_key(accounts, id, "parts", NULL);
    add_listed(ids, accounts, has_parts ? id : group, has_parts ? "parts" : "account");
}

/* ---- Writing ---- */

static void copy_group(GKeyFile *to, const char *to_group, GKeyFile *from, const char *group)
{
    g_auto(GStrv) keys =
        g_key_file_has_group(to, to_group) ? NULL : g_key_file_get_keys(from, group, NULL, NULL);
    for (char **key = keys; key && *key; key++) {
        g_autofree char *value = g_key_file_get_value(from, group, *key, NULL);
        g_key_file_set_value(to, to_group, *key, value);
    }
}

static void copy_history(Accounts *to, Accounts *from, const char *label)
{
    g_autoptr(GPtrArray) ids = account_history(from, label, HISTORY_WHOLE);
    for (guint i = 0; i < ids->len; i++) {
        copy_group(to, ids->pdata[i], from, ids->pdata[i]);
    }
}

char *accounts_format(Accounts *accounts)
{
    g_autoptr(Accounts) used = g_key_file_new();
    g_autoptr(GPtrArray) labels = product_labels(accounts);
    for (guint i = 0; i < labels->len; i++) {
        g_autofree char *group = product_group(labels->pdata[i]);
        copy_group(used, group, accounts, group);
    }
    for (guint i = 0; i < labels->len; i++) {
        copy_history(used, accounts, labels->pdata[i]);
    }
    return g_key_file_to_data(used, NULL, NULL);
}

GKeyFile *account_draft(const char *label)
{
    GKeyFile *draft = g_key_file_new();
    g_autofree char *text = g_utf8_make_valid(label, -1);
    account_draft_set(draft, "label", text);
    return draft;
}

void account_draft_set(GKeyFile *draft, const char *key, const char *value)
{
    if (value) {
        g_key_file_set_string(draft, DRAFT, key, value);
    }
}

void account_draft_set_setting(GKeyFile *draft, const char *name, const char *text)
{
    g_autofree char *key = g_strconcat(SETTING_PREFIX, name, NULL);
    g_key_file_set_value(draft, DRAFT, key, text);
}

static void append(GKeyFile *file, const char *group, const char *key, const char *text)
{
    g_autofree char *before = account_get(file, group, key);
    g_autofree char *list = before ? g_strconcat(before, ";", text, NULL) : g_strdup(text);
    g_key_file_set_string(file, group, key, list);
}

void account_draft_add_input(GKeyFile *draft, Accounts *accounts, const char *input)
{
    g_autofree char *id = account_of(accounts, input);
    if (id) {
        append(draft, DRAFT, "inputs", id);
    }
}

static void set_account(Accounts *accounts, const char *label, const char *id, const char *origin)
{
    g_autofree char *group = product_group(label);
    if (origin) {
        g_key_file_set_string(accounts, group, "origin", origin);
    }
    g_key_file_set_string(accounts, group, "account", id);
}

void accounts_commit(Accounts *accounts, GKeyFile *draft, const char *origin)
{
    g_autofree char *text = g_key_file_to_data(draft, NULL, NULL);
    g_autofree char *id = g_strdup_printf("%016" PRIx64, checksum_text(0, text));
    g_autofree char *label = account_get(draft, DRAFT, "label");
    copy_group(accounts, id, draft, DRAFT);
    set_account(accounts, label, id, origin);
}

void accounts_add(Accounts *accounts, const Module *maker, const Product *product)
{
    const SgPlugin *plugin = &maker->plugin->table;
    const bool is_made = maker->plugin->role == PLUGIN_PRODUCER;
    g_autoptr(GKeyFile) draft = account_draft(product->label);
    g_autofree char *content = product->condition ? condition_content(product) : NULL;
    account_draft_set(draft, "module", is_made ? maker->label : NULL);
    account_draft_set(draft, "plugin", plugin->name);
    account_draft_set(draft, "code", plugin->source_checksum);
    account_draft_set(draft, "simulated", plugin->simulates ? "true" : NULL);
    account_draft_set(draft, "bits_may_vary", plugin->bits_may_vary ? "true" : NULL);
    g_autofree char *changes = account_changes_text(maker);
    account_draft_set(draft, "changes", changes);
    account_draft_set(draft, "content", content);
    for (guint i = 0; i < maker->resolved->children->len; i++) {
        const Setting *setting = maker->resolved->children->pdata[i];
        if (!g_str_equal(setting->name, "plugin")) {
            g_autofree char *text = account_setting_text(maker, setting);
            account_draft_set_setting(draft, setting->name, text);
        }
    }
    for (guint i = 0; i < maker->inputs->len; i++) {
        if (wire_at(maker->inputs, i)->binding) {
            account_draft_add_input(draft, accounts, wire_at(maker->inputs, i)->label);
        }
    }
    accounts_commit(accounts, draft, is_made ? "made" : "read");
}

void accounts_note(Accounts *accounts, const char *label, const char *key, const char *text)
{
    g_autofree char *group = product_group(label);
    append(accounts, group, key, text);
}

void accounts_note_varying(Accounts *accounts, const char *label)
{
    g_autofree char *group = product_group(label);
    g_key_file_set_string(accounts, group, "varies", "true");
}

void accounts_forget(Accounts *accounts, const char *label)
{
    g_autofree char *group = product_group(label);
    g_key_file_remove_group(accounts, group, NULL);
}

/* ---- Events from several jobs ---- */

void accounts_join_product(Accounts *accounts, Accounts *other, const char *label,
                           const char *const *mended)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) their_parts = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *theirs = account_of(other, label);
    copy_history(accounts, other, label);
    add_parts(their_parts, other, label);
    add_parts(parts, other, label);
    add_parts(parts, accounts, label);
    g_autofree char *own = account_of(accounts, label);
    if (theirs && parts->len == their_parts->len) {
        set_account(accounts, label, theirs, own ? NULL : "read");
    } else if (theirs) {
        g_autoptr(GKeyFile) draft = account_draft(label);
        g_ptr_array_sort(parts, compare_texts);
        for (guint i = 0; i < parts->len; i++) {
            append(draft, DRAFT, "parts", parts->pdata[i]);
        }
        for (; mended && *mended; mended++) {
            append(draft, DRAFT, "mended", *mended);
        }
        accounts_commit(accounts, draft, NULL);
    }
    if (condition_varies(other, label)) {
        accounts_note_varying(accounts, label);
    }
}

void accounts_join(Accounts *accounts, Accounts *other, const char *const *mended)
{
    g_autoptr(GPtrArray) labels = product_labels(accounts);
    for (guint i = 0; i < labels->len; i++) {
        accounts_join_product(accounts, other, labels->pdata[i], mended);
    }
}

/* Whether `code` made the product, or a part of it. True if the product has no account. */
static bool has_code(Accounts *accounts, const char *label, const char *code)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    add_parts(parts, accounts, label);
    bool is_found = parts->len == 0;
    for (guint i = 0; i < parts->len; i++) {
        g_autofree char *own = account_get(accounts, parts->pdata[i], "code");
        is_found |= g_strcmp0(own, code) == 0;
    }
    return is_found;
}

char *accounts_changed_plugin(Accounts *accounts, Accounts *other, const char *const *mended)
{
    g_autoptr(GPtrArray) labels = product_labels(accounts);
    for (guint i = 0; i < labels->len; i++) {
        g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
        add_parts(parts, accounts, labels->pdata[i]);
        for (guint k = 0; k < parts->len; k++) {
            g_autofree char *plugin = account_get(accounts, parts->pdata[k], "plugin");
            g_autofree char *code = account_get(accounts, parts->pdata[k], "code");
            if (plugin && !names_contain(mended, plugin) &&
                !has_code(other, labels->pdata[i], code)) {
                return g_steal_pointer(&plugin);
            }
        }
    }
    return NULL;
}

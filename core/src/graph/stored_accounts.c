#include "stored_accounts.h"

#include "chain/chain_text.h"
#include "graph.h"

/* ---- Files of release 1.0 ----
 *
 * They store their chain, but no accounts. The chain lists modules whether they ran or not, so an
 * inferred account may list too many inputs, but never too few. */

typedef struct {
    Accounts *accounts;
    const Setting *modules, *reused;
    const GPtrArray *products;
    SgCatalogue *catalogue;
    GHashTable *visited; /* labels */
    /* Not if the file was made from another, since its products may have been copied from there. */
    bool are_settings_known;
} Migration;

static void migrate(Migration *migration, const char *label);

/* A setting is taken for an input if it holds the label of a product. */
static void migrate_inputs(Migration *migration, GKeyFile *draft, const Setting *setting)
{
    if (setting->type == SETTING_TEXT) {
        migrate(migration, setting->text);
        account_draft_add_input(draft, migration->accounts, setting->text);
    }
    for (guint i = 0; setting->type == SETTING_LIST && i < setting->children->len; i++) {
        migrate_inputs(migration, draft, setting->children->pdata[i]);
    }
}

static void migrate_module(Migration *migration, GKeyFile *draft, const Setting *module)
{
    const Setting *name = setting_get(module, "plugin");
    SgError unused;
    /* Loading a module in Python would run code that an input file names. */
    const Plugin *plugin =
        setting_python(module) ? NULL : module_find_plugin(module, migration->catalogue, &unused);
    account_draft_set(draft, "module", module->name);
    account_draft_set(draft, "plugin", name ? name->text : NULL);
    account_draft_set(draft, "simulated", plugin && plugin->table.simulates ? "true" : NULL);
    for (guint i = 0; i < module->children->len; i++) {
        const Setting *setting = module->children->pdata[i];
        if (setting == name || (plugin && plugin_takes_path(plugin, setting->name))) {
            continue;
        }
        if (migration->are_settings_known) {
            g_autofree char *text = setting_format_value(setting);
            account_draft_set_setting(draft, setting->name, text);
        }
        migrate_inputs(migration, draft, setting);
    }
}

/* The module that makes a label, unless the chain may have read its products instead. */
static const Setting *find_module(const Migration *migration, const char *label)
{
    g_autofree char *name = g_strndup(label, strcspn(label, "."));
    for (guint i = 0; migration->reused && i < migration->reused->children->len; i++) {
        if (g_strcmp0(((const Setting *)migration->reused->children->pdata[i])->text, name) == 0) {
            return NULL;
        }
    }
    const Setting *module = setting_get(migration->modules, name);
    return module && module->type == SETTING_GROUP ? module : NULL;
}

static void migrate(Migration *migration, const char *label)
{
    const Product *stored = graph_find_product(migration->products, label);
    const Setting *module = find_module(migration, label);
    if ((!stored && !module) || !g_hash_table_add(migration->visited, (void *)label)) {
        return;
    }
    g_autoptr(GKeyFile) draft = account_draft(label);
    g_autofree char *content = stored && stored->condition ? condition_content(stored) : NULL;
    account_draft_set(draft, "content", content);
    account_draft_set(draft, "inferred", "true");
    if (module) {
        migrate_module(migration, draft, module);
    }
    accounts_commit(migration->accounts, draft, "read");
}

static Accounts *infer_accounts(const char *chain, const Module *reader, const GPtrArray *products,
                                SgCatalogue *catalogue)
{
    SgError unused;
    g_autoptr(Setting) root = chain_text_parse(chain, strlen(chain), "chain", NULL, &unused);
    g_autoptr(GHashTable) visited = g_hash_table_new(g_str_hash, g_str_equal);
    const Setting *modules = setting_get(root, "modules");
    const Setting *its_reader = setting_get(setting_get(modules, "input"), "plugin");
    Migration migration = {
        .accounts = g_key_file_new(),
        .modules = modules,
        .reused = setting_get(root, "reuse"),
        .products = products,
        .catalogue = catalogue,
        .visited = visited,
        .are_settings_known =
            its_reader && g_strcmp0(its_reader->text, reader->plugin->table.name) != 0,
    };
    for (guint i = 0; i < products->len; i++) {
        migrate(&migration, ((const Product *)products->pdata[i])->label);
    }
    return migration.accounts;
}

/* ---- Any input ---- */

/* Another program may have added a product to the file, or edited a condition. */
static bool has_true_account(Accounts *stored, const Product *product)
{
    g_autoptr(GPtrArray) ids = account_history(stored, product->label, HISTORY_OF_RECONSTRUCTION);
    if (ids->len == 0 || !product->condition || condition_varies(stored, product->label)) {
        return ids->len > 0;
    }
    g_autofree char *content = condition_content(product);
    g_autofree char *claimed = account_get(stored, ids->pdata[ids->len - 1], "content");
    return g_strcmp0(content, claimed) == 0;
}

SgStatus accounts_add_input(Accounts *accounts, const Module *reader, const GPtrArray *products,
                            const SgProvenance *provenance, SgCatalogue *catalogue, SgError *error)
{
    g_autoptr(Accounts) stored =
        !provenance             ? g_key_file_new()
        : *provenance->accounts ? accounts_parse(provenance->accounts)
                                : infer_accounts(provenance->chain, reader, products, catalogue);
    if (!stored) {
        return error_set(error, SG_FAILED, "the accounts of its products are damaged");
    }
    for (guint i = 0; i < products->len; i++) {
        const Product *product = products->pdata[i];
        if (!has_true_account(stored, product)) {
            accounts_add(stored, reader, product);
        }
        accounts_join_product(accounts, stored, product->label, NULL);
    }
    return SG_OK;
}

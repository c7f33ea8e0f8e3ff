/* What made each product: its plugin, its settings, and the accounts of its inputs.
 *
 * Accounts are held as the key file that outputs store; doc/formats.md lists its keys. The group
 * "product LABEL" names a product's account by its id. An id is a checksum of the account, and so
 * of all that went into it. Texts that these functions return are the caller's to free. */
#ifndef CORE_GRAPH_ACCOUNT_H
#define CORE_GRAPH_ACCOUNT_H

#include "module.h"

typedef GKeyFile Accounts;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Accounts, g_key_file_unref)

/* NULL if the text is damaged. */
Accounts *accounts_parse(const char *text);
/* The text to store: the products, their accounts, and those of everything they were made from. */
char *accounts_format(Accounts *accounts);

/* ---- Reading ---- */

/* NULL if there is no such account, or it lacks the key. */
char *account_get(Accounts *accounts, const char *id, const char *key);
/* A setting as account_setting_text() gave it, or NULL if the account does not tell. */
char *account_get_setting(Accounts *accounts, const char *id, const char *name);
/* The value in chain syntax. A file is given by its checksum, not its path, so that it may move. */
char *account_setting_text(const Module *module, const Setting *setting);
/* The checksum of a condition's rows. */
char *condition_content(const Product *condition);
/* Stands for the module's changes among the settings of its accounts. NULL if it has none. */
char *account_changes_text(const Module *module);
/* Whether the condition differs between intervals. Accounts tell only its content at the start. */
bool condition_varies(Accounts *accounts, const char *label);

typedef enum {
    HISTORY_WHOLE,
    /* Ends at conditions, and at simulated products, which stand for what a detector recorded. */
    HISTORY_OF_RECONSTRUCTION,
} History;

/* The ids of a product's account, and of everything that it was made from. */
GPtrArray *account_history(Accounts *accounts, const char *label, History history);

/* ---- Writing ---- */

/* An account is filled in a key file of its own, and then committed. */
GKeyFile *account_draft(const char *label);
void account_draft_set(GKeyFile *draft, const char *key, const char *value);
void account_draft_set_setting(GKeyFile *draft, const char *name, const char *text);
/* Adds the account that `input` has at present. */
void account_draft_add_input(GKeyFile *draft, Accounts *accounts, const char *input);
/* Makes the draft its product's account. `origin` is "made" or "read". */
void accounts_commit(Accounts *accounts, GKeyFile *draft, const char *origin);

/* Adds the account of a product that a module or a reader makes. Add those of its inputs first. */
void accounts_add(Accounts *accounts, const Module *maker, const Product *product);
/* Says more about a product, such as a setting that was ignored since it was reused. */
void accounts_note(Accounts *accounts, const char *label, const char *key, const char *text);
void accounts_note_varying(Accounts *accounts, const char *label);
void accounts_forget(Accounts *accounts, const char *label);

/* Copies a product's account from `other`. If it already has a different one, it gets a new account
 * that lists both as its parts, and names the `mended` plugins. */
void accounts_join_product(Accounts *accounts, Accounts *other, const char *label,
                           const char *const *mended);
/* The same for all products. */
void accounts_join(Accounts *accounts, Accounts *other, const char *const *mended);
/* The name of a plugin whose source differs between the two, and that is not among `mended`; or
 * NULL. */
char *accounts_changed_plugin(Accounts *accounts, Accounts *other, const char *const *mended);

#endif

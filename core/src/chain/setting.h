/* A chain's settings as a tree in which every value remembers where it was written. */
#ifndef CORE_CHAIN_SETTING_H
#define CORE_CHAIN_SETTING_H

#include "error.h"

/* The limits of a chain, which doc/limits.md lists. Those on values and bytes hold for all its
 * files together, and again once every `like` is written out. */
#define CHAIN_MAX_BYTES (4u << 20)
#define CHAIN_MAX_VALUES 100000
#define CHAIN_MAX_KEYS 1000
#define CHAIN_MAX_STRING_BYTES 4096
#define CHAIN_TOO_MANY_BYTES "the chain has more than 4 MiB of text, which is the limit"
#define CHAIN_TOO_MANY_VALUES "the chain has more than 100000 values, which is the limit"
#define CHAIN_TOO_MANY_KEYS "a group has more than 1000 keys or modules, which is the limit"
#define CHAIN_STRING_TOO_LONG "this text has more than 4096 bytes, which is the limit"

typedef enum {
    SETTING_BOOL,
    SETTING_INTEGER,
    SETTING_REAL,
    SETTING_TEXT,
    SETTING_LIST,
    SETTING_GROUP,
} SettingType;

/* Where a setting was given, in rising order of precedence. */
typedef enum {
    FROM_INSTALLED_CHAIN,
    FROM_OWN_CHAIN,
    FROM_OWN_CHANGE, /* the user's chain, where it changes an installed one */
    FROM_COMMAND,    /* --set */
} SettingOrigin;

typedef struct {
    SettingType type;
    SettingOrigin origin;
    char *name; /* NULL in a list */
    /* These two are GRefStrings, which copies share. */
    char *place;  /* "file:line", or the option that set it */
    char *folder; /* against which a path is resolved; NULL for the working directory */
    double number;
    bool is_double; /* a real that is written with all its digits, and not as a float */
    char *text;     /* also for any scalar from the command line, where strings need no quotes */
    GPtrArray *children;
} Setting;

Setting *setting_new(SettingType type, const char *name, const char *place);
Setting *setting_new_text(const char *name, const char *place, const char *text);
/* A new group, which takes `member`. */
Setting *setting_wrap(Setting *member, const char *name, const char *place);
Setting *setting_copy(const Setting *setting);
void setting_free(Setting *setting);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Setting, setting_free)

/* NULL if the group, which may be NULL, has no such key. */
Setting *setting_get(const Setting *group, const char *name);
/* The module's key `python` if it is written in Python, and else NULL. */
Setting *setting_python(const Setting *module);
/* Takes `child`, and replaces one of the same name. */
void setting_put(Setting *parent, Setting *child);
/* Sets the origin of the setting, which may be NULL, and of all within it. Returns the setting. */
Setting *setting_mark(Setting *setting, SettingOrigin origin);
/* Whether the two were written in the same file. */
bool settings_share_file(const Setting *a, const Setting *b);
/* Groups merge by key; anything else replaces. A group whose `plugin` changes starts afresh. */
void setting_merge(Setting *group, const Setting *changes);
/* The same for one setting of any type, which keeps its name. */
void setting_replace(Setting **setting, const Setting *change);

typedef struct {
    size_t values, bytes;
} ChainSize;

/* Adds the setting and all within it to `size`, and fails if that, or a part, is past a limit. */
SgStatus setting_add_size(const Setting *setting, ChainSize *size, SgError *error);

/* Fails unless the setting has this type; `expected` describes it to the user. */
SgStatus setting_expect(const Setting *setting, SettingType type, const char *expected,
                        SgError *error);
/* Fails on a key that is not among `known` (const char *), naming the `owner` of the group. */
SgStatus setting_check_keys(const Setting *group, const GPtrArray *known, const char *owner,
                            SgError *error);
/* The group's members in chain syntax, to be freed. Reals are written to float precision. */
char *setting_format(const Setting *group);
/* Likewise for one value, on one line. */
char *setting_format_value(const Setting *setting);

#endif

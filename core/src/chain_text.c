#include "chain_text.h"

#include <libconfig.h>
#include <string.h>

enum { MAX_NESTING = 32 };

/* Rewrites text so that libconfig reads what the user meant, keeping its line numbers. */
typedef struct {
    const char *at;
    GString *out;
    int line, nesting;
    gssize open_comma; /* in `out`, if the last token was a comma */
} Scanner;

static void advance(Scanner *scanner, const char *end, bool copy)
{
    for (; scanner->at < end; scanner->at++) {
        scanner->line += *scanner->at == '\n';
        if (copy || *scanner->at == '\n') {
            g_string_append_c(scanner->out, *scanner->at);
        }
    }
}

/* Each of these takes one token, and returns what is wrong with it, or NULL. */

static const char *scan_string(Scanner *scanner)
{
    const char *end = scanner->at + 1;
    while (*end && *end != '"' && *end != '\n') {
        end += end[0] == '\\' && end[1] ? 2 : 1;
    }
    if (*end != '"') {
        return "this string has no closing quote";
    }
    advance(scanner, end + 1, true);
    return NULL;
}

/* libconfig wraps a large whole number, so it becomes a real one. */
static const char *scan_word(Scanner *scanner)
{
    const char *start = scanner->at;
    const char *end = start;
    while (g_ascii_isalnum(*end) || (*end && strchr("_-+.*", *end))) {
        end++;
    }
    advance(scanner, end, true);
    const char *digits = start + (*start == '-' || *start == '+');
    const bool is_hexadecimal = g_ascii_strncasecmp(digits, "0x", 2) == 0;
    const bool is_whole = digits < end && digits + strspn(digits, "0123456789") == end;
    if ((is_whole || is_hexadecimal) && g_ascii_strtod(digits, NULL) > INT32_MAX) {
        g_string_append(scanner->out, ".0");
        return is_hexadecimal ? "this number is too large" : NULL;
    }
    return NULL;
}

/* Arrays become lists, which may mix 1 and 1.5, and a comma may end either. */
static const char *scan_punctuation(Scanner *scanner, gssize open_comma)
{
    const char symbol = *scanner->at++;
    if (symbol == '@') {
        return "@include is not supported; use extends = \"FILE\"";
    }
    if (symbol == '\'' || !g_ascii_isprint(symbol)) {
        return "unexpected character; text goes in plain double quotes";
    }
    if (strchr("([{", symbol) && ++scanner->nesting > MAX_NESTING) {
        return "brackets are nested more than 32 deep";
    }
    scanner->nesting -= strchr(")]}", symbol) != NULL;
    if (strchr(")]", symbol) && open_comma >= 0) {
        scanner->out->str[open_comma] = ' ';
    }
    if (symbol == ',') {
        scanner->open_comma = (gssize)scanner->out->len;
    }
    g_string_append_c(scanner->out, (char)(symbol == '[' ? '(' : symbol == ']' ? ')' : symbol));
    return NULL;
}

static const char *scan_token(Scanner *scanner)
{
    static const char no_break_space[] = "\xc2\xa0"; /* in text copied from a web page */
    const char *at = scanner->at;
    if (g_ascii_isspace(*at)) {
        advance(scanner, at + 1, true);
        return NULL;
    }
    if (strncmp(at, no_break_space, strlen(no_break_space)) == 0) {
        advance(scanner, at + strlen(no_break_space), false);
        g_string_append_c(scanner->out, ' ');
        return NULL;
    }
    if (*at == '#' || (at[0] == '/' && at[1] == '/')) {
        advance(scanner, at + strcspn(at, "\r\n"), false);
        return NULL;
    }
    if (at[0] == '/' && at[1] == '*') {
        const char *end = strstr(at + 2, "*/");
        if (!end) {
            return "this comment is never closed";
        }
        advance(scanner, end + 2, false);
        g_string_append_c(scanner->out, ' ');
        return NULL;
    }
    const gssize open_comma = scanner->open_comma;
    scanner->open_comma = -1;
    if (*at == '"') {
        return scan_string(scanner);
    }
    if (g_ascii_isalnum(*at) || strchr("-+.", *at)) {
        return scan_word(scanner);
    }
    return scan_punctuation(scanner, open_comma);
}

typedef struct {
    const char *name;
    const char *folder;
    bool has_lines;
} Origin;

static char *place_of(const Origin *origin, int line)
{
    return origin->has_lines ? g_strdup_printf("%s:%d", origin->name, MAX(line, 1))
                             : g_strdup(origin->name);
}

static Setting *convert(const config_setting_t *from, const Origin *origin)
{
    g_autofree char *place = place_of(origin, (int)config_setting_source_line(from));
    Setting *setting = setting_new(SETTING_LIST, config_setting_name(from), place);
    setting->folder = g_strdup(origin->folder);
    switch (config_setting_type(from)) {
    case CONFIG_TYPE_BOOL:
        setting->type = SETTING_BOOL;
        setting->number = config_setting_get_bool(from);
        break;
    case CONFIG_TYPE_INT:
    case CONFIG_TYPE_INT64:
        setting->type = SETTING_INTEGER;
        setting->number = (double)config_setting_get_int64(from);
        break;
    case CONFIG_TYPE_FLOAT:
        setting->type = SETTING_REAL;
        setting->number = config_setting_get_float(from);
        break;
    case CONFIG_TYPE_STRING:
        setting->type = SETTING_TEXT;
        setting->text = g_strdup(config_setting_get_string(from));
        break;
    default:
        setting->type = config_setting_is_group(from) ? SETTING_GROUP : SETTING_LIST;
        for (int i = 0; i < config_setting_length(from); i++) {
            g_ptr_array_add(setting->children,
                            convert(config_setting_get_elem(from, (unsigned)i), origin));
        }
    }
    return setting;
}

static Setting *refuse(const Origin *origin, int line, const char *problem, SgError *error)
{
    g_autofree char *place = place_of(origin, line);
    error_set(error, SG_INVALID, "%s: %s", place, problem);
    return NULL;
}

static Setting *parse(const char *text, const Origin *origin, SgError *error)
{
    g_autoptr(GString) clean = g_string_new(NULL);
    Scanner scanner = {.at = text, .out = clean, .line = 1, .open_comma = -1};
    while (*scanner.at) {
        const char *problem = scan_token(&scanner);
        if (problem) {
            return refuse(origin, scanner.line, problem, error);
        }
    }
    config_t config;
    config_init(&config);
    Setting *root =
        config_read_string(&config, clean->str)
            ? convert(config_root_setting(&config), origin)
            : refuse(origin, config_error_line(&config), config_error_text(&config), error);
    config_destroy(&config);
    return root;
}

Setting *chain_text_parse(const char *text, size_t length, const char *name, const char *folder,
                          SgError *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const Origin origin = {name, folder, true};
    if (strlen(text) != length) {
        return refuse(&origin, 1, "this is not plain text; save it as UTF-8", error);
    }
    if (g_str_has_prefix(text, byte_order_mark)) {
        text += strlen(byte_order_mark);
    }
    return parse(text, &origin, error);
}

Setting *chain_text_parse_value(const char *key, const char *text, const char *place,
                                SgError *error)
{
    const Origin origin = {place, NULL, false};
    g_autofree char *statement = g_strdup_printf("value = %s;", text);
    g_autoptr(Setting) root = parse(statement, &origin, error);
    if (!root) {
        return NULL;
    }
    if (root->children->len != 1) {
        return refuse(&origin, 1, "this is more than one value", error);
    }
    Setting *value = g_ptr_array_steal_index(root->children, 0);
    g_free(value->name);
    value->name = g_strdup(key);
    return value;
}

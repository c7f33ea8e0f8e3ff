#include "chain_scan.h"

#include "setting.h"

#include <string.h>

#define MAX_NESTING 32
#define MAX_WORD_BYTES 128
#define DIGITS "0123456789"

/* What word processors and web pages put in place of plain characters. */
static const char *const quotes[] = {"\"", "\u201c", "\u201d", "\u201e", NULL};
static const char *const minus_signs[] = {"\u2212", "\u2013", NULL};
static const char *const spaces[] = {"\u00a0", "\u202f", "\u200b", "\ufeff", NULL};

/* What the scan has found so far inside one pair of brackets. */
typedef struct {
    uint32_t n_keys;
    uint32_t n_commas;
    bool has_odd_comma; /* one that rules out decimal commas, as in the list 0,5, 1,25 */
    bool is_list;
} Level;

typedef struct {
    const char *at;
    GString *out;
    int line, nesting;
    gssize open_comma; /* in `out`, if the last token was a comma */
    uint32_t n_values;
    bool follows_integer; /* with nothing between */
    Level levels[MAX_NESTING + 1];
} Scanner;

/* The length of the one of `marks` that the text begins with, or 0. */
static size_t match(const char *text, const char *const *marks)
{
    for (; *marks; marks++) {
        if (*text == **marks && strncmp(text, *marks, strlen(*marks)) == 0) {
            return strlen(*marks);
        }
    }
    return 0;
}

/* Lines end in LF, CRLF or CR. */
static void advance(Scanner *scanner, const char *end, bool copy)
{
    for (; scanner->at < end; scanner->at++) {
        const char *at = scanner->at;
        const bool ends_line = *at == '\n' || (*at == '\r' && at[1] != '\n');
        scanner->line += ends_line;
        if (copy || ends_line) {
            g_string_append_c(scanner->out, ends_line ? '\n' : *at == '\v' ? ' ' : *at);
        }
    }
}

/* Each of these takes one token, and returns what is wrong with it, or NULL. */

static const char *count_value(Scanner *scanner)
{
    return ++scanner->n_values > CHAIN_MAX_VALUES ? CHAIN_TOO_MANY_VALUES : NULL;
}

/* Curly quotes inside plain ones are part of the text. */
static const char *scan_string(Scanner *scanner)
{
    const bool is_plain = *scanner->at == '"';
    scanner->at += match(scanner->at, quotes);
    const char *end = scanner->at;
    while (*end && !strchr("\"\r\n", *end) && (is_plain || !match(end, quotes))) {
        if (g_ascii_strncasecmp(end, "\\x00", 4) == 0) {
            return "a string cannot hold \\x00";
        }
        end += end[0] == '\\' && end[1] && strchr("\\\"", end[1]) ? 2 : 1;
    }
    if (end - scanner->at > 4 * (ptrdiff_t)CHAIN_MAX_STRING_BYTES) {
        return CHAIN_STRING_TOO_LONG; /* even if it is all escapes */
    }
    if (!match(end, quotes)) {
        return "this string has no closing quote";
    }
    g_string_append_c(scanner->out, '"');
    g_string_append_len(scanner->out, scanner->at, end - scanner->at);
    g_string_append_c(scanner->out, '"');
    scanner->at = end + match(end, quotes);
    return count_value(scanner);
}

/* libconfig wraps a large whole number, reads a lone point as 0, and in some versions a leading 0
 * as octal. So a number is read here, and written anew. A whole one beyond 32 bits becomes an array
 * of one real, since all other arrays become lists. */
static const char *rewrite_number(Scanner *scanner, char *word, size_t length)
{
    const char *digits = word + (*word == '-' || *word == '+');
    const bool is_hexadecimal = g_ascii_strncasecmp(digits, "0x", 2) == 0;
    const char *end_of_whole = is_hexadecimal
                                   ? digits + 2 + strspn(digits + 2, DIGITS "abcdefABCDEF")
                                   : digits + strspn(digits, DIGITS);
    const bool is_whole = end_of_whole + strspn(end_of_whole, "L") == word + length;
    char *end = NULL;
    const double number = g_ascii_strtod(word, &end);
    if (end == word || !(g_ascii_isdigit(*digits) || *digits == '.') ||
        end != (is_whole || is_hexadecimal ? end_of_whole : word + length) ||
        (is_hexadecimal && !is_whole)) {
        return "expected a plain number, such as -1234.5, without a unit";
    }
    if (!(ABS(number) <= G_MAXDOUBLE)) {
        return "this number is too large";
    }
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    const bool is_integer = is_whole && ABS(number) <= INT32_MAX;
    g_ascii_formatd(text, sizeof text, is_integer ? "%.0f" : "%.17e", number);
    g_string_append_printf(scanner->out, is_whole && !is_integer ? "[%s] " : "%s ", text);
    scanner->follows_integer = is_whole;
    return count_value(scanner);
}

static const char *scan_word(Scanner *scanner)
{
    char word[MAX_WORD_BYTES + 1];
    size_t length = 0;
    for (const char *at = scanner->at;; scanner->at = at) {
        const size_t minus = match(at, minus_signs);
        if (!minus && !g_ascii_isalnum(*at) && !(*at && strchr("_-+.*", *at))) {
            break;
        }
        if (length == MAX_WORD_BYTES) {
            return "this name or number has more than " G_STRINGIFY(MAX_WORD_BYTES) " characters";
        }
        word[length++] = (char)(minus ? '-' : *at);
        at += MAX(minus, 1);
    }
    word[length] = '\0';
    if (strchr(DIGITS "-+.", *word)) {
        return rewrite_number(scanner, word, length);
    }
    if (strpbrk(word, ".+")) {
        return "a name cannot have a point or a plus; text goes in double quotes, and a module's "
               "settings in { }";
    }
    g_string_append(scanner->out, word);
    const bool is_bool = !g_ascii_strcasecmp(word, "true") || !g_ascii_strcasecmp(word, "false");
    return is_bool ? count_value(scanner) : NULL;
}

static const char *open_bracket(Scanner *scanner, char symbol)
{
    if (scanner->nesting == MAX_NESTING) {
        return "brackets are nested more than " G_STRINGIFY(MAX_NESTING) " deep";
    }
    scanner->levels[++scanner->nesting] = (Level){.is_list = symbol != '{'};
    return count_value(scanner);
}

static const char *close_bracket(Scanner *scanner, gssize open_comma)
{
    if (scanner->nesting == 0) {
        return "this bracket was never opened";
    }
    const Level level = scanner->levels[scanner->nesting--];
    if (level.is_list && open_comma >= 0) {
        scanner->out->str[open_comma] = ' ';
    }
    return level.is_list && level.n_commas >= 3 && level.n_commas % 2 && !level.has_odd_comma
               ? "this list seems to have decimal commas; write decimal points, or else a space "
                 "after every comma"
               : NULL;
}

static const char *note_comma(Scanner *scanner, bool follows_integer)
{
    Level *level = &scanner->levels[scanner->nesting];
    const bool is_within_number = follows_integer && g_ascii_isdigit(*scanner->at);
    level->has_odd_comma |= is_within_number != (level->n_commas++ % 2 == 0);
    scanner->open_comma = (gssize)scanner->out->len - 1;
    return is_within_number && !level->is_list
               ? "a number has a decimal point, not a comma, and no thousands separators"
               : NULL;
}

/* Arrays become lists, which may mix 1 and 1.5, and a comma may end either. */
static const char *scan_punctuation(Scanner *scanner, gssize open_comma, bool follows_integer)
{
    const char symbol = *scanner->at++;
    Level *level = &scanner->levels[scanner->nesting];
    g_string_append_c(scanner->out, (char)(symbol == '[' ? '(' : symbol == ']' ? ')' : symbol));
    if (strchr("([{", symbol)) {
        return open_bracket(scanner, symbol);
    }
    if (strchr(")]}", symbol)) {
        return close_bracket(scanner, open_comma);
    }
    switch (symbol) {
    case ',':
        return note_comma(scanner, follows_integer);
    case ';':
        return level->is_list ? "a list's elements are separated by commas, and numbers have a "
                                "decimal point; or its closing bracket is missing"
                              : NULL;
    case '=':
    case ':':
        return ++level->n_keys > CHAIN_MAX_KEYS ? CHAIN_TOO_MANY_KEYS : NULL;
    case '@':
        return "@include is not supported; use extends = \"FILE\"";
    default:
        return "unexpected character; text goes in double quotes, and comments start with #";
    }
}

static const char *scan_token(Scanner *scanner)
{
    const char *at = scanner->at;
    const bool follows_integer = scanner->follows_integer;
    scanner->follows_integer = false;
    if (g_ascii_isspace(*at) || *at == '\v') {
        advance(scanner, at + 1, true);
        return NULL;
    }
    if (*at == '#' || (at[0] == '/' && at[1] == '/')) {
        scanner->at += strcspn(at, "\r\n");
        return NULL;
    }
    const bool is_comment = at[0] == '/' && at[1] == '*';
    if (is_comment || match(at, spaces)) {
        const char *close = is_comment ? strstr(at + 2, "*/") : at;
        if (!close) {
            return "this comment is never closed";
        }
        advance(scanner, close + (is_comment ? 2 : match(at, spaces)), false);
        g_string_append_c(scanner->out, ' ');
        return NULL;
    }
    const gssize open_comma = scanner->open_comma;
    scanner->open_comma = -1;
    if (match(at, quotes)) {
        return scan_string(scanner);
    }
    if (g_ascii_isalnum(*at) || strchr("-+.*", *at) || match(at, minus_signs)) {
        return scan_word(scanner);
    }
    return scan_punctuation(scanner, open_comma, follows_integer);
}

const char *chain_scan(const char *text, GString *out, int *line)
{
    Scanner scanner = {.at = text, .out = out, .line = 1, .open_comma = -1};
    const char *problem = NULL;
    while (*scanner.at && !problem) {
        problem = scan_token(&scanner);
    }
    *line = scanner.line;
    return problem || scanner.nesting == 0 ? problem : "the text ends, but a bracket is still open";
}

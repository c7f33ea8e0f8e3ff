/* For the targets that take text. Most changes of bytes end at the syntax, so two in three keep it:
 * a number becomes an extreme one, a string becomes another of the text, or a line is repeated. */
#include "fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

static const char *const numbers[] = {
    "0",     "-1",    "1",      "2",       "3",          "9",           "0.5",
    "100",   "255",   "256",    "1000",    "65535",      "65536",       "1000000",
    "1e-45", "1e-30", "1e-6",   "0.01",    "-1e6",       "1e19",        "3e38",
    "-3e38", "1e308", "1e-320", "2097151", "2147483647", "-2147483648", "18446744073709551615"};

/* A match of the pattern, chosen at random. */
static bool pick(const GString *text, const char *pattern, GRand *random, int *begin, int *end)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(regex, text->str, (gssize)text->len, 0, 0, &match, NULL);
    int count = 0;
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        if (g_rand_int_range(random, 0, ++count) == 0) {
            g_match_info_fetch_pos(match, 0, begin, end);
        }
    }
    return count > 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    enum { NUMBER, STRING, LINE };
    static const char *const patterns[] = {"(?<![\\w.])-?[0-9][0-9.e]*", "\"[\\w.]*\"", ".+\n"};
    static const int kinds[] = {NUMBER, NUMBER, NUMBER, NUMBER, STRING, LINE};
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GString) text = g_string_new_len((const char *)data, (gssize)size);
    const int kind = kinds[g_rand_int(random) % G_N_ELEMENTS(kinds)];
    int begin = 0, end = 0, from = 0, to = 0;
    if (g_rand_int(random) % 3 == 0 || !pick(text, patterns[kind], random, &begin, &end)) {
        return LLVMFuzzerMutate(data, size, max_size);
    }
    const char *number = numbers[g_rand_int(random) % G_N_ELEMENTS(numbers)];
    const bool is_copy = kind != NUMBER && pick(text, patterns[kind], random, &from, &to);
    g_string_erase(text, begin, kind == LINE ? 0 : end - begin);
    g_string_insert_len(text, begin, is_copy ? (const char *)data + from : number,
                        is_copy ? to - from : -1);
    memcpy(data, text->str, MIN(text->len, max_size));
    return MIN(text->len, max_size);
}

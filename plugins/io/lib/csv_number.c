#include "plugins/io/lib/csv_number.h"

#include <glib.h>
#include <string.h>

#define LARGEST_EXACT_DOUBLE (UINT64_C(1) << 53)
#define TYPOGRAPHIC_MINUS "\xe2\x88\x92"

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static const char *parse_sign(const char *at, const char *end, bool *is_negative)
{
    *is_negative = false;
    if (at < end && (*at == '-' || *at == '+')) {
        *is_negative = *at == '-';
        return at + 1;
    }
    if (end - at >= 3 && memcmp(at, TYPOGRAPHIC_MINUS, 3) == 0) {
        *is_negative = true;
        return at + 3;
    }
    return at;
}

/* Digits that no longer fit raise the exponent instead. */
static const char *parse_digits(const char *at, const char *end, CsvNumber *number)
{
    uint64_t digits = number->digits;
    for (; at < end && is_digit(*at); at++) {
        const unsigned digit = (unsigned)(*at - '0');
        if (G_LIKELY(digits < UINT64_MAX / 10) ||
            (!number->is_inexact && digits <= (UINT64_MAX - digit) / 10)) {
            digits = 10 * digits + digit;
        } else {
            number->exponent++;
            number->n_dropped++;
            number->is_inexact |= digit != 0;
        }
    }
    number->digits = digits;
    return at;
}

static bool parse_exponent(const char *at, const char *end, CsvNumber *number)
{
    bool is_negative = false;
    at = parse_sign(at, end, &is_negative);
    const char *const first = at;
    int32_t exponent = 0;
    for (; at < end && is_digit(*at); at++) {
        exponent = MIN(10 * exponent + (*at - '0'), 100000000);
    }
    number->exponent += is_negative ? -exponent : exponent;
    number->has_exponent = true;
    return at > first && at == end;
}

bool csv_number_parse(const char *begin, const char *end, CsvNumber *number)
{
    *number = (CsvNumber){.end = end};
    number->begin = parse_sign(begin, end, &number->is_negative);
    const char *at = parse_digits(number->begin, end, number);
    bool has_digits = at > number->begin;
    if (at < end && (*at == '.' || *at == ',')) {
        number->mark = *at;
        const char *const fraction = at + 1;
        at = parse_digits(fraction, end, number);
        number->exponent -= (int32_t)(at - fraction);
        has_digits |= at > fraction;
    }
    return has_digits &&
           (at == end || ((*at == 'e' || *at == 'E') && parse_exponent(at + 1, end, number)));
}

/* The exponent is written anew, since the caller may have changed it. */
static double magnitude_by_library(const CsvNumber *number)
{
    g_autoptr(GString) text = g_string_sized_new(32);
    for (const char *at = number->begin; at < number->end && *at != 'e' && *at != 'E'; at++) {
        if (is_digit(*at)) {
            g_string_append_c(text, *at);
        }
    }
    g_string_append_printf(text, "e%d", number->exponent - number->n_dropped);
    return g_ascii_strtod(text->str, NULL);
}

double csv_number_to_double(const CsvNumber *number)
{
    /* These powers are exact, so one operation on exact digits rounds correctly. */
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const size_t power = (size_t)ABS(number->exponent);
    double magnitude = (double)number->digits;
    if (number->digits > LARGEST_EXACT_DOUBLE || power >= G_N_ELEMENTS(powers)) {
        magnitude = magnitude_by_library(number);
    } else if (number->exponent < 0) {
        magnitude /= powers[power];
    } else {
        magnitude *= powers[power];
    }
    return number->is_negative ? -magnitude : magnitude;
}

const char *csv_number_to_whole(const CsvNumber *number, uint64_t *magnitude)
{
    uint64_t value = number->digits;
    int32_t exponent = value == 0 ? 0 : number->exponent;
    for (; exponent < 0 && value % 10 == 0; exponent++) {
        value /= 10;
    }
    for (; exponent > 0; exponent--) {
        if (number->is_inexact || __builtin_mul_overflow(value, 10, &value)) {
            return "does not fit in 64 bits";
        }
    }
    if (exponent < 0 || number->is_inexact) {
        return "is not a whole number";
    }
    if (number->has_exponent && value > LARGEST_EXACT_DOUBLE) {
        return "has lost digits as a floating-point number; save the column as integers or text";
    }
    *magnitude = value;
    return NULL;
}

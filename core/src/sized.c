#include "sized.h"

#include <string.h>

SgStatus sized_check(const char *type, size_t their_size, size_t our_size, SgError *error)
{
    if (their_size < sizeof(void *)) {
        return error_set(error, SG_INVALID, "the size of %s is not set; use the header's macro",
                         type);
    }
    if (their_size > our_size) {
        return error_set(error, SG_INVALID,
                         "%s has %zu bytes, against %zu in Sagitta %s; it was built against a "
                         "later release",
                         type, their_size, our_size, sg_version());
    }
    return SG_OK;
}

void sized_copy(void *to, size_t our_size, const void *from, size_t their_size, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *entry = memset((char *)to + i * our_size, 0, our_size);
        memcpy(entry, (const char *)from + i * their_size, MIN(their_size, our_size));
    }
}

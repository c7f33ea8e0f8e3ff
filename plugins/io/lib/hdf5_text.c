/* Reading texts, of fixed or of any length. */
#include "plugins/io/lib/hdf5_access.h"

#define MAX_TEXT_BYTES (16 << 20)

/* Reads an attribute's value, or a dataset's row. */
static bool read_value(hid_t object, uint64_t row, hid_t type, void *value)
{
    return H5Iget_type(object) == H5I_DATASET ? hdf5_read_rows(object, type, value, row, 1)
                                              : H5Aread(object, type, value) >= 0;
}

static char *read_text(hid_t object, uint64_t row, hid_t type)
{
    if (type <= 0 || H5Tget_class(type) != H5T_STRING) {
        return NULL;
    }
    if (H5Tis_variable_str(type) <= 0) {
        const size_t size = H5Tget_size(type);
        g_autofree char *text = size <= MAX_TEXT_BYTES ? g_try_malloc0(size + 1) : NULL;
        return text && read_value(object, row, type, text) ? g_steal_pointer(&text) : NULL;
    }
    char *stored = NULL;
    const bool is_read = read_value(object, row, type, (void *)&stored);
    char *text = is_read ? g_strdup(stored ? stored : "") : NULL;
    H5free_memory(stored);
    return text;
}

char *hdf5_read_text(hid_t object, const char *name)
{
    g_auto(Hdf5Id) attribute = hdf5_open_scalar(object, name);
    g_auto(Hdf5Id) type = attribute > 0 ? H5Aget_type(attribute) : 0;
    return read_text(attribute, 0, type);
}

char *hdf5_read_text_row(hid_t dataset, uint64_t row)
{
    g_auto(Hdf5Id) type = H5Dget_type(dataset);
    return read_text(dataset, row, type);
}

#include "plugins/io/event_file_writer/stored_record.h"

#include "plugins/io/lib/event_format.h"

bool stored_record_write(hid_t file, const char *record, bool is_last)
{
    if (!hdf5_remove_attribute(file, RECORD_ATTRIBUTE) ||
        !hdf5_remove_attribute(file, CHECKPOINT_ATTRIBUTE)) {
        return false;
    }
    if (is_last) {
        return hdf5_write_text(file, RECORD_ATTRIBUTE, record);
    }
    /* Of fixed length, since HDF5 never reuses the space of a variable-length text. */
    g_auto(Hdf5Id) type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, strlen(record) + 1);
    g_auto(Hdf5Id) space = H5Screate(H5S_SCALAR);
    g_auto(Hdf5Id) attribute =
        H5Acreate2(file, CHECKPOINT_ATTRIBUTE, type, space, H5P_DEFAULT, H5P_DEFAULT);
    return H5Awrite(attribute, type, record) >= 0;
}

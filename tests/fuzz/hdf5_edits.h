/* Changes to an HDF5 file, each described by a few arbitrary bytes. */
#ifndef TESTS_FUZZ_HDF5_EDITS_H
#define TESTS_FUZZ_HDF5_EDITS_H

#include <glib.h>
#include <stdint.h>

enum {
    SET_ENTRY,
    RESIZE,
    RESIZE_GROUP,
    REPLACE,
    REMOVE,
    MOVE,
    COPY,
    LINK,
    SET_TEXT,
    SET_NUMBER,
    REMOVE_ATTRIBUTE,
    N_HDF5_ACTIONS,
};

/* Each action reads `which` and `how` in its own way. */
typedef struct __attribute__((packed)) {
    uint8_t action, object, which, how;
    uint64_t value;
} Hdf5Edit;

/* The paths of the root, and of all groups and datasets. */
GPtrArray *hdf5_edits_list_objects(const char *path);
/* An edit that HDF5 refuses is passed over. */
void hdf5_edits_apply(const char *path, const GPtrArray *objects, const Hdf5Edit *edits,
                      size_t n_edits);

#endif

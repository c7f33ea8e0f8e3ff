#include "plugins/io/event_file_writer/histograms_writer.h"

#include "plugins/io/event_file_writer/product_writer.h"
#include "plugins/io/lib/event_format.h"

/* Generous bounds: for the columns and the record's text, and for undoing changes to both. */
enum { BYTES_PER_BIN = 160, BYTES_PER_HISTOGRAM = 64 << 10 };

static bool create(hid_t parent, const SgProduct *histogram)
{
    ProductWriter writer;
    const bool is_written = product_writer_open(&writer, parent, histogram) &&
                            product_writer_append(&writer, histogram, 1);
    return product_writer_close(&writer, true) && is_written;
}

static bool update(hid_t parent, const SgProduct *histogram)
{
    g_auto(Hdf5Id) group = H5Gopen2(parent, histogram->label, H5P_DEFAULT);
    g_auto(Hdf5Id) dataset = H5Dopen2(group, "count", H5P_DEFAULT);
    g_auto(Hdf5Id) rows = H5Screate_simple(1, &(hsize_t){histogram->offsets[1]}, NULL);
    return H5Dwrite(dataset, H5T_NATIVE_UINT64, rows, H5S_ALL, H5P_DEFAULT,
                    histogram->columns[sg_schema_find(histogram->schema, "count")]) >= 0 &&
           hdf5_close(&dataset);
}

bool histograms_write(hid_t file, const SgSinkRequest *request)
{
    if (request->n_histograms == 0) {
        return true;
    }
    const bool exists = H5Lexists(file, HISTOGRAMS_GROUP, H5P_DEFAULT) > 0;
    g_auto(Hdf5Id) group = exists ? H5Gopen2(file, HISTOGRAMS_GROUP, H5P_DEFAULT)
                                  : hdf5_create_group(file, HISTOGRAMS_GROUP);
    bool is_written = group > 0;
    for (uint32_t k = 0; k < request->n_histograms && is_written; k++) {
        is_written = (exists ? update : create)(group, request->histograms[k]);
    }
    return is_written;
}

uint64_t histograms_demand(const SgSinkRequest *request)
{
    uint64_t demand = 0;
    for (uint32_t k = 0; k < request->n_histograms; k++) {
        demand +=
            BYTES_PER_HISTOGRAM + (uint64_t)BYTES_PER_BIN * request->histograms[k]->offsets[1];
    }
    return demand;
}

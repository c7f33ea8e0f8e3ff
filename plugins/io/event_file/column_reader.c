#include "plugins/io/event_file/column_reader.h"

#include "plugins/io/lib/event_format.h"
#include "plugins/io/lib/fletcher32.h"

#include <inttypes.h>

#define BLOCK_BYTES (256 << 10)
#define MAX_CHUNK_BYTES (64 << 20)
/* Fewer chunks than this are read faster than other threads can wake up to help. */
#define FEWEST_SHARED_CHUNKS 4
/* Deflate reaches 1032 at most. */
#define MAX_EXPANSION 1100

/* Whether each chunk is plain rows followed by a checksum, as Sagitta writes it. */
static bool has_plain_chunks(const ColumnReader *self, hid_t properties)
{
    g_auto(Hdf5Id) type = H5Dget_type(self->dataset);
    return H5Tequal(type, hdf5_native_type(self->type)) > 0 && H5Pget_nfilters(properties) == 1 &&
           H5Pget_filter2(properties, 0, NULL, NULL, NULL, 0, NULL, NULL) == H5Z_FILTER_FLETCHER32;
}

/* HDF5 would silently give zeros for entries that were never stored. */
static SgStatus check_storage(const ColumnReader *self, SgCall *call, hid_t properties)
{
    const H5D_layout_t layout = H5Pget_layout(properties);
    if (layout == H5D_VIRTUAL || H5Pget_external_count(properties) != 0) {
        return sg_fail(call, "%s keeps its entries in another file; copy them in with h5repack",
                       self->place);
    }
    g_auto(Hdf5Id) file = H5Iget_file_id(self->dataset);
    hsize_t file_bytes = 0;
    H5Fget_filesize(file, &file_bytes);
    if (self->length / MAX_EXPANSION > file_bytes / entry_bytes(self->type) ||
        (layout != H5D_CHUNKED && self->length > 0 && H5Dget_storage_size(self->dataset) == 0)) {
        return sg_fail(call, "%s claims %" PRIu64 " entries, which the file does not hold",
                       self->place, self->length);
    }
    return SG_OK;
}

/* A block is made of whole chunks, as each is checked or inflated as a whole. */
static SgStatus choose_block(ColumnReader *self, SgCall *call)
{
    const size_t row_bytes = entry_bytes(self->type);
    g_auto(Hdf5Id) properties = H5Dget_create_plist(self->dataset);
    if (check_storage(self, call, properties) != SG_OK) {
        return call->status;
    }
    hsize_t chunk_rows = 1;
    if (H5Pget_layout(properties) == H5D_CHUNKED &&
        (H5Pget_chunk(properties, 1, &chunk_rows) != 1 || chunk_rows == 0 ||
         chunk_rows > MAX_CHUNK_BYTES / row_bytes)) {
        return sg_fail(call, "%s: its chunks must hold at most %d MiB", self->place,
                       MAX_CHUNK_BYTES >> 20);
    }
    self->is_plain = has_plain_chunks(self, properties);
    self->chunk_rows = H5Pget_layout(properties) == H5D_CHUNKED ? chunk_rows : 0;
    self->block_rows = chunk_rows;
    if (!self->is_plain) {
        self->block_rows *=
            CLAMP(BLOCK_BYTES / row_bytes / chunk_rows, 1, self->length / chunk_rows + 1);
    }
    return SG_OK;
}

SgStatus column_reader_open(ColumnReader *self, SgCall *call, hid_t group, const char *group_place,
                            const char *name, SgType type)
{
    *self = (ColumnReader){.place = g_strconcat(group_place, "/", name, NULL),
                           .dataset = H5Dopen2(group, name, H5P_DEFAULT)};
    if (self->dataset < 0) {
        return sg_fail(call, "%s is missing or damaged: %s", self->place, hdf5_failure());
    }
    g_auto(Hdf5Id) space = H5Dget_space(self->dataset);
    hsize_t length = 0;
    self->type = hdf5_column_type(self->dataset);
    if (!self->type || H5Sget_simple_extent_ndims(space) != 1 ||
        H5Sget_simple_extent_dims(space, &length, NULL) != 1) {
        return sg_fail(call, "%s is not a column: expected numbers in one dimension", self->place);
    }
    if (type && self->type != type) {
        return sg_fail(call, "%s has the wrong type: expected unsigned integers of %zu bits",
                       self->place, 8 * entry_bytes(type));
    }
    self->length = length;
    return choose_block(self, call);
}

SgStatus column_reader_expect_length(const ColumnReader *self, SgCall *call, uint64_t length)
{
    if (self->length != length) {
        return sg_fail(call, "%s has %" PRIu64 " entries; expected %" PRIu64, self->place,
                       self->length, length);
    }
    return SG_OK;
}

/* Faster than HDF5's filter. If it fails, load_rows() reads the chunk, or says what is wrong. */
static bool load_plain_chunk(ColumnReader *self, hsize_t first)
{
    const size_t size = self->chunk_rows * entry_bytes(self->type);
    uint32_t checksum;
    if (!plain_chunk_fetch(self->dataset, first, size, self->block)) {
        return false;
    }
    memcpy(&checksum, self->block + size, sizeof checksum);
    return checksum == fletcher32(self->block, size);
}

static bool load_rows(ColumnReader *self, SgCall *call, uint64_t first, uint64_t count)
{
    g_auto(Hdf5Guard) guard = hdf5_guard();
    for (hsize_t row = first; self->chunk_rows && row < first + count; row += self->chunk_rows) {
        hsize_t stored_size = 0;
        if (H5Dget_chunk_storage_size(self->dataset, &row, &stored_size) < 0 || stored_size == 0) {
            sg_fail(call,
                    "%s is damaged, from entry %" PRIu64 ": it is not stored, or cannot be found",
                    self->place, (uint64_t)row);
            return false;
        }
    }
    if (!hdf5_read_rows(self->dataset, hdf5_native_type(self->type), self->block, first, count)) {
        sg_fail(call, "%s is damaged, from entry %" PRIu64 ": %s", self->place, first,
                hdf5_failure());
        return false;
    }
    return true;
}

static bool load_block(ColumnReader *self, SgCall *call, uint64_t row)
{
    if (row >= self->length) {
        sg_fail(call, "%s has only %" PRIu64 " entries; the file is damaged", self->place,
                self->length);
        return false;
    }
    if (!self->block) {
        self->block =
            hdf5_try_realloc(NULL, self->block_rows * entry_bytes(self->type) + sizeof(uint32_t));
    }
    if (!self->block) {
        sg_fail(call, "%s: there is not enough memory for one of its chunks", self->place);
        return false;
    }
    const uint64_t first = row - row % self->block_rows;
    const uint64_t count = MIN(self->block_rows, self->length - first);
    self->first = self->end = first;
    if (!(self->is_plain && load_plain_chunk(self, first)) &&
        !load_rows(self, call, first, count)) {
        return false;
    }
    self->end = first + count;
    return true;
}

/* Returns where `row` is in memory, and how many rows before `end` follow there; or NULL. */
static const void *find_rows(ColumnReader *self, SgCall *call, uint64_t row, uint64_t end,
                             uint64_t *count)
{
    if ((row < self->first || row >= self->end) && !load_block(self, call, row)) {
        return NULL;
    }
    *count = MIN(end, self->end) - row;
    return self->block + (row - self->first) * entry_bytes(self->type);
}

SgStatus column_reader_read(ColumnReader *self, SgCall *call, uint64_t first, uint64_t count,
                            void *values)
{
    const size_t row_bytes = entry_bytes(self->type);
    for (uint64_t done = 0, part = 0; done < count; done += part) {
        const void *rows = find_rows(self, call, first + done, first + count, &part);
        if (!rows) {
            return call->status;
        }
        memcpy((char *)values + done * row_bytes, rows, part * row_bytes);
    }
    return SG_OK;
}

/* Reads the whole chunks from row `first` to `end` straight into `values`, and returns the row at
 * which the sound ones end. A damaged one is left for the event that needs it. */
static uint64_t read_chunks(ColumnReader *self, SgCall *call, uint64_t first, uint64_t end,
                            char *values)
{
    const uint64_t rows = self->chunk_rows;
    if (!self->chunks) {
        self->chunks = plain_chunks_open(self->dataset, rows, rows * entry_bytes(self->type));
    }
    return first +
           rows * plain_chunks_read(self->chunks, call, first, (end - first) / rows, values);
}

SgStatus column_reader_read_event(ColumnReader *self, SgCall *call, uint64_t first, uint64_t count,
                                  void *values, uint64_t capacity, uint64_t n_events)
{
    const size_t row_bytes = entry_bytes(self->type);
    const bool continues = call->continues_batch && values == self->next_values &&
                           first == self->next_row && capacity == self->next_capacity;
    const uint64_t end = first + count;
    const uint64_t later = self->length / n_events * (MAX(call->events_wanted, 1) - 1);
    const uint64_t likely_end = MIN(first + MIN(count + later, capacity), self->length);
    uint64_t row = continues ? self->filled_end : first;
    while (row < end && call->status == SG_OK) {
        char *at = (char *)values + (row - first) * row_bytes;
        const uint64_t to_block_end = self->block_rows - row % self->block_rows;
        const bool has_many_chunks = self->is_plain && to_block_end == self->block_rows &&
                                     row + FEWEST_SHARED_CHUNKS * to_block_end <= likely_end;
        uint64_t reached = has_many_chunks ? read_chunks(self, call, row, likely_end, at) : row;
        if (reached == row) {
            reached = MIN(row + to_block_end, end);
            column_reader_read(self, call, row, reached - row, at);
        }
        row = reached;
    }
    self->next_values = (char *)values + count * row_bytes;
    self->next_row = end;
    self->next_capacity = capacity - count;
    self->filled_end = row;
    return call->status;
}

SgStatus column_reader_add(ColumnReader *self, SgCall *call, uint64_t first, uint64_t end,
                           uint64_t *sum)
{
    for (uint64_t row = first, part = 0; row < end; row += part) {
        const uint32_t *values = find_rows(self, call, row, end, &part);
        if (!values) {
            return call->status;
        }
        for (uint64_t k = 0; k < part; k++) {
            *sum += values[k];
        }
    }
    return SG_OK;
}

void column_reader_close(ColumnReader *self)
{
    g_clear_pointer(&self->chunks, plain_chunks_close);
    hdf5_close(&self->dataset);
    g_clear_pointer(&self->place, g_free);
    g_clear_pointer(&self->block, g_free);
}

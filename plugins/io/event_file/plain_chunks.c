/* H5Dget_chunk_info_by_coord() would give a chunk's place, but it walks the whole index each time:
 * 4 ms for the 20,000th chunk, in HDF5 1.10. So the file is opened a second time, on a storage that
 * notes where HDF5 wants to read a chunk, and does not read it. */
#include "plugins/io/event_file/plain_chunks.h"

#include "plugins/io/lib/fletcher32.h"
#include "plugins/io/lib/hdf5_storage.h"

#include <sys/uio.h>
#include <unistd.h>

enum { MAX_CHUNKS = 256 };

struct PlainChunks {
    int descriptor; /* HDF5's, of the first opening */
    uint64_t file_size, allocated_size;
    Hdf5Id file, dataset; /* the second opening; the dataset is not above 0 if that failed */
    uint64_t chunk_rows;
    size_t chunk_bytes;

    /* The present read. */
    char *bytes;
    uint32_t n_chunks;
    uint64_t offsets[MAX_CHUNKS];
    bool is_sound[MAX_CHUNKS];
};

/* Zeros in place of what cannot be read fail HDF5's own checks. */
static void read_or_note(void *data, void *bytes, uint64_t offset, size_t size)
{
    PlainChunks *self = data;
    if (bytes == self->bytes) {
        self->offsets[self->n_chunks] = offset;
    } else if (pread(self->descriptor, bytes, size, (off_t)offset) != (ssize_t)size) {
        memset(bytes, 0, size);
    }
}

PlainChunks *plain_chunks_open(hid_t dataset, uint64_t chunk_rows, size_t chunk_bytes)
{
    PlainChunks *self = g_new(PlainChunks, 1);
    *self = (PlainChunks){.chunk_rows = chunk_rows, .chunk_bytes = chunk_bytes};
    g_auto(Hdf5Guard) guard = hdf5_guard();
    g_auto(Hdf5Id) file = H5Iget_file_id(dataset);
    g_auto(Hdf5Id) first_access = H5Fget_access_plist(file);
    void *descriptor = NULL;
    char name[1024];
    if (H5Pget_driver(first_access) != H5FD_SEC2 ||
        H5Fget_vfd_handle(file, H5P_DEFAULT, &descriptor) < 0 ||
        (size_t)H5Iget_name(dataset, name, sizeof name) >= sizeof name) {
        return self;
    }
    self->descriptor = *(const int *)descriptor;
    self->file_size = (uint64_t)INT64_MAX; /* the first opening has checked it */
    g_auto(Hdf5Id) access = hdf5_storage_access(
        (Hdf5Storage){self, read_or_note, NULL, &self->file_size, &self->allocated_size});
    self->file = H5Fopen("chunks", H5F_ACC_RDONLY, access);
    self->dataset = H5Dopen2(self->file, name, H5P_DEFAULT);
    return self;
}

void plain_chunks_close(PlainChunks *self)
{
    hdf5_close(&self->dataset);
    hdf5_close(&self->file);
    g_free(self);
}

bool plain_chunk_fetch(hid_t dataset, hsize_t first, size_t chunk_bytes, char *bytes)
{
    hsize_t size = 0;
    uint32_t skipped_filters = 0;
    g_auto(Hdf5Guard) guard = hdf5_guard();
    if (H5Dget_chunk_storage_size(dataset, &first, &size) < 0 ||
        size != chunk_bytes + sizeof(uint32_t)) {
        return false;
    }
#if H5_VERSION_GE(2, 0, 0)
    return H5Dread_chunk2(dataset, H5P_DEFAULT, &first, &skipped_filters, bytes, &(size_t){size}) >=
           0;
#else
    return H5Dread_chunk(dataset, H5P_DEFAULT, &first, &skipped_filters, bytes) >= 0;
#endif
}

static void read_chunk(void *data, uint32_t index)
{
    PlainChunks *self = data;
    char *bytes = self->bytes + index * self->chunk_bytes;
    uint32_t checksum;
    const struct iovec parts[] = {{bytes, self->chunk_bytes}, {&checksum, sizeof checksum}};
    self->is_sound[index] = preadv(self->descriptor, parts, 2, (off_t)self->offsets[index]) ==
                                (ssize_t)(self->chunk_bytes + sizeof checksum) &&
                            checksum == fletcher32(bytes, self->chunk_bytes);
}

uint32_t plain_chunks_read(PlainChunks *self, SgCall *call, uint64_t first, uint64_t count,
                           char *bytes)
{
    self->bytes = bytes;
    for (self->n_chunks = 0; self->dataset > 0 && self->n_chunks < MIN(count, MAX_CHUNKS);
         self->n_chunks++) {
        self->offsets[self->n_chunks] = 0;
        if (!plain_chunk_fetch(self->dataset, first + self->n_chunks * self->chunk_rows,
                               self->chunk_bytes, bytes) ||
            self->offsets[self->n_chunks] == 0) {
            break;
        }
    }
    sg_run_tasks(call, self->n_chunks, read_chunk, self);
    self->bytes = NULL;
    uint32_t n_sound = 0;
    while (n_sound < self->n_chunks && self->is_sound[n_sound]) {
        n_sound++;
    }
    return n_sound;
}

/* Texts of any length lie in a file's global heap, the one structure that HDF5 keeps no checksum
 * on. Its own reader trusts the sizes there, and crashes or hangs if they are damaged. So HDF5 is
 * asked only where a text is, and the heap is read here. */
#include "plugins/io/lib/hdf5_access.h"

#include <unistd.h>

#define MAX_TEXT_BYTES (16 << 20)
#define PLACE_TAG "sagitta: a place in the global heap"

/* As the file has them, with addresses and sizes of 8 bytes. */
typedef struct __attribute__((packed)) {
    uint32_t length;
    uint64_t heap;
    uint32_t index;
} Place;

typedef struct {
    char signature[5], reserved[3];
    uint64_t size; /* with this head */
} HeapHead;

typedef struct {
    uint16_t index, n_references;
    uint32_t reserved;
    uint64_t size; /* without this head, and without the padding to 8 bytes */
} ObjectHead;

/* A conversion that leaves the stored bytes as they are. */
static herr_t keep_place(hid_t from, hid_t to, H5T_cdata_t *conversion, G_GNUC_UNUSED size_t count,
                         G_GNUC_UNUSED size_t stride, G_GNUC_UNUSED size_t background_stride,
                         G_GNUC_UNUSED void *values, G_GNUC_UNUSED void *background,
                         G_GNUC_UNUSED hid_t transfer)
{
    if (conversion->command != H5T_CONV_INIT) {
        return 0;
    }
    char *tag = H5Tget_tag(to);
    const bool applies = g_strcmp0(tag, PLACE_TAG) == 0 && H5Tget_size(from) == sizeof(Place);
    H5free_memory(tag);
    return applies ? 0 : -1;
}

static hid_t place_type(void)
{
    /* The guard's lock protects it. */
    static bool is_registered;
    const hid_t type = H5Tcreate(H5T_OPAQUE, sizeof(Place));
    H5Tset_tag(type, PLACE_TAG);
    if (!is_registered) {
        g_auto(Hdf5Id) text = hdf5_text_type();
        is_registered = H5Tregister(H5T_PERS_SOFT, "heap_place", text, type, keep_place) >= 0;
    }
    return type;
}

/* The descriptor of the object's file; or -1 if the heap there may not be as described above, or
 * not yet written. */
static int descriptor_of(hid_t object)
{
    g_auto(Hdf5Id) file = H5Iget_file_id(object);
    unsigned intent = H5F_ACC_RDWR;
    if (H5Fget_intent(file, &intent) < 0 || (intent & H5F_ACC_RDWR)) {
        return -1;
    }
    g_auto(Hdf5Id) creation = H5Fget_create_plist(file);
    g_auto(Hdf5Id) access = H5Fget_access_plist(file);
    size_t address_bytes = 0, size_bytes = 0;
    hsize_t user_block = 0;
    void *handle = NULL;
    const bool is_plain =
        H5Pget_sizes(creation, &address_bytes, &size_bytes) >= 0 && address_bytes == 8 &&
        size_bytes == 8 && H5Pget_userblock(creation, &user_block) >= 0 && user_block == 0 &&
        H5Pget_driver(access) == H5FD_SEC2 && H5Fget_vfd_handle(file, access, &handle) >= 0;
    return is_plain ? *(const int *)handle : -1;
}

static bool read_at(int descriptor, void *bytes, size_t size, uint64_t offset)
{
    return offset <= INT64_MAX && pread(descriptor, bytes, size, (off_t)offset) == (ssize_t)size;
}

/* Where the text begins in the heap's bytes, or 0. */
static size_t find_object(const char *heap, size_t size, Place place)
{
    for (size_t at = sizeof(HeapHead); at + sizeof(ObjectHead) <= size;) {
        ObjectHead object;
        memcpy(&object, heap + at, sizeof object);
        at += sizeof object;
        /* Object 0 is the free space at the end. */
        if (object.index == 0 || object.size > size - at) {
            return 0;
        }
        if (object.index == place.index) {
            return object.size == place.length ? at : 0;
        }
        at += (object.size + 7) / 8 * 8;
    }
    return 0;
}

static char *read_from_heap(int descriptor, Place place)
{
    if (place.length == 0) {
        return g_strdup("");
    }
    HeapHead head;
    if (!read_at(descriptor, &head, sizeof head, place.heap) ||
        memcmp(head.signature, "GCOL\1", sizeof head.signature) != 0 ||
        head.size > MAX_TEXT_BYTES) {
        return NULL;
    }
    g_autofree char *heap = g_try_malloc(head.size);
    const size_t at = heap && read_at(descriptor, heap, head.size, place.heap)
                          ? find_object(heap, head.size, place)
                          : 0;
    return at && !memchr(heap + at, '\0', place.length) ? g_strndup(heap + at, place.length) : NULL;
}

/* Reads one value, of an attribute or of a dataset. */
typedef struct {
    hid_t object;
    bool is_dataset;
    uint64_t row;
} Source;

static bool read_value(Source source, hid_t type, void *value)
{
    return source.is_dataset ? hdf5_read_rows(source.object, type, value, source.row, 1)
                             : H5Aread(source.object, type, value) >= 0;
}

static char *read_fixed(Source source, hid_t type)
{
    const size_t size = H5Tget_size(type);
    g_autofree char *text = size <= MAX_TEXT_BYTES ? g_try_malloc0(size + 1) : NULL;
    return text && read_value(source, type, text) ? g_steal_pointer(&text) : NULL;
}

static char *read_text(Source source, hid_t type)
{
    if (H5Tget_class(type) != H5T_STRING) {
        return NULL;
    }
    if (H5Tis_variable_str(type) <= 0) {
        return read_fixed(source, type);
    }
    const int descriptor = descriptor_of(source.object);
    if (descriptor >= 0) {
        g_auto(Hdf5Id) as_place = place_type();
        Place place = {0};
        return read_value(source, as_place, &place) ? read_from_heap(descriptor, place) : NULL;
    }
    char *stored = NULL;
    char *text = read_value(source, type, (void *)&stored) ? g_strdup(stored ? stored : "") : NULL;
    H5free_memory(stored);
    return text;
}

char *hdf5_read_text(hid_t object, const char *name)
{
    g_auto(Hdf5Id) attribute = hdf5_open_scalar(object, name);
    g_auto(Hdf5Id) type = attribute > 0 ? H5Aget_type(attribute) : 0;
    return type > 0 ? read_text((Source){attribute}, type) : NULL;
}

char *hdf5_read_text_row(hid_t dataset, uint64_t row)
{
    g_auto(Hdf5Id) type = H5Dget_type(dataset);
    return type > 0 ? read_text((Source){dataset, true, row}, type) : NULL;
}

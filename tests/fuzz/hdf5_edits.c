#include "hdf5_edits.h"

#include "plugins/io/lib/hdf5_access.h"

#define PICK(array, index) (array)[(index) % G_N_ELEMENTS(array)]

static const char *const attributes[] = {
    "counted_by", "refers_to", "ratio", "ratio_of",       "position",        "unit",
    "schema",     "kind",      "chain", "format_version", "program_version", "description"};
static const char *const words[] = {
    "",       "per_event", "condition", "tally",     "offsets",       "events",     "conditions",
    "shapes", "score",     "setup",     "n_corners", "provenance",    "tried",      "angle",
    "parent", "raw",       "digis",     "geometry",  "pixel_sensors", "gains",      "n_blocks",
    "hits",   "clusters",  "id",        "a.b",       "input",         "\xff\n\"%s", "digis.counts"};

typedef struct {
    hid_t file;
    const char *name, *other; /* the object, and a second one */
    Hdf5Edit edit;
} Change;

static herr_t add_object(G_GNUC_UNUSED hid_t group, const char *name,
                         G_GNUC_UNUSED const H5L_info_t *link, void *names)
{
    g_ptr_array_add(names, g_strconcat("/", name, NULL));
    return 0;
}

GPtrArray *hdf5_edits_list_objects(const char *path)
{
    g_auto(Hdf5Guard) guard = hdf5_guard();
    g_auto(Hdf5Id) file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(names, g_strdup("/"));
    H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, add_object, names);
    return names;
}

static hsize_t length_of(hid_t dataset)
{
    g_auto(Hdf5Id) space = H5Dget_space(dataset);
    const hssize_t length = H5Sget_simple_extent_npoints(space);
    return length > 0 ? (hsize_t)length : 0;
}

/* A number takes the value's low bytes as they are, so that floats can be anything too. */
static void set_entry(const Change *change)
{
    g_auto(Hdf5Id) dataset = H5Dopen2(change->file, change->name, H5P_DEFAULT);
    const hsize_t length = length_of(dataset);
    const SgType type = length ? hdf5_column_type(dataset) : 0;
    g_auto(Hdf5Id) space = H5Dget_space(dataset);
    if (type && H5Sget_simple_extent_ndims(space) == 1) {
        const uint64_t value = change->edit.value;
        const hsize_t row = change->edit.how % 2 ? length - 1 : change->edit.which % length;
        g_auto(Hdf5Id) one = H5Screate(H5S_SCALAR);
        H5Sselect_elements(space, H5S_SELECT_SET, 1, &row);
        H5Dwrite(dataset, hdf5_native_type(type), one, space, H5P_DEFAULT, &value);
    }
}

/* It only grows much: HDF5 would visit every chunk that a large dataset loses. */
static herr_t resize(hid_t group, const char *name, G_GNUC_UNUSED const H5L_info_t *link,
                     void *data)
{
    const Hdf5Edit *edit = data;
    g_auto(Hdf5Id) dataset = H5Dopen2(group, name, H5P_DEFAULT);
    g_auto(Hdf5Id) space = H5Dget_space(dataset);
    const bool is_spared = edit->action == RESIZE_GROUP && g_str_equal(name, "offsets");
    if (!is_spared && H5Sget_simple_extent_ndims(space) == 1 && length_of(dataset) < 1 << 16) {
        H5Dset_extent(dataset, &(hsize_t){edit->value % (UINT64_C(1) << 48)});
    }
    return 0;
}

/* Keeps the product consistent, so that its size itself is tried. */
static void resize_group(Change change)
{
    g_auto(Hdf5Id) group = H5Gopen2(change.file, change.name, H5P_DEFAULT);
    H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, resize, &change.edit);
    g_autofree char *offsets = g_strconcat(change.name, "/offsets", NULL);
    change.name = offsets;
    change.edit.how = 1;
    set_entry(&change);
}

static hid_t new_type(uint8_t which, SgType old)
{
    const hid_t odd[] = {H5T_STD_U32BE, H5T_STD_U64BE,      H5T_IEEE_F32BE,
                         H5T_STD_B8LE,  H5T_NATIVE_LDOUBLE, H5T_C_S1};
    const unsigned kind = which % 32;
    return H5Tcopy(kind < 16 && old ? hdf5_native_type(old)
                   : kind < 26      ? hdf5_native_type(SG_UINT8 + kind % 10)
                                    : odd[kind - 26]);
}

static hid_t new_layout(const Hdf5Edit *edit, int rank)
{
    const hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
    if (edit->how & 1) {
        H5Pset_chunk(properties, rank, (hsize_t[]){1 + edit->value % 64, 1});
        (void)(edit->how & 2 && H5Pset_shuffle(properties));
        (void)(edit->how & 4 && H5Pset_deflate(properties, 1));
        (void)(edit->how & 8 && H5Pset_fletcher32(properties));
    } else if (edit->how & 2) {
        H5Pset_layout(properties, H5D_COMPACT);
    } else if ((edit->how & 12) == 12) {
        H5Pset_external(properties, "absent.bin", 0, H5F_UNLIMITED);
    }
    return properties;
}

static void copy_texts(hid_t from, hid_t to)
{
    for (size_t k = 0; k < G_N_ELEMENTS(attributes); k++) {
        g_autofree char *text = hdf5_read_text(from, attributes[k]);
        hdf5_write_text(to, attributes[k], text);
    }
}

/* By the same values in another type, rank or layout; or by none. */
static void replace(const Change *change)
{
    const Hdf5Edit *edit = &change->edit;
    g_auto(Hdf5Id) old = H5Dopen2(change->file, change->name, H5P_DEFAULT);
    const hsize_t length = length_of(old);
    if (old < 0 || length > 4096) {
        return;
    }
    g_autofree double *values = g_new0(double, length + 1);
    H5Dread(old, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    const int rank = (edit->how & 0x70) == 0x70 ? 2 : 1;
    const hsize_t sizes[] = {length, 1}, limits[] = {H5S_UNLIMITED, 1};
    g_auto(Hdf5Id) space = H5Screate_simple(rank, sizes, edit->how & 1 ? limits : NULL);
    g_auto(Hdf5Id) type = new_type(edit->which, hdf5_column_type(old));
    g_auto(Hdf5Id) layout = new_layout(edit, rank);
    H5Ldelete(change->file, change->name, H5P_DEFAULT);
    g_auto(Hdf5Id) new =
        H5Dcreate2(change->file, change->name, type, space, H5P_DEFAULT, layout, H5P_DEFAULT);
    copy_texts(old, new);
    if (edit->how < 0xc0 && H5Pget_external_count(layout) == 0) {
        H5Dwrite(new, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    }
}

static void relink(const Change *change)
{
    H5Ldelete(change->file, change->name, H5P_DEFAULT);
    const hid_t file = change->file;
    if (change->edit.how % 3 == 0) {
        H5Lcreate_hard(file, change->other, file, change->name, H5P_DEFAULT, H5P_DEFAULT);
    } else if (change->edit.how % 3 == 1) {
        H5Lcreate_soft(change->other, file, change->name, H5P_DEFAULT, H5P_DEFAULT);
    }
}

/* Gives the object a further name, beside it or at the root, and for MOVE takes the old one. */
static void rename_object(const Change *change)
{
    const hid_t file = change->file;
    g_autofree char *parent = g_path_get_dirname(change->edit.how % 2 ? "/" : change->name);
    g_autofree char *name = g_strconcat(parent, "/", PICK(words, change->edit.which), NULL);
    if (change->edit.action == MOVE) {
        H5Lmove(file, change->name, file, name, H5P_DEFAULT, H5P_DEFAULT);
    } else {
        H5Lcreate_hard(file, change->name, file, name, H5P_DEFAULT, H5P_DEFAULT);
    }
}

static void set_attribute(const Change *change)
{
    const Hdf5Edit edit = change->edit;
    const char *name = PICK(attributes, edit.which);
    g_auto(Hdf5Id) object = H5Oopen(change->file, change->name, H5P_DEFAULT);
    H5Adelete(object, name);
    const char *word = PICK(words, edit.value);
    if (edit.action == SET_TEXT && edit.how % 4 != 3) {
        hdf5_write_text(object, name, word);
    } else if (edit.action != REMOVE_ATTRIBUTE) {
        g_auto(Hdf5Id) type = edit.action == SET_TEXT ? H5Tcopy(H5T_C_S1) : new_type(edit.how, 0);
        char bytes[64] = {0};
        if (edit.action == SET_TEXT) {
            H5Tset_size(type, MAX(g_strlcpy(bytes, word, sizeof bytes), 1));
        } else {
            memcpy(bytes, &edit, sizeof edit);
            memmove(bytes, bytes + offsetof(Hdf5Edit, value), sizeof edit.value);
        }
        g_auto(Hdf5Id) space = H5Screate_simple(1, &(hsize_t){edit.how < 0xe0 ? 1 : 2}, NULL);
        g_auto(Hdf5Id) attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
        H5Awrite(attribute, type, bytes);
    }
}

static void apply(Change change)
{
    switch (change.edit.action) {
    case SET_ENTRY:
        set_entry(&change);
        break;
    case RESIZE:
        resize(change.file, change.name, NULL, &change.edit);
        break;
    case RESIZE_GROUP:
        resize_group(change);
        break;
    case REPLACE:
        replace(&change);
        break;
    case REMOVE:
        H5Ldelete(change.file, change.name, H5P_DEFAULT);
        break;
    case MOVE:
    case COPY:
        rename_object(&change);
        break;
    case LINK:
        relink(&change);
        break;
    default:
        set_attribute(&change);
    }
}

void hdf5_edits_apply(const char *path, const GPtrArray *objects, const Hdf5Edit *edits,
                      size_t n_edits)
{
    g_auto(Hdf5Guard) guard = hdf5_guard();
    Hdf5Id file = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    g_assert_cmpint(file, >, 0);
    for (size_t k = 0; k < n_edits; k++) {
        Change change = {file, objects->pdata[edits[k].object % objects->len],
                         objects->pdata[edits[k].which % objects->len], edits[k]};
        change.edit.action %= N_HDF5_ACTIONS;
        apply(change);
    }
    g_assert_true(hdf5_close(&file));
}

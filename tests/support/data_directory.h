/* Writes a small data directory of pixeltrack-standalone.
 *
 * Its detector has four modules, each with 16 chips on two links of one FED:
 *
 *     module  layer  place                         FED   links
 *     0       0      barrel, x = 3 cm, z = -3 cm   1200  1, 2
 *     1       1      barrel, x = 7 cm, z = -3 cm   1200  3, 4
 *     2       1      barrel, x = 7 cm, z = 4 cm    1201  1, 2
 *     3       4      disk, x = 10 cm, z = 32 cm    1201  3, 4
 *
 * Local x is global y. Local y is global z in the barrel, and global x in the disk. */
#ifndef TESTS_SUPPORT_DATA_DIRECTORY_H
#define TESTS_SUPPORT_DATA_DIRECTORY_H

#include <glib.h>
#include <stdint.h>

#define TEST_DIRECTORY_MODULES 4

/* Makes a temporary folder with every file of conditions, and returns its path, to be freed. The
 * beam spot is at (0.25, -0.5, 1). A block's gain code is 60 + its module + its place in the
 * column, and its pedestal code is its column % 16. */
char *test_data_directory(const char *name);

/* Adds a record of raw.bin to an array of uint32_t. Its FEDs are numbered from 1200, and have the
 * same data words: an even number. */
void test_raw_add_event(GArray *words, uint32_t n_feds, const uint32_t *data, uint32_t n_data);

/* These three change the file `name` in `folder`. */
void test_file_write(const char *folder, const char *name, const void *bytes, size_t size);
void test_file_patch(const char *folder, const char *name, size_t offset, uint32_t word);
void test_file_cut(const char *folder, const char *name, size_t size);

#endif

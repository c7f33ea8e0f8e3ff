/* Reads one group of an event file as a product, whose schema it rebuilds. */
#ifndef PLUGINS_IO_EVENT_FILE_PRODUCT_READER_H
#define PLUGINS_IO_EVENT_FILE_PRODUCT_READER_H

#include "plugins/io/event_file/column_reader.h"

typedef struct ProductReader ProductReader;

/* Offers the products below `parent`, and adds their readers to `readers`. `place` names the parent
 * in messages. For conditions, the events are the intervals. Needs an Hdf5Guard. */
SgStatus product_readers_offer(GPtrArray *readers, SgCall *call, hid_t parent, const char *place,
                               bool are_conditions, uint64_t n_events);
/* Fills the product with an event, if the job needs it. */
SgStatus product_reader_read(ProductReader *self, SgCall *call, uint64_t event);
/* Fills a condition with the rows of an interval. In read(), it `is_renewed`. */
SgStatus product_reader_read_interval(ProductReader *self, SgCall *call, uint64_t interval,
                                      bool is_renewed);
/* Needs an Hdf5Guard. */
void product_reader_free(void *reader);

#endif

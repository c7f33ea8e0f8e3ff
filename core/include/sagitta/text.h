/* Turns the bytes of a text file into UTF-8, block by block. Chains and tables are read this way.
 * A plugin that uses it links with -lsagitta. */
#ifndef SAGITTA_TEXT_H
#define SAGITTA_TEXT_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The room that the text of so many bytes may need. */
#define SG_TEXT_ROOM(n_bytes) (3 * (size_t)(n_bytes) + 16)

typedef struct SgTextDecoder SgTextDecoder;

/* Takes a file's next bytes, writes their text without a NUL, and returns its length; or -1 if
 * there is no memory. `*decoder` is NULL for the first block, which has at least four bytes unless
 * it is the last. A file with a byte-order mark is in that mark's encoding, and any other in UTF-8
 * or ASCII. An accented letter of a Windows code page becomes U+FFFD, the replacement character. */
ptrdiff_t sg_text_decode(SgTextDecoder **decoder, const char *bytes, size_t n_bytes, bool is_last,
                         char *text);
void sg_text_decoder_free(SgTextDecoder *decoder);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif

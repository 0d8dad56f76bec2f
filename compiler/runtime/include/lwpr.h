/* OpenASIP's light printing, which needs no formatter. Only `lwpr_newline` ends a line. */
#ifndef _LWPR_H_
#define _LWPR_H_

#include <newlib.h>

__TRAM_BEGIN_C
void lwpr_print_str(const char *);
void lwpr_print_int(int);
/* In lower case, with no prefix and no padding. */
void lwpr_print_hex(unsigned);
void lwpr_newline(void);
__TRAM_END_C

#endif

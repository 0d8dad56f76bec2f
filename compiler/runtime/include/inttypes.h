/* newlib's, and what C23 adds. */
#include <newlib/inttypes.h>

#ifndef _TRAM_INTTYPES_H
#define _TRAM_INTTYPES_H

#if __TRAM_C23_VISIBLE
#define PRIb8 "hhb"
#define PRIb16 "hb"
#define PRIb32 "b"
#define PRIb64 __PRI64(b)
#define PRIbLEAST8 "hhb"
#define PRIbLEAST16 "hb"
#define PRIbLEAST32 "b"
#define PRIbLEAST64 __PRI64(b)
#define PRIbFAST8 "hhb"
#define PRIbFAST16 "hb"
#define PRIbFAST32 "b"
#define PRIbFAST64 __PRI64(b)
#define PRIbMAX __PRI64(b)
#define PRIbPTR __PRIPTR(b)
#define PRIB8 "hhB"
#define PRIB16 "hB"
#define PRIB32 "B"
#define PRIB64 __PRI64(B)
#define PRIBLEAST8 "hhB"
#define PRIBLEAST16 "hB"
#define PRIBLEAST32 "B"
#define PRIBLEAST64 __PRI64(B)
#define PRIBFAST8 "hhB"
#define PRIBFAST16 "hB"
#define PRIBFAST32 "B"
#define PRIBFAST64 __PRI64(B)
#define PRIBMAX __PRI64(B)
#define PRIBPTR __PRIPTR(B)
#define SCNb8 "hhb"
#define SCNb16 "hb"
#define SCNb32 "b"
#define SCNb64 __PRI64(b)
#define SCNbLEAST8 "hhb"
#define SCNbLEAST16 "hb"
#define SCNbLEAST32 "b"
#define SCNbLEAST64 __PRI64(b)
#define SCNbFAST8 "hhb"
#define SCNbFAST16 "hb"
#define SCNbFAST32 "b"
#define SCNbFAST64 __PRI64(b)
#define SCNbMAX __PRI64(b)
#define SCNbPTR __PRIPTR(b)
#endif

#if __STDC_VERSION__ >= 202311L
#pragma redefine_extname strtoimax __tram_c23_strtoimax
#pragma redefine_extname strtoumax __tram_c23_strtoumax
#pragma redefine_extname wcstoimax __tram_c23_wcstoimax
#pragma redefine_extname wcstoumax __tram_c23_wcstoumax
#endif

#endif

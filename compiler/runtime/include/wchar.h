/* newlib's, and what C23 adds. */
#include <newlib/wchar.h>

#ifndef _TRAM_WCHAR_H
#define _TRAM_WCHAR_H

/* These would use newlib's streams. */
#undef getwchar
#undef putwchar

#if __TRAM_C23_VISIBLE
#define WCHAR_WIDTH 32
#define WINT_WIDTH 32
#endif

#if __STDC_VERSION__ >= 202311L
#pragma redefine_extname swscanf __tram_c23_swscanf
#pragma redefine_extname vswscanf __tram_c23_vswscanf
#pragma redefine_extname wscanf __tram_c23_wscanf
#pragma redefine_extname vwscanf __tram_c23_vwscanf
#pragma redefine_extname fwscanf __tram_c23_fwscanf
#pragma redefine_extname vfwscanf __tram_c23_vfwscanf
#pragma redefine_extname wcstol __tram_c23_wcstol
#pragma redefine_extname wcstoul __tram_c23_wcstoul
#pragma redefine_extname wcstoll __tram_c23_wcstoll
#pragma redefine_extname wcstoull __tram_c23_wcstoull
#endif

#endif

/* With _FORTIFY_SOURCE, newlib's headers include those of this folder. A call then aborts if it would write beyond a
   buffer whose size the compiler knows. */
#ifndef _SSP_SSP_H_
#define _SSP_SSP_H_

void __chk_fail(void) __attribute__((__noreturn__));

/* A definition that only serves inlining, so a program may still have its own. */
#define __TRAM_FORTIFIED extern __inline__ __attribute__((__always_inline__, __gnu_inline__, __artificial__))

#if _FORTIFY_SOURCE > 2
#define __tram_room(to, within_member) __builtin_dynamic_object_size(to, within_member)
#else
#define __tram_room(to, within_member) __builtin_object_size(to, within_member)
#endif

/* From level 2 on, a string must stay within its member of a structure. */
#define __tram_string_room(to) __tram_room(to, _FORTIFY_SOURCE > 1)

/* Gives `count`, if so many elements fit. */
#define __tram_within(to, count, each) ((count) > __tram_room(to, 0) / (each) ? __chk_fail() : (void)0, count)

#endif

/* No register survives a call of setjmp, so a jump needs only the place to resume at and the extent of the stack. */
#ifndef _SETJMP_H_
#define _SETJMP_H_

#include <newlib.h>

typedef struct __tram_jump {
  void *__address, *__stack;
} jmp_buf[1];

typedef struct {
  jmp_buf __jump;
  int __has_mask;
  unsigned long __mask;
} sigjmp_buf[1];

__TRAM_BEGIN_C
int __tram_setjmp(jmp_buf, void *) __attribute__((__returns_twice__));
struct __tram_jump *__tram_save_mask(sigjmp_buf, int);
void longjmp(jmp_buf, int) __attribute__((__noreturn__));
void siglongjmp(sigjmp_buf, int) __attribute__((__noreturn__));
__TRAM_END_C

#define setjmp(buffer)                                                                                                 \
  __tram_setjmp(buffer, __extension__({                                                                                \
                  void *__stack;                                                                                       \
                  __asm__ __volatile__(".save_stack" : "=r"(__stack));                                                 \
                  __stack;                                                                                             \
                }))
#define _setjmp(buffer) setjmp(buffer)
#define _longjmp longjmp
#define sigsetjmp(buffer, save_mask) setjmp(__tram_save_mask(buffer, save_mask))

#endif

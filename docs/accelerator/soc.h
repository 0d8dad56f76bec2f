/* What a program for the computer in soc.cpp has in place of a C library. */
#ifndef SOC_H
#define SOC_H

/* Where the host sees tram_system. */
#define ACCELERATOR ((volatile void *)0x80000000)

static inline void print(const char *text) {
    while (*text) *(volatile char *)0xF0000000 = *text++;
}

static inline void print_number(unsigned number) {
    if (number >= 10) print_number(number / 10);
    *(volatile char *)0xF0000000 = (char)('0' + number % 10);
}

#endif

#include <stdio.h>
#include <string.h>

static int values[8], divisors[8], shifts[8], lengths[8], lanes;

static long long clamp(long long value, long long least, long long most) { return value < least ? least : value > most ? most : value; }

/* Complex arithmetic, which calls run-time routines, and `long double`. */
#include "../show.h"

static NOINLINE double _Complex square(double _Complex z) { return z * z; }
static NOINLINE float _Complex ratio(float _Complex a, float _Complex b) { return a / b; }
static NOINLINE long double halve(long double value) { return value / 2; }

int main(void) {
    double _Complex z = square(__builtin_complex(OPAQUE(3.0), OPAQUE(-4.0)));
    SHOW(__real__ z);
    SHOW(__imag__ z);
    float _Complex q = ratio(__builtin_complex(OPAQUE(6.0f), 2.0f), __builtin_complex(OPAQUE(2.0f), 2.0f));
    SHOW(__real__ q);
    SHOW(__imag__ q);
    SHOW((double)halve(OPAQUE(5) + 0.25L));
    return 0;
}

/* Complex functions on both sides of their branch cuts. */
#include <complex.h>

#include "../show.h"

static NOINLINE void show(float complex z) {
    SHOW(crealf(z));
    SHOW(cimagf(z));
}

int main(void) {
    static const double parts[][2] = {{-3.5, 0.0}, {-3.5, -0.0}, {0.5, 0.0}, {-0.0, 2}, {1.25, -0.75}};
    for (int i = 0; i < COUNT(parts); i++) {
        double complex z = __builtin_complex(OPAQUE(parts[i][0] * 1), parts[i][1]);
        show(csqrt(z));
        show(cacos(z));
        show(catan(z));
    }
    return 0;
}

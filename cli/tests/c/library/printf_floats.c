/* Formatting of floating-point numbers, correctly rounded. */
#include <float.h>
#include <math.h>
#include <stdio.h>

int main(void) {
    static const volatile double values[] = {
        0.0, -0.0, 1.0, 0.1, -2.5, 0.5, 999.9996, 1e-5, 123456789.125, 1e22, INFINITY,
    };
    for (unsigned i = 0; i < sizeof values / sizeof *values; i++) {
        double value = values[i];
        printf("%f %.0f %.3f %e %g ", value, value, value, value, value);
        printf("%#g %.17g [%+10.2f] [%-12.3E]\n", value, value, value, value);
    }
    printf("%g %g %g %f\n", DBL_MAX, DBL_MIN, DBL_TRUE_MIN, (double)NAN);
    printf("%08.2f %f %Lf %a\n", -3.14159, 0.1f, 2.5L, 1.75);
    return 0;
}

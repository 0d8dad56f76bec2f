/* What the functions of math.h leave in `errno`. */
#include <errno.h>
#include <float.h>
#include <math.h>

#include "../show.h"

static volatile double result;

#define ERROR_OF(call) (errno = 0, result = (call), SHOW(errno == EDOM ? 1 : errno == ERANGE ? 2 : 3 * errno))

int main(void) {
    double zero = OPAQUE(0.0), one = OPAQUE(1.0);
    SHOW(math_errhandling & MATH_ERRNO);
    ERROR_OF(sqrt(-one));
    ERROR_OF(sqrtf((float)-one));
    ERROR_OF(sqrt(NAN * one));
    ERROR_OF(__builtin_log(-one));
    ERROR_OF(log(zero));
    ERROR_OF(log(one));
    ERROR_OF(logl(-one));
    ERROR_OF(log1p(-2 * one));
    ERROR_OF(exp(1000 * one));
    ERROR_OF(exp(-1000 * one));
    ERROR_OF(exp(INFINITY * one));
    ERROR_OF(pow(2, 5000 * one));
    ERROR_OF(pow(zero, -1));
    ERROR_OF(fmod(one, zero));
    ERROR_OF(ldexp(one, 5000));
    ERROR_OF(nextafter(DBL_MAX * one, INFINITY));
    ERROR_OF(ilogb(zero));
    return 0;
}

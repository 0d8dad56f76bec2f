/* Results of math.h that newlib alone would get wrong. */
#include <limits.h>
#include <math.h>

#include "../show.h"

int main(void) {
    SHOW(llround(OPAQUE(-28553050963475968.0)));
    SHOW(fdim(OPAQUE(INFINITY), INFINITY));
    SHOW(nextafter(OPAQUE(0.0), -0.0));
    SHOW(nextafterf(OPAQUE(0.0f), -1));
    SHOW(scalbnf(OPAQUE(1.5f), -150));
    SHOW(scalbln(OPAQUE(1e-310), LONG_MIN));

    double whole;
    SHOW(modf(OPAQUE((double)NAN), &whole));
    int quotient;
    SHOW(remquof(OPAQUE(1.0f), -1, &quotient));
    SHOW(quotient);
    SHOW(remquo(OPAQUE(-14.0), 4, &quotient));
    SHOW(quotient);

    SHOW(tgamma(OPAQUE(21.0)));
    SHOW(tgamma(OPAQUE(-1.0)));
    SHOW(tgamma(OPAQUE(-0.0)));
    SHOW((float)tgamma(OPAQUE(-2.5)));
    return 0;
}

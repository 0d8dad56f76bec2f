/* newlib's `tgamma` is the exponential of `lgamma`, which misses even factorials, and its `gamma` is not the logarithm
   that other libraries mean by that name. */
#include <math.h>

/* Stirling's series is as exact as a double from here on. */
enum { LARGE = 12 };

/* For x >= LARGE, gamma is the result times the square of `*root`. The product may overflow where its inverse is
   still a number. */
static double stirling(double x, double *root) {
  static const double terms[] = {1. / 156, -691. / 360360, 1. / 1188, -1. / 1680, 1. / 1260, -1. / 360, 1. / 12};
  double sum = 0, square = x * x, root_of_two_pi = 2.5066282746310005;
  for (int i = 0; i < sizeof terms / sizeof *terms; i++)
    sum = sum / square + terms[i];
  *root = pow(x, (x - 0.5) / 2);
  return root_of_two_pi * exp(sum / x) * exp(-x);
}

double tgamma(double x) {
  double whole = rint(x), root, product = 1;
  if (x == 0 || isnan(x))
    return 1 / x;
  if (x == whole && x < 0)
    return NAN;
  if (x > 172)
    return INFINITY;
  /* A double holds the factorials up to that of 22. */
  if (x == whole && x <= 23) {
    for (int factor = x; --factor > 1;)
      product *= factor;
    return product;
  }
  if (x < -LARGE) {
    double sine = sin(M_PI * (x - whole)) * (fmod(whole, 2) ? -1 : 1);
    if (x < -200)
      return 0 * sine;
    double rest = stirling(-x, &root);
    return M_PI / (-x * sine * rest * root) / root;
  }
  int steps = 0;
  for (; x + steps < LARGE; steps++)
    product *= x + steps;
  /* What the sum loses to rounding is put back through the slope of the logarithm of gamma. */
  double large = x + steps, lost = x - (large - steps);
  double rest = stirling(large, &root) * (1 + lost * log(large - 0.5));
  return rest * root * root / product;
}

float tgammaf(float x) { return tgamma(x); }

/* newlib's is infinite for tiny negative numbers. */
float lgammaf_r(float x, int *sign) { return lgamma_r(x, sign); }
float lgammaf(float x) { return lgammaf_r(x, &signgam); }

double gamma(double x) { return lgamma(x); }
float gammaf(float x) { return lgammaf(x); }
double gamma_r(double x, int *sign) { return lgamma_r(x, sign); }
float gammaf_r(float x, int *sign) { return lgammaf_r(x, sign); }

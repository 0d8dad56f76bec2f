/* The arguments say how often to generate, and how often to call the generated, the known and an empty function. A
   workload has defined `function`, `generate`, `known` and ARGUMENTS. It fails if the first two disagree. */
#include <stdio.h>
#include <stdlib.h>

static void empty(void) {}

__attribute__((noinline)) static double call(function *callee, int times) {
  __typeof__(callee(ARGUMENTS)) result = 0;
#pragma nounroll
  while (times--)
    result = callee(ARGUMENTS);
  return result;
}

int main(int count, char **words) {
  static function *volatile callees[] = {0, known, (function *)empty};
  void *code = h2_malloc(4096);
#pragma nounroll
  for (int times = count > 1 ? atoi(words[1]) : 1; times--;)
    callees[0] = generate(code);
  for (int callee = 0; callee < 3 && callee + 2 < count; callee++)
    call(callees[callee], atoi(words[callee + 2]));
  printf("%lu\n", h2_codeSize);
  return call(callees[0], 1) != call(callees[1], 1);
}

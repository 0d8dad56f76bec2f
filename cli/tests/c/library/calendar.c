/* time.h without a clock, and the rest of the environment. */
#include <errno.h>
#include <fenv.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "../show.h"

static void on_signal(int number) { SHOW(number == SIGINT); }

int main(void) {
    time_t moment = OPAQUE(951827696);
    const struct tm *leap_day = gmtime(&moment);
    char text[40];
    SHOW(strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S %a %j", leap_day));
    puts(text);
    fputs(asctime(leap_day), stdout);

    SHOW(fegetround() == FE_TONEAREST);
    puts(setlocale(LC_ALL, "C"));
    SHOW(getenv("NO_SUCH_VARIABLE") == NULL);
    SHOW(strtol("99999999999", NULL, OPAQUE(10)));
    SHOW(errno == ERANGE);
    signal(SIGINT, on_signal);
    return raise(SIGINT);
}

/* Environment variables, and the time zone that one of them names. */
#include <stdlib.h>
#include <time.h>

#include "../show.h"

static void show_time(const char *zone, time_t moment) {
    SHOW(setenv("TZ", zone, 1));
    tzset();
    struct tm date = *localtime(&moment);
    SHOW(((date.tm_yday * 100 + date.tm_hour) * 100 + date.tm_min) * 10 + date.tm_isdst);
    puts(tzname[date.tm_isdst]);
    date.tm_isdst = -1;
    SHOW(mktime(&date) - moment);
}

int main(void) {
    static char entry[] = "TRAM_B=2";
    SHOW(setenv("TRAM_A", "first", 0) + setenv("TRAM_A", "second", 0) + putenv(entry));
    entry[7]++;
    puts(getenv("TRAM_A"));
    puts(getenv("TRAM_B"));
    SHOW(unsetenv("TRAM_A") + (getenv("TRAM_A") == NULL) + (getenv("TRAM_") == NULL));
    SHOW(setenv("", "", 1) + setenv("A=B", "", 1));

    show_time("EST5", 1000000000);
    show_time("CET-1CEST,M3.5.0,M10.5.0/3", 1711846799);
    show_time("CET-1CEST,M3.5.0,M10.5.0/3", 1711846800);
    show_time("<+1030>-10:30<+11>-11,M10.1.0,J95", 1000000);
    show_time("UTC", 1000000000);
    SHOW(timegm(&(struct tm){.tm_year = 100, .tm_mon = -10, .tm_mday = 366, .tm_sec = 61}));
    return 0;
}

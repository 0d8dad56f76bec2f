#include "calendar.h"
#include <time.h>

time_t timegm(struct tm *date) {
  int64_t days = days_before(date->tm_year + 1900ll, date->tm_mon) + date->tm_mday - 1;
  time_t moment = days * DAY + (int64_t)date->tm_hour * HOUR + (int64_t)date->tm_min * MINUTE + date->tm_sec;
  gmtime_r(&moment, date);
  return moment;
}

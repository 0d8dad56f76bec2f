/* Reads the variable TZ, such as `CET-1CEST,M3.5.0,M10.5.0/3`, into the rules that newlib's `localtime` and `mktime`
   follow. newlib's own reader keeps the last zone when TZ goes, and its rules end in 2038. */
#include "calendar.h"
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <time.h>
#if __has_include(<sys/_tz_structs.h>)
#include <sys/_tz_structs.h>
#endif

enum { STANDARD, SUMMER, NAME_ROOM = 16 };

static char names[2][NAME_ROOM];

static int accept(const char **text, int c) { return **text == c && ++*text; }

/* Gives 0 if there is no name. One in angle brackets may hold digits and signs. */
static int read_name(const char **text, char *name) {
  int is_quoted = accept(text, '<'), length = 0;
  for (; is_quoted ? **text && **text != '>' : isalpha((unsigned char)**text); ++*text)
    if (length < NAME_ROOM - 1)
      name[length++] = **text;
  name[length] = 0;
  return length >= 3 && (!is_quoted || accept(text, '>'));
}

static int read_number(const char **text) {
  int number = 0;
  while (isdigit((unsigned char)**text) && number < 1000)
    number = number * 10 + *(*text)++ - '0';
  return number;
}

/* Reads `[+-]hh[:mm[:ss]]`, if that comes next. */
static int read_seconds(const char **text, int otherwise) {
  int negative = accept(text, '-');
  if (!negative && !accept(text, '+') && !isdigit((unsigned char)**text))
    return otherwise;
  int seconds = read_number(text) * HOUR;
  seconds += accept(text, ':') ? read_number(text) * MINUTE : 0;
  seconds += accept(text, ':') ? read_number(text) : 0;
  return negative ? -seconds : seconds;
}

/* Reads the day of a change: `Mmonth.week.weekday`, or a day of the year, which after `J` leaves out leap days. */
static void read_rule(const char **text, __tzrule_type *rule) {
  rule->ch = accept(text, 'M') ? 'M' : accept(text, 'J') ? 'J' : 'D';
  if (rule->ch == 'M') {
    rule->m = read_number(text), accept(text, '.');
    rule->n = read_number(text), accept(text, '.');
  }
  rule->d = read_number(text);
  rule->s = accept(text, '/') ? read_seconds(text, 0) : 2 * HOUR;
}

static void read_zone(const char *text, __tzrule_type rules[2]) {
  accept(&text, ':');
  if (!read_name(&text, names[STANDARD]))
    return;
  _tzname[STANDARD] = _tzname[SUMMER] = names[STANDARD];
  rules[STANDARD].offset = rules[SUMMER].offset = read_seconds(&text, 0);
  if (!read_name(&text, names[SUMMER]))
    return;
  _tzname[SUMMER] = names[SUMMER];
  rules[SUMMER].offset = read_seconds(&text, rules[STANDARD].offset - HOUR);
  /* The usual default is the rule of the United States. */
  if (!accept(&text, ','))
    text = "M3.2.0,M11.1.0";
  read_rule(&text, &rules[STANDARD]);
  accept(&text, ',');
  read_rule(&text, &rules[SUMMER]);
}

void _tzset_unlocked_r(struct _reent *state) {
  __tzinfo_type *zone = __gettzinfo();
  const char *text = getenv("TZ");
  _tzname[STANDARD] = _tzname[SUMMER] = "GMT";
  zone->__tzrule[STANDARD].offset = zone->__tzrule[SUMMER].offset = 0;
  zone->__tzyear = INT_MIN;
  if (text)
    read_zone(text, zone->__tzrule);
  _timezone = zone->__tzrule[STANDARD].offset;
  _daylight = _timezone != zone->__tzrule[SUMMER].offset;
}

void _tzset_r(struct _reent *state) { _tzset_unlocked_r(state); }

static int64_t day_of_change(const __tzrule_type *rule, int year) {
  if (rule->ch == 'D')
    return days_before(year, 0) + rule->d;
  if (rule->ch == 'J')
    return rule->d < 60 ? days_before(year, 0) + rule->d - 1 : days_before(year, 2) + rule->d - 60;
  enum { THURSDAY = 4 };
  int64_t first = days_before(year, rule->m - 1);
  int64_t day = first + ((rule->d - THURSDAY - first) % 7 + 7) % 7 + 7 * (rule->n - 1);
  /* The fifth week stands for the last. */
  return day < days_before(year, rule->m) ? day : day - 7;
}

/* Finds when standard time and summer time end in a year. */
int __tzcalc_limits(int year) {
  __tzinfo_type *zone = __gettzinfo();
  for (__tzrule_type *rule = zone->__tzrule; rule != zone->__tzrule + 2; rule++)
    rule->change = day_of_change(rule, year) * DAY + rule->s + rule->offset;
  zone->__tzyear = year;
  zone->__tznorth = zone->__tzrule[STANDARD].change < zone->__tzrule[SUMMER].change;
  return 1;
}

#include <stdio.h>

int strfromd(char *to, size_t room, const char *format, double x) { return snprintf(to, room, format, x); }
int strfromf(char *to, size_t room, const char *format, float x) { return strfromd(to, room, format, x); }
int strfroml(char *to, size_t room, const char *format, long double x) { return strfromd(to, room, format, x); }

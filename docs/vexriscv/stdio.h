/* The part of the C library that start.c has. */
int puts(const char *text);

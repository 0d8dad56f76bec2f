/* Environment variables, of which there are none at first. There is no command processor. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static char *none[1];
char **environ = none;
/* The list that was last allocated here. The program may have put another in its place. */
static char **allocated;

static size_t name_length(const char *entry) {
  size_t length = 0;
  while (entry[length] && entry[length] != '=')
    length++;
  return length;
}

static int is_name(const char *name) { return name && *name && !name[name_length(name)]; }

/* The place of the entry with the same name as this name or entry. If the program never changes its environment, the
   optimiser sees from the first test that there is none. */
static char **find(const char *name) {
  if (environ == none || !environ)
    return NULL;
  size_t length = name_length(name);
  for (char **entry = environ; *entry; entry++)
    if (!strncmp(*entry, name, length) && (*entry)[length] == '=')
      return entry;
  return NULL;
}

static int put(char *entry) {
  char **old = find(entry);
  if (old)
    return *old = entry, 0;
  size_t count = 0;
  while (environ && environ[count])
    count++;
  char **list = malloc((count + 2) * sizeof *list);
  if (!list)
    return -1;
  for (size_t index = 0; index < count; index++)
    list[index] = environ[index];
  list[count] = entry, list[count + 1] = NULL;
  free(allocated);
  environ = allocated = list;
  return 0;
}

char *getenv(const char *name) {
  char **entry = find(name);
  return entry && is_name(name) ? *entry + name_length(name) + 1 : NULL;
}

int setenv(const char *name, const char *value, int replaces) {
  if (!is_name(name))
    return errno = EINVAL, -1;
  if (!replaces && find(name))
    return 0;
  size_t length = strlen(name);
  char *entry = malloc(length + strlen(value) + 2);
  if (!entry)
    return -1;
  strcpy(entry, name)[length] = '=';
  strcpy(entry + length + 1, value);
  return put(entry) ? (free(entry), -1) : 0;
}

int unsetenv(const char *name) {
  if (!is_name(name))
    return errno = EINVAL, -1;
  for (char **entry; (entry = find(name));)
    while ((entry[0] = entry[1]))
      entry++;
  return 0;
}

int putenv(char *entry) { return entry[name_length(entry)] ? put(entry) : unsetenv(entry); }
char *secure_getenv(const char *name) { return getenv(name); }
char *_getenv_r(struct _reent *state, const char *name) { return getenv(name); }

int system(const char *command) { return command ? (errno = ENOSYS, -1) : 0; }

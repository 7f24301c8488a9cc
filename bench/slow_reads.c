// With LD_PRELOAD: each read of a file under $SLOW_FOLDER first waits $SLOW_MICROSECONDS, as on a network.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kDescriptors = 1 << 16 };
static char is_slow[kDescriptors];
static const char* folder;
static useconds_t delay;
static int (*real_open)(const char*, int, mode_t);
static ssize_t (*real_read)(int, void*, size_t);
static int (*real_close)(int);

__attribute__((constructor)) static void start(void) {
  folder = getenv("SLOW_FOLDER");
  delay = atoi(getenv("SLOW_MICROSECONDS"));
  real_open = dlsym(RTLD_NEXT, "open");
  real_read = dlsym(RTLD_NEXT, "read");
  real_close = dlsym(RTLD_NEXT, "close");
}

int open(const char* path, int flags, mode_t mode) {
  const int descriptor = real_open(path, flags, mode);
  if (descriptor >= 0) is_slow[descriptor % kDescriptors] = strncmp(path, folder, strlen(folder)) == 0;
  return descriptor;
}

int open64(const char* path, int flags, mode_t mode) { return open(path, flags, mode); }

ssize_t read(int descriptor, void* buffer, size_t count) {
  if (delay > 0 && descriptor >= 0 && is_slow[descriptor % kDescriptors]) usleep(delay);
  return real_read(descriptor, buffer, count);
}

int close(int descriptor) {
  if (descriptor >= 0) is_slow[descriptor % kDescriptors] = 0;
  return real_close(descriptor);
}

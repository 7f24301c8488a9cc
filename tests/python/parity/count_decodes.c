// For LD_PRELOAD: prints a line each time that libjpeg starts to decode a file.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int jpeg_start_decompress(void* decoder) {
  // Pillow has a libjpeg of its own, so the caller's is looked up.
  Dl_info caller;
  dladdr(__builtin_return_address(0), &caller);
  int (*start)(void*) = dlsym(dlopen(caller.dli_fname, RTLD_LAZY | RTLD_NOLOAD), __func__);
  fputs("[decode]\n", stderr);
  return start(decoder);
}

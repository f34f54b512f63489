/* Preloaded, it gives a program and its libraries a kernel whose pages have PAGE_BYTES. Mappings start on such a page,
 * and lengths are rounded up to one. An address that such a kernel would refuse aborts the program, since callers often
 * ignore that error. The C library's own calls, and the figures in /proc, keep the real size. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static uintptr_t rounded(uintptr_t bytes) { return (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES; }

static uintptr_t aligned(const char* call, uintptr_t address) {
  if (address % PAGE_BYTES == 0) return address;
  fprintf(stderr, "%s was given %#lx, which is not on a page of %d bytes\n", call, (unsigned long)address, PAGE_BYTES);
  abort();
}

int getpagesize(void) { return PAGE_BYTES; }

long sysconf(int name) {
  long (*real)(int) = dlsym(RTLD_NEXT, "sysconf");
  if (name == _SC_PAGESIZE) return PAGE_BYTES;
  return name == _SC_PHYS_PAGES ? real(name) * real(_SC_PAGESIZE) / PAGE_BYTES : real(name);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones. */

void* mmap(void* start, size_t bytes, int protection, int flags, int file, off_t offset) {
  uintptr_t place = (uintptr_t)start;
  if ((flags & MAP_FIXED) == 0) {
    const size_t padded = rounded(bytes) + PAGE_BYTES;
    const uintptr_t low = syscall(SYS_mmap, start, padded, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
    if ((void*)low == MAP_FAILED) return MAP_FAILED;
    place = rounded(low);
    if (place != low) syscall(SYS_munmap, low, place - low);
    syscall(SYS_munmap, place + rounded(bytes), low + PAGE_BYTES - place);
  }
  return (void*)syscall(SYS_mmap, aligned("mmap", place), rounded(bytes), protection, flags | MAP_FIXED, file,
                        aligned("mmap", offset));
}

int munmap(void* start, size_t bytes) {
  return syscall(SYS_munmap, aligned("munmap", (uintptr_t)start), rounded(bytes));
}

int madvise(void* start, size_t bytes, int advice) {
  return syscall(SYS_madvise, aligned("madvise", (uintptr_t)start), rounded(bytes), advice);
}

int mprotect(void* start, size_t bytes, int protection) {
  return syscall(SYS_mprotect, aligned("mprotect", (uintptr_t)start), rounded(bytes), protection);
}

void* mremap(void* start, size_t bytes, size_t new_bytes, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  void* const place = (flags & MREMAP_FIXED) != 0 ? va_arg(rest, void*) : NULL;
  va_end(rest);
  return (void*)syscall(SYS_mremap, aligned("mremap", (uintptr_t)start), rounded(bytes), rounded(new_bytes), flags,
                        aligned("mremap", (uintptr_t)place));
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

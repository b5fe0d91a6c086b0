// flock(2) as a Lustre mount without the `flock` option answers it.
#include <cerrno>

extern "C" __attribute__((visibility("default"))) int flock(int /*fd*/, int /*operation*/) {
    errno = ENOSYS;
    return -1;
}

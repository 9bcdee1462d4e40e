/* Makes one mistake through a binding, from lines whose stacks differ only in a return address. */
#include "common.h"

static void flush(void);

int main(void) {
    for (int round = 0; round < 3; round++) {
        flush();
        if (round > 0)
            flush();
    }
    return 0;
}

#ifdef IN_CPP_LIBRARY
#line 1 "/usr/include/c++/12/bits/alloc_traits.h"
#else
#line 1 "opencl.hpp"
#endif
static void flush(void) { clFlush(NULL); }

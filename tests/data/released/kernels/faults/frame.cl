// A private array of 64 MiB, which no thread's stack holds. It is filled from the top down, in steps smaller than a
// page, so that a CPU meets the stack's guard page and cannot jump over it.

#define FILL(name, WORDS)                                  \
    kernel void name(global uint *out, long step)          \
    {                                                      \
        volatile uint frame[WORDS];                        \
        for (long i = WORDS - step; i >= 0; i -= step)     \
            frame[i] = i;                                  \
        out[0] = frame[step];                              \
    }

FILL(small_frame, 1024)
FILL(huge_frame, 16 * 1024 * 1024)

// A healthy kernel, which each macro spoils in one way. It is built and never launched.

#ifdef ERROR_DIRECTIVE
#error this build is meant to fail
#endif

#ifdef MISSING_HEADER
#include "cl_errata_no_such_header.h"
#endif

#ifndef LOCAL_WORDS
#define LOCAL_WORDS 16
#endif

constant uint table[2] = {1, 2};

uint helper(uint n);

#ifndef UNRESOLVED_FUNCTION
uint helper(uint n)
{
#ifdef RECURSION
    if (n > 1)
        return helper(n - 1) ^ helper(n - 2);
#endif
    return table[n & 1];
}
#endif

kernel void subject(global uint *out)
{
    volatile local uint words[LOCAL_WORDS];
    words[out[0]] = helper(out[1]);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[0] = words[out[2]];
#ifdef SYNTAX_ERROR
    out[1] = (;
#endif
#ifdef CONSTANT_WRITE
    table[0] = out[0];
#endif
}

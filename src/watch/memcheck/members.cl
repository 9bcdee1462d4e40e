// Prints an index that leaves an array which is a member of a struct. A member that is a pointer has the length 0, and
// an array of 1 often stands for a longer one.

__attribute__((overloadable, always_inline)) long cl_errata_index(int line, long length, long index)
{
    if (length > 1 && (index < 0 || index >= length))
        printf("cl-errata index %d %ld %ld %d %d %d.\n", line, index, length, (int)get_global_id(0), (int)get_global_id(1),
               (int)get_global_id(2));
    return index;
}

#define CL_ERRATA_LENGTH(member) \
    (__builtin_types_compatible_p(__typeof__(member), __typeof__(member + 0)) ? 0 : sizeof(member) / sizeof(member[0]))

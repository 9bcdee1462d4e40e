// Loads, stores and atomics at a place that the host chooses, so that no compiler can tell a healthy launch from a
// faulting one. `volatile` keeps each access, and keeps private arrays out of registers.

#define WORDS 4
#define MARK 0x5A5A5A5Au

// The guard gives a write just past the end somewhere certain and harmless to land.
typedef struct {
    uint words[WORDS];
    uint guard;
} guarded;

kernel void global_read(global uint *out, long index, volatile global uint *in)
{
    out[0] = in[index];
}

kernel void global_write(volatile global uint *out, long index)
{
    out[index] = MARK;
}

kernel void constant_read(global uint *out, long index, constant uint *in)
{
    out[0] = in[index];
}

kernel void local_read(global uint *out, long index)
{
    volatile local uint words[WORDS];
    for (int i = 0; i < WORDS; i++)
        words[i] = i;
    out[0] = words[index];
}

kernel void local_write(global uint *out, long index)
{
    volatile local guarded block;
    block.words[0] = block.guard = 0;
    block.words[index] = MARK;
    out[0] = block.words[0];
    out[WORDS] = block.guard;
}

kernel void private_read(global uint *out, long index)
{
    volatile uint words[WORDS];
    for (int i = 0; i < WORDS; i++)
        words[i] = i;
    out[0] = words[index];
}

kernel void private_write(global uint *out, long index)
{
    // One array underneath, or a compiler may split the struct and move the guard away.
    volatile uint memory[WORDS + 1];
    memory[0] = memory[WORDS] = 0;
    ((volatile guarded *)memory)->words[index] = MARK;
    out[0] = memory[0];
    out[WORDS] = memory[WORDS];
}

kernel void write_at_byte(global uchar *out, long offset)
{
    *(volatile global uint *)(out + offset) = MARK;
}

kernel void atomic_at_byte(global uchar *out, long offset)
{
    atomic_add((volatile global uint *)(out + offset), 1);
}

kernel void empty(void)
{
}

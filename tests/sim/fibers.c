/* Runs a block's threads as fibers. Each warp runs alone until all its lanes wait at a barrier or
 * end, which is as far apart as a GPU may let warps drift, so a missing barrier shows.
 *
 * Fibers switch with __builtin_setjmp, which makes no system call and which sanitizers leave alone.
 * This file is therefore built without them. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "machine.h"

enum {
    WARP_SIZE = 32,
    MOST_THREADS = 1024,
    STACK_SIZE = 256 << 10,
    GUARD_SIZE = 64 << 10
};

/* Other fibers run inside these functions, so callers must assume nothing about what they touch. */
#ifdef __clang__
#define OPAQUE __attribute__((noinline, optnone))
#else
#define OPAQUE __attribute__((noipa))
#endif

typedef enum fiber_state {
    RUNNABLE,
    AT_SHUFFLE,
    AT_BARRIER,
    ENDED,
    STATE_COUNT
} fiber_state;

typedef void *jump_point[5];

typedef struct fiber {
    jump_point resume;
    bool is_started;
    fiber_state state;
    unsigned source;
    unsigned long long offered, received;
} fiber;

sim_index threadIdx, blockIdx, blockDim, gridDim;

static fiber fibers[MOST_THREADS];
static jump_point scheduler;
static sim_kernel running_kernel;
static const void **running_arguments;

void sim_abort(const char *reason) {
    fprintf(stderr, "stand-in GPU, block %u, thread %u: %s\n", blockIdx.x, threadIdx.x, reason);
    abort();
}

/* The builtins may not share a function. */
static OPAQUE __attribute__((noreturn)) void jump(jump_point to) {
    __builtin_longjmp(to, 1);
}

static OPAQUE void yield(fiber_state state) {
    fiber *self = &fibers[threadIdx.x];
    self->state = state;
    if (__builtin_setjmp(self->resume) == 0)
        jump(scheduler);
}

unsigned long long sim_shuffle(unsigned long long word, unsigned source) {
    fiber *self = &fibers[threadIdx.x];
    self->offered = word;
    self->source = source;
    yield(AT_SHUFFLE);
    return self->received;
}

void sim_barrier(void) {
    yield(AT_BARRIER);
}

/* A fiber outlives its thread, and serves the same thread of the next block. */
static void serve_threads(void) {
    for (;;) {
        running_kernel(running_arguments);
        yield(ENDED);
    }
}

static OPAQUE void start_fiber(fiber *fresh) {
    char *memory = mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ucontext_t context;
    if (memory == MAP_FAILED || mprotect(memory, GUARD_SIZE, PROT_NONE) != 0 ||
        getcontext(&context) != 0)
        sim_abort("no memory for a thread's stack");
    context.uc_stack = (stack_t){.ss_sp = memory + GUARD_SIZE, .ss_size = STACK_SIZE};
    context.uc_link = NULL;
    makecontext(&context, serve_threads, 0);
    fresh->is_started = true;
    setcontext(&context);
}

static OPAQUE void run_fiber(unsigned thread) {
    threadIdx.x = thread;
    if (__builtin_setjmp(scheduler) != 0)
        return;
    if (!fibers[threadIdx.x].is_started)
        start_fiber(&fibers[threadIdx.x]);
    jump(fibers[threadIdx.x].resume);
}

static void exchange_words(fiber *lanes) {
    unsigned votes = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        votes |= (unsigned)(lanes[lane].offered != 0) << lane;
    for (fiber *own = lanes; own < lanes + WARP_SIZE; own++)
        own->received =
            own->source == SIM_EVERY_LANE ? votes : lanes[own->source % WARP_SIZE].offered;
}

/* Returns whether the warp waits at a barrier; otherwise it has ended. */
static bool run_warp(unsigned warp) {
    fiber *lanes = &fibers[(size_t)warp * WARP_SIZE];
    for (;;) {
        int count[STATE_COUNT] = {0};
        for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
            if (lanes[lane].state != ENDED)
                run_fiber(warp * WARP_SIZE + lane);
            count[lanes[lane].state]++;
        }
        if (count[AT_SHUFFLE] == 0)
            return count[AT_BARRIER] > 0;
        if (count[AT_SHUFFLE] != WARP_SIZE)
            sim_abort("only part of a warp came to a shuffle");
        exchange_words(lanes);
    }
}

/* A walk that visits each of `count` items once, from a random start in random steps. */
typedef struct walk {
    uint64_t start, step, count;
} walk;

static walk random_walk(unsigned count) {
    /* Primes beyond any count, and so coprime to it. */
    static const uint64_t steps[] = {2147483659U, 2654435761U, 3266489917U, 4294967291U};
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (walk){state >> 33, steps[state >> 31 & 3], count};
}

static unsigned visit(walk order, unsigned k) {
    return (unsigned)((order.start + k * order.step) % order.count);
}

static void run_block(void) {
    const unsigned warps = blockDim.x / WARP_SIZE;
    for (unsigned thread = 0; thread < blockDim.x; thread++)
        fibers[thread].state = RUNNABLE;
    for (unsigned waiting = warps; waiting > 0;) {
        const walk order = random_walk(warps);
        waiting = 0;
        for (unsigned k = 0; k < warps; k++)
            waiting += run_warp(visit(order, k));
        if (waiting != 0 && waiting != warps)
            sim_abort("only part of a block came to a barrier");
    }
}

void sim_run_grid(sim_kernel kernel, unsigned grid, unsigned block, const void **arguments) {
    running_kernel = kernel;
    running_arguments = arguments;
    gridDim.x = grid;
    blockDim.x = block;
    const walk order = random_walk(grid);
    for (unsigned k = 0; k < grid; k++) {
        blockIdx.x = visit(order, k);
        run_block();
    }
}

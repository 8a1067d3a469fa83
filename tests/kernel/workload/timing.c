/* Words that burn CPU, and that order a script's processes by the board's one step counter. */
#include "script.h"

#include <sched.h>

/* The calling thread's CPU time as ticks sample it: CPUCLOCK_PROF with CPUCLOCK_PERTHREAD_MASK. */
#define CLOCK_THREAD_TICKS ((clockid_t)(~0U << 3 | 4))

static void spin_ms(struct operands with)
{
    if (board->rehearsal)
        return;
    int64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + with.number * 1000000;
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
        for (volatile int turn = 0; turn < 50000; turn++)
            ;
}

/* Stays on the CPU until a scheduler tick has found this thread there. */
static void spin_past_tick(UNUSED struct operands with)
{
    int64_t start = clock_ns(CLOCK_THREAD_TICKS);
    require(start >= 0, "read the tick clock");
    while (clock_ns(CLOCK_THREAD_TICKS) == start)
        ;
}

static void sleep_until(atomic_int *counter, int goal)
{
    for (int seen; (seen = *counter) < goal;)
        counter_sleep(counter, seen, NULL);
}

static void take_step(UNUSED struct operands with)
{
    counter_raise(&board->step);
}

static void sleep_until_step(struct operands with)
{
    sleep_until(&board->step, with.number);
}

/* Waits with no system call and no context switch of its own. */
static void spin_until_step(struct operands with)
{
    while (board->step < with.number)
        ;
}

static void ask_test(void)
{
    int turn = board->asked + 1;
    counter_raise(&board->asked);
    sleep_until(&board->answered, turn);
}

/* Reading smaps takes the mmap lock and switches context, which would show the peak to the
 * program under test. So the truth is read in a rehearsal, and the measured run never stops. */
static void mark_peak(UNUSED struct operands with)
{
    if (board->rehearsal)
        ask_test();
}

static void meet_test(UNUSED struct operands with)
{
    if (!board->rehearsal)
        ask_test();
}

/* Moves to the nth of the CPUs that the test may use, counting round. */
static void move_to_cpu(struct operands with)
{
    static cpu_set_t allowed;
    if (!CPU_COUNT(&allowed))
        require(!sched_getaffinity(0, sizeof allowed, &allowed), "read the affinity");
    int cpu = -1;
    for (long left = with.number % CPU_COUNT(&allowed); left >= 0;) {
        cpu++;
        left -= CPU_ISSET(cpu, &allowed);
    }
    cpu_set_t one = {0};
    CPU_SET(cpu, &one);
    require(!sched_setaffinity(0, sizeof one, &one), "set the affinity");
}

const struct word timing_words[] = {
    {"spin", NUMBER, spin_ms},
    {"tick", BARE, spin_past_tick},
    {"step", BARE, take_step},
    {"until", NUMBER, sleep_until_step},
    {"busy", NUMBER, spin_until_step},
    {"peak", BARE, mark_peak},
    {"meet", BARE, meet_test},
    {"cpu", NUMBER, move_to_cpu},
    {0},
};

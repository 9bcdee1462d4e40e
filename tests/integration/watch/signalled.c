/* Counts the signals that come before SIGWINCH, the last that the tests send. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile sig_atomic_t counts[NSIG];

static void count(int number) { counts[number]++; }

int main(void) {
    signal(SIGTERM, count), signal(SIGUSR1, count), signal(SIGWINCH, count);
    printf("ready\n");
    fflush(stdout);
    while (!counts[SIGWINCH])
        usleep(1000);
    printf("%d SIGTERM, %d SIGUSR1\n", counts[SIGTERM], counts[SIGUSR1]);
    return 0;
}

/* Gives up what its arguments name, and then makes one mistake. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

int main(int count, char **arguments) {
    for (char **step = arguments + 1; step < arguments + count; step++) {
        if (!strcmp(*step, "call"))
            clGetPlatformIDs(1, &platform, NULL);
        /* Only root can do these two. */
        if (!strcmp(*step, "user") && getuid() == 0 && setuid(65534))
            return 99;
        if (!strcmp(*step, "root") && getuid() == 0 && chroot("none"))
            return 99;
        if (!strcmp(*step, "descriptors") && setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}))
            return 99;
        if (!strcmp(*step, "environment"))
            clearenv();
        if (!strcmp(*step, "fork") && fork())
            return wait(NULL) < 0;
        if (!strcmp(*step, "exec"))
            return execl("/proc/self/exe", "confined", (char *)NULL);
    }
    clFlush(NULL);
    return 0;
}

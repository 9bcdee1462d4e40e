/* Cancels a command by failing the user event that it waits for. */
#include "common.h"

int main(void) {
    cl_event marker;
    set_up();
    cl_event gate = clCreateUserEvent(context, NULL);
    clEnqueueMarkerWithWaitList(queue, 1, &gate, &marker);
    clSetUserEventStatus(gate, -1);
    return clWaitForEvents(1, &gate) != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
}

/* A loader that answers with its own number. */
int clFinish(void *queue) { return NUMBER; }

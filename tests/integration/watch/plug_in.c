int clFinish(void *queue);

int plug_in(void *queue) { return clFinish(queue); }

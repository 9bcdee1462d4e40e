SIGNATURE { // the case runs in a child, so that no crash ends `git bisect run`
    setbuf(stdout, NULL);
    state = mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *state = (struct state){"the set-up: required success", CANNOT_TELL, 0};
    int how = 0;
    if (fork() == 0) {
        alarm(SECONDS), choose_device(argc > 1 ? argv[1] : "", argc > 2 ? argv[2] : "0");
        CASE_FUNCTION();
        puts("no violation"), END(CONFORMS);
    }
    if (wait(&how) > 0 && state->has_ended && WIFEXITED(how)) return WEXITSTATUS(how);
    printf("%s, got %s\n", state->call, WIFEXITED(how) ? "exit()" : how == SIGALRM ? "a hang" : strsignal(how & 127));
    return state->status;
}

enum { DIED = 256 };

static void died(const char *how) {
    printf("%s, got %s\n", state->call, how);
    END(DIED + state->status);
}

static void on_abort(int number) { died(number == SIGABRT ? "abort()" : "a signal"); }
static void on_exit_call(void) { died("exit()"); }
static LONG WINAPI on_exception(EXCEPTION_POINTERS *fault) { return died(fault ? "an exception" : "a crash"), 0; }

static DWORD WINAPI watch_for_hang(void *unused) {
    while (GetTickCount64() < deadline) Sleep(100);
    return died("a hang"), !unused;
}

SIGNATURE { // the case runs in a child, so that no crash ends `git bisect run`
    static struct state own = {"the set-up: required success", CANNOT_TELL, 0};
    char offset[32];
    state = &own;
    setbuf(stdout, NULL);
    if (getenv("OFFSET_OF_STEPS")) {
        alarm(SECONDS), CreateThread(NULL, 0, watch_for_hang, NULL, 0, NULL);
        SetUnhandledExceptionFilter(on_exception), signal(SIGABRT, on_abort), atexit(on_exit_call);
        choose_device(argc > 1 ? argv[1] : "", argc > 2 ? argv[2] : "0");
        ((void (*)(void))((char *)died + atoll(getenv("OFFSET_OF_STEPS"))))();
        puts("no violation"), END(CONFORMS);
    }
    DWORD how = CANNOT_TELL;
    PROCESS_INFORMATION child;
    sprintf(offset, "%lld", (long long)((char *)CASE_FUNCTION - (char *)died));
    SetEnvironmentVariableA("OFFSET_OF_STEPS", offset);
    if (CreateProcessA(NULL, GetCommandLineA(), NULL, NULL, TRUE, 0, NULL, NULL, &(STARTUPINFOA){.cb = sizeof(STARTUPINFOA)}, &child))
        WaitForSingleObject(child.hProcess, INFINITE), GetExitCodeProcess(child.hProcess, &how);
    state->has_ended = how < DIED;
    return how == CONFORMS ? CONFORMS : how == VIOLATION || how == DIED + VIOLATION ? VIOLATION : CANNOT_TELL;
}

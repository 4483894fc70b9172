// Puts each rule of the completion port to the system that it runs on, and measures the port's costs.
//
//   x86_64-w64-mingw32-gcc -O2 port_check.c -o port_check.exe
//
// It takes a few seconds, on a quiet machine. It exits with the number of rules that do not hold.
#include <stdio.h>
#include <windows.h>

enum { SETTLE_MS = 100, ROUNDS = 100000, MOST_WORKERS = 3 };

// A packet's key tells the worker that takes it what to do.
typedef enum { RETURN = 1, COMPUTE, BLOCK_THEN_COMPUTE, MOVE_AWAY } Job;

typedef struct {
    HANDLE thread;
    volatile LONG taken, computing, error;
} Worker;

static HANDLE port, other_port, unblock;
static Worker workers[MOST_WORKERS];
static int worker_count;
static volatile LONG stop_computing;

static HANDLE new_port(DWORD concurrency) {
    return CreateIoCompletionPort(INVALID_HANDLE_VALUE, NULL, 0, concurrency);
}

// The key of a packet; or 0, with the reason in GetLastError.
static ULONG_PTR get(HANDLE from, DWORD timeout) {
    DWORD bytes;
    ULONG_PTR key;
    OVERLAPPED *overlapped;
    return GetQueuedCompletionStatus(from, &bytes, &key, &overlapped, timeout) ? key : 0;
}

static void post(ULONG_PTR key) { PostQueuedCompletionStatus(port, 0, key, NULL); }

static void post_and_settle(Job job) {
    post(job);
    Sleep(SETTLE_MS);
}

static DWORD WINAPI work(void *argument) {
    Worker *self = argument;
    HANDLE own = port;
    for (ULONG_PTR job; (job = get(own, INFINITE));) {
        InterlockedIncrement(&self->taken);
        if (job == BLOCK_THEN_COMPUTE) WaitForSingleObject(unblock, INFINITE);
        if (job == MOVE_AWAY) get(other_port, 0);
        self->computing = job != RETURN;
        while (job != RETURN && !stop_computing) YieldProcessor();
        self->computing = 0;
    }
    self->error = GetLastError();
    return 0;
}

// A new port, on which the workers have parked in the order of their numbers.
static void begin(DWORD concurrency, int count) {
    port = new_port(concurrency);
    stop_computing = 0;
    ResetEvent(unblock);
    for (worker_count = 0; worker_count < count; worker_count++) {
        Worker *worker = &workers[worker_count];
        *worker = (Worker){0};
        worker->thread = CreateThread(NULL, 0, work, worker, 0, NULL);
        Sleep(SETTLE_MS);
    }
}

static void end(void) {
    stop_computing = 1;
    SetEvent(unblock);
    Sleep(SETTLE_MS);
    if (port) CloseHandle(port);
    for (int n = 0; n < worker_count; n++) {
        // A system that breaks the rule about closing would leave it parked for ever.
        if (WaitForSingleObject(workers[n].thread, SETTLE_MS)) TerminateThread(workers[n].thread, 0);
        CloseHandle(workers[n].thread);
    }
}

static int taken(void) { return workers[0].taken + workers[1].taken + workers[2].taken; }
static int computing(void) { return workers[0].computing + workers[1].computing + workers[2].computing; }

static int packets_are_fifo(void) {
    begin(1, 0);
    for (int key = 1; key <= 3; key++) post(key);
    return get(port, 0) == 1 && get(port, 0) == 2 && get(port, 0) == 3;
}

static int threads_are_lifo(void) {
    begin(3, 3);
    post_and_settle(RETURN);
    post_and_settle(RETURN);
    return workers[2].taken == 2;
}

static int a_packet_is_handed_off(void) {
    begin(2, 1);
    post(RETURN);
    int stolen = get(port, 0) != 0;
    Sleep(SETTLE_MS);
    return !stolen && taken() == 1;
}

static int a_batch_takes_what_is_there(void) {
    OVERLAPPED_ENTRY entries[8];
    ULONG count = 0;
    begin(1, 0);
    for (int key = 1; key <= 3; key++) post(key);
    GetQueuedCompletionStatusEx(port, entries, 8, &count, 0, FALSE);
    return count == 3 && entries[0].lpCompletionKey == 1 && entries[2].lpCompletionKey == 3;
}

static int a_get_times_out(void) {
    begin(1, 0);
    return !get(port, 20) && GetLastError() == WAIT_TIMEOUT;
}

static int closing_fails_parked_calls(void) {
    begin(1, 1);
    CloseHandle(port);
    port = NULL;
    Sleep(SETTLE_MS);
    return workers[0].error == ERROR_ABANDONED_WAIT_0;
}

// Whether one byte that is ready to be read queues a packet.
static int immediate_io_queues(UCHAR modes) {
    const char *name = "\\\\.\\pipe\\port_check";
    HANDLE server = CreateNamedPipeA(name, PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED, 0, 1, 64, 64, 0, NULL);
    HANDLE client = CreateFileA(name, GENERIC_WRITE, 0, NULL, OPEN_EXISTING, 0, NULL);
    OVERLAPPED overlapped = {0};
    DWORD written;
    char byte = 0;
    CreateIoCompletionPort(server, port, RETURN, 0);
    SetFileCompletionNotificationModes(server, modes);
    WriteFile(client, &byte, 1, &written, NULL);
    int queued = ReadFile(server, &byte, 1, NULL, &overlapped) ? get(port, SETTLE_MS) != 0 : -1;
    CloseHandle(client);
    CloseHandle(server);
    return queued;
}

static int immediate_success_queues_unless_skipped(void) {
    begin(1, 0);
    return immediate_io_queues(0) == 1 && immediate_io_queues(FILE_SKIP_COMPLETION_PORT_ON_SUCCESS) == 0;
}

// Each rule of the gate first needs a gate that shuts.
static int shut_the_gate(Job first, Job second) {
    begin(1, 3);
    post_and_settle(first);
    post_and_settle(second);
    post_and_settle(RETURN);
    return taken();
}

static int the_gate_holds_packets_back(void) { return shut_the_gate(COMPUTE, RETURN) == 1; }

static int a_running_thread_takes_the_fast_path(void) {
    int was_shut = shut_the_gate(COMPUTE, RETURN) == 1;
    stop_computing = 1;
    Sleep(SETTLE_MS);
    return was_shut && workers[2].taken == 3;
}

static int one_thread_replaces_a_blocked_one(void) { return shut_the_gate(BLOCK_THEN_COMPUTE, COMPUTE) == 2; }

static int a_get_elsewhere_frees_the_place(void) { return shut_the_gate(MOVE_AWAY, COMPUTE) == 2; }

static int waking_overshoots(void) {
    int was_shut = shut_the_gate(BLOCK_THEN_COMPUTE, COMPUTE) == 2;
    SetEvent(unblock);
    Sleep(SETTLE_MS);
    return was_shut && computing() == 2;
}

static int suspension_frees_the_place(void) {
    int was_shut = shut_the_gate(COMPUTE, RETURN) == 1, active = 0;
    while (active < MOST_WORKERS - 1 && !workers[active].computing) active++;
    SuspendThread(workers[active].thread);
    Sleep(SETTLE_MS);
    int replaced = taken() == 3;
    ResumeThread(workers[active].thread);
    return was_shut && replaced;
}

static int a_poll_can_fail_beside_a_packet(void) {
    shut_the_gate(COMPUTE, RETURN);
    post(RETURN);
    return taken() == 1 && !get(port, 0);
}

static const struct {
    int (*holds)(void);
    const char *rule;
} RULES[] = {
    {packets_are_fifo, "Packets leave the queue oldest first."},
    {threads_are_lifo, "The last thread to park is released first."},
    {a_packet_is_handed_off, "A packet goes straight to a parked thread, and nobody can steal it."},
    {a_batch_takes_what_is_there, "A batch is what is there, oldest first."},
    {a_get_times_out, "A Get on an empty port times out."},
    {closing_fails_parked_calls, "Closing fails a parked call with ERROR_ABANDONED_WAIT_0."},
    {immediate_success_queues_unless_skipped, "I/O that succeeds at once queues a packet, unless told to skip that."},
    {the_gate_holds_packets_back, "Gate: at the concurrency value, packets wait beside parked threads."},
    {a_running_thread_takes_the_fast_path, "Gate: the running thread then takes them all."},
    {one_thread_replaces_a_blocked_one, "Gate: one thread replaces a thread that blocks."},
    {a_get_elsewhere_frees_the_place, "Gate: one thread replaces a thread that calls Get on another port."},
    {suspension_frees_the_place, "Gate: a suspended thread is replaced."},
    {waking_overshoots, "Gate: a thread that wakes runs, even over the concurrency value."},
    {a_poll_can_fail_beside_a_packet, "Gate: a Get with a timeout of 0 can fail while packets wait."},
};

static double now_ns(void) {
    LARGE_INTEGER count, frequency;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&frequency);
    return 1e9 * count.QuadPart / frequency.QuadPart;
}

static DWORD WINAPI answer(void *unused) {
    for (int round = 0; round < ROUNDS; round++) post(get(other_port, INFINITE));
    return unused != NULL;
}

static void measure(void) {
    port = new_port(0);
    SetProcessAffinityMask(GetCurrentProcess(), 1);  // so that each turn below is one switch
    double start = now_ns();
    for (int round = 0; round < ROUNDS; round++) post(RETURN);
    double posted = now_ns();
    for (int round = 0; round < ROUNDS; round++) get(port, 0);
    double dequeued = now_ns();
    CreateThread(NULL, 0, answer, NULL, 0, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        PostQueuedCompletionStatus(other_port, 0, RETURN, NULL);
        get(port, INFINITE);
    }
    double one_post = (posted - start) / ROUNDS, one_get = (dequeued - posted) / ROUNDS;
    double one_turn = (now_ns() - dequeued) / ROUNDS / 2;
    printf("\n# A post takes %.0f ns, and a dequeue %.0f ns. The lock is held for no longer than their mean.\n",
           one_post, one_get);
    printf("machine:\n  context_switch: %.0fns\n", max(0, one_turn - one_post - one_get));
    printf("port:\n  lock_time: %.0fns\n", (one_post + one_get) / 2);
}

int main(void) {
    int broken = 0;
    other_port = new_port(0);
    unblock = CreateEventA(NULL, TRUE, FALSE, NULL);
    for (size_t n = 0; n < ARRAYSIZE(RULES); n++) {
        ZeroMemory(workers, sizeof workers);
        int holds = RULES[n].holds();
        end();
        printf("%s  %s\n", holds ? "holds" : "FAILS", RULES[n].rule);
        broken += !holds;
    }
    measure();
    return broken;
}

// Real cost of a thread that is made, runs an empty function and exits, on one CPU.
//   create  ->  ns per thread, with the switch to it and the switch back.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>
static void *nothing(void *argument) { return argument; }
static double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec * 1e9 + t.tv_nsec; }
int main(void) {
    cpu_set_t one; CPU_ZERO(&one); CPU_SET(1, &one); sched_setaffinity(0, sizeof one, &one);
    const int threads = 20000;
    double start = now();
    for (int i = 0; i < threads; i++) { pthread_t id; pthread_create(&id, 0, nothing, 0); pthread_join(id, 0); }
    printf("%.0f\n", (now() - start) / threads);
}

/* A C host that does one awkward thing, chosen by argv[1], and prints "ok" if all went well. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <fenv.h>
#include <locale.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) \
    do { if (!(condition)) { fprintf(stderr, "line %d: %s\n", __LINE__, #condition); _exit(1); } } while (0)

static const char *SOURCE =
    "kernel void third(global float *x) { x[0] = x[0] / 3 + 0.7f; }"
    "kernel void wild(global float *x) { x[1L << 40] = 1; }"
    "kernel void forever(volatile global float *x) { while (x[0] > 0) {} }";

static cl_device_id device;
static cl_context context;
static cl_program program;
static char last_message[500];

static void remember(const char *message, const void *data, size_t size, void *user_data) {
    snprintf(last_message, sizeof last_message, "%s", message);
}

static cl_program build(const char *source) {
    cl_program result = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(result, 0, NULL, NULL, NULL, NULL) == CL_SUCCESS);
    return result;
}

static void set_up(void) {
    cl_platform_id platform;
    CHECK(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
    context = clCreateContext(NULL, 1, &device, remember, NULL, NULL);
    program = build(SOURCE);
}

/* Runs a kernel on one float, which starts as 1. Without `result` it does not wait. */
static cl_int launch(cl_program from, const char *name, float *result) {
    float one = 1;
    size_t items = 1;
    cl_event event;
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_mem x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof one, &one, NULL);
    cl_kernel kernel = clCreateKernel(from, name, NULL);
    CHECK(clSetKernelArg(kernel, 0, sizeof x, &x) == CL_SUCCESS);
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, &event) == 0);
    cl_int status = result ? clEnqueueReadBuffer(queue, x, CL_TRUE, 0, 4, result, 1, &event, NULL) : 0;
    CHECK(!clReleaseEvent(event) && !clReleaseKernel(kernel) && !clReleaseMemObject(x));
    CHECK(!clReleaseCommandQueue(queue));
    return status;
}

static void kernels_work(void) {
    float result;
    CHECK(launch(program, "third", &result) == CL_SUCCESS && result == 1.0f / 3 + 0.7f);
}

static void state_is_kept(void) {
    struct sigaction before[32], after;
    sigset_t mask;
    for (int number = 1; number < 32; number++) sigaction(number, NULL, &before[number]);
    fesetround(FE_UPWARD);
    set_up();
    for (int i = 0; i < 200; i++) kernels_work();
    CHECK(fegetround() == FE_UPWARD);
    CHECK(strcmp(setlocale(LC_ALL, NULL), "C") == 0);
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    for (int number = 1; number < 32; number++) {
        int is_fault = number == SIGSEGV || number == SIGBUS || number == SIGFPE ||
                       number == SIGILL || number == SIGTRAP;
        sigaction(number, NULL, &after);
        CHECK(is_fault || after.sa_handler == before[number].sa_handler);
        CHECK(!sigismember(&mask, number));
    }
}

static void float_traps_are_the_hosts(void) {
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    set_up();
    cl_program divide = build("kernel void k(global float *x) { x[0] /= x[0] - 1; }");
    float result;
    for (int i = 0; i < 200; i++) CHECK(launch(divide, "k", &result) == 0 && result > 1e38f);
}

static sigjmp_buf escape;
static void hosts_handler(int number) { siglongjmp(escape, 1); }

static void each_fault_reaches_its_owner(void) {
    float result;
    set_up();
    for (int round = 0; round < 20; round++) {
        signal(SIGSEGV, hosts_handler);
        CHECK(launch(program, "wild", &result) == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        if (!sigsetjmp(escape, 1)) {
            *(volatile int *)8 = 1;
            CHECK(!"the host's handler ran");
        }
    }
    kernels_work();
}

static void faults_may_be_blocked(void) {
    sigset_t all;
    float result;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    set_up();
    for (int i = 0; i < 50; i++) CHECK(launch(program, "wild", &result) != CL_SUCCESS);
    kernels_work();
}

static void child_can_run_kernels(void) {
    int status;
    float result;
    set_up();
    kernels_work();
    pid_t child = fork();
    kernels_work();
    if (!child) {
        CHECK(!launch(build("kernel void k(global float *x) { *x = 5; }"), "k", &result));
        exit(result != 5);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void exit_with_commands_in_flight(void) {
    set_up();
    launch(program, "forever", NULL);
}

static _Atomic int builds;

static void *build_for_ever(void *unused) {
    char source[100];
    float result;
    for (int n = 0;; n++) {
        sprintf(source, "kernel void k(global float *x) { *x = sin(*x + %d.%df); }", n, getpid());
        launch(build(source), "k", &result);
        builds++;
    }
}

static void exit_during_a_build(void) {
    pthread_t thread;
    set_up();
    kernels_work();
    pthread_create(&thread, NULL, build_for_ever, NULL);
    while (builds < 2) usleep(1000); /* tests/core/test_guest.py covers the first build */
    usleep(getpid() % 50 * 1000);
}

static void release_everything(void) { CHECK(!clReleaseProgram(program) && !clReleaseContext(context)); }

static void exit_hooks_may_call(void) {
    atexit(release_everything);
    set_up();
    atexit(kernels_work);
}

static void *use_from_thread(void *is_first) {
    if (is_first) set_up();
    kernels_work();
    return NULL;
}

static void threads_come_and_go_with_small_stacks(void) {
    pthread_t threads[8];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    CHECK(!pthread_create(threads, &small, use_from_thread, "first") && !pthread_join(*threads, NULL));
    for (int round = 0; round < 50; round++) {
        for (int i = 0; i < 8; i++) CHECK(!pthread_create(threads + i, &small, use_from_thread, NULL));
        for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);
    }
}

static void bad_handles_are_errors(void) {
    set_up();
    cl_mem buffer = clCreateBuffer(context, 0, 4, NULL, NULL);
    void *forged[8] = {((void **)buffer)[0], ((void **)buffer)[1]};
    CHECK(clRetainMemObject((cl_mem)forged) == CL_INVALID_MEM_OBJECT);
    CHECK(clRetainKernel((cl_kernel)buffer) == CL_INVALID_KERNEL);
    CHECK(strstr(last_message, "clRetainKernel"));
    CHECK(clReleaseMemObject(buffer) == CL_SUCCESS);
    for (int i = 0; i < 2000; i++) clCreateBuffer(context, 0, 4, NULL, NULL);
    CHECK(clReleaseMemObject(buffer) == CL_INVALID_MEM_OBJECT);
    kernels_work();
}

static void own_crash_is_fatal(void) {
    set_up();
    kernels_work();
    *(volatile int *)8 = 1;
}

int main(int count, char **words) {
#define CASE(name) if (strcmp(words[1], #name) == 0) { name(); puts("ok"); }
    CASE(state_is_kept)
    CASE(float_traps_are_the_hosts)
    CASE(each_fault_reaches_its_owner)
    CASE(faults_may_be_blocked)
    CASE(child_can_run_kernels)
    CASE(exit_with_commands_in_flight)
    CASE(exit_during_a_build)
    CASE(exit_hooks_may_call)
    CASE(threads_come_and_go_with_small_stacks)
    CASE(bad_handles_are_errors)
    CASE(own_crash_is_fatal)
}

/* A host in which something else also wants the signals, the threads or the cores.
   argv[1] chooses the case. As a library, it is the native half of Traps.java. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) \
    do { if (!(condition)) { dprintf(2, "line %d: %s\n", __LINE__, #condition); _exit(1); } } while (0)

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem buffer;

static void set_up(void) {
    cl_platform_id platform;
    const char *source = "kernel void k(global int *x) { x[(long)x[0] << 20] = 42; }";
    CHECK(!clGetPlatformIDs(1, &platform, NULL));
    CHECK(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    buffer = clCreateBuffer(context, 0, sizeof(int), NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(!clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    kernel = clCreateKernel(program, "k", NULL);
    CHECK(!clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
}

/* Returns 42, or an error if `index` isn't 0. The launch is the same, so the caller helps with it. */
static int launch(int index) {
    size_t items = 1;
    cl_event event;
    CHECK(!clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof index, &index, 0, NULL, NULL));
    usleep(300); /* The workers fall asleep. */
    CHECK(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, &event));
    cl_int error = clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof index, &index, 1, &event, NULL);
    return error ? error : index;
}

static void launch_well_and_badly(void) {
    for (int i = 0; i < 10; i++) CHECK(launch(0) == 42 && launch(50) < 0);
}

void Java_Traps_launch(void) {
    if (!kernel) set_up();
    launch_well_and_badly();
}

static void block_signals_later(void) {
    sigset_t all;
    launch_well_and_badly();
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    launch_well_and_badly();
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, (void *)8, 0, NULL, NULL) < 0);
}

static void on_crash(int number) {
    dprintf(1, "handled\n");
    raise(number);
}

static void crash_with_a_one_shot_handler(void) {
    struct sigaction action = {.sa_handler = on_crash, .sa_flags = SA_RESETHAND};
    sigaction(SIGSEGV, &action, NULL);
    launch_well_and_badly();
    *(volatile int *)8 = 1;
}

static void *outlive_main(void *main_thread) {
    CHECK(!pthread_join((pthread_t)main_thread, NULL));
    set_up();
    launch_well_and_badly();
    dprintf(1, "ok\n");
    _exit(0);
}

static void print_compute_units(void) {
    cl_uint units;
    CHECK(!clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
    dprintf(1, "%u\n", units);
}

int main(int count, char **words) {
    pthread_t thread;
#define CASE(name) if (!strcmp(words[1], name))
    CASE("main exits") {
        pthread_create(&thread, NULL, outlive_main, (void *)pthread_self());
        pthread_exit(NULL);
    }
    set_up();
    CASE("launch") CHECK(launch(0) == 42);
    CASE("crash kernels") launch_well_and_badly();
    CASE("block signals") block_signals_later();
    CASE("one-shot handler") crash_with_a_one_shot_handler();
    CASE("compute units") print_compute_units();
    dprintf(1, "ok\n");
}

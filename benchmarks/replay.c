/* Replay a command-buffer of 100 small launches on the first platform, and wait for it.
 *   cc -O2 replay.c -o replay -lOpenCL && OCL_ICD_VENDORS=DIR ./replay
 * Prints the median time of a replay, and the CPU time of all threads for each. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 501, LAUNCHES = 100, ITEMS = 256 };

/* These are the functions of version 0.9.5 and later. The system's headers may be older. */
typedef void *Create(cl_uint, cl_command_queue *, void *, cl_int *);
typedef cl_int Record(void *, void *, void *, cl_kernel, cl_uint, size_t *, size_t *, size_t *,
                      cl_uint, void *, void *, void *);
typedef cl_int Finalize(void *);
typedef cl_int Enqueue(cl_uint, void *, void *, cl_uint, void *, void *);

#define OK(call) do { cl_int code = (call); \
    if (code) { fprintf(stderr, "%s: %d\n", #call, code); exit(1); } } while (0)

static double microseconds(clockid_t clock) {
    struct timespec t;
    clock_gettime(clock, &t);
    return t.tv_sec * 1e6 + t.tv_nsec * 1e-3;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void) {
    const char *source = "kernel void add(global int *x) { x[get_global_id(0)] += 1; }";
    static cl_int host[ITEMS];
    size_t items = ITEMS;
    cl_int error;
    cl_platform_id platform;
    cl_device_id device;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
#define FIND(name) clGetExtensionFunctionAddressForPlatform(platform, name)
    Create *create = FIND("clCreateCommandBufferKHR");
    Record *record = FIND("clCommandNDRangeKernelKHR");
    Finalize *finalize = FIND("clFinalizeCommandBufferKHR");
    Enqueue *enqueue = FIND("clEnqueueCommandBufferKHR");
    OK(!create);

    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &error);
    cl_mem x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof host, host, &error);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &error);
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel add = clCreateKernel(program, "add", &error);
    OK(clSetKernelArg(add, 0, sizeof x, &x));
    void *buffer = create(1, &queue, NULL, &error);
    OK(error);
    for (int i = 0; i < LAUNCHES; i++)
        OK(record(buffer, NULL, NULL, add, 1, NULL, &items, NULL, 0, NULL, NULL, NULL));
    OK(finalize(buffer));

    double took[ROUNDS], cpu = 0;
    for (int round = 0; round < ROUNDS; round++) {
        if (round == 1) /* the first may compile */
            cpu = microseconds(CLOCK_PROCESS_CPUTIME_ID);
        double start = microseconds(CLOCK_MONOTONIC);
        OK(enqueue(0, NULL, buffer, 0, NULL, NULL));
        OK(clFinish(queue));
        took[round] = microseconds(CLOCK_MONOTONIC) - start;
    }
    cpu = microseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu;
    qsort(took, ROUNDS, sizeof *took, ascending);
    printf("replay_us %.1f\nreplay_cpu_us %.1f\n", took[ROUNDS / 2], cpu / (ROUNDS - 1));

    OK(clEnqueueReadBuffer(queue, x, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL));
    OK(host[ITEMS - 1] != ROUNDS * LAUNCHES);
    return 0;
}

/* What the C jobs share: a queue on the first device, and arrays of floats. */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MUST(call) must(call, #call)

static cl_context context;
static cl_command_queue queue;

static void must(int status, const char *call) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "%s returned %d\n", call, status);
    exit(1);
}

static void open_device(void) {
    cl_platform_id platform;
    cl_device_id device;
    MUST(clGetPlatformIDs(1, &platform, NULL));
    MUST(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
}

/* Fills `host` with random numbers, and returns a buffer with the same. */
static cl_mem random_floats(float *host, size_t count) {
    for (size_t i = 0; i < count; i++) host[i] = (float)rand() / RAND_MAX - 0.5f;
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof *host, host, NULL);
}

static void expect(const char *job, cl_mem buffer, const double *expected, size_t count) {
    float actual[count];
    MUST(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof actual, actual, 0, NULL, NULL));
    for (size_t i = 0; i < count; i++) {
        if (fabs(actual[i] - expected[i]) < 1e-3) continue;
        fprintf(stderr, "%s: element %zu is %g, not %g\n", job, i, actual[i], expected[i]);
        exit(1);
    }
}

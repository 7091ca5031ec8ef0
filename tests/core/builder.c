/* Builds and runs one kernel, on a thread. With an argument, it exits after so many seconds. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static const char *SOURCE =
    "kernel void k(global uint *x) {"
    "    int i = get_global_id(0);"
    "    x[i] = 2 * i;"
    "    for (uint j = 0; j < i / 32; j++) x[i] = x[i] * 3 + sin((float)j);"
    "}";

static cl_device_id device;
static cl_context context;
static cl_uint results[256];

static void *build_and_run(void *unused) {
    size_t count = 256;
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    cl_mem buffer = clCreateBuffer(context, 0, sizeof results, NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof results, results, 0, NULL, NULL);
    return NULL;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int count, char **words) {
    cl_platform_id platform;
    cl_uint lanes;
    pthread_t thread;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    clGetDeviceInfo(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, sizeof lanes, &lanes, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    double start = now();
    pthread_create(&thread, NULL, build_and_run, NULL);
    if (count > 1) {
        usleep(atof(words[1]) * 1e6);
        exit(0);
    }
    pthread_join(thread, NULL);
    printf("%u %u %f\n", results[21], lanes, now() - start);
}

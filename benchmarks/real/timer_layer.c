/* A layer for the ICD loader that times every launch, from its enqueue to its end.
 * At exit, the file that TIMER_LAYER_OUTPUT names gets a line for each kernel: name and seconds.
 * A program that asks for a GPU gets the CPU. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_KERNELS = 1024, LONGEST_NAME = 256 };

static const cl_icd_dispatch *below;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct { char name[LONGEST_NAME]; double seconds; } totals[MOST_KERNELS];
static int count;

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + 1e-9 * t.tv_nsec;
}

static void add_time(cl_kernel kernel, double seconds) {
    char name[LONGEST_NAME] = "?";
    below->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    pthread_mutex_lock(&lock);
    int i = 0;
    while (i < count && strcmp(totals[i].name, name)) i++;
    if (i == MOST_KERNELS) abort();
    if (i == count) strcpy(totals[count++].name, name);
    totals[i].seconds += seconds;
    pthread_mutex_unlock(&lock);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *local,
                     cl_uint waits, const cl_event *wait_list, cl_event *event) {
    below->clFinish(queue);
    double start = now();
    cl_int code = below->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local,
                                                waits, wait_list, event);
    below->clFinish(queue);
    if (code == CL_SUCCESS) add_time(kernel, now() - start);
    return code;
}

static cl_device_type widened(cl_device_type type) {
    return type == CL_DEVICE_TYPE_GPU ? type | CL_DEVICE_TYPE_CPU : type;
}

static cl_int get_devices(cl_platform_id platform, cl_device_type type, cl_uint room,
                          cl_device_id *devices, cl_uint *found) {
    return below->clGetDeviceIDs(platform, widened(type), room, devices, found);
}

static cl_context create_context(const cl_context_properties *properties, cl_device_type type,
                                 void (*notify)(const char *, const void *, size_t, void *),
                                 void *user_data, cl_int *code) {
    return below->clCreateContextFromType(properties, widened(type), notify, user_data, code);
}

__attribute__((destructor)) static void write_totals(void) {
    FILE *file = count ? fopen(getenv("TIMER_LAYER_OUTPUT"), "a") : NULL;
    if (!file) return;
    for (int i = 0; i < count; i++) fprintf(file, "%s %g\n", totals[i].name, totals[i].seconds);
    fclose(file);
}

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void *value, size_t *size) {
    if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
    if (value) *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
    if (size) *size = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *our_entries,
                   const cl_icd_dispatch **ours) {
    static const cl_icd_dispatch table = {
        .clGetDeviceIDs = get_devices,
        .clCreateContextFromType = create_context,
        .clEnqueueNDRangeKernel = launch,
    };
    const cl_uint known = sizeof table / sizeof(void *);
    below = target;
    *our_entries = known < entries ? known : entries;
    *ours = &table;
    return CL_SUCCESS;
}

/* A Windows program with no Python. It prints "ok" if all went well.
   With an argument, it loads what OCL_ICD_FILENAMES names, as an ordinary user's loader would. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>
#include <xmmintrin.h>

#define CHECK(condition) \
    do { if (!(condition)) { fprintf(stderr, "line %d: %s\n", __LINE__, #condition); exit(1); } } while (0)

static const char *SOURCE =
    "kernel void third(global float *x) { x[0] = x[0] / 3 + 0.7f; }"
    "kernel void wild(global float *x) { x[1L << 40] = 1; }";

static cl_device_id device;
static cl_context context;
static cl_program program;

static cl_platform_id find_platform(int by_variable) {
    cl_platform_id platform;
    if (by_variable) {
        HMODULE library = LoadLibraryA(getenv("OCL_ICD_FILENAMES"));
        CHECK(library);
        clIcdGetPlatformIDsKHR_fn list = (void *)GetProcAddress(library, "clIcdGetPlatformIDsKHR");
        CHECK(list(1, &platform, NULL) == CL_SUCCESS);
    } else {
        CHECK(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
    }
    return platform;
}

/* Runs a kernel on one float, which starts as 1. */
static cl_int launch(const char *name, float *result) {
    float one = 1;
    size_t items = 1;
    cl_event event;
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_mem x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof one, &one, NULL);
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    CHECK(clSetKernelArg(kernel, 0, sizeof x, &x) == CL_SUCCESS);
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, &event) == 0);
    cl_int status = clEnqueueReadBuffer(queue, x, CL_TRUE, 0, 4, result, 1, &event, NULL);
    CHECK(!clReleaseEvent(event) && !clReleaseKernel(kernel) && !clReleaseMemObject(x));
    CHECK(!clReleaseCommandQueue(queue));
    return status;
}

static DWORD WINAPI use_runtime(void *unused) {
    float result;
    _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
    CHECK(launch("third", &result) == CL_SUCCESS && result == 1.0f / 3 + 0.7f);
    CHECK(launch("wild", &result) < 0);
    CHECK(launch("third", (float *)8) < 0);
    CHECK(_MM_GET_ROUNDING_MODE() == _MM_ROUND_UP);
    return 0;
}

/* Windows must be able to walk the stack from here, through our code, to the thread's start. */
static void CL_CALLBACK walk_stack(cl_program built, void *caller) {
    void *frames[62];
    int count = CaptureStackBackTrace(0, 62, frames, NULL), is_found = 0;
    while (count--) is_found |= frames[count] == caller;
    CHECK(is_found);
}

static __attribute__((noinline)) void build(void) {
    program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    CHECK(!clBuildProgram(program, 0, NULL, NULL, walk_stack, __builtin_return_address(0)));
}

static LONG WINAPI on_own_crash(EXCEPTION_POINTERS *exception) {
    puts("ok");
    exit(0);
}

int main(int count, char **words) {
    HANDLE threads[4];
    CHECK(!clGetDeviceIDs(find_platform(count > 1), CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    build();
    for (int i = 0; i < 4; i++) threads[i] = CreateThread(NULL, 0, use_runtime, NULL, 0, NULL);
    WaitForMultipleObjects(4, threads, TRUE, INFINITE);
    use_runtime(NULL);
    SetUnhandledExceptionFilter(on_own_crash);
    *(volatile int *)8 = 1;
    return 1;
}

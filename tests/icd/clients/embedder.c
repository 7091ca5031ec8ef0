/* A host that has a Python of its own. Each argument is a step: a function below, or Python code.
   It is also built as a library, whose functions a Python program calls. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#define PYTHON(name) ((void *(*)())dlsym(RTLD_DEFAULT, #name))

static cl_context context;
static cl_device_id device;

static void must(cl_int status) {
    if (status == CL_SUCCESS) return;
    dprintf(1, "error %d\n", status);
    exit(3);
}

void list_platforms(void) {
    cl_uint count;
    must(clGetPlatformIDs(0, NULL, &count));
}

void connect_device(void) {
    cl_platform_id platform;
    must(clGetPlatformIDs(1, &platform, NULL));
    must(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
}

/* Prints 42. It goes on using the context that it finds. */
void launch(void) {
    const char *source = "kernel void twice(global int *x) { x[0] *= 2; }";
    int value = 21;
    size_t items = 1;
    cl_int status;
    if (!context) connect_device();
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    must(status);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    must(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "twice", NULL);
    cl_mem x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof value, &value, NULL);
    must(clSetKernelArg(kernel, 0, sizeof x, &x));
    must(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
    must(clEnqueueReadBuffer(queue, x, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    dprintf(1, "%d\n", value);
}

void start_python(void) {
    if (!dlopen(getenv("LIBPYTHON"), RTLD_NOW | RTLD_GLOBAL)) exit(4);
    PYTHON(Py_Initialize)();
}

void stop_python(void) { PYTHON(Py_Finalize)(); }

/* The caller holds the GIL. It launches with the sub-interpreter's GIL, and then without. */
void launch_in_sub_interpreter(void) {
    void *outer = PYTHON(PyThreadState_Get)(), *inner = PYTHON(Py_NewInterpreter)();
    launch();
    if (PYTHON(PyEval_SaveThread)() != inner) exit(5);
    launch();
    PYTHON(PyEval_RestoreThread)(inner);
    PYTHON(Py_EndInterpreter)(inner);
    PYTHON(PyThreadState_Swap)(outer);
}

static long resident_megabytes(void) {
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    if (fscanf(file, "%*d %ld", &pages) != 1) exit(6);
    fclose(file);
    return pages * getpagesize() >> 20;
}

static void churn(void) {
    char *data = calloc(8, 1 << 20);
    long before = resident_megabytes();
    for (int i = 0; i < 50; i++)
        must(clReleaseMemObject(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 8 << 20, data, NULL)));
    dprintf(1, "%ld\n", resident_megabytes() - before);
    launch();
}

/* Prints how many megabytes stay resident when 400 have been released, and then launches. */
void churn_on_a_fibre(void) {
    static ucontext_t home, fibre;
    getcontext(&fibre);
    fibre.uc_stack.ss_sp = malloc(fibre.uc_stack.ss_size = 1 << 20);
    fibre.uc_link = &home;
    makecontext(&fibre, churn, 0);
    swapcontext(&home, &fibre);
}

int main(int count, char **steps) {
    for (int i = 1; i < count; i++) {
        void (*step)(void) = dlsym(RTLD_DEFAULT, steps[i]);
        if (step) step();
        else if ((int)(long)PYTHON(PyRun_SimpleString)(steps[i])) return 1;
    }
}

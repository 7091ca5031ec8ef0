/* Three host races. With an argument, it waits where it has to. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words) {
    cl_bool waits = count > 1;
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_command_queue other = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    size_t size = 1 << 20;
    cl_mem buffer = clCreateBuffer(context, 0, size, NULL, NULL);

    char *input = calloc(size, 1);
    clEnqueueWriteBuffer(queue, buffer, waits, 0, size, input, 0, NULL, NULL);
    free(input);
    clFinish(queue);

    int one = 1, result = -1;
    clEnqueueFillBuffer(queue, buffer, &one, sizeof one, 0, 64, 0, NULL, NULL);
    clEnqueueCopyBuffer(waits ? queue : other, buffer, buffer, 0, 64, 64, 0, NULL, NULL);
    clFinish(other);

    clEnqueueReadBuffer(queue, buffer, waits, 0, sizeof result, &result, 0, NULL, NULL);
    printf("%d\n", result);
    return 0;
}

// Overruns a buffer in each of three launches, makes one bad call, and leaks the buffer.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>

int main(void)
{
    const char *source = "kernel void shift(global int *out) {\n"
                         "    out[get_global_id(0) + 1] = 1;\n"
                         "}\n";
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "shift", NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY | CL_MEM_HOST_READ_ONLY, 32, NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);

    size_t size = 8;
    for (int launch = 0; launch < 3; launch++)
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL);
    clFinish(queue);
    char too_short;
    clGetDeviceInfo(device, CL_DEVICE_NAME, 1, &too_short, NULL);

    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    printf("the end\n");
    return 0;
}

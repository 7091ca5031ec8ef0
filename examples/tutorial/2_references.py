"""Reference counts, and when an object really ends."""

from clpy_runtime import api as cl

context = cl.clCreateContextFromType(None, cl.CL_DEVICE_TYPE_ALL)
cl.clSetContextDestructorCallback(context, lambda *_: print("the context has ended"))
buffer = cl.clCreateBuffer(context, cl.CL_MEM_READ_WRITE, 64)

cl.clRetainMemObject(buffer)
print("references:", cl.clGetMemObjectInfo(buffer, cl.CL_MEM_REFERENCE_COUNT))

cl.clReleaseContext(context)
print("the context is released, and its buffer keeps it alive")
cl.clReleaseMemObject(buffer)
print("one reference to the buffer is left")
cl.clReleaseMemObject(buffer)

try:
    cl.clReleaseMemObject(buffer)
except cl.CLError as error:
    print("once too often:", error.code == cl.CL_INVALID_MEM_OBJECT)

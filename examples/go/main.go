// Launches kernels from many goroutines, each with a queue and a buffer of its own.
//
//	cd examples/go && clpy run -- go run .
package main

/*
#cgo LDFLAGS: -lOpenCL
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
*/
import "C"

import (
	"fmt"
	"log"
	"sync"
	"unsafe"
)

const (
	goroutines = 32
	launches   = 200
	items      = 1024
	source     = "kernel void add(global int *x, int d) { x[get_global_id(0)] += d; }"
)

func check(status C.cl_int) {
	if status != C.CL_SUCCESS {
		log.Panicf("OpenCL error %d", status)
	}
}

// addRepeatedly has the device add step to every item, many times over, and checks the totals.
func addRepeatedly(context C.cl_context, device C.cl_device_id, program C.cl_program, step int32) {
	var status C.cl_int
	var totals [items]int32
	host, bytes := unsafe.Pointer(&totals), C.size_t(unsafe.Sizeof(totals))

	queue := C.clCreateCommandQueueWithProperties(context, device, nil, &status)
	check(status)
	defer C.clReleaseCommandQueue(queue)
	buffer := C.clCreateBuffer(context, C.CL_MEM_COPY_HOST_PTR, bytes, host, &status)
	check(status)
	defer C.clReleaseMemObject(buffer)
	kernel := C.clCreateKernel(program, C.CString("add"), &status)
	check(status)
	defer C.clReleaseKernel(kernel)

	check(C.clSetKernelArg(kernel, 0, C.sizeof_cl_mem, unsafe.Pointer(&buffer)))
	check(C.clSetKernelArg(kernel, 1, C.sizeof_cl_int, unsafe.Pointer(&step)))
	size := C.size_t(items)
	for i := 0; i < launches; i++ {
		check(C.clEnqueueNDRangeKernel(queue, kernel, 1, nil, &size, nil, 0, nil, nil))
	}
	check(C.clEnqueueReadBuffer(queue, buffer, C.CL_TRUE, 0, bytes, host, 0, nil, nil))
	for _, total := range totals {
		if total != step*launches {
			log.Panicf("a total is %d, not %d", total, step*launches)
		}
	}
}

// Go turns a nil dereference into a panic by handling SIGSEGV, which the runtime handles too.
func nilDereferencePanics(pointer *int) (panicked bool) {
	defer func() { panicked = recover() != nil }()
	return *pointer < 0
}

func main() {
	var status C.cl_int
	var platform C.cl_platform_id
	var device C.cl_device_id
	check(C.clGetPlatformIDs(1, &platform, nil))
	check(C.clGetDeviceIDs(platform, C.CL_DEVICE_TYPE_ALL, 1, &device, nil))
	context := C.clCreateContext(nil, 1, &device, nil, nil, &status)
	check(status)
	text := C.CString(source)
	program := C.clCreateProgramWithSource(context, 1, &text, nil, &status)
	check(status)
	check(C.clBuildProgram(program, 0, nil, nil, nil, nil))

	var group sync.WaitGroup
	for step := int32(1); step <= goroutines; step++ {
		group.Add(1)
		go func(step int32) {
			defer group.Done()
			addRepeatedly(context, device, program, step)
			if !nilDereferencePanics(nil) {
				log.Panic("Go did not see its own fault")
			}
		}(step)
	}
	group.Wait()
	fmt.Printf("%d goroutines made %d launches each: all results are right\n", goroutines, launches)
}

// Kernels through LWJGL, and then the traps that the JVM itself handles by SIGSEGV.

import static org.lwjgl.opencl.CL10.*;

import java.nio.IntBuffer;
import java.util.List;
import org.lwjgl.BufferUtils;
import org.lwjgl.PointerBuffer;
import org.lwjgl.opencl.*;

public class Lwjgl {
    static final int ITEMS = 100_000;
    static final String SOURCE = """
        kernel void square(global int *x) { int i = get_global_id(0); x[i] = i % 1000 * (i % 1000); }
        kernel void wild(global int *x) { x[1L << 40] = 1; }
        """;

    static CLCommandQueue queue;
    static CLProgram program;
    static CLMem buffer;
    int field = 1;

    static void require(boolean condition, String claim) {
        if (!condition) throw new AssertionError(claim);
    }

    // Returns the status with which the kernel ended.
    static int launch(String name) {
        CLKernel kernel = clCreateKernel(program, name, null).setArg(0, buffer);
        PointerBuffer size = BufferUtils.createPointerBuffer(1).put(0, ITEMS);
        PointerBuffer event = BufferUtils.createPointerBuffer(1);
        clEnqueueNDRangeKernel(queue, kernel, 1, null, size, null, null, event);
        clFinish(queue);
        return queue.getCLEvent(event.get(0)).getInfoInt(CL_EVENT_COMMAND_EXECUTION_STATUS);
    }

    static void kernelsWork() {
        IntBuffer squares = BufferUtils.createIntBuffer(ITEMS);
        clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, squares, null, null);
        require(launch("square") == CL_COMPLETE, "the kernel completes");
        clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, squares, null, null);
        for (int i = 0; i < ITEMS; i++) require(squares.get(i) == i % 1000 * (i % 1000), "square " + i);
    }

    static int read(Lwjgl object) {
        return object.field;
    }

    static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    static void trapsWork() {
        // Compiled code has no test for null, and relies on the fault.
        Lwjgl object = new Lwjgl();
        int caught = 0;
        for (int i = 1; i <= 1_000_000; i++) {
            try {
                read(i % 250_000 == 0 ? null : object);
            } catch (NullPointerException expected) {
                caught++;
            }
        }
        try {
            descend(0);
        } catch (StackOverflowError expected) {
            caught++;
        }
        require(caught == 5, "every trap becomes an exception");
    }

    public static void main(String[] words) throws Exception {
        CL.create();
        CLPlatform platform = CLPlatform.getPlatforms().get(0);
        List<CLDevice> devices = platform.getDevices(CL_DEVICE_TYPE_ALL); // Java sign-extends it.
        CLContext context = CLContext.create(platform, devices, null);
        queue = clCreateCommandQueue(context, devices.get(0), 0, null);
        program = clCreateProgramWithSource(context, SOURCE, null);
        Util.checkCLError(clBuildProgram(program, devices.get(0), "", null));
        buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4L * ITEMS, null);
        for (int round = 0; round < 3; round++) {
            kernelsWork();
            trapsWork();
            require(launch("wild") < 0, "a kernel's fault fails its event");
            trapsWork();
        }
        System.out.println("kernels are right, and the JVM's null and stack traps still work");
    }
}

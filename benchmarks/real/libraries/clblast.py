"""CLBlast, through its C interface."""

from ctypes import CDLL, byref, c_float, c_size_t, c_void_p

from pyopencl.array import to_device

from benchmarks.real.libraries import Call, close, noise, queue

LIBRARY = CDLL("libclblast.so.1")
ROW_MAJOR, AS_IT_IS = 101, 111
ONE, ZERO = c_float(1), c_float(0)


def _operand(array, *stride):
    """A buffer, the offset in it, and the stride if the routine takes one."""
    return c_void_p(array.data.int_ptr), c_size_t(0), *map(c_size_t, stride)


def _call(routine, arguments, arrays, is_right, times):
    """The last of the arrays is the result."""

    def start():
        status = routine(*arguments, byref(c_void_p(queue().int_ptr)), None)
        assert status == 0, f"CLBlast's status is {status}"
        return arrays[-1]

    return Call(start, queue().finish, lambda result: is_right(result.get()), times)


def _sgemm(n, times, stride=1024):
    left, right = noise(2, stride, stride)
    a, b, c = arrays = [to_device(queue(), each) for each in (left, right, 0 * left)]
    arguments = [ROW_MAJOR, AS_IT_IS, AS_IT_IS, *[c_size_t(n)] * 3, ONE]
    arguments += [*_operand(a, stride), *_operand(b, stride), ZERO, *_operand(c, stride)]

    def is_right(result):
        return close(result[:n, :n], left[:n, :n] @ right[:n, :n])

    return _call(LIBRARY.CLBlastSgemm, arguments, arrays, is_right, times)


def sgemm1024():
    return _sgemm(1024, times=1)


def sgemm256():
    return _sgemm(256, times=10)


def sgemv(n=2048):
    matrix, vector = noise(n, n), noise(n)
    a, x, y = arrays = [to_device(queue(), each) for each in (matrix, vector, 0 * vector)]
    arguments = [ROW_MAJOR, AS_IT_IS, c_size_t(n), c_size_t(n), ONE]
    arguments += [*_operand(a, n), *_operand(x, 1), ZERO, *_operand(y, 1)]
    return _call(LIBRARY.CLBlastSgemv, arguments, arrays, lambda y: close(y, matrix @ vector), 10)


def sdot(n=1 << 22):
    vector = noise(n)
    x, total = arrays = [to_device(queue(), each) for each in (vector, 0 * vector[:1])]
    arguments = [c_size_t(n), *_operand(total), *_operand(x, 1), *_operand(x, 1)]
    expected = [vector.astype(float) @ vector]
    return _call(LIBRARY.CLBlastSdot, arguments, arrays, lambda dot: close(dot, expected), 10)

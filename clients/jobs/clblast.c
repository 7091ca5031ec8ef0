/* CLBlast's routines of all three levels, against plain loops. */

#include "common.h"

#include <clblast_c.h>

enum { M = 67, N = 45, K = 130 };
static float a[M * K], b[K * N], c[M * N], x[K], y[M];
static double expected[M * N];

int main(void) {
    open_device();
    cl_mem A = random_floats(a, M * K), B = random_floats(b, K * N), C = random_floats(c, M * N);
    cl_mem X = random_floats(x, K), Y = random_floats(y, M);
    CLBlastLayout rows = CLBlastLayoutRowMajor;
    CLBlastTriangle upper = CLBlastTriangleUpper;
    CLBlastTranspose plain = CLBlastTransposeNo;

    MUST(CLBlastSgemm(rows, plain, plain, M, N, K, 2, A, 0, K, B, 0, N, 1, C, 0, N, &queue, NULL));
    for (int i = 0; i < M * N; i++) {
        expected[i] = c[i];
        for (int k = 0; k < K; k++) expected[i] += 2.0 * a[i / N * K + k] * b[k * N + i % N];
    }
    expect("gemm", C, expected, M * N);

    /* A small gemm takes a direct kernel; syrk always takes the padded, tiled one. */
    MUST(CLBlastSsyrk(rows, upper, plain, N, K, 1, A, 0, K, 0, C, 0, N, &queue, NULL));
    for (int i = 0; i < N * N; i++) {
        if (i / N > i % N) continue;
        expected[i] = 0;
        for (int k = 0; k < K; k++) expected[i] += (double)a[i / N * K + k] * a[i % N * K + k];
    }
    expect("syrk", C, expected, M * N);

    MUST(CLBlastSgemv(rows, plain, M, K, 1, A, 0, K, X, 0, 1, 0, Y, 0, 1, &queue, NULL));
    MUST(CLBlastSaxpy(M, 3, X, 0, 1, Y, 0, 1, &queue, NULL));
    for (int i = 0; i < M; i++) {
        expected[i] = 3.0 * x[i];
        for (int k = 0; k < K; k++) expected[i] += (double)a[i * K + k] * x[k];
    }
    expect("gemv and axpy", Y, expected, M);

    MUST(CLBlastSdot(K * N, Y, 0, A, 0, 1, B, 0, 1, &queue, NULL));
    expected[0] = 0;
    for (int i = 0; i < K * N; i++) expected[0] += (double)a[i] * b[i];
    expect("dot", Y, expected, 1);
    puts("gemm, syrk, gemv, axpy and dot agree with plain loops");
}

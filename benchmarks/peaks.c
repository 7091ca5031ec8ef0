/* What this machine can do at best, on all its cores. It uses no OpenCL.
 *   cc -O2 -march=native -ffp-contract=fast -fopenmp peaks.c -o peaks
 *   ./peaks               prints float operations per second; a multiply-add counts as two
 *   ./peaks READ WRITTEN  prints the seconds that it takes to read and write so many bytes */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__AVX512F__)
#define WIDTH 64
#define STREAM _mm512_stream_ps
#elif defined(__AVX__)
#define WIDTH 32
#define STREAM _mm256_stream_ps
#else
#define WIDTH 16
#endif
#ifdef STREAM
#include <immintrin.h>
#else
#define STREAM(address, value) (*(Vector *)(address) = (value))
#endif

typedef float Vector __attribute__((vector_size(WIDTH)));
typedef int Bits __attribute__((vector_size(WIDTH)));

enum { ROUNDS = 30, CHAINS = 12, STEPS = 1 << 21, PIECE = 512 / WIDTH, PAGE = 4096 };

static volatile float sink = 0.5f;

static double multiply_adds(void) {
    double start = omp_get_wtime();
#pragma omp parallel
    {
        Vector half = (Vector){0} + sink, chains[CHAINS];
        for (int c = 0; c < CHAINS; c++) chains[c] = half + (float)c;
        for (int step = 0; step < STEPS; step++)
#pragma GCC unroll 12
            for (int c = 0; c < CHAINS; c++) chains[c] = chains[c] * half + half;
        for (int c = 0; c < CHAINS; c++) half += chains[c];
        for (int lane = 0; lane < WIDTH / 4; lane++) if (half[lane] < 0) sink = 0;
    }
    return omp_get_wtime() - start;
}

/* Reads and writes take turns in small pieces, as they do in a kernel. */
static double move(const Bits *in, long reads, Vector *out, long writes, int streams) {
    long pieces = (reads + writes) / PIECE + 1;
    double start = omp_get_wtime();
#pragma omp parallel
    {
        long first = pieces * omp_get_thread_num() / omp_get_num_threads();
        long last = pieces * (omp_get_thread_num() + 1) / omp_get_num_threads();
        double read_step = (double)reads / pieces, write_step = (double)writes / pieces;
        long r = first * read_step, w = first * write_step;
        Bits seen = {0};
        for (long piece = first + 1; piece <= last; piece++) {
#pragma GCC unroll 4
            for (long end = piece * read_step; r < end; r++) seen |= in[r];
            for (long end = piece * write_step; w < end; w++)
                if (streams) STREAM((float *)&out[w], (Vector)seen);
                else out[w] = (Vector)seen;
        }
        for (int lane = 0; lane < WIDTH / 4; lane++) if (seen[lane] < 0) sink = 0;
    }
    return omp_get_wtime() - start;
}

static void *touched(long bytes) {
    return memset(aligned_alloc(PAGE, (bytes / PAGE + 1) * PAGE), 1, bytes);
}

int main(int count, char **arguments) {
    double best = 1e9, took;
    if (count < 3) {
        for (int round = 0; round < ROUNDS; round++)
            if ((took = multiply_adds()) < best) best = took;
        printf("%g\n", 2.0 * CHAINS * STEPS * (WIDTH / 4) * omp_get_max_threads() / best);
        return 0;
    }
    long read = atol(arguments[1]), written = atol(arguments[2]);
    void *in = touched(read), *out = touched(written);
    for (int streams = 0; streams < 2; streams++)
        for (int round = 0; round < ROUNDS; round++)
            if ((took = move(in, read / WIDTH, out, written / WIDTH, streams)) < best) best = took;
    printf("%g\n", best);
    return 0;
}

/* clFFT's complex transforms of mixed radices, against the definition. */

#include "common.h"

#include <clFFT.h>
#include <complex.h>

static void in_place(clfftPlanHandle plan, clfftDirection direction, cl_mem buffer) {
    MUST(clfftEnqueueTransform(plan, direction, 1, &queue, 0, NULL, NULL, &buffer, NULL, NULL));
}

static void transform(size_t width, size_t height) {
    size_t count = width * height, lengths[] = {width, height};
    float complex samples[count];
    double complex expected[count];
    cl_mem buffer = random_floats((float *)samples, 2 * count);

    clfftPlanHandle plan;
    MUST(clfftCreateDefaultPlan(&plan, context, height > 1 ? CLFFT_2D : CLFFT_1D, lengths));
    in_place(plan, CLFFT_FORWARD, buffer);
    for (size_t k = 0; k < count; k++) {
        expected[k] = 0;
        for (size_t n = 0; n < count; n++) {
            double turns = (double)(k % width * (n % width)) / width;
            turns += (double)(k / width * (n / width)) / height;
            expected[k] += samples[n] * cexp(-2 * M_PI * I * turns);
        }
    }
    expect("forward", buffer, (double *)expected, 2 * count);

    in_place(plan, CLFFT_BACKWARD, buffer);
    for (size_t n = 0; n < count; n++) expected[n] = samples[n];
    expect("backward", buffer, (double *)expected, 2 * count);
    MUST(clfftDestroyPlan(&plan));
}

int main(void) {
    open_device();
    clfftSetupData setup;
    MUST(clfftInitSetupData(&setup));
    MUST(clfftSetup(&setup));
    transform(1024, 1);
    transform(2 * 3 * 5 * 7, 1);
    transform(32, 24);
    MUST(clfftTeardown());
    puts("3 transforms and their inverses agree with the definition");
}

// Written by tools/math_coefficients.py: change that, not this.
// NAME_TAIL is what NAME lost in rounding. NAME_PART1, NAME_PART2... add up to NAME.

#define SQRT_HALF_f32 0x1.6a09e6p-1f
#define INVERSE_PI_f32 0x1.45f306p-2f
#define LOG10_E_f32 0x1.bcb7b2p-2f
#define CBRT2_ODD_f32 0x1.dd68eap-3f
#define CBRT2_EVEN_f32 0x1.b74498p-6f
#define PI_f32 0x1.921fb6p+1f
#define PI_TAIL_f32 -0x1.777a5cp-24f
#define LN2_f32 0x1.62e43p-1f
#define LN2_TAIL_f32 -0x1.05c61p-29f
#define LOG2_E_f32 0x1.715476p+0f
#define LOG2_E_TAIL_f32 0x1.4ae0cp-26f
#define LOG2_10_f32 0x1.a934fp+1f
#define LOG2_10_TAIL_f32 0x1.2f346ep-24f
#define LOG2_CUBIC_f32 0x1.ec709ep-1f
#define LOG2_CUBIC_TAIL_f32 -0x1.e2fe02p-28f
#define PI_PART1_f32 0x1.921fb4p+1f
#define PI_PART2_f32 0x1.4442dp-23f
#define PI_PART3_f32 0x1.846988p-47f
#define LOG10_2_PART1_f32 0x1.344134p-2f
#define LOG10_2_PART2_f32 0x1.09f79ep-26f

#define SQRT_HALF_f64 0x1.6a09e667f3bcdp-1
#define INVERSE_PI_f64 0x1.45f306dc9c883p-2
#define LOG10_E_f64 0x1.bcb7b1526e50ep-2
#define CBRT2_ODD_f64 0x1.dd68e9bbaedb3p-3
#define CBRT2_EVEN_f64 0x1.b744985853524p-6
#define PI_f64 0x1.921fb54442d18p+1
#define PI_TAIL_f64 0x1.1a62633145c07p-53
#define LN2_f64 0x1.62e42fefa39efp-1
#define LN2_TAIL_f64 0x1.abc9e3b39803fp-56
#define LOG2_E_f64 0x1.71547652b82fep+0
#define LOG2_E_TAIL_f64 0x1.777d0ffda0d24p-56
#define LOG2_10_f64 0x1.a934f0979a371p+1
#define LOG2_10_TAIL_f64 0x1.7f2495fb7fa6dp-53
#define LOG2_CUBIC_f64 0x1.ec709dc3a03fdp-1
#define LOG2_CUBIC_TAIL_f64 0x1.d27f05548af0cp-55
#define PI_PART1_f64 0x1.921fb54442d18p+1
#define PI_PART2_f64 0x1.1a62633145c06p-53
#define PI_PART3_f64 0x1.c1cd129024e08p-106
#define LOG10_2_PART1_f64 0x1.34413509f79fep-2
#define LOG10_2_PART2_f64 0x1.e623e2566b02dp-55

// Pieces whose sum is 1/pi. With 29 bits, each times a float is exact.
constant double inverse_pi_pieces[7] = {
    0x1.45f306cp-2, 0x1.c9c882ap-30, 0x1.4fe13aap-60, 0x1.e8fa9a6p-88,
    0x1.dc0db62p-117, 0x1.2b32788p-146, 0x1.c820ff2p-176,
};

// The bits of 1/pi. The binary point follows the first word.
constant ulong inverse_pi_words[20] = {
    0x0000000000000000UL, 0x517cc1b727220a94UL, 0xfe13abe8fa9a6ee0UL, 0x6db14acc9e21c820UL,
    0xff28b1d5ef5de2b0UL, 0xdb92371d2126e970UL, 0x0324977504e8c90eUL, 0x7f0ef58e5894d39fUL,
    0x74411afa975da242UL, 0x74ce38135a2fbf20UL, 0x9cc8eb1cc1a99cfaUL, 0x4e422fc5defc941dUL,
    0x8ffc4bffef02cc07UL, 0xf79788c5ad05368fUL, 0xb69b3f6793e584dbUL, 0xa7a31fb34f2ff516UL,
    0xba93dd63f5f2f8bdUL, 0x9e839cfbc5294975UL, 0x35fdafd88fc6ae84UL, 0x2b0198237e3db5d5UL,
};

// exp(x) = 1 + x + x^2 P(x). Error 2^-26.2.
float exp_polynomial_f32(float x) {
    float p = fma(0x1.6bec46p-10f, x, 0x1.122782p-7f);
    p = fma(p, x, 0x1.555674p-5f);
    p = fma(p, x, 0x1.5554bp-3f);
    return fma(p, x, 0x1.fffffep-2f);
}

// exp(x) = 1 + x + x^2 P(x). Error 2^-55.6.
double exp_polynomial_f64(double x) {
    double square = x * x;
    double odd = fma(0x1.ae6bda1b334e2p-26, square, 0x1.71de87ef9627bp-19);
    odd = fma(odd, square, 0x1.a01a01751b845p-13);
    odd = fma(odd, square, 0x1.1111111118fa2p-7);
    odd = fma(odd, square, 0x1.5555555555539p-3);
    double even = fma(0x1.28a1e903abe5ep-22, square, 0x1.a019a7669f7ap-16);
    even = fma(even, square, 0x1.6c16c17ede65ap-10);
    even = fma(even, square, 0x1.55555555522adp-5);
    return fma(fma(even, x, odd), x, 0x1.0000000000005p-1);
}

// 2^x = 1 + x P(x). Error 2^-28.9.
float exp2_polynomial_f32(float x) {
    float p = fma(0x1.41fbdp-13f, x, 0x1.5f3e7ep-10f);
    p = fma(p, x, 0x1.3b2d4ep-7f);
    p = fma(p, x, 0x1.c6aee8p-5f);
    p = fma(p, x, 0x1.ebfbdcp-3f);
    return fma(p, x, 0x1.62e43p-1f);
}

// 2^x = 1 + x P(x). Error 2^-58.0.
double exp2_polynomial_f64(double x) {
    double square = x * x;
    double odd = fma(0x1.e61b6eb865f2fp-28, square, 0x1.62bfc78c7cfcep-20);
    odd = fma(odd, square, 0x1.4309130edef3ap-13);
    odd = fma(odd, square, 0x1.3b2ab6fba00fep-7);
    odd = fma(odd, square, 0x1.ebfbdff82c5a4p-3);
    double even = fma(0x1.e79b4ee49888bp-32, square, 0x1.b5267d559417ap-24);
    even = fma(even, square, 0x1.ffcbfba92fedcp-17);
    even = fma(even, square, 0x1.5d87fe78cd831p-10);
    even = fma(even, square, 0x1.c6b08d7049fe7p-5);
    return fma(fma(even, x, odd), x, 0x1.62e42fefa39efp-1);
}

// sinh(x) = x + x^3 P(x^2). Error 2^-25.3.
float sinh_polynomial_f32(float x) {
    float p = fma(0x1.ab3c38p-13f, x, 0x1.10f77cp-7f);
    return fma(p, x, 0x1.555598p-3f);
}

// sinh(x) = x + x^3 P(x^2). Error 2^-63.3.
double sinh_polynomial_f64(double x) {
    double p = fma(0x1.b4c75aaf314f4p-41, x, 0x1.611a561cce352p-33);
    p = fma(p, x, 0x1.ae64671b1d5f9p-26);
    p = fma(p, x, 0x1.71de3a465b148p-19);
    p = fma(p, x, 0x1.a01a01a02899ep-13);
    p = fma(p, x, 0x1.11111111110a6p-7);
    return fma(p, x, 0x1.5555555555556p-3);
}

// log(1 + x) = x + x^2 P(x). Error 2^-25.0.
float log_polynomial_f32(float x) {
    float p = fma(0x1.65c982p-4f, x, -0x1.2504eap-3f);
    p = fma(p, x, 0x1.3184dcp-3f);
    p = fma(p, x, -0x1.535d1ep-3f);
    p = fma(p, x, 0x1.98d2c6p-3f);
    p = fma(p, x, -0x1.00049ap-2f);
    p = fma(p, x, 0x1.5556f4p-2f);
    return fma(p, x, -0x1.fffffap-2f);
}

// log((1 + x) / (1 - x)) = 2x + x^3 P(x^2). Error 2^-59.5.
double log_polynomial_f64(double x) {
    double p = fma(0x1.2f02db5a57d3p-3, x, 0x1.39a1fc8c65de1p-3);
    p = fma(p, x, 0x1.74663c4abc641p-3);
    p = fma(p, x, 0x1.c71c521678504p-3);
    p = fma(p, x, 0x1.24924941e0817p-2);
    p = fma(p, x, 0x1.999999997fefp-2);
    return fma(p, x, 0x1.5555555555592p-1);
}

// log2((1 + x) / (1 - x)) = 2x / ln 2 + x^3 P(x^2). Error 2^-30.2.
float log2_polynomial_f32(float x) {
    float p = fma(0x1.b949f6p-2f, x, 0x1.274c5ep-1f);
    return fma(p, x, 0x1.ec70d2p-1f);
}

// log2((1 + x) / (1 - x)) = (2x + 2x^3 / 3) / ln 2 + x^5 P(x^2). Error 2^-66.3.
double log2_polynomial_f64(double x) {
    double p = fma(0x1.85e3972d70c1ap-3, x, 0x1.87b15ab90ccb3p-3);
    p = fma(p, x, 0x1.c69f857db5897p-3);
    p = fma(p, x, 0x1.0c9a63e92ae41p-2);
    p = fma(p, x, 0x1.484b142162f56p-2);
    p = fma(p, x, 0x1.a61762a759d1fp-2);
    return fma(p, x, 0x1.2776c50ef9d23p-1);
}

// cbrt(1 + x) = P(x), to half the precision. Error 2^-13.7.
float cbrt_polynomial_f32(float x) {
    float p = fma(0x1.dcf232p-5f, x, -0x1.d9f8fap-4f);
    p = fma(p, x, 0x1.55a114p-2f);
    return fma(p, x, 0x1.00048ap+0f);
}

// cbrt(1 + x) = P(x), to half the precision. Error 2^-30.8.
double cbrt_polynomial_f64(double x) {
    double square = x * x;
    double odd = fma(0x1.600546bd1bfcfp-7, square, 0x1.460b22cb365cap-6);
    odd = fma(odd, square, 0x1.ed45add5207d5p-6);
    odd = fma(odd, square, 0x1.f9b2043a134f8p-5);
    odd = fma(odd, square, 0x1.555554567952fp-2);
    double even = fma(-0x1.2c9aa558b431p-6, square, -0x1.7db643182b1b4p-6);
    even = fma(even, square, -0x1.512904d8a33d6p-5);
    even = fma(even, square, -0x1.c71c6268f7894p-4);
    return fma(fma(even, x, odd), x, 0x1.fffffffecd3eep-1);
}

// sin(x) = x + x^3 P(x^2). Error 2^-27.2.
float sin_polynomial_f32(float x) {
    float p = fma(0x1.5d6f4p-19f, x, -0x1.9f6ab2p-13f);
    p = fma(p, x, 0x1.110eb8p-7f);
    return fma(p, x, -0x1.55554cp-3f);
}

// sin(x) = x + x^3 P(x^2). Error 2^-61.4.
double sin_polynomial_f64(double x) {
    double p = fma(0x1.87f6b63de7f87p-49, x, -0x1.ae4140659956fp-41);
    p = fma(p, x, 0x1.6123c41a39707p-33);
    p = fma(p, x, -0x1.ae6454afb7012p-26);
    p = fma(p, x, 0x1.71de3a524c845p-19);
    p = fma(p, x, -0x1.a01a01a014043p-13);
    p = fma(p, x, 0x1.11111111110b8p-7);
    return fma(p, x, -0x1.5555555555555p-3);
}

// tan(x) = x + x^3 P(x^2). Error 2^-25.8.
float tan_polynomial_f32(float x) {
    float p = fma(0x1.338c4cp-7f, x, 0x1.98e278p-9f);
    p = fma(p, x, 0x1.90446ep-6f);
    p = fma(p, x, 0x1.b58b6ep-5f);
    p = fma(p, x, 0x1.112dbap-3f);
    return fma(p, x, 0x1.5554dep-2f);
}

// tan(x) = x + x^3 P(x^2). Error 2^-56.2.
double tan_polynomial_f64(double x) {
    double square = x * x;
    double odd = fma(0x1.5dd15c6e843fep-16, square, 0x1.76c967f95e479p-14);
    odd = fma(odd, square, 0x1.1e2889f491fffp-13);
    odd = fma(odd, square, 0x1.37fa90799901cp-11);
    odd = fma(odd, square, 0x1.d6d933eda1fafp-9);
    odd = fma(odd, square, 0x1.664f49a88c754p-6);
    odd = fma(odd, square, 0x1.11111111182f7p-3);
    double even = fma(-0x1.78042c1710bd2p-15, square, -0x1.b8ed7615ce8aep-16);
    even = fma(even, square, 0x1.d270cebad3be6p-13);
    even = fma(even, square, 0x1.7d5b5b1779c3dp-10);
    even = fma(even, square, 0x1.226e1258256fcp-7);
    even = fma(even, square, 0x1.ba1ba1b46a6dep-5);
    return fma(fma(even, x, odd), x, 0x1.55555555554f2p-2);
}

// asin(x) = x + x^3 P(x^2). Error 2^-27.6.
float asin_polynomial_f32(float x) {
    float p = fma(0x1.596b6ep-5f, x, 0x1.8c2a46p-6f);
    p = fma(p, x, 0x1.747e14p-5f);
    p = fma(p, x, 0x1.3301e6p-4f);
    return fma(p, x, 0x1.5555c8p-3f);
}

// asin(x) = x + x^3 P(x^2). Error 2^-55.9.
double asin_polynomial_f64(double x) {
    double square = x * x;
    double odd = fma(0x1.056cd343d536ep-5, square, 0x1.3ff35953b34b4p-6);
    odd = fma(odd, square, 0x1.8ec2b7c14264cp-7);
    odd = fma(odd, square, 0x1.1c6be0fa9acbep-6);
    odd = fma(odd, square, 0x1.f1c72c3855634p-6);
    odd = fma(odd, square, 0x1.333333336e7bep-4);
    double even = fma(-0x1.09d143da3adc2p-6, square, 0x1.abd177cf3f3f1p-8);
    even = fma(even, square, 0x1.c6fdcd6331714p-7);
    even = fma(even, square, 0x1.6e89f44d3c81p-6);
    even = fma(even, square, 0x1.6db6db427cc8ep-5);
    return fma(fma(even, x, odd), x, 0x1.555555555539p-3);
}

// atan(x) = x + x^3 P(x^2). Error 2^-30.1.
float atan_polynomial_f32(float x) {
    float p = fma(0x1.151f6p-5f, x, -0x1.381136p-4f);
    p = fma(p, x, 0x1.bc031cp-4f);
    p = fma(p, x, -0x1.240902p-3f);
    p = fma(p, x, 0x1.999364p-3f);
    return fma(p, x, -0x1.55554ap-2f);
}

// atan(x) = x + x^3 P(x^2). Error 2^-58.5.
double atan_polynomial_f64(double x) {
    double square = x * x;
    double odd = fma(0x1.47818811d73bbp-6, square, 0x1.6de02eadee8fbp-5);
    odd = fma(odd, square, 0x1.e0f49a3bce8e6p-5);
    odd = fma(odd, square, 0x1.3b1288423afe8p-4);
    odd = fma(odd, square, 0x1.c71c712bb65c4p-4);
    odd = fma(odd, square, 0x1.9999999994f5ep-3);
    double even = fma(-0x1.983a47928a681p-8, square, -0x1.1944d616809a7p-5);
    even = fma(even, square, -0x1.a98ffd952c044p-5);
    even = fma(even, square, -0x1.11030e467916bp-4);
    even = fma(even, square, -0x1.745d068f6de09p-4);
    even = fma(even, square, -0x1.24924922e6c21p-3);
    return fma(fma(even, x, odd), x, -0x1.5555555555531p-2);
}

// erfc(x) = exp(x P(x)). Error 2^-23.8.
float erf_polynomial_f32(float x) {
    float p = fma(-0x1.ed7a02p-16f, x, 0x1.42d0f6p-12f);
    p = fma(p, x, -0x1.193242p-10f);
    p = fma(p, x, -0x1.b2581p-12f);
    p = fma(p, x, 0x1.3e846ap-6f);
    p = fma(p, x, -0x1.a540f6p-4f);
    p = fma(p, x, -0x1.45f23ap-1f);
    return fma(p, x, -0x1.20dd76p+0f);
}

// erfc(x) = exp(x P(x)). Error 2^-51.8.
double erf_polynomial_f64(double x) {
    double square = x * x;
    double odd = fma(-0x1.54365e29aa9e9p-38, square, -0x1.5c228227b6833p-30);
    odd = fma(odd, square, -0x1.2d2209b2e98abp-24);
    odd = fma(odd, square, -0x1.3a250fc7de407p-20);
    odd = fma(odd, square, -0x1.18d8763e3bdcp-18);
    odd = fma(odd, square, 0x1.e4655e17b200ap-16);
    odd = fma(odd, square, -0x1.b54f8ea0f72cfp-16);
    odd = fma(odd, square, -0x1.bca7433f0244cp-10);
    odd = fma(odd, square, 0x1.3966856edaf72p-6);
    odd = fma(odd, square, -0x1.45f306dc9cc2fp-1);
    double even = fma(0x1.e7cd0a30bcf79p-44, square, 0x1.b7011a0923876p-34);
    even = fma(even, square, 0x1.7bb1ff09d2186p-27);
    even = fma(even, square, 0x1.6459666b90b01p-22);
    even = fma(even, square, 0x1.8936d9c5675b8p-19);
    even = fma(even, square, -0x1.26899e9273ee8p-19);
    even = fma(even, square, -0x1.0c917ab3eb657p-14);
    even = fma(even, square, 0x1.356cc71f5df51p-11);
    even = fma(even, square, 0x1.b6b768741da57p-13);
    even = fma(even, square, -0x1.a4f4e2a149f4dp-4);
    return fma(fma(even, x, odd), x, -0x1.20dd750429b6cp+0);
}

// erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 3). Error 2^-23.2.
float erfc_polynomial_f32(float x) {
    float p = fma(0x1.db986ep-15f, x, 0x1.8d774cp-9f);
    p = fma(p, x, -0x1.a7f8a6p-10f);
    p = fma(p, x, -0x1.b89e9p-6f);
    p = fma(p, x, 0x1.e9fa4cp-4f);
    p = fma(p, x, -0x1.3de78ap-2f);
    p = fma(p, x, 0x1.2e316p-1f);
    p = fma(p, x, -0x1.c44c58p-1f);
    return fma(p, x, 0x1.12f22p+0f);
}

// erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 3). Error 2^-53.9.
double erfc_polynomial_f64(double x) {
    double square = x * x;
    double odd = fma(-0x1.d64a40daf1a99p-29, square, 0x1.496d1172ee86ap-25);
    odd = fma(odd, square, -0x1.d28638b7f65e1p-23);
    odd = fma(odd, square, 0x1.089f450dcfeecp-20);
    odd = fma(odd, square, -0x1.3e43729a4509bp-18);
    odd = fma(odd, square, 0x1.fdf57c6ad197bp-16);
    odd = fma(odd, square, -0x1.2238dbeed2e96p-12);
    odd = fma(odd, square, 0x1.8dae399aa6eaep-9);
    odd = fma(odd, square, -0x1.b78993d56f3a8p-6);
    odd = fma(odd, square, -0x1.3deb21415e772p-2);
    odd = fma(odd, square, -0x1.c44c471baa369p-1);
    double even = fma(-0x1.2207aa0171b4dp-29, square, 0x1.839d08edd42ap-25);
    even = fma(even, square, -0x1.b2b0d6d22c816p-22);
    even = fma(even, square, 0x1.72c2a514da863p-19);
    even = fma(even, square, -0x1.2514ef849df01p-16);
    even = fma(even, square, 0x1.c324c795ebda4p-14);
    even = fma(even, square, -0x1.1f78ded9a1661p-11);
    even = fma(even, square, -0x1.3dd3e72e83ec7p-10);
    even = fma(even, square, 0x1.e995f11b1cc2p-4);
    even = fma(even, square, 0x1.2e326945de284p-1);
    return fma(fma(even, x, odd), x, 0x1.12f21ddd9f5e2p+0);
}

// 1 / gamma(1 + x) = 1 + x P(x). Error 2^-27.1.
float gamma_polynomial_f32(float x) {
    float p = fma(-0x1.1c9232p-10f, x, 0x1.d1d52ep-8f);
    p = fma(p, x, -0x1.3bd87cp-7f);
    p = fma(p, x, -0x1.598a7p-5f);
    p = fma(p, x, 0x1.5512e8p-3f);
    p = fma(p, x, -0x1.5817bep-5f);
    p = fma(p, x, -0x1.4fcf42p-1f);
    return fma(p, x, 0x1.2788dp-1f);
}

// 1 / gamma(1 + x) = 1 + x P(x). Error 2^-56.5.
double gamma_polynomial_f64(double x) {
    double square = x * x;
    double odd = fma(-0x1.af68c6960f745p-23, square, -0x1.5027ef1360cfbp-20);
    odd = fma(odd, square, 0x1.0c8aa7bcc5941p-13);
    odd = fma(odd, square, -0x1.31711367f6e68p-10);
    odd = fma(odd, square, -0x1.3b4af283817ddp-7);
    odd = fma(odd, square, 0x1.5512320b439c3p-3);
    odd = fma(odd, square, -0x1.4fcf4026afa2bp-1);
    double even = fma(0x1.4e6b44d21e073p-28, square, 0x1.304a3cb9ec60ep-20);
    even = fma(even, square, -0x1.51cf121625fd8p-16);
    even = fma(even, square, -0x1.c364fc4b4870fp-13);
    even = fma(even, square, 0x1.d919c526c60ap-8);
    even = fma(even, square, -0x1.59af103c32ba7p-5);
    even = fma(even, square, -0x1.5815e8fa2708fp-5);
    return fma(fma(even, x, odd), x, 0x1.2788cfc6fb619p-1);
}

// gamma(x) = x^(x - 1/2) exp(-x) P(1 / x). Error 2^-35.1.
float stirling_polynomial_f32(float x) {
    float p = fma(-0x1.bc2efap-8f, x, 0x1.1d4586p-7f);
    p = fma(p, x, 0x1.abcc3ep-3f);
    return fma(p, x, 0x1.40d932p+1f);
}

// gamma(x) = x^(x - 1/2) exp(-x) P(1 / x). Error 2^-55.7.
double stirling_polynomial_f64(double x) {
    double p = fma(-0x1.6ccc6e14a9b09p-10, x, 0x1.478c42ddb41d7p-13);
    p = fma(p, x, 0x1.01cb836dd3c05p-9);
    p = fma(p, x, -0x1.2d9ae32ab5017p-11);
    p = fma(p, x, -0x1.b879298da5f4bp-8);
    p = fma(p, x, 0x1.1d32d7133f205p-7);
    p = fma(p, x, 0x1.abcc42a9d9276p-3);
    return fma(p, x, 0x1.40d931ff62705p+1);
}

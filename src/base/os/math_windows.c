#include "base/os/math_windows.h"

#if defined(__x86_64__) && !defined(__FMA__)
__attribute__((target("fma"))) static double by_processor(double a, double b, double c) {
    return __builtin_fma(a, b, c);
}

/* Quadruple precision holds the product exactly. */
double lr_fma(double a, double b, double c) {
    return __builtin_cpu_supports("fma") ? by_processor(a, b, c) : (double)((__float128)a * b + c);
}
#endif

/* The build puts this before every file on MinGW, whose fma() rounds more than once, and whose
   isnan() and its kin give other values than 1 for true. */
#ifndef LR_MATH_WINDOWS_H
#define LR_MATH_WINDOWS_H

#include <math.h>

#undef isnan
#undef isinf
#undef isfinite
#undef isnormal
#define isnan(x) __builtin_isnan(x)
#define isinf(x) (__builtin_isinf(x) != 0)
#define isfinite(x) __builtin_isfinite(x)
#define isnormal(x) __builtin_isnormal(x)

#ifndef __FMA__
double lr_fma(double a, double b, double c);
#define fma lr_fma
#endif

#endif

#include "axis.h"

#include <math.h>
#include <stdbool.h>
#include <time.h>

range cover(range r, const double *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (isfinite(values[i]))
            r = (range){fmin(r.low, values[i]), fmax(r.high, values[i])};
    return r;
}

range pad(range r) {
    if (r.low > r.high)
        return (range){-1, 1};
    double margin = 0.05 * r.high - 0.05 * r.low, size = fmax(fabs(r.low), fabs(r.high));
    if (margin <= 1e-14 * size)
        margin = size > 0 ? 0.05 * size : 1;
    return (range){r.low - margin, r.high + margin};
}

/* The least of 1, 2, 5, 10, 20 and so on that is no less. */
static double round_step(double least) {
    const double unit = pow(10, floor(log10(least)));
    return unit * (least <= unit ? 1 : least <= 2 * unit ? 2 : least <= 5 * unit ? 5 : 10);
}

/* As 1,250,000; or from ten million, as 12.5 million. */
static void write_large(FILE *script, double value, double size) {
    static const char *const words[] = {"million", "billion", "trillion"};
    const int power = (int)(log10(size) / 3);
    char digits[32];
    if (size >= 1e7 && value != 0) {
        fprintf(script, "%.12g %s", value / pow(1000, power), words[power - 2]);
        return;
    }
    fputs(value < 0 ? "-" : "", script);
    for (int k = 0, count = snprintf(digits, sizeof digits, "%.0f", fabs(value)); k < count; k++)
        fprintf(script, k > 0 && (count - k) % 3 == 0 ? ",%c" : "%c", digits[k]);
}

/* There are fewer ticks where long ones would collide. */
void set_axis(FILE *script, char axis, range r) {
    const double size = fmax(fabs(r.low), fabs(r.high)), span = r.high - r.low;
    const bool wide = axis == 'x' && (size >= 1e4 || span < 0.02 * fmax(size, 1));
    const double step = round_step(span / (!wide ? 8 : size < 1e6 ? 5 : 4));
    fprintf(script, "set %crange [%.17e:%.17e]; set %ctics ", axis, r.low, r.high, axis);
    if (size < 1e4 || size >= 1e15 || step < 1) {
        fprintf(script, "%.17e\n", step);
        return;
    }
    for (int k = 0; k < 10; k++) {
        const double value = (ceil(r.low / step) + k) * step;
        fputs(k ? ", '" : "('", script);
        write_large(script, value, size);
        fprintf(script, "' %.17e", value);
    }
    fputs(")\n", script);
}

/* Ticks fall on the first day of some years or months, or on every so many days or minutes. */
void set_date_ticks(FILE *script, range r) {
    const double days = (r.high - r.low) / 6;
    const int months = days > 183  ? 12 * (int)round_step(fmax(days / 366, 1))
                       : days > 92 ? 6
                       : days > 31 ? 3
                                   : days > 20;
    const double step = months        ? 86400
                        : days > 0.5  ? 86400 * round_step(fmax(days, 1))
                        : days > 0.02 ? 3600 * ceil(24 * days)
                                      : 60 * ceil(1440 * days);
    const char *layout = months >= 12    ? "%Y"
                         : months        ? "%b %Y"
                         : step >= 86400 ? "%Y-%m-%d"
                                         : "%d %b %H:%M";
    fputs("unset xtics; set xtics nomirror out scale 0.5 textcolor rgb '#4a5058' ()\n", script);
    for (time_t at = (time_t)(ceil(r.low * 86400 / step) * step); (double)at <= r.high * 86400;
         at += (time_t)step) {
        struct tm date;
        char text[64];
        if (gmtime_r(&at, &date) &&
            (!months ||
             (date.tm_mday == 1 && (12 * (date.tm_year + 1900) + date.tm_mon) % months == 0)) &&
            strftime(text, sizeof text, layout, &date))
            fprintf(script, "set xtics add ('%s' %.17e)\n", text, (double)at / 86400);
    }
    fputs("set grid xtics\n", script);
}

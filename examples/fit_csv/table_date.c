/* Reads a date, with or without a time, as days since 1970-01-01. */
#define _GNU_SOURCE /* for strptime() and timegm() */

#include "table_private.h"

#include <ctype.h>
#include <fnmatch.h>
#include <time.h>

/* A year of two digits is from 1969 to 2068, by POSIX's rule. 21-03-15 may start with one too, and
 * so is no date. */
static const struct {
    const char *pattern;
    int ways;
} layouts[] = {
    {"%d/%m/%y", WAY_DAY_FIRST}, {"%m/%d/%y", WAY_MONTH_FIRST}, {"%d.%m.%y", WAY_EITHER},
    {"%d-%b-%y", WAY_EITHER},    {"%d %b %y", WAY_EITHER},      {"%Y-%m-%d", WAY_EITHER},
    {"%Y/%m/%d", WAY_EITHER},    {"%d/%m/%Y", WAY_DAY_FIRST},   {"%m/%d/%Y", WAY_MONTH_FIRST},
    {"%d-%m-%Y", WAY_DAY_FIRST}, {"%m-%d-%Y", WAY_MONTH_FIRST}, {"%d.%m.%Y", WAY_EITHER},
    {"%d %b %Y", WAY_EITHER},    {"%d-%b-%Y", WAY_EITHER},      {"%b %d, %Y", WAY_EITHER},
};

/* These match too much, such as 10-12, unless the text has just their shape. */
#define YEAR "[12][0189][0-9][0-9]"
#define MONTH "[01][0-9]"
static const char *const short_layouts[][2] = {
    {YEAR MONTH "[0-3][0-9]*", "%Y%m%d"},
    {YEAR MONTH, "%Y%m"},
    {YEAR "-" MONTH, "%Y-%m"},
    {YEAR "/" MONTH, "%Y/%m"},
    {"*/" YEAR, "%m/%Y"},
    {MONTH "-" YEAR, "%m-%Y"},
    {"* " YEAR, "%b %Y"},
    {"*-" YEAR, "%b-%Y"},
    {"*-[0-9][0-9]", "%b-%y"},
    {"*[A-Za-z]" YEAR, "%d%b%Y"},
    {YEAR " *", "%Y %b"},
};

/* What follows a time, in seconds east of UTC: nothing, Z, +01, +0100 or +01:00. Otherwise NaN. */
static double zone_seconds(const char *text) {
    struct tm zone = {0};
    const char *end = *text && strcmp(text, " UTC") != 0 ? strptime(text, " %z", &zone) : "";
    return end && !*end ? (double)zone.tm_gmtoff : NAN;
}

/* What follows a date, in seconds: nothing, or a time such as T09:30:15.25Z. Otherwise NaN. */
static double time_seconds(const char *text) {
    static const char *const patterns[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S",
                                           "%H:%M",       "%H%M%S",   "%H%M"};
    if (*text != 'T' && *text != ' ')
        return *text ? NAN : 0;
    for (size_t k = 0; k < sizeof patterns / sizeof *patterns; k++) {
        struct tm time = {0};
        char *end = strptime(text + 1, patterns[k], &time);
        if (!end || (k > 3 && *text != 'T'))
            continue;
        double fraction = *end == '.' && (k == 2 || k == 4) ? strtod(end, &end) : 0;
        return 3600 * time.tm_hour + 60 * time.tm_min + time.tm_sec + fraction - zone_seconds(end);
    }
    return NAN;
}

/* Whether the text is laid out so. If it is no real day since the year 1000, then `*days`
 * is left alone. A month is its first day. */
static bool read_as(const char *text, const char *pattern, double *days) {
    struct tm date = {.tm_mday = 1};
    const char *end = strptime(text, pattern, &date);
    const double seconds = end ? time_seconds(end) : NAN;
    const int day = date.tm_mday;
    const double midnight = end ? (double)timegm(&date) : NAN; /* 30 February becomes March */
    if (date.tm_year + 1900 >= 1000 && date.tm_mday == day)
        *days = midnight / 86400 + seconds / 86400;
    return !isnan(seconds);
}

/* A half, quarter, month or ISO week, as in 2020Q1, 2020-W05 or Q1 2020, is its first day. */
static bool read_period(const char *text, double *days) {
    const bool year_first = isdigit((unsigned char)*text);
    char *end = (char *)text;
    long year = year_first ? strtol(text, &end, 10) : 0;
    end += year_first && *end && strchr(" -:", *end);
    const int letter = toupper((unsigned char)*end);
    const long parts = letter == 'W' ? 53 : letter == 'M' ? 12 : letter == 'Q' ? 4 : 2;
    if (!letter || !strchr("HSQMW", letter) || !isdigit((unsigned char)end[1]))
        return false;
    const long part = strtol(end + 1, &end, 10);
    if (!year_first && *end && strchr(" -/", *end))
        year = strtol(end + 1, &end, 10);
    if (*end || year < 1600 || year > 2200 || part < 1 || part > parts)
        return false;
    struct tm date = {
        .tm_year = (int)year - 1900, .tm_mon = (int)((part - 1) * (12 / parts)), .tm_mday = 1};
    *days = (double)timegm(&date) / 86400;
    if (letter == 'W') /* the first is the one that has a Thursday */
        *days += (double)(7 * (part - 1) + 3 - (date.tm_wday + 2) % 7);
    return true;
}

bool read_date(const char *text, int way, double *days) {
    *days = NAN;
    for (size_t k = 0; k < sizeof layouts / sizeof *layouts; k++)
        if (layouts[k].ways & way && strchr(text, layouts[k].pattern[2]) && /* its separator */
            read_as(text, layouts[k].pattern, days))
            return true;
    for (size_t k = 0; k < sizeof short_layouts / sizeof *short_layouts; k++)
        if (fnmatch(short_layouts[k][0], text, 0) == 0 && read_as(text, short_layouts[k][1], days))
            return true;
    return read_period(text, days);
}

cell_form date_examine(const char *text) {
    double day_first, month_first;
    if (!strpbrk(text, DIGITS))
        return (cell_form){.kind = CELL_TEXT};
    const bool found = read_date(text, WAY_DAY_FIRST, &day_first);
    if (!read_date(text, WAY_MONTH_FIRST, &month_first) && !found)
        return (cell_form){.kind = CELL_TEXT};
    int ways = (isnan(day_first) ? 0 : WAY_DAY_FIRST) | (isnan(month_first) ? 0 : WAY_MONTH_FIRST);
    return (cell_form){CELL_DATE, ways, ways == WAY_EITHER && day_first != month_first, false};
}

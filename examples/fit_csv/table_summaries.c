/* Finds the rows that are not data: totals, subtotals and averages, and notes below the table.
 *
 * They are told by their numbers, so the language of their labels doesn't matter. A row can also
 * add up by accident, as 3 does after 1 and 2, so each match comes with its chance of being one. */
#include "table_private.h"

#define MOST_CLOSING_ROWS 6 /* such as the count, mean, deviation, least, median and greatest */
#define UNLIKELY 5e-3       /* the greatest chance at which a match is believed */

/* One column of some rows. */
typedef struct {
    double sum, low, high;
    size_t rows, addends; /* the cells that have a number, and those that are not 0 */
} tally;

typedef struct {
    table *t;
    tally *tallies;
    size_t from, to; /* the rows that are tallied, less those that are gone */
    bool *gone;
} search;

typedef struct {
    double chance;
    size_t cells, agreeing;
    size_t addends; /* the most in a column whose sum lies outside the rest */
} match;

static double number_at(const table *t, size_t row, size_t j) {
    return t->columns[j].kind == CELL_NUMBER ? t->columns[j].values[row] : NAN;
}

static void add_row(search *s, size_t row) {
    for (size_t j = 0; j < s->t->width && !s->gone[row]; j++) {
        const double value = number_at(s->t, row, j);
        tally *c = &s->tallies[j];
        if (!isnan(value))
            *c = (tally){c->sum + value, c->rows && c->low < value ? c->low : value,
                         c->rows && c->high > value ? c->high : value, c->rows + 1,
                         c->addends + (value != 0)};
    }
    s->to = row + 1;
}

static void tally_rows(search *s, size_t from, size_t to) {
    memset(s->tallies, 0, s->t->width * sizeof *s->tallies);
    for (s->from = s->to = from; s->to < to;)
        add_row(s, s->to);
}

/* What a number's last digit other than 0 is worth, if it has up to ten. */
static double last_place(double value) {
    double place = value == 0 ? 1 : pow(10, floor(log10(fabs(value))));
    while (fabs(remainder(value, place)) > 1e-10 * fabs(value))
        place /= 10;
    return fmax(place, 1e-10 * fabs(value));
}

/* Compares a row with the tallied sums or means. A cell's chance of agreeing is the width that it
 * had to hit, over the width in which it could have fallen. Rounded addends miss by sqrt(rows). */
static match compare(const search *s, size_t row, bool mean) {
    match m = {.chance = 1};
    for (size_t j = 0; j < s->t->width; j++) {
        const tally c = s->tallies[j];
        const double value = number_at(s->t, row, j), rows = (double)c.rows;
        const double miss = fabs(value - (mean ? c.sum / rows : c.sum));
        m.cells += isnan(value) ? 0 : 1;
        if (c.rows == 0 || !(mean ? miss < 1 : miss <= 1e-3 * fabs(value)) ||
            miss > fmin(last_place(value), 1 + 1e-10 * fabs(value)) *
                       (mean ? 0.51 : sqrt(rows - 1) + 1e-3))
            continue;
        const double width = fmax(last_place(value), 2 * miss);
        const bool outside = c.addends > 1 && (value < c.low || value > c.high);
        m.chance *=
            fmin(1, outside ? width / fabs(value) : (mean ? 3 : 1) * width / (c.high - c.low));
        m.addends = outside && c.addends > m.addends ? c.addends : m.addends;
        m.agreeing++;
    }
    /* Rates and years don't add up, but any column might have been the one that does. */
    m.chance *= m.agreeing == m.cells ? 1 : mean ? INFINITY : (double)m.cells;
    return m;
}

/* Whether a row has a word or a blank that no tallied row has in its column. */
static bool is_labelled(const search *s, size_t row) {
    for (size_t j = 0; j < s->t->width; j++) {
        bool own = isnan(number_at(s->t, row, j));
        const char *text = own ? table_text(s->t, row, j) : "";
        own = own && cell_examine(s->t, text).kind != CELL_DATE;
        for (size_t i = s->from; i < s->to && own; i++)
            own = s->gone[i] || strcmp(table_text(s->t, i, j), text) != 0;
        if (own)
            return true;
    }
    return false;
}

/* A table may close with labelled rows, of which the first has the sums or one has the means. */
static bool find_closing_rows(search *s, size_t end) {
    tally_rows(s, 0, end > MOST_CLOSING_ROWS + 3 ? end - MOST_CLOSING_ROWS : end > 3 ? 3 : end);
    for (; s->to < end; add_row(s, s->to)) {
        const double tries = pow((double)(end - s->to), 2);
        bool found = !s->gone[s->to] && compare(s, s->to, false).chance * tries <= UNLIKELY / 10;

        for (size_t i = s->to; i < end; i++)
            found |= !s->gone[i] && compare(s, i, true).chance * tries <= UNLIKELY;
        for (size_t i = s->to; i < end && found; i++)
            found = is_labelled(s, i);
        if (found && end - s->to <= s->to)
            return memset(s->gone + s->to, true, end - s->to);
    }
    return false;
}

/* A total may stand anywhere. It has half of its columns' sums. */
static bool find_total(search *s, size_t end) {
    size_t best = end - 1, most = 0;
    tally_rows(s, 0, end);
    for (size_t i = 0; i < end; i++) {
        size_t halves = 0;
        for (size_t j = 0; j < s->t->width && !s->gone[i]; j++)
            halves += fabs(2 * number_at(s->t, i, j) / s->tallies[j].sum - 1) < 1e-3;
        best = halves && halves >= most ? i : best;
        most = halves > most ? halves : most;
    }
    if (most == 0)
        return false;
    s->gone[best] = true;
    tally_rows(s, 0, end);
    const match m = compare(s, best, false);
    const bool adds_up = m.agreeing == m.cells && m.addends > 2;
    const bool unlikely = m.chance * (best + 1 == end || m.addends ? 1 : (double)end) <= UNLIKELY;
    return s->gone[best] =
               (adds_up && m.cells > 1) || ((adds_up || unlikely) && is_labelled(s, best));
}

/* A subtotal is labelled, and adds up the rows since the last one. All are believed, or none. */
static bool find_subtotals(search *s, size_t end) {
    bool *found = table_allocate(s->t, end, sizeof *found);
    size_t count = 0, addends = 0;
    double chance = 1;
    tally_rows(s, 0, 0);
    for (size_t i = 0; i < end; i++) {
        const match m = compare(s, i, false);
        found[i] = (m.addends ? m.agreeing == m.cells || m.chance <= UNLIKELY
                              : m.agreeing == m.cells && m.cells && i == s->from + 1) &&
                   is_labelled(s, i);
        if (found[i]) {
            count += m.addends > 0;
            addends += m.addends;
            chance *= m.chance;
            tally_rows(s, i + 1, i + 1);
        } else {
            add_row(s, i);
        }
    }
    const bool to_the_end = count > 1 && s->from + 1 >= end;
    return (to_the_end || (addends > 2 && chance <= UNLIKELY * UNLIKELY)) &&
           memcpy(s->gone, found, end);
}

void table_drop_summaries(table *t) {
    size_t end = t->rows - t->closing_notes;
    for (size_t j = 0; j < t->width && end < t->rows; j++) /* a phrase may be a name or a level */
        end = t->columns[j].categorized && *table_text(t, end, j) ? t->rows : end;
    search s = {t, table_allocate(t, t->width, sizeof(tally)),
                .gone = table_allocate(t, t->rows, sizeof(bool))};
    memset(s.gone + end, true, t->rows - end);
    if (!t->format.as_is && !find_closing_rows(&s, end) && !find_total(&s, end) &&
        find_subtotals(&s, end) && !find_closing_rows(&s, end))
        find_total(&s, end);
    for (size_t i = 0; i < t->rows; i++)
        if (s.gone[i])
            table_note("Left out line %zu: %s", table_line(t, i),
                       i < end ? "it sums up other rows. If it is data, pass --as-is."
                               : "it is a note below the table.");
    table_remove_rows(t, s.gone);
}

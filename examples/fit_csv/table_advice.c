/* Advice on text that was probably meant as numbers or dates. */
#include "table_private.h"

#include <fnmatch.h>
#include <string.h>

#define MONTH " A date needs its day, as in 2020-01-01."
#define TIME " A time needs its date, as in 2020-01-31 08:15, or write it as a number of hours."
#define ACCOUNTING " Write a negative amount as -1500, without brackets, and zero as 0."

const char *cell_advice(const char *text) {
    static const char *const shapes[][2] = {
        {"[12][0-9][0-9][0-9][-/][01][0-9]", MONTH},
        {"[01][0-9][-/][12][0-9][0-9][0-9]", MONTH},
        {"[0-9]:[0-5][0-9]*", TIME},
        {"[0-9][0-9]:[0-5][0-9]*", TIME},
        {"([0-9$]*)", ACCOUNTING},
        {"[!A-Za-z0-9]*([0-9]*)", ACCOUNTING},
        {"$*-", ACCOUNTING},
    };
    for (size_t k = 0; k < sizeof shapes / sizeof *shapes; k++)
        if (fnmatch(shapes[k][0], text, 0) == 0)
            return shapes[k][1];
    return "";
}

bool text_is_ascii(const char *text) {
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

enum {
    LONGEST_AFFIXED = 60
};

/* Whether a text is a number with something around it. If so, `affix` is that, without the sign. */
static bool find_affix(const table *t, const char *text, char *affix) {
    text += *text == '-';
    int start = (int)strcspn(text, "-0123456789");
    int length = (int)strspn(text + start, "-0123456789.,' ");
    while (length > 0 && text[start + length - 1] == ' ')
        length--;
    char number[LONGEST_AFFIXED];
    snprintf(number, sizeof number, "%.*s", length, text + start);
    return snprintf(affix, LONGEST_AFFIXED, "%.*s%s", start, text, text + start + length) <
               LONGEST_AFFIXED &&
           cell_examine(t, number).kind == CELL_NUMBER;
}

static bool all_have_affix(const table *t, size_t column, const char *affix) {
    char other[LONGEST_AFFIXED];
    for (size_t i = 0; i < t->rows; i++) {
        const char *text = table_text(t, i, column);
        if (!cell_is_missing(t, text) && (!find_affix(t, text, other) || strcmp(affix, other) != 0))
            return false;
    }
    return true;
}

size_t table_first_text(const table *t, const table_column *column) {
    size_t row = 0;
    while (cell_examine(t, table_text(t, row, column->index)).kind != CELL_TEXT)
        row++;
    return row;
}

void table_advise(const table *t, const table_column *column) {
    if (column->categorized)
        return;
    const char *text = table_text(t, table_first_text(t, column), column->index);
    char affix[LONGEST_AFFIXED];
    if (*cell_advice(text))
        table_note("Column \"%.60s\": \"%.60s\" is read as text.%s", column->name, text,
                   cell_advice(text));
    else if (find_affix(t, text, affix) && all_have_affix(t, column->index, affix))
        table_note("Column \"%.60s\" is read as text, since each number in it comes with \"%s\". "
                   "To fit the numbers, remove that.%s",
                   column->name, affix + (*affix == ' '),
                   text_is_ascii(affix) ? ""
                                        : " If it is a euro, pound or yen sign, save the file as "
                                          "\"CSV UTF-8\".");
}

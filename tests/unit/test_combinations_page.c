/* The tables of docs/combinations.md are the library's table of abilities, printed. With
   LINREG_WRITE_DOCS set, this program writes them instead of checking them. */
#include "check.h"
#include "terms/abilities.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char path[] = TESTS_DIR "/../docs/combinations.md";

typedef struct {
    char text[1 << 15];
    size_t length;
} page;

static void put(page *out, const char *text, size_t length) {
    assert_true(out->length + length < sizeof out->text);
    memcpy(out->text + out->length, text, length);
    out->length += length;
}

static void put_string(page *out, const char *text) {
    put(out, text, strlen(text));
}

/* Names from the API become code, and a bar must not end the cell. */
static void put_words(page *out, const char *text) {
    while (*text) {
        const size_t length =
            strspn(text, "LINREG_ABCDFHJKMOPQSTUVWXYZabcdefghijklmnopqrstuvwxyz()");
        const bool is_code = memchr(text, '_', length) || memchr(text, '(', length);
        put_string(out, is_code ? "`" : *text == '|' ? "\\" : "");
        put(out, text, length ? length : 1);
        put_string(out, is_code ? "`" : "");
        text += length ? length : 1;
    }
}

static void put_names(page *out, lr_abilities set) {
    for (int ability = 0; ability < LR_ABILITY_COUNT; ability++)
        if (set >> ability & 1) {
            put_words(out, lr_ability_names[ability]);
            put_string(out, set >> ability > 1 ? ", " : " | ");
        }
}

static void put_rows(page *out, lr_abilities among) {
    for (const lr_need *need = lr_needs; need->reason; need++)
        if (need->needed_by & among) {
            put_string(out, "| ");
            put_names(out, need->needed_by & among);
            put_names(out, need->lacking_in);
            put_words(out, need->reason);
            put_string(out, " |\n");
        }
}

/* Copies the page as far as the rows of its next table, prints those afresh, and returns the rest.
 */
static const char *refresh_table(page *out, const char *old, lr_abilities among) {
    static const char rule[] = "| --- | --- | --- |\n";
    const char *rows = strstr(old, rule);
    assert_non_null(rows);
    rows += strlen(rule);
    put(out, old, (size_t)(rows - old));
    put_rows(out, among);
    while (*rows == '|')
        rows += strcspn(rows, "\n") + 1;
    return rows;
}

static void the_page_is_not_stale(void **state) {
    (void)state;
    static page old, fresh;
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    old.length = fread(old.text, 1, sizeof old.text - 1, file);
    fclose(file);
    const lr_abilities fits = LR_WITH(TRAINING_FIGURES) - 1;
    put_string(&fresh, refresh_table(&fresh, refresh_table(&fresh, old.text, fits), ~fits));
    if (getenv("LINREG_WRITE_DOCS")) {
        assert_non_null(file = fopen(path, "wb"));
        assert_int_equal(fwrite(fresh.text, 1, fresh.length, file), fresh.length);
        assert_int_equal(fclose(file), 0);
    } else if (strcmp(fresh.text, old.text) != 0) {
        fail_msg("docs/combinations.md is stale: run this test with LINREG_WRITE_DOCS=1");
    }
}

static void every_ability_has_a_name(void **state) {
    (void)state;
    for (int ability = 0; ability < LR_ABILITY_COUNT; ability++)
        assert_non_null(lr_ability_names[ability]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_ability_has_a_name),
                                       cmocka_unit_test(the_page_is_not_stale)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

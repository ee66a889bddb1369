/* From TARGET to the table's columns. The library parses a formula's right side. This only finds
 * the names in it, so that the reader reads just those columns and the library gets their spelling.
 */
#include "analysis.h"

#include <ctype.h>

static double square(double root) {
    return root < 0 ? 0 : root * root;
}

const transform *transform_of(const char *text) {
    static const transform all[] = {{"log", log, exp}, {"sqrt", sqrt, square}};
    for (size_t k = 0; text && k < sizeof all / sizeof *all; k++) {
        const size_t length = strlen(all[k].name);
        if (strncmp(text, all[k].name, length) == 0 && text[length] == '(' &&
            text[strlen(text) - 1] == ')')
            return &all[k];
    }
    return NULL;
}

static char *copy(const char *text, size_t length) {
    return memcpy(allocate(length + 1, 1), text, length);
}

/* These two change the text in place. */
static char *trim(char *text) {
    text += strspn(text, " \t\r\n");
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

static char *unquote(char *text) {
    const size_t length = strlen(text);
    if (length < 2 || *text != '`' || text[length - 1] != '`')
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

static bool is_in_word(char c) {
    return isalnum((unsigned char)c) || c == '.' || c == '_' || c & 0x80;
}

/* A walk over the names in a right side. */
typedef struct {
    const char *start, *end; /* of the latest, with its backticks */
    const char *symbol;      /* the last before it, or NULL */
    bool in_factor, after_bar, has_dot, has_product;
} walk;

static bool next_name(walk *w) {
    w->in_factor = false;
    for (w->start = w->end; *w->start; w->start = w->end) {
        const char first = *w->start, *close = first == '`' ? strchr(w->start + 1, '`') : NULL;
        w->end = close ? close + 1 : w->start + 1;
        while (is_in_word(first) && is_in_word(*w->end))
            w->end++;
        const bool is_dot = first == '.' && w->end == w->start + 1;
        const bool is_call = w->end[strspn(w->end, " \t\r\n")] == '(';
        if (close || (is_in_word(first) && !isdigit((unsigned char)first) && !is_dot && !is_call))
            return true;
        w->in_factor |= strncmp(w->start, "factor", 6) == 0;
        w->after_bar |= first == '|';
        w->has_dot |= is_dot;
        w->has_product |= first == '*' || first == ':' || first == '^' || first == '(';
        if (!isspace((unsigned char)first))
            w->symbol = w->start;
    }
    return false;
}

static table_choice assign(table *t, const walk *w, table_role role) {
    char *name = copy(w->start, (size_t)(w->end - w->start));
    const table_choice choice = table_assign(t, unquote(name), role);
    free(name);
    return choice;
}

/* In a plain sum, as in ". - name", a column after a minus is dropped, so it is never read. */
static void choose_named(const analysis *a, size_t target) {
    walk whole = {.end = a->right};
    while (next_name(&whole))
        continue;
    if (!whole.has_dot && a->c->use.count + a->c->drop.count > 0)
        misuse("--use and --drop choose the columns of a formula's \".\", and this has none.");
    if (!whole.has_dot)
        table_use(a->table, "");
    for (walk w = {.end = a->right}; next_name(&w);) {
        const bool deleted = w.symbol && *w.symbol == '-' && whole.has_dot && !whole.has_product;
        const table_choice column = assign(a->table, &w,
                                           deleted                      ? TABLE_DROPPED
                                           : w.in_factor || w.after_bar ? TABLE_ID
                                                                        : TABLE_TERM);
        if (column.index == target)
            misuse("The target can't be on the formula's right side too.");
        if (column.dropped && (!deleted || column.is_term))
            misuse("A formula can't both name a column and drop it.");
    }
}

/* The library checks the right side as it was typed. Spaces stand for the left side, so
 * that a mistake's place is the one in TARGET. */
static void check_syntax(const char *formula, const char *right) {
    char *padded = copy(formula, strlen(formula));
    linreg_options *options;
    CHECK(linreg_options_new(&options));
    const linreg_status status =
        linreg_options_set_formula(options, memset(padded, ' ', (size_t)(right - formula)));
    linreg_options_free(options);
    free(padded);
    if (status != LINREG_OK)
        misuse("%s.", linreg_last_error());
}

/* A heading wins over a formula, so any column can be the target. */
static table_choice choose_target(analysis *a) {
    const char *text = a->c->target, *tilde = text;
    if (table_has(a->table, text))
        return table_assign(a->table, text, TABLE_AS_IT_IS);
    for (bool quoted = false; *tilde && (quoted || *tilde != '~'); tilde++)
        quoted ^= *tilde == '`';
    if (*tilde)
        check_syntax(text, a->right = tilde + 1);
    a->target = copy(text, (size_t)(tilde - text));
    char *name = trim(a->target);
    if (!table_has(a->table, name) && (a->transform = transform_of(name))) {
        name[strlen(name) - 1] = '\0';
        name = trim(strchr(name, '(') + 1);
    }
    if (*tilde &&
        (!*name || (!table_has(a->table, name) && *name != '`' && strpbrk(name, "(+*/^"))))
        misuse("A formula's left side is a column, or log() or sqrt() of one, not \"%s\".", text);
    return table_assign(a->table, unquote(name), TABLE_AS_IT_IS);
}

static void assign_option(const analysis *a, const char *name, table_role role, size_t target) {
    if (!name)
        return;
    const table_choice column = table_assign(a->table, name, role);
    if (column.index == target)
        misuse("--weights, --cluster and --by need a column other than the target, not \"%s\".",
               name);
    if (role == TABLE_GROUPS && column.is_term)
        misuse("--by needs a column that is no term, since it never varies within a group, not "
               "\"%s\".",
               name);
}

static void transform_target(analysis *a) {
    const char *function = a->transform ? a->transform->name : "";
    const size_t size = strlen(a->data.target) + sizeof "sqrt()";
    free(a->target);
    a->target = allocate(size, 1);
    snprintf(a->target, size, *function ? "%s(%s)" : "%s%s", function, a->data.target);
    for (size_t i = 0; a->transform && i < a->data.rows; i++) {
        const double value = a->data.y_values[i];
        if (!isfinite(a->data.y_values[i] = a->transform->forward(value)))
            table_stop(a->table, "line %zu, column \"%.60s\": %.15g has no %s.", a->data.lines[i],
                       a->data.target, value, function);
    }
}

void prepare(analysis *a) {
    const command *c = a->c;
    table *t = a->table = table_read(c->path, &c->format);
    for (size_t k = 0; k < c->use.count; k++)
        table_use(t, c->use.items[k]);
    for (size_t k = 0; k < c->drop.count; k++)
        table_drop(t, c->drop.items[k]);
    for (size_t k = 0; k < c->categories.count; k++)
        table_categorize(t, c->categories.items[k]);
    const table_choice target = choose_target(a);
    if (a->right)
        choose_named(a, target.index);
    assign_option(a, c->weights, TABLE_WEIGHTS, target.index);
    assign_option(a, c->by, TABLE_GROUPS, target.index);
    for (size_t k = 0; k < c->clusters.count; k++)
        assign_option(a, c->clusters.items[k], TABLE_ID, target.index);
    a->data = table_prepare(t, target.name);
    transform_target(a);
}

static void write_name(FILE *out, const char *name) {
    bool plain = !isdigit((unsigned char)*name) && strcmp(name, ".") != 0;
    for (const char *c = name; *c; c++)
        plain &= is_in_word(*c);
    if (strchr(name, '`'))
        misuse("A formula needs names without backticks, not \"%s\".", name);
    fprintf(out, plain ? "%s" : "`%s`", name);
}

void set_formula(const analysis *a, linreg_options *options) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        table_stop(a->table, "there is not enough memory.");
    const char *written = a->right ? a->right : ".";
    for (walk w = {.end = written}; next_name(&w); written = w.end) {
        const table_choice column = assign(a->table, &w, TABLE_AS_IT_IS);
        const char *end = column.dropped ? w.symbol : w.start; /* x lacks it, so "- name" goes */
        fwrite(written, 1, (size_t)(end - written), out);
        if (!column.dropped)
            write_name(out, column.name);
    }
    fputs(written, out);
    for (size_t k = 0; k < a->c->clusters.count; k++) {
        const table_choice column = table_assign(a->table, a->c->clusters.items[k], TABLE_AS_IT_IS);
        require(a, linreg_options_add_cluster(options, column.name));
        if (!a->right && column.is_term) { /* --use names it, but "." leaves clusters out */
            fputs(" + ", out);
            write_name(out, column.name);
        }
    }
    fclose(out);
    const linreg_status status =
        a->right || size > 1 ? linreg_options_set_formula(options, trim(text)) : LINREG_OK;
    free(text);
    require(a, status);
}

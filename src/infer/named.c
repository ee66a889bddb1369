/* Hypotheses that are written with the terms' names. Each equation becomes a row of contrasts. */
#include "model/model.h"

#include <linreg/formula.h>

typedef struct {
    lr_lexer in;
    const linreg_model *model;
    lr_numbering names;
    size_t *terms; /* by a name's number; LINREG_NOWHERE if several have it */
    double *row;   /* a factor for each term */
    double *value; /* that they must add up to */
} reader;

static linreg_status find_term(reader *job, const lr_tree *tree, size_t *term) {
    const char *name = lr_spell(job->in.arena, "", tree, false);
    LR_TRY(job->in.arena->status);
    size_t number = lr_find_text(&job->names, lr_text_of(name));
    if (number == LINREG_NOWHERE && strcmp(name, "Intercept") == 0)
        number = 0;
    *term = number == LINREG_NOWHERE ? number : job->terms[number];
    if (*term == 0 && !job->model->problem.design.intercept)
        return LR_MISTAKE(&job->in, tree->at, "the model has no intercept");
    if (number != LINREG_NOWHERE)
        return *term != LINREG_NOWHERE
                   ? LINREG_OK
                   : LR_MISTAKE(&job->in, tree->at, "several terms are named \"%.200s\"", name);
    lr_guess guess = {.wanted = lr_text_of(name)};
    for (size_t k = 0; k <= job->model->problem.design.features; k++) {
        const char *own = job->model->term_names[k];
        if (strlen(own) > strlen(name) && strncmp(own, tree->at, strlen(own)) == 0)
            return LR_MISTAKE(&job->in, tree->at, "this name needs backticks: `%.200s`", own);
        lr_offer_name(&guess, own);
    }
    char hint[LR_HINT_TEXT];
    return LR_MISTAKE(&job->in, tree->at, "no term is named \"%.200s\"%s", name,
                      lr_hint(&guess, hint));
}

static bool has_names(const lr_tree *tree) {
    bool any = tree->kind == LR_TREE_NAME;
    for (const lr_tree *child = tree->first; child && !any; child = child->next)
        any = has_names(child);
    return any;
}

/* The value of a tree that has no names. */
static linreg_status evaluate(reader *job, const lr_tree *tree, double *value) {
    if (tree->kind == LR_TREE_BRACKETS)
        return evaluate(job, tree->first, value);
    double cells[3] = {tree->number};
    if (tree->kind != LR_TREE_NUMBER) {
        const lr_operation *operation =
            tree->kind == LR_TREE_TEXT ? NULL : lr_find_operation(tree->word, tree->count);
        if (!operation)
            return LR_MISTAKE(&job->in, tree->at,
                              "a number should be here, or a name in backticks");
        size_t k = 0;
        for (const lr_tree *child = tree->first; child; child = child->next)
            LR_TRY(evaluate(job, child, &cells[k++]));
        cells[0] = lr_operate_once(operation, cells);
    }
    *value = cells[0];
    return isfinite(*value) ? LINREG_OK : LR_MISTAKE(&job->in, tree->at, "this is not finite");
}

/* Adds a multiple of a tree to the left side of the equation. */
static linreg_status add_tree(reader *job, const lr_tree *tree, double factor) {
    double number = 0;
    if (!has_names(tree)) {
        LR_TRY(evaluate(job, tree, &number));
        *job->value -= factor * number;
        return LINREG_OK;
    }
    if (tree->kind == LR_TREE_BRACKETS)
        return add_tree(job, tree->first, factor);
    const int symbol = tree->kind == LR_TREE_OPERATOR ? tree->word.bytes[0] : '\0';
    const lr_tree *left = tree->first, *right = symbol && left->next ? left->next : left;
    if (symbol == '+' || symbol == '-') {
        LR_TRY(tree->count == 2 ? add_tree(job, left, factor) : LINREG_OK);
        return add_tree(job, right, symbol == '-' ? -factor : factor);
    }
    if (symbol == '*' || symbol == '/') {
        const bool on_left = has_names(left);
        if (has_names(right) && (on_left || symbol == '/'))
            return LR_MISTAKE(&job->in, tree->word.bytes,
                              "a hypothesis must be linear in the terms");
        LR_TRY(evaluate(job, on_left ? right : left, &number));
        return add_tree(job, on_left ? left : right,
                        symbol == '*' ? factor * number : factor / number);
    }
    size_t term;
    LR_TRY(find_term(job, tree, &term));
    job->row[term] += factor;
    return isfinite(job->row[term])
               ? LINREG_OK
               : LR_MISTAKE(&job->in, tree->at, "this term's factor is not finite");
}

static linreg_status read_equation(reader *job) {
    const char *at = lr_skip_spaces(&job->in);
    lr_tree *sides[2] = {NULL, NULL};
    LR_TRY(lr_parse_expression(&job->in, &sides[0]));
    if (sides[0]->kind == LR_TREE_OPERATOR && lr_is_word(sides[0]->word, "==")) {
        sides[1] = sides[0]->first->next;
        sides[0] = sides[0]->first;
    } else if (lr_accept(&job->in, "=")) {
        LR_TRY(lr_parse_expression(&job->in, &sides[1]));
    }
    LR_TRY(add_tree(job, sides[0], 1));
    LR_TRY(sides[1] ? add_tree(job, sides[1], -1) : LINREG_OK);
    if (*lr_skip_spaces(&job->in) && *job->in.next != ',')
        return LR_MISTAKE(&job->in, job->in.next,
                          "an operator or a comma should be here, or backticks around a name");
    if (!has_names(sides[0]) && !(sides[1] && has_names(sides[1])))
        return LR_MISTAKE(&job->in, at, "this equation has no term");
    return LINREG_OK;
}

linreg_status linreg_model_test_named(const linreg_model *model, size_t target,
                                      const char *hypotheses, linreg_test *out) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    LR_REQUIRE(hypotheses);
    LR_REQUIRE(out);
    LR_ARENA(arena);
    const size_t terms = 1 + model->problem.design.features;
    reader job = {.model = model, .names.arena = arena};
    LR_TRY(lr_open_lexer(arena, "hypotheses", hypotheses, &job.in));
    size_t count = 1;
    for (const char *c = lr_find_symbol(hypotheses, ","); *c; c = lr_find_symbol(c + 1, ","))
        count++;
    if (count > lr_max(terms, 64))
        return LR_FAIL(LINREG_ERROR_LIMIT, "there are %zu equations, and only %zu terms", count,
                       terms);
    job.terms = lr_take(arena, terms, sizeof *job.terms);
    double *rows = lr_take_zeros(arena, count, terms * sizeof *rows),
           *values = lr_take_zeros(arena, count, sizeof *values);
    LR_TRY(arena->status);
    for (size_t term = 0, number; term < terms; term++) {
        const size_t known = job.names.count;
        LR_TRY(lr_number_text(&job.names, lr_text_of(model->term_names[term]), &number));
        job.terms[number] = number < known ? LINREG_NOWHERE : term;
    }
    for (size_t k = 0; k < count; k++) {
        job.row = rows + k * terms;
        job.value = values + k;
        LR_TRY(read_equation(&job));
        lr_accept(&job.in, ",");
    }
    return linreg_model_test(model, target, linreg_row_major(rows, count, terms),
                             linreg_vector(values, count), out);
}

/* From TARGET and the options to the table's columns. The library says which a formula uses. */
#include "analysis.h"

/* Each column takes the formula's spelling. It gives the first one on the left. */
static const char *assign_formula(const analysis *a, const char *formula) {
    const char *const *names, *target = NULL;
    const unsigned *uses;
    size_t count;
    bool has_dot = false;
    if (linreg_options_set_formula(a->options, formula) != LINREG_OK)
        misuse("%s.", linreg_last_error());
    require(a, linreg_options_formula_names(a->options, &count, &names, &uses));
    for (size_t k = 0; k < count; k++) {
        has_dot |= strcmp(names[k], ".") == 0;
        if (table_assign_named(a->table, names[k], uses[k]) && !target &&
            uses[k] & LINREG_USE_TARGET)
            target = table_copy(a->table, names[k]);
    }
    if (!target)
        misuse("A formula needs a column on its left side, unlike \"%s\".", formula);
    if (!has_dot && a->c.use.count + a->c.drop.count > 0)
        misuse("--use and --drop choose the columns of a formula's \".\", and this has none.");
    if (!has_dot)
        table_use(a->table, "");
    return target;
}

/* A heading wins over a formula, so any column can be the target. log(y) is log(y) ~ . */
static const char *assign_target(const analysis *a) {
    const char *text = a->c.target;
    if (table_has(a->table, text) || !strpbrk(text, "~("))
        return text;
    return assign_formula(a, strchr(text, '~') ? text : table_printf(a->table, "%s ~ .", text));
}

/* It gives the name that the library will know. `*terms` gains an id that --use makes a term. */
static const char *assign(const analysis *a, const char *name, table_role role, size_t target,
                          const char **terms) {
    if (!name)
        return NULL;
    const table_choice column = table_assign(a->table, name, role);
    if (column.index == target)
        misuse("\"%s\" is the target, and can't have a second role.", name);
    if (role == TABLE_GROUPS && column.is_term)
        misuse("--by needs a column that is no term: \"%s\" never varies within a group.", name);
    if (column.is_term && terms)
        *terms = table_printf(a->table, "%s + `%s`", *terms, column.name);
    return column.name;
}

analysis *prepare(analysis *a) {
    const command *c = &a->c;
    table *t = a->table = table_read(c->path, &c->format);
    CHECK(linreg_options_new(&a->options));
    for (size_t k = 0; k < c->use.count; k++)
        table_use(t, c->use.items[k]);
    for (size_t k = 0; k < c->drop.count; k++)
        table_drop(t, c->drop.items[k]);
    for (size_t k = 0; k < c->categories.count; k++)
        table_categorize(t, c->categories.items[k]);
    const char *name = assign_target(a), *terms = ".";
    const bool has_formula = name != c->target;
    const size_t target = table_assign(t, name, TABLE_AS_IT_IS).index;
    assign(a, c->weights, TABLE_WEIGHTS, target, NULL);
    assign(a, c->by, TABLE_GROUPS, target, NULL);
    for (size_t k = 0; k < c->clusters.count; k++)
        require(a, linreg_options_add_cluster(
                       a->options, assign(a, c->clusters.items[k], TABLE_ID, target, &terms)));
    if (c->unit || c->time)
        require(a, linreg_options_set_panel(
                       a->options, assign(a, c->unit, TABLE_ID, target, &terms),
                       assign(a, c->time && strcmp(c->time, "-") != 0 ? c->time : NULL, TABLE_TIME,
                              target, &terms)));
    if (!has_formula && strcmp(terms, ".") != 0)
        require(a, linreg_options_set_formula(a->options, terms));
    a->data = table_prepare_where(t, name, c->where);
    a->data.y = has_formula ? linreg_none() : a->data.y;
    const int left = (int)strcspn(c->target, "~");
    a->target = has_formula ? table_printf(t, "%.*s", left - (left && c->target[left - 1] == ' '),
                                           c->target)
                            : a->data.target;
    table_describe(t, a->options);
    set_options(a);
    return a;
}

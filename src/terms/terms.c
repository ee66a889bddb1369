#include "terms/terms.h"

static linreg_status refuse(lr_terms *all, const char *limit) {
    all->limit = limit;
    return LINREG_ERROR_LIMIT;
}

static linreg_status refuse_size(lr_terms *all) {
    return refuse(all, "this expands to more than the limit of 100,000 terms");
}

static linreg_status spend(lr_terms *all, size_t steps) {
    if (steps > all->budget)
        return refuse(all, "multiplying this out takes more than the limit of 2^22 pairs of terms");
    all->budget -= steps;
    return LINREG_OK;
}

static linreg_status add_term(lr_terms *all, uint64_t key, lr_term made, uint32_t *term) {
    const size_t known = all->numbering.count;
    size_t number;
    LR_TRY(lr_number_key(&all->numbering, key, &number));
    *term = (uint32_t)number;
    if (number < known)
        return LINREG_OK;
    all->terms = lr_grow(all->numbering.arena, all->terms, sizeof made, known + 1, &all->term_room);
    LR_TRY(all->numbering.arena->status);
    made.last = made.order == 1 ? *term : made.last;
    all->terms[number] = made;
    return LINREG_OK;
}

static linreg_status push(lr_terms *all, uint32_t term) {
    all->stack =
        lr_grow(all->numbering.arena, all->stack, sizeof term, all->height + 1, &all->stack_room);
    LR_TRY(all->numbering.arena->status);
    all->stack[all->height++] = term;
    return LINREG_OK;
}

linreg_status lr_push_variable(lr_terms *all, uint32_t column) {
    uint32_t term;
    LR_TRY(spend(all, 1));
    LR_TRY(add_term(all, 0, (lr_term){0}, &term));
    LR_TRY(
        add_term(all, (uint64_t)1 << 63 | column, (lr_term){.order = 1, .column = column}, &term));
    return push(all, term);
}

size_t lr_unpack_term(const lr_terms *all, uint32_t term, uint32_t variables[LR_MOST_ORDER]) {
    const size_t order = all->terms[term].order;
    for (size_t v = order; v-- > 0; term = all->terms[term].rest)
        variables[v] = all->terms[term].last;
    return order;
}

linreg_status lr_pack_term(lr_terms *all, const uint32_t *variables, size_t count, size_t except,
                           uint32_t *term) {
    *term = 0;
    for (size_t v = 0; v < count; v++) {
        const lr_term longer = {
            .rest = *term, .last = variables[v], .order = all->terms[*term].order + 1};
        if (v != except && *term == 0)
            *term = variables[v];
        else if (v != except)
            LR_TRY(add_term(all, (uint64_t)*term << 32 | variables[v], longer, term));
    }
    return LINREG_OK;
}

static linreg_status unite(lr_terms *all, uint32_t left, uint32_t right, uint32_t *term) {
    uint32_t a[LR_MOST_ORDER], b[LR_MOST_ORDER], both[2 * LR_MOST_ORDER];
    const size_t in_a = lr_unpack_term(all, left, a), in_b = lr_unpack_term(all, right, b);
    size_t count = 0;
    for (size_t i = 0, j = 0; i < in_a || j < in_b; count++) {
        both[count] = j == in_b || (i < in_a && a[i] < b[j]) ? a[i] : b[j];
        i += i < in_a && a[i] == both[count];
        j += j < in_b && b[j] == both[count];
    }
    if (count > LR_MOST_ORDER)
        return refuse(all, "this makes a term of more than the limit of 16 variables");
    *term = count == in_b ? right : left;
    return count == in_a || count == in_b ? LINREG_OK : lr_pack_term(all, both, count, count, term);
}

/* Moves the terms from `from` to `end` that have no mark down to `to`, marking them. Returns where
   they end. */
static size_t keep_unmarked(lr_terms *all, size_t from, size_t end, size_t to) {
    for (; from < end; from++) {
        lr_term *term = &all->terms[all->stack[from]];
        if (term->mark != all->mark)
            all->stack[to++] = all->stack[from];
        term->mark = all->mark;
    }
    return to;
}

/* Moves the top list down to `to`, without its repeats. */
static void lower(lr_terms *all, size_t list, size_t to) {
    all->mark++;
    all->height = keep_unmarked(all, list, all->height, to);
}

void lr_drop_repeats(lr_terms *all, size_t list) {
    lower(all, list, list);
}

/* Pushes each distinct union of a term from `left` to `left_end` with one of the top list. */
static linreg_status push_products(lr_terms *all, size_t left, size_t left_end, size_t right) {
    const size_t end = all->height;
    LR_TRY(spend(all, (left_end - left) * (end - right)));
    all->mark++;
    for (size_t i = left; i < left_end; i++) {
        for (size_t j = right; j < end; j++) {
            uint32_t term;
            LR_TRY(unite(all, all->stack[i], all->stack[j], &term));
            if (all->terms[term].mark != all->mark)
                LR_TRY(push(all, term));
            all->terms[term].mark = all->mark;
            if (all->height - end > LR_MOST_TERMS)
                return refuse_size(all);
        }
    }
    return LINREG_OK;
}

linreg_status lr_interact(lr_terms *all, size_t left, size_t right) {
    const size_t products = all->height;
    LR_TRY(push_products(all, left, right, right));
    lower(all, products, left);
    return LINREG_OK;
}

linreg_status lr_cross(lr_terms *all, size_t left, size_t right) {
    LR_TRY(spend(all, all->height - left));
    LR_TRY(push_products(all, left, right, right));
    lr_drop_repeats(all, left);
    return LINREG_OK;
}

/* Adds all the variables of one list's terms to each term of another. */
static linreg_status add_variables(lr_terms *all, size_t from, size_t from_end, size_t to,
                                   size_t to_end) {
    uint32_t together = 0;
    LR_TRY(spend(all, from_end - from + to_end - to));
    for (size_t i = from; i < from_end; i++)
        LR_TRY(unite(all, together, all->stack[i], &together));
    for (size_t i = to; i < to_end; i++)
        LR_TRY(unite(all, together, all->stack[i], &all->stack[i]));
    return LINREG_OK;
}

linreg_status lr_within(lr_terms *all, size_t left, size_t right) {
    LR_TRY(add_variables(all, right, all->height, left, right));
    all->height = right;
    return LINREG_OK;
}

linreg_status lr_nest(lr_terms *all, size_t left, size_t right) {
    return add_variables(all, left, right, right, all->height);
}

linreg_status lr_delete(lr_terms *all, size_t left, size_t right) {
    LR_TRY(spend(all, (all->height - left) / 64));
    lr_drop_repeats(all, right);
    all->height = keep_unmarked(all, left, right, left);
    return LINREG_OK;
}

/* A power has at least every choice of that many of the list's lone variables, or fewer. */
static double least_terms(const lr_terms *all, size_t list, size_t power) {
    size_t lone = 0;
    for (size_t i = list; i < all->height; i++)
        lone += all->terms[all->stack[i]].order == 1;
    double choices = 1, total = 0;
    for (size_t k = 0; k < lr_min(power, lone); k++) {
        choices = choices * (double)(lone - k) / (double)(k + 1);
        total += choices;
    }
    return total;
}

linreg_status lr_raise(lr_terms *all, size_t list, size_t power) {
    lr_drop_repeats(all, list);
    if (power > 1 && least_terms(all, list, power) > LR_MOST_TERMS)
        return refuse_size(all);
    const size_t end = all->height;
    for (size_t k = 1; k < power; k++) {
        const size_t products = all->height;
        LR_TRY(push_products(all, list, end, k == 1 ? list : end));
        lower(all, products, k + 1 < power ? end : list);
    }
    return LINREG_OK;
}

/* The operations have R's meaning, with NaN for its NA. */
#include "terms/expression.h"

#include "kernels/cells.h"

static double negate(double a) {
    return -a;
}

static double same(double a) {
    return a;
}

/* pow() gives 1 for NaN^0 and for 1^NaN. */
static double power(double a, double b) {
    return b == 2 ? a * a : isunordered(a, b) ? NAN : pow(a, b);
}

/* The remainder has the divisor's sign. */
static double modulo(double a, double b) {
    const double left = fmod(a, b);
    return left != 0 && (left < 0) != (b < 0) ? left + b : left + 0.0;
}

static double quotient(double a, double b) {
    return isinf(a / b) ? a / b : nearbyint((a - modulo(a, b)) / b);
}

static double log_to_base(double a, double base) {
    return base == 10 ? log10(a) : base == 2 ? log2(a) : log(a) / log(base);
}

/* The nearer of the two candidates as doubles, or in a tie the one with an even last digit. */
static double round_to_digits(double a, double digits) {
    const double unit = pow(10, fabs(nearbyint(digits)));
    const double scaled = digits < 0 ? a / unit : a * unit, below = floor(scaled);
    if (!(fabs(scaled) < 0x1p53))
        return isnan(digits) ? NAN : a;
    const double down = digits < 0 ? below * unit : below / unit;
    const double up = digits < 0 ? ceil(scaled) * unit : ceil(scaled) / unit;
    return a - down < up - a || (a - down == up - a && fmod(below, 2) == 0) ? down : up;
}

static double sign_of(double a) {
    return isnan(a) ? a : (double)((a > 0) - (a < 0));
}

static double least(double a, double b) {
    return a < b || isnan(a) ? a : b;
}

static double greatest(double a, double b) {
    return a > b || isnan(a) ? a : b;
}

static double is_false(double a) {
    return isnan(a) ? a : (double)(a == 0);
}

static double both(double a, double b) {
    return a == 0 || b == 0 ? 0 : isunordered(a, b) ? NAN : 1;
}

static double either(double a, double b) {
    return 1 - both(is_false(a), is_false(b));
}

static double is_missing(double a) {
    return isnan(a) != 0;
}

/* Those with no function of their own are the loops of lr_operate(). */
const lr_operation lr_operations[] = {
    {"+", .count = 2},
    {"-", .count = 2},
    {"*", .count = 2},
    {"/", .count = 2},
    {"ifelse", 3, .tolerates = true, .arguments = {"test", "yes", "no"}},
    {"+", 1, .unary = same},
    {"-", 1, .unary = negate},
    {"^", 2, .binary = power},
    {"%%", 2, .binary = modulo},
    {"%/%", 2, .binary = quotient},
    {"<", 2, .holds = "100", .gives_truth = true},
    {">", 2, .holds = "001", .gives_truth = true},
    {"<=", 2, .holds = "110", .gives_truth = true},
    {">=", 2, .holds = "011", .gives_truth = true},
    {"==", 2, .holds = "010", .gives_truth = true},
    {"!=", 2, .holds = "101", .gives_truth = true},
    {"!", 1, is_false, .gives_truth = true},
    {"&", 2, .binary = both, .gives_truth = true, .tolerates = true},
    {"|", 2, .binary = either, .gives_truth = true, .tolerates = true},
    {"is.na", 1, is_missing, .gives_truth = true, .tolerates = true},
    {"log", 1, log, .lacks = "logarithm"},
    {"log", 2, .binary = log_to_base, .arguments = {"x", "base"}},
    {"log2", 1, log2, .lacks = "logarithm"},
    {"log10", 1, log10, .lacks = "logarithm"},
    {"log1p", 1, .unary = log1p},
    {"exp", 1, .unary = exp},
    {"sqrt", 1, sqrt, .lacks = "square root"},
    {"abs", 1, .unary = fabs},
    {"sign", 1, .unary = sign_of},
    {"sin", 1, .unary = sin},
    {"cos", 1, .unary = cos},
    {"asinh", 1, .unary = asinh},
    {"floor", 1, .unary = floor},
    {"ceiling", 1, .unary = ceil},
    {"round", 1, .unary = nearbyint},
    {"round", 2, .binary = round_to_digits, .arguments = {"x", "digits"}},
    {"pmin", 2, .binary = least},
    {"pmax", 2, .binary = greatest},
    {"as.numeric", 1, .unary = same},
    {0}};

const lr_operation *lr_find_operation(lr_text name, size_t count) {
    for (const lr_operation *operation = lr_operations; operation->name; operation++)
        if (operation->count == count && lr_same_text(name, lr_text_of(operation->name)))
            return operation;
    return NULL;
}

size_t lr_whole_power(const lr_node *nodes, size_t index, size_t *column) {
    const lr_node *node = &nodes[index], *second = &nodes[node->operands[1]];
    const int symbol = node->operation ? node->operation->name[0] : 0;
    *column = node->column;
    if (symbol != '^' && symbol != '*')
        return node->kind == LR_NODE_COLUMN && !node->is_truth;
    size_t other;
    const size_t left = lr_whole_power(nodes, node->operands[0], column),
                 right = lr_whole_power(nodes, node->operands[1], &other);
    double power = 0;
    if (symbol == '^' && second->kind == LR_NODE_CONSTANT && second->value == floor(second->value))
        power = (double)left * second->value;
    if (symbol == '*' && left > 0 && right > 0 && other == *column)
        power = (double)(left + right);
    return power >= 1 && power <= LR_MOST_DEGREE ? (size_t)power : 0;
}

void lr_operate(const lr_operation *operation, const double *const operands[3], size_t count,
                double *out) {
    const double *a = operands[0], *b = operands[1];
    if (operation->unary)
        for (size_t i = 0; i < count; i++)
            out[i] = operation->unary(a[i]);
    else if (operation->binary)
        for (size_t i = 0; i < count; i++)
            out[i] = operation->binary(a[i], b[i]);
    else if (operation->holds)
        for (size_t i = 0; i < count; i++)
            out[i] = isunordered(a[i], b[i])
                         ? NAN
                         : (double)(operation->holds[(a[i] >= b[i]) + (a[i] > b[i])] == '1');
    else if (operation->count == 2)
        lr_cell_kernels()->arithmetic(operation->name[0], a, b, count, out);
    else
        for (size_t i = 0; i < count; i++)
            out[i] = isnan(a[i]) ? NAN : a[i] != 0 ? b[i] : operands[2][i];
}

/* A part's categories choose, in each row, which of its features are not 0. Its numbers give their
   values: every product of one feature of each, in double-double. */
#include "rows/expand.h"

#include "kernels/precise.h"
#include "rows/variables.h"

typedef struct {
    const double *high, *low;
} numbers;

typedef struct {
    const lr_dataset *data;
    const lr_design_part *part;
    size_t first;
    lr_mat room;
    lr_product_sink sink;
    void *context;
} multiplication;

/* A variable's columns of room. */
enum {
    CELLS,
    SPARE, /* their low parts, or what a basis keeps */
    FEATURE,
    PRODUCT,
    PRODUCT_LOW
};

static double *room_of(const multiplication *job, size_t v, size_t which) {
    return lr_col(job->room, LR_COLUMNS_A_VARIABLE * v + which);
}

static numbers multiply(const multiplication *job, size_t v, numbers a, numbers b) {
    if (!a.high)
        return b;
    double *high = room_of(job, v, PRODUCT), *low = room_of(job, v, PRODUCT_LOW);
    lr_precise_kernels()->multiply(a.high, a.low, b.high, b.low, 0,
                                   lr_round_up(job->room.rows, LR_PAD), high, low);
    return (numbers){high, low};
}

static void read_variable(const multiplication *job, size_t v, lr_variable variable) {
    const size_t count = job->room.rows;
    if (lr_origin_of(&job->data->design, variable) != 0)
        lr_read_numbers(job->data, variable, job->first, count, room_of(job, v, CELLS),
                        room_of(job, v, SPARE));
    else
        lr_view_read_column(&job->data->x, variable.column, job->first, count,
                            room_of(job, v, CELLS));
    for (size_t i = count; i < lr_round_up(count, LR_PAD); i++)
        room_of(job, v, CELLS)[i] = room_of(job, v, SPARE)[i] = room_of(job, v, FEATURE)[i] = 0;
}

/* Hands over `product` times each choice of features of the variables before the v-th, which span
   so many of the part's features. `again` says that those variables have been through this
   before. */
static void multiply_from(const multiplication *job, size_t v, numbers product, size_t feature,
                          size_t span, bool again) {
    if (v-- == 0) {
        job->sink(job->context, product.high, product.low, feature);
        return;
    }
    const lr_design *design = &job->data->design;
    const lr_variable variable = lr_part_variable(design, job->part, v);
    const size_t stride = span / variable.count;
    double *cells = room_of(job, v, CELLS), *spare = room_of(job, v, SPARE);
    if (variable.coding == LR_LEVELS) {
        multiply_from(job, v, product, feature, stride, again);
    } else if (variable.coding == LR_BASIS) {
        const lr_derived *derived = lr_derived_of(design, variable.column);
        const numbers own = {room_of(job, v, FEATURE), NULL};
        if (again) /* the basis may have changed its cells */
            read_variable(job, v, variable);
        for (size_t k = 0; k < variable.count; k++) {
            derived->basis->feature(derived, k, cells, spare, job->room.rows,
                                    room_of(job, v, FEATURE));
            multiply_from(job, v, multiply(job, v, product, own), feature + k * stride, stride,
                          again || k > 0);
        }
    } else {
        const numbers base = {cells, lr_origin_of(design, variable) != 0 ? spare : NULL};
        for (size_t power = 1; power < variable.first + variable.count; power++) {
            product = multiply(job, v, product, base);
            if (power >= variable.first)
                multiply_from(job, v, product, feature + (power - variable.first) * stride, stride,
                              again || power > variable.first);
        }
    }
}

/* Sums are quicker than tests: 0 times a cell is NaN unless that is finite. */
static bool check_cells(const double *cells, size_t count, bool *lacking) {
    double sums[LR_PAD] = {0}, sum = 0;
    for (size_t first = 0; first < count; first += LR_PAD)
        for (size_t lane = 0; lane < LR_PAD; lane++)
            sums[lane] += 0 * cells[first + lane];
    for (size_t lane = 0; lane < LR_PAD; lane++)
        sum += sums[lane];
    for (size_t i = 0; isnan(sum) && i < count; i++)
        lacking[i] |= !isfinite(cells[i]);
    return !isnan(sum);
}

bool lr_multiply_out(const lr_dataset *data, const lr_design_part *part, size_t first, lr_mat room,
                     bool *lacking, lr_product_sink sink, void *context) {
    const multiplication job = {data, part, first, room, sink, context};
    bool sound = true;
    for (size_t v = 0; v < part->order; v++) {
        const lr_variable variable = lr_part_variable(&data->design, part, v);
        if (variable.coding == LR_LEVELS)
            continue;
        read_variable(&job, v, variable);
        if (part->order > 1 || variable.column >= data->design.columns)
            sound &= check_cells(room_of(&job, v, CELLS), room.rows, lacking);
    }
    if (part->count > 0)
        multiply_from(&job, part->order, (numbers){NULL, NULL}, part->first, part->count, false);
    return sound;
}

/* A part's categories choose, in each row, which of its features are not 0. Its numbers give their
   values: every product of one power of each, in double-double. */
#include "rows/expand.h"

#include "rows/entries.h"

/* The scratch holds the rows' places and which are spoilt, and then four columns for each variable.
 */
enum {
    SHARED_COLUMNS = 2,
    COLUMNS_A_VARIABLE = 4
};

typedef struct {
    double *high, *low;
} numbers;

typedef struct {
    lr_block *block;
    const lr_frame *frame;
    uint32_t *places; /* NULL for a part with no category */
    bool *spoilt;
    size_t count; /* of the part's variables that are numbers */
    struct {
        lr_variable variable;
        size_t stride; /* features from one of its powers to the next */
        numbers base, product;
    } factors[LR_MOST_ORDER];
} expansion;

size_t lr_expansion_room(const lr_design *design) {
    const size_t order =
        design->table && design->parts ? design->table[design->parts - 1].order : 1;
    return SHARED_COLUMNS + COLUMNS_A_VARIABLE * order; /* the parts are in rising order */
}

static void add_number(expansion *job, const lr_dataset *data, lr_variable variable,
                       size_t stride) {
    const lr_block *block = job->block;
    const lr_mat room =
        lr_cols(block->scratch, SHARED_COLUMNS + COLUMNS_A_VARIABLE * job->count, 4);
    lr_read_numbers(data, variable, block->first, block->count, lr_col(room, 0), lr_col(room, 1));
    job->factors[job->count].variable = variable;
    job->factors[job->count].stride = stride;
    job->factors[job->count].base = (numbers){lr_col(room, 0), lr_col(room, 1)};
    job->factors[job->count++].product = (numbers){lr_col(room, 2), lr_col(room, 3)};
}

/* Writes a product as the feature, or in each row as the one that its levels choose. Without
   numbers the product is 1. */
static void store(const expansion *job, numbers product, size_t feature) {
    const lr_block *block = job->block;
    const double *scales = job->frame->scales, *shifts = job->frame->shifts;
    if (!job->places) {
        lr_kernels()->copy(product.high, false, block->count, scales[feature], shifts[feature],
                           lr_col(block->values, feature));
        if (block->low.values)
            lr_kernels()->copy(product.low, false, block->count, scales[feature], 0,
                               lr_col(block->low, feature));
        return;
    }
    for (size_t i = 0; i < block->count; i++) {
        if (job->places[i] == LR_NO_PLACE)
            continue;
        const size_t j = feature + job->places[i];
        lr_col(block->values, j)[i] = (product.high ? product.high[i] : 1) * scales[j] - shifts[j];
        if (block->low.values && product.low)
            lr_col(block->low, j)[i] = product.low[i] * scales[j];
    }
}

static numbers multiply(numbers a, numbers b, size_t count, numbers to) {
    for (size_t i = 0; i < count; i++) {
        const lr_dd product =
            lr_dd_multiply((lr_dd){a.high[i], a.low[i]}, (lr_dd){b.high[i], b.low[i]});
        to.high[i] = product.hi;
        to.low[i] = product.lo;
    }
    return to;
}

/* Stores `product` times each choice of powers of the numbers from the k-th on. */
static void multiply_out(const expansion *job, size_t k, numbers product, size_t feature) {
    if (k == job->count) {
        store(job, product, feature);
        return;
    }
    const lr_variable variable = job->factors[k].variable;
    const numbers base = job->factors[k].base;
    for (size_t power = 1; power < variable.first + variable.count; power++) {
        product = product.high ? multiply(product, base, job->block->count, job->factors[k].product)
                               : base;
        if (power >= variable.first)
            multiply_out(job, k + 1, product,
                         feature + (power - variable.first) * job->factors[k].stride);
    }
}

/* Makes NaN of the rows that have no level, or a bad number in a product or a function. */
static bool spoil_rows(const expansion *job, const lr_design_part *part) {
    const lr_block *block = job->block;
    bool known = true;
    for (size_t i = 0; i < block->count; i++) {
        bool spoilt = job->spoilt[i];
        for (size_t k = 0; k < job->count; k++)
            spoilt |= !isfinite(job->factors[k].base.high[i]);
        if (!spoilt)
            continue;
        known &= block->weights && block->weights[i] == 0;
        for (size_t j = part->first; j < part->first + part->count; j++)
            lr_col(block->values, j)[i] = NAN;
    }
    return known;
}

static bool expand_part(lr_block *block, const lr_dataset *data, const lr_frame *frame,
                        const lr_design_part *part) {
    expansion job;
    job.block = block;
    job.frame = frame;
    job.places = lr_part_has_levels(&data->design, part) ? (uint32_t *)block->scratch.values : NULL;
    job.spoilt = memset(lr_col(block->scratch, 1), false, block->count);
    job.count = 0;
    if (job.places)
        lr_read_places(data, part, block->first, block->count, job.places, job.spoilt);
    for (size_t v = 0, stride = 1; v < part->order; v++) {
        const lr_variable variable = lr_part_variable(&data->design, part, v);
        if (variable.coding != LR_LEVELS)
            add_number(&job, data, variable, stride);
        stride *= variable.count;
    }
    for (size_t j = part->first; job.places && j < part->first + part->count; j++)
        lr_kernels()->fill(0 - frame->shifts[j], lr_col(block->values, j), block->count);
    if (job.places && block->low.values)
        lr_mat_clear(lr_cols(block->low, part->first, part->count));
    multiply_out(&job, 0, (numbers){NULL, NULL}, part->first);
    const bool shows_itself =
        part->order == 1 && lr_part_variable(&data->design, part, 0).coding == LR_POWERS;
    return shows_itself || spoil_rows(&job, part);
}

/* Columns that are features as they stand, and that follow each other in both. */
typedef struct {
    size_t column, feature, count;
} stretch;

static void read_stretch(lr_block *block, const lr_dataset *data, const lr_frame *frame,
                         stretch run) {
    lr_view_read_columns(&data->x, block->first, run.column, frame->scales + run.feature,
                         frame->shifts + run.feature,
                         lr_part(block->values, 0, run.feature, block->count, run.count));
    if (block->low.values)
        lr_mat_clear(lr_cols(block->low, run.feature, run.count));
}

bool lr_expand(lr_block *block, const lr_dataset *data, const lr_frame *frame) {
    const lr_design *design = &data->design;
    bool known = true;
    stretch run = {0};
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        const lr_variable variable = lr_part_variable(design, &part, 0);
        if (!lr_part_is_column(design, &part)) {
            known &= expand_part(block, data, frame, &part);
        } else if (variable.column == run.column + run.count &&
                   part.first == run.feature + run.count) {
            run.count++;
        } else {
            read_stretch(block, data, frame, run);
            run = (stretch){variable.column, part.first, 1};
        }
    }
    read_stretch(block, data, frame, run);
    return known;
}

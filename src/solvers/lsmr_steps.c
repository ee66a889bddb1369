#include "solvers/lsmr_steps.h"

lr_lsmr_run lr_take_lsmr_run(lr_arena *arena, const lr_search *search) {
    lr_lsmr_run run = {.search = search, .least_eigenvalue = 1};
    run.u = lr_take(arena, search->op->rows.rows, sizeof(double));
    run.u_ridge = lr_take(arena, search->features, sizeof(double));
    run.v = lr_take(arena, search->features, sizeof(double));
    run.along = lr_take(arena, search->features, sizeof(double));
    run.h = lr_take(arena, search->features, sizeof(double));
    run.h_bar = lr_take(arena, search->features, sizeof(double));
    return run;
}

static double inverse_or_zero(double value) {
    return value > 0 ? 1 / value : 0;
}

static void reorthogonalise(lr_lsmr_run *r) {
    const lr_kernel_set *kernels = lr_kernels();
    const size_t features = r->search->features;
    double taken = 0;
    for (size_t k = 0; k < r->kept && lr_pulse_add(&r->search->op->pulse, 2 * features); k++) {
        const double share = kernels->dot(lr_col(r->basis, k), r->v, features);
        kernels->axpy(-share, lr_col(r->basis, k), r->v, features);
        taken += share * share;
    }
    r->is_exhausted = taken > 0 && taken > kernels->dot(r->v, r->v, features);
}

/* The second half of a step of the bidiagonalisation. From u's squared length, and its product with
   the matrix before the units, this finds beta, alpha and v. */
static void find_v(lr_lsmr_run *r, double squares, const double *product) {
    const size_t features = r->search->features;
    const double beta = r->beta = sqrt(squares), per_beta = inverse_or_zero(beta);
    for (size_t j = 0; j < features; j++)
        r->v[j] = -r->units[j] * product[j] * per_beta - beta * r->v[j];
    reorthogonalise(r);
    r->alpha = sqrt(lr_kernels()->dot(r->v, r->v, features));
    const double per_alpha = inverse_or_zero(r->alpha);
    for (size_t j = 0; j < features; j++) {
        r->v[j] *= per_alpha;
        r->along[j] = r->units[j] * r->v[j];
    }
    if (r->kept < r->basis.cols)
        memcpy(lr_col(r->basis, r->kept++), r->v, features * sizeof(double));
}

/* A step of Golub and Kahan's bidiagonalisation, in one pass over the rows. */
static void bidiagonalise(lr_lsmr_run *r, double *product) {
    lr_operator *op = r->search->op;
    const double *ridges = r->search->ridges, keep = -r->alpha / r->beta;
    double squares = lr_multiply_sparse(
        &op->multiplier, (lr_sparse_product){r->along, keep, r->u, r->u, product}, &op->pulse);
    for (size_t j = 0; j < r->search->features; j++) {
        r->u_ridge[j] = keep * r->u_ridge[j] - r->along[j];
        product[j] += ridges[j] * r->u_ridge[j];
        squares += ridges[j] * r->u_ridge[j] * r->u_ridge[j];
    }
    find_v(r, squares, product);
}

static bool is_zero(const double *w, size_t count) {
    for (size_t j = 0; j < count; j++)
        if (w[j] != 0)
            return false;
    return true;
}

void lr_lsmr_evaluate(lr_lsmr_run *run, lr_search_point *point) {
    lr_operator *op = run->search->op;
    const double *b = point->target == LR_NO_TARGET ? NULL : lr_col(op->targets, point->target);
    if (b && is_zero(point->w, run->search->features)) { /* the operator has this product already */
        memcpy(run->u, b, op->rows.rows * sizeof(double));
        memcpy(point->gradient, lr_col(op->at_zero, point->target), op->rows.cols * sizeof(double));
        point->loss = point->squares = lr_kernels()->dot(b, b, op->rows.rows);
        return;
    }
    point->squares = lr_multiply_sparse(
        &op->multiplier, (lr_sparse_product){point->w, 1, b, run->u, point->gradient}, &op->pulse);
    lr_add_ridge(run->search, point);
}

/* As u holds the residual negated, the correction comes out negated too. */
void lr_lsmr_start(lr_lsmr_run *run, const double *units, const lr_search_point *point) {
    const size_t features = run->search->features;
    for (size_t j = 0; j < features; j++) {
        run->u_ridge[j] = -point->w[j];
        run->v[j] = run->h_bar[j] = 0;
    }
    run->units = units;
    run->kept = 0;
    find_v(run, point->loss, point->gradient);
    memcpy(run->h, run->along, features * sizeof(double));
    run->alpha_bar = run->alpha;
    run->zeta_bar = run->alpha * run->beta;
    run->rho = run->rho_bar = run->c_bar = 1;
    run->s_bar = 0;
    run->for_residual = (lr_lsmr_residual){.beta_dot_dot = run->beta, .rho_dot = 1};
    run->residual = run->beta;
}

/* A third rotation gives the residual's length. c and s are the first rotation's. */
static void update_residual(lr_lsmr_run *r, double c, double s, double theta_bar, double zeta) {
    lr_lsmr_residual *t = &r->for_residual;
    const double rho_tilde = hypot(t->rho_dot, theta_bar);
    const double c_tilde = t->rho_dot / rho_tilde, s_tilde = theta_bar / rho_tilde;
    const double tau_tilde = (t->zeta - t->theta_tilde * t->tau_tilde) / rho_tilde;
    t->beta_dot = c_tilde * c * t->beta_dot_dot - s_tilde * t->beta_dot;
    t->beta_dot_dot *= -s;
    t->tau_tilde = tau_tilde;
    t->theta_tilde = s_tilde * r->rho_bar;
    t->rho_dot = c_tilde * r->rho_bar;
    t->zeta = zeta;
    const double tau_dot = (zeta - t->theta_tilde * tau_tilde) / t->rho_dot;
    r->residual = hypot(t->beta_dot - tau_dot, t->beta_dot_dot);
}

/* Two plane rotations turn the bidiagonal's new column into a move of w. */
void lr_lsmr_step(lr_lsmr_run *run, double *w, double *scratch) {
    if (run->zeta_bar == 0)
        return;
    bidiagonalise(run, scratch);
    const double rho = hypot(run->alpha_bar, run->beta);
    const double c = run->alpha_bar / rho, s = run->beta / rho;
    const double theta = s * run->alpha, theta_bar = run->s_bar * rho;
    const double rho_bar = hypot(run->c_bar * rho, theta);
    const double keep_bar = theta_bar * rho / (run->rho * run->rho_bar), keep = theta / rho;
    run->alpha_bar = c * run->alpha;
    run->c_bar *= rho / rho_bar;
    run->s_bar = theta / rho_bar;
    run->rho = rho;
    run->rho_bar = rho_bar;
    const double zeta = run->c_bar * run->zeta_bar, step = zeta / (rho * rho_bar);
    run->zeta_bar *= -run->s_bar;
    update_residual(run, c, s, theta_bar, zeta);
    const double *lengths = run->search->op->lengths;
    for (size_t j = 0; j < run->search->features; j++) {
        run->h_bar[j] = run->h[j] - keep_bar * run->h_bar[j];
        scratch[j] = run->h_bar[j] * lengths[j];
        w[j] -= step * run->h_bar[j];
        run->h[j] = run->along[j] - keep * run->h[j];
    }
    /* The Hessian takes h_bar to a vector of length rho rho_bar. */
    const double length = sqrt(lr_kernels()->dot(scratch, scratch, run->search->features));
    run->least_eigenvalue = fmin(run->least_eigenvalue, rho * rho_bar / length);
}

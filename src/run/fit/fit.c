/* A fit in memory, from the caller's views. pipeline.c has its steps. */
#include "run/fit/fit.h"

#include "base/crew.h"
#include "run/fit/lost_powers.h"
#include "run/fit/origins.h"

#include <linreg/fit.h>

/* Of dependent powers, the shortest solution is promised in the caller's terms, unless rounding
   would cost those a rank or their digits. */
linreg_status lr_fit_from_origins(lr_arena *arena, lr_training *training, linreg_model **model) {
    LR_TRY(lr_choose_origins(arena, training));
    LR_TRY(lr_check_fitted_powers(arena, training, lr_fit(arena, training, model), model));
    if (!lr_has_dependent_powers(&training->problem.design, (*model)->states))
        return LINREG_OK;
    lr_training plain = *training;
    linreg_model *other;
    plain.problem.design.origins = plain.data.design.origins = NULL;
    const linreg_status status = lr_fit(arena, &plain, &other);
    if (status != LINREG_OK)
        return lr_keep_model_if(status, model);
    const bool is_sound = other->rank >= (*model)->rank && !lr_curves_cancel(other);
    linreg_model_free(is_sound ? *model : other);
    if (is_sound) {
        *model = other;
        training->problem.design.origins = training->data.design.origins = NULL;
    }
    return LINREG_OK;
}

static linreg_status fit(const linreg_matrix *x, const linreg_matrix *y,
                         const linreg_matrix *weights, const linreg_options *options,
                         linreg_model **model) {
    LR_REQUIRE(model);
    *model = NULL;
    LR_KEEP_THREADS();
    LR_ARENA(arena);
    lr_training training;
    LR_TRY(lr_open_training_for(arena, options, x, y, weights, true, &training));
    return lr_fit_from_origins(arena, &training, model);
}

linreg_status linreg_fit(linreg_matrix x, linreg_matrix y, const linreg_options *options,
                         linreg_model **model) {
    LR_HOLD_FLOATS();
    return fit(&x, &y, NULL, options, model);
}

linreg_status linreg_fit_weighted(linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                  const linreg_options *options, linreg_model **model) {
    LR_HOLD_FLOATS();
    return fit(&x, &y, &weights, options, model);
}

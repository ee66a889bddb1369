/* The sections on penalised and sparse fits. */
#include "choices.h"
#include "contenders.h"
#include "sections.h"

void bench_penalties(void) {
    table results = {.title = "Penalties",
                     .contenders = {&ours, &scikit_learn, &scikit_learn_gram},
                     .judge = objective};
    const shape size = {100000, 200};
    for (layout order = ROW_MAJOR; order <= COL_MAJOR; order++)
        if (wants_data(size, order)) {
            problem data = dense_problem(size, order, FEW_EFFECTS);
            data.lasso = 0.1;
            race(&results, "lasso", data);
        }
    finish(&results);
}

void bench_sparse(void) {
    table results = {.title = "A wide sparse fit",
                     .contenders = {&ours, &scikit_learn},
                     .memory = true,
                     .judge = objective};
    race(&results, "20 entries a row", sparse_problem((shape){1000000, 100000}, 20));
    finish(&results);
}

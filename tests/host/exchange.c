/* Usage: exchange save PATH | exchange load PATH
   Carries a model from one system or release to another. It keeps to the calls of 1.0. */
#include <linreg.h>

#include <stdio.h>
#include <string.h>

static const double x[] = {0, 1, 2, 3}, y[] = {1, 3, 2, 5};

static linreg_status save(const char *path, linreg_model **model) {
    const linreg_status status = linreg_fit(linreg_vector(x, 4), linreg_vector(y, 4), NULL, model);
    return status ? status : linreg_model_save(*model, path);
}

int main(int count, char **words) {
    if (count != 3)
        return 2;
    linreg_model *model;
    double predicted[4];
    char summary[4096];
    if ((strcmp(words[1], "save") == 0 ? save : linreg_model_load)(words[2], &model) ||
        linreg_predict(model, linreg_vector(x, 4), predicted, 4) ||
        linreg_model_summary(model, 0, summary, sizeof summary, NULL)) {
        puts(linreg_last_error());
        return 1;
    }
    printf("%.12g %.12g %.12g %.12g\n", predicted[0], predicted[1], predicted[2], predicted[3]);
    linreg_model_free(model);
    return 0;
}

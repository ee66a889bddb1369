/* Usage: save_new PATH
   Saves a model that needs version 2 of the file. */
#include <linreg.h>

int main(int count, char **words) {
    const double x[] = {0, 1, 2, 3}, y[] = {1, 3, 2, 5};
    linreg_options *options = NULL;
    linreg_model *model = NULL;
    const int failed = count != 2 || linreg_options_new(&options) ||
                       linreg_options_set_covariance(options, LINREG_COVARIANCE_HC3) ||
                       linreg_fit(linreg_vector(x, 4), linreg_vector(y, 4), options, &model) ||
                       linreg_model_save(model, words[1]);
    linreg_model_free(model);
    linreg_options_free(options);
    return failed;
}

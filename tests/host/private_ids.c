/* Usage: private_ids fit|load
   Fits a model and a stream whose table has addresses, or loads them. It prints their figures,
   and saves them. The greatest x has the bytes of "PRIVATE". */
#include <linreg.h>
#include <stdio.h>
#include <string.h>

static int fit(linreg_model **model, linreg_stream **stream) {
    const char *const addresses[] = {"a@example.org", "b@example.org", "c@example.org"};
    double cells[6][2] = {{0, 0}, {1, 0}, {2, 1}, {3, 1}, {4, 2}, {0, 2}};
    memcpy(&cells[5][0], (const char[8]){'P', 'R', 'I', 'V', 'A', 'T', 'E', 0x40}, sizeof(double));
    const linreg_matrix x = linreg_row_major(cells[0], 6, 2);
    const linreg_matrix y = linreg_vector((const double[]){1, 3, 2, 5, 4, 40}, 6);
    linreg_options *options = NULL;
    const int failed =
        linreg_options_new(&options) || linreg_options_add_numeric(options, "x", 1) ||
        linreg_options_add_category(options, "address", addresses, 3) ||
        linreg_options_set_formula(options, "x") || linreg_stream_new(2, 1, options, stream) ||
        linreg_stream_add(*stream, x, y, linreg_none()) ||
        linreg_options_add_cluster(options, "address") ||
        linreg_options_set_covariance(options, LINREG_COVARIANCE_CLUSTER) ||
        linreg_fit(x, y, options, model);
    linreg_options_free(options);
    return failed;
}

static int print(const linreg_model *model) {
    double p[2] = {0};
    const linreg_status status = linreg_model_term_stats(model, 0, LINREG_TERM_P_VALUE, p, 2);
    printf("%s %.10g %.10g %.10g\n", linreg_model_term_name(model, 1),
           linreg_model_intercept(model, 0), p[0], p[1]);
    return status != LINREG_OK;
}

int main(int count, char **words) {
    linreg_model *model = NULL, *streamed = NULL;
    linreg_stream *stream = NULL;
    const int failed =
        count != 2 ||
        (strcmp(words[1], "fit") == 0 ? fit(&model, &stream)
                                      : linreg_model_load("model.linreg", &model) ||
                                            linreg_stream_load("stream.linreg", NULL, &stream)) ||
        linreg_stream_fit(stream, &streamed) || print(model) || print(streamed) ||
        linreg_model_save(model, "model.linreg") || linreg_stream_save(stream, "stream.linreg");
    if (failed)
        fprintf(stderr, "%s\n", linreg_last_error());
    linreg_model_free(model);
    linreg_model_free(streamed);
    linreg_stream_free(stream);
    return failed;
}

/* Fuzzes both loaders, from the fixtures. fuzz_calls.c also spoils the files of the models that it
   fits, which reaches every section. */
#include "false_files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    load_false_file(data, length);
    return 0;
}

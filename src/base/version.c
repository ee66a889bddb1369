#include <linreg/version.h>

const char *linreg_version(void) {
    return LINREG_VERSION;
}

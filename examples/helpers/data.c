#include "data.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *data_path(const char *name) {
    static char path[8192];
    const char *folder = getenv("LINREG_DATA_DIR");
    if (folder && *folder) {
        snprintf(path, sizeof path, "%s/%s", folder, name);
        if (access(path, R_OK) == 0)
            return path;
        fprintf(stderr, "Can't read %s: %s.\n", path, strerror(errno));
    } else {
        fprintf(stderr, "Set LINREG_DATA_DIR to a folder that holds %s.\n", name);
    }
    fprintf(stderr, "examples/README.md says where to get the file.\n");
    exit(EXIT_FAILURE);
}

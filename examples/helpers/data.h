/* Finds the public data that examples/README.md lists. */
#ifndef EXAMPLES_DATA_H
#define EXAMPLES_DATA_H

/* The path of a readable file under LINREG_DATA_DIR, good until the next call. If there is none, it
 * says how to get the file, and exits. */
const char *data_path(const char *name);

#endif

/* A line on stderr for a long job. */
#ifndef EXAMPLES_PROGRESS_H
#define EXAMPLES_PROGRESS_H

/* Shows how far the job is, if stderr is a terminal. A fraction of 1 wipes the line. */
void show_progress(const char *job, double fraction);

#endif

/* A file's body is tagged sections. The first, CORE, has what every model or stream has, and was
   the whole body in version 1. */
#ifndef LR_SECTION_H
#define LR_SECTION_H

#include "io/bytes.h"
#include "terms/problem.h"

/* The object is an lr_problem, a model or a stream's own, by the list that the section is in. */
typedef struct {
    char tag[5];   /* four capitals */
    bool required; /* a reader that doesn't know it would give wrong figures, and so must stop */
    bool (*present)(const void *object);
    void (*put)(lr_writer *out, const void *object);
    /* It must check all that it reads, and read every byte. A problem's section is read before the
       design is completed, and borrows from the arena and the bytes. */
    linreg_status (*get)(lr_arena *arena, lr_reader *in, void *object);
} lr_section;

/* Lists end with NULL. This one is shared by models and streams. */
typedef const lr_section *const *lr_sections;
extern const lr_section *const lr_problem_sections[];

/* Writes a body: the core, and the sections that the problem and the object have. */
void lr_put_body(lr_writer *out, void (*put_core)(lr_writer *out, const void *object),
                 const lr_problem *problem, lr_sections own, const void *object);

/* Turns a reader of a body of any version into a reader of its core. It refuses the file as too
   new if a required section is neither a problem's nor in `own`. */
linreg_status lr_open_core(lr_reader *in, lr_sections own);

bool lr_has_section(const lr_reader *core, const lr_section *section);

/* Reads those of the listed sections that the core's file has, in the list's order. */
linreg_status lr_get_sections(lr_arena *arena, const lr_reader *core, lr_sections list,
                              void *object);

#endif

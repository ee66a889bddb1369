#include "io/section.h"

#include "io/covariance_section.h"
#include "io/origins_section.h"
#include "io/penalty_section.h"
#include "io/robust_section.h"
#include "io/table_sections.h"

#include <string.h>

const lr_section *const lr_problem_sections[] = {&lr_targets_section,
                                                 &lr_roles_section,
                                                 &lr_missing_section,
                                                 &lr_indexes_section,
                                                 &lr_learnt_section,
                                                 &lr_formula_section,
                                                 &lr_origins_section,
                                                 &lr_covariance_section,
                                                 &lr_loss_section,
                                                 &lr_constraints_section,
                                                 &lr_comment_section,
                                                 &lr_penalty_section,
                                                 NULL};

enum {
    TAG_BYTES = 4,
    FLAG_BYTES = 4
};

static const char core_tag[] = "CORE";

static void put_section(lr_writer *out, const lr_section *section, const void *object) {
    lr_put_bytes(out, section->tag, TAG_BYTES);
    lr_put_bytes(out, (const unsigned char[FLAG_BYTES]){section->required}, FLAG_BYTES);
    lr_writer length = *out;
    lr_put_count(out, 0);
    const size_t start = out->length;
    section->put(out, object);
    lr_put_count(&length, out->length - start);
}

static void put_sections(lr_writer *out, lr_sections list, const void *object) {
    for (; *list; list++)
        if ((*list)->present(object))
            put_section(out, *list, object);
}

void lr_put_body(lr_writer *out, void (*put_core)(lr_writer *out, const void *object),
                 const lr_problem *problem, lr_sections own, const void *object) {

    lr_section core = {.required = true, .put = put_core};
    memcpy(core.tag, core_tag, sizeof core_tag);
    put_section(out, &core, object);
    put_sections(out, lr_problem_sections, problem);
    put_sections(out, own, object);
}

typedef struct {
    const char *tag;
    bool required;
    lr_reader contents;
} stored_section;

/* Steps over the next section. False at the end, or if the reader has failed. */
static bool next_section(lr_reader *in, stored_section *section) {
    const unsigned char *head = in->left > 0 ? lr_get_bytes(in, TAG_BYTES + FLAG_BYTES) : NULL;
    if (!head)
        return false;
    for (size_t i = 0; i < TAG_BYTES; i++)
        lr_expect(in, "tag of a section", head[i] >= 'A' && head[i] <= 'Z');
    const size_t length = lr_get_count(in, "length of a section", in->left);
    const unsigned char *contents = lr_get_bytes(in, length);
    *section = (stored_section){(const char *)head, head[TAG_BYTES] & 1, *in};
    section->contents.next = contents;
    section->contents.left = length;
    return in->status == LINREG_OK;
}

static bool has_tag(const stored_section *section, const char *tag) {
    return memcmp(section->tag, tag, TAG_BYTES) == 0;
}

static bool is_listed(const stored_section *section, lr_sections list) {
    while (*list && !has_tag(section, (*list)->tag))
        list++;
    return *list != NULL;
}

linreg_status lr_open_core(lr_reader *in, lr_sections own) {
    if (in->version == 1)
        return LINREG_OK;
    stored_section core, section;
    const bool found = next_section(in, &core) && has_tag(&core, core_tag);
    lr_expect(in, "first section", found);
    if (!found)
        return LINREG_ERROR_BAD_FILE;
    core.contents.sections = in->next;
    core.contents.section_bytes = in->left;
    while (next_section(in, &section))
        if (section.required && !is_listed(&section, lr_problem_sections) &&
            !is_listed(&section, own))
            return LR_FAIL(LINREG_ERROR_BAD_FILE,
                           "%s is too new: it has a section %.4s, which needs a newer liblinreg",
                           in->source, section.tag);
    LR_TRY(in->status);
    *in = core.contents;
    return LINREG_OK;
}

static linreg_status get_section(lr_arena *arena, lr_reader in, const lr_section *wanted,
                                 void *object) {
    stored_section section;
    for (bool seen = false; next_section(&in, &section);) {
        if (!has_tag(&section, wanted->tag))
            continue;
        lr_expect(&in, "list of sections", !seen);
        LR_TRY(in.status);
        seen = true;
        LR_TRY(wanted->get(arena, &section.contents, object));
        LR_TRY(lr_close_envelope(&section.contents));
    }
    return in.status;
}

static lr_reader sections_of(const lr_reader *core) {
    lr_reader in = *core;
    in.next = core->sections;
    in.left = core->section_bytes;
    return in;
}

bool lr_has_section(const lr_reader *core, const lr_section *section) {
    lr_reader in = sections_of(core);
    for (stored_section stored; next_section(&in, &stored);)
        if (has_tag(&stored, section->tag))
            return true;
    return false;
}

linreg_status lr_get_sections(lr_arena *arena, const lr_reader *core, lr_sections list,
                              void *object) {
    for (; *list; list++)
        LR_TRY(get_section(arena, sections_of(core), *list, object));
    return core->status;
}

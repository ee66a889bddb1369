#include "io/envelope.h"

#include "base/os/files.h"

#include <inttypes.h>
#include <string.h>

#define REFUSE(...) LR_FAIL(LINREG_ERROR_BAD_FILE, __VA_ARGS__)

static const unsigned char signature[8] = {0x89, 'L', 'I', 'N', 'R', 'E', 'G', '\n'};

enum {
    NEWEST_VERSION = 3,
    WORD_BYTES = 4, /* of a version, a kind, a tag and a section's flags */
    FIRST_READ = 4096
};

/* The sections that this release knows. A reader that skipped one of the first list would give
   wrong figures, so they are marked as required. */
static const char required_tags[] = "CORE TARG ROLE BLNK MISS INDX LERN FORM ORIG COVA LOSS CONS "
                                    "PENF TERM FIXD FADE SCAL REST SAND";
static const char optional_tags[] = "NOTE SKIP WHOL INST GAPS";

static bool is_listed(const char *tag, const char *list) {
    return strstr(list, (char[]){tag[0], tag[1], tag[2], tag[3], '\0'}) != NULL;
}

uint32_t lr_checksum(const unsigned char *bytes, size_t length) {
    uint32_t table[256];
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (int bit = 0; bit < 8; bit++)
            remainder = (remainder >> 1) ^ ((remainder & 1) * 0xedb88320U);
        table[byte] = remainder;
    }
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < length; i++)
        crc = (crc >> 8) ^ table[(crc ^ bytes[i]) & 0xff];
    return ~crc;
}

typedef struct {
    uint64_t kind, length;
} header;

static header code_header(lr_file *file, header head) {
    lr_code_bytes(file, signature, sizeof signature);
    file->version = lr_code_integer(file, file->version, WORD_BYTES);
    head.kind = lr_code_integer(file, head.kind, WORD_BYTES);
    head.length = lr_code_integer(file, head.length, LR_FIELD_BYTES);
    return head;
}

typedef struct {
    const char *tag;
    bool required;
    lr_file contents;
} stored_section;

/* Steps over the next section. False at the end, or if the load has failed. */
static bool next_section(lr_file *file, stored_section *section) {
    if (file->left == 0)
        return false;
    const char *tag = lr_code_bytes(file, NULL, WORD_BYTES);
    for (size_t i = 0; tag && i < WORD_BYTES; i++)
        lr_expect(file, "tag of a section", tag[i] >= 'A' && tag[i] <= 'Z');
    const bool required = lr_code_integer(file, 0, WORD_BYTES) & 1;
    const size_t length = lr_code_count(file, "length of a section", 0, file->left);
    *section = (stored_section){tag, required, *file};
    section->contents.left = length;
    return lr_code_bytes(file, NULL, length) && tag;
}

static lr_file after_core(const lr_file *file) {
    lr_file rest = *file;
    rest.next = file->sections;
    rest.left = file->section_bytes;
    return rest;
}

static bool find_section(lr_file *rest, const char *tag, stored_section *section) {
    while (next_section(rest, section))
        if (memcmp(section->tag, tag, WORD_BYTES) == 0)
            return true;
    return false;
}

bool lr_has_section(const lr_file *file, const char *tag) {
    lr_file rest = after_core(file);
    stored_section section;
    return find_section(&rest, tag, &section);
}

linreg_status lr_end_section(lr_file *file) {
    if (file->section_start > 0) {
        lr_file head = {.out = file->out, .length = file->section_start - LR_FIELD_BYTES};
        lr_code_integer(&head, file->length - file->section_start, LR_FIELD_BYTES);
    }
    return lr_expect(file, "length", file->left == 0);
}

bool lr_section(lr_file *file, const char *tag, bool wanted) {
    if (lr_end_section(file) != LINREG_OK || (!file->loading && !wanted))
        return false;
    if (!file->loading) {
        lr_code_bytes(file, tag, WORD_BYTES);
        lr_code_integer(file, !is_listed(tag, optional_tags), WORD_BYTES);
        file->section_start = file->length += LR_FIELD_BYTES; /* after room for its length */
        return true;
    }
    lr_file rest = after_core(file);
    stored_section section;
    if (!find_section(&rest, tag, &section))
        return false;
    file->next = section.contents.next;
    file->left = section.contents.left;
    return lr_expect(file, "list of sections", !find_section(&rest, tag, &section)) == LINREG_OK;
}

bool lr_due_section(lr_file *file, const char *tag, bool due) {
    const bool present = lr_section(file, tag, due);
    return lr_expect(file, "list of sections", present == due) == LINREG_OK && due;
}

/* With no memory, it only counts the bytes. */
static size_t write_file(lr_file_kind kind, linreg_status (*code)(lr_file *, void *), void *object,
                         unsigned char *out) {
    lr_file file = {.version = NEWEST_VERSION, .out = out}, head = file;
    file.length = LR_HEADER_BYTES;
    lr_section(&file, "CORE", true);
    (void)code(&file, object);
    lr_end_section(&file);
    code_header(&head, (header){kind, file.length + LR_CHECKSUM_BYTES});
    lr_code_integer(&file, out ? lr_checksum(out, file.length) : 0, LR_CHECKSUM_BYTES);
    return file.length;
}

linreg_status lr_save(lr_file_kind kind, linreg_status (*code)(lr_file *file, void *object),
                      void *object, lr_destination to) {
    const size_t size = write_file(kind, code, object, NULL);
    if (to.on_disk) {
        const char *path = to.path;
        LR_REQUIRE(path);
        LR_ARENA(arena);
        unsigned char *bytes = lr_take(arena, size, 1);
        LR_TRY(arena->status);
        return lr_replace_file(path, bytes, write_file(kind, code, object, bytes));
    }
    if (to.needed)
        *to.needed = size;
    if (to.needed && !to.bytes && to.length == 0)
        return LINREG_OK;
    LR_TRY(lr_check_output("bytes", to.bytes, to.length, size, 1));
    write_file(kind, code, object, to.bytes);
    return LINREG_OK;
}

/* Checks as much of a header as there is. */
static linreg_status load_header(lr_file *file, header *head) {
    if (memcmp(file->next, signature, lr_min(file->left, sizeof signature)) != 0)
        return REFUSE("%s is not a liblinreg file", file->source);
    if (file->left < LR_HEADER_BYTES)
        return REFUSE("%s is truncated: it has only %zu bytes", file->source, file->left);
    *head = code_header(file, (header){0});
    lr_expect_known(file, "format version", file->version, file->version <= NEWEST_VERSION);
    return lr_expect(file, "header",
                     file->version > 0 && head->length >= LR_HEADER_BYTES + LR_CHECKSUM_BYTES);
}

static linreg_status check_length(const char *source, size_t length, uint64_t claimed) {
    if (length < claimed)
        return REFUSE("%s is truncated: it has %zu of its %" PRIu64 " bytes", source, length,
                      claimed);
    if (length > claimed)
        return REFUSE("%s is damaged: it goes on past its %" PRIu64 " bytes", source, claimed);
    return LINREG_OK;
}

/* Reading stops at a foreign header, and one byte past the length that a good one claims. A pipe
   has no size to hold that length against, so there the room only doubles as bytes arrive. */
static linreg_status read_bytes(FILE *stream, lr_file *file) {
    for (size_t room = FIRST_READ;;) {
        unsigned char *bytes = lr_take(file->arena, room, 1);
        LR_TRY(file->arena->status);
        if (file->left > 0)
            memcpy(bytes, file->next, file->left);
        file->next = bytes;
        file->left += fread(bytes + file->left, 1, room - file->left, stream);
        LR_TRY(lr_check_reading(stream, file->source));
        lr_file start = *file;
        header head;
        LR_TRY(load_header(&start, &head));
        if (file->left < room || file->left > head.length)
            return LINREG_OK;
        room = lr_min(2 * room, head.length) + 1;
        size_t size;
        if (lr_file_size(stream, &size)) {
            LR_TRY(check_length(file->source, size, head.length));
            room = head.length + 1;
        }
    }
}

static linreg_status read_path(const char *path, lr_file *file) {
    LR_REQUIRE(path);
    FILE *stream;
    LR_TRY(lr_open_file(path, &stream));
    *file = (lr_file){.loading = true, .arena = file->arena, .source = path};
    const linreg_status status = read_bytes(stream, file);
    (void)fclose(stream);
    return status;
}

static const char *kind_name(uint64_t kind) {
    if (kind == LR_FILE_MODEL)
        return "a model";
    return kind == LR_FILE_STREAM ? "a stream" : "something unknown";
}

static linreg_status open_body(lr_file *file, lr_file_kind kind) {
    const unsigned char *bytes = file->next;
    const size_t length = file->left;
    LR_REQUIRE(bytes);
    header head;
    LR_TRY(load_header(file, &head));
    LR_TRY(check_length(file->source, length, head.length));
    lr_file end = *file;
    lr_code_bytes(&end, NULL, file->left -= LR_CHECKSUM_BYTES);
    if (lr_code_integer(&end, 0, LR_CHECKSUM_BYTES) !=
        lr_checksum(bytes, length - LR_CHECKSUM_BYTES))
        return REFUSE("%s is damaged: its checksum is wrong", file->source);
    if (head.kind != kind)
        return REFUSE("%s holds %s, not %s", file->source, kind_name(head.kind), kind_name(kind));
    return LINREG_OK;
}

linreg_status lr_open_core(lr_arena *arena, lr_file_kind kind, lr_source source, lr_file *file) {
    *file = (lr_file){
        .loading = true, .arena = arena, "the buffer", source.bytes, .left = source.length};
    if (source.on_disk)
        LR_TRY(read_path(source.path, file));
    LR_TRY(open_body(file, kind));
    if (file->version == 1)
        return LINREG_OK;
    stored_section core = {0}, section;
    LR_TRY(lr_expect(file, "first section",
                     next_section(file, &core) && memcmp(core.tag, "CORE", WORD_BYTES) == 0));
    core.contents.sections = file->next;
    core.contents.section_bytes = file->left;
    while (next_section(file, &section))
        if (section.required && !is_listed(section.tag, required_tags) &&
            !is_listed(section.tag, optional_tags))
            return REFUSE("%s is too new: it has a section %.4s, which needs a newer liblinreg",
                          file->source, section.tag);
    LR_TRY(file->status);
    *file = core.contents;
    return LINREG_OK;
}

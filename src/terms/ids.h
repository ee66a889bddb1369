/* Numbers as ids. They are compared exactly, so each is held as a *key* of 64 bits, and the keys of
   one type sort as their numbers do. */
#ifndef LR_IDS_H
#define LR_IDS_H

#include "terms/numbering.h"

__extension__ typedef __int128 lr_int128;

typedef struct {
    /* An id is (key - zero) / 10^decimals: a time in nanoseconds has 9. With LR_REAL_DECIMALS it is
       a double instead. `zero` is 0 for a uint64_t. */
    uint64_t zero;
    int decimals;
} lr_id_type;

enum {
    LR_REAL_DECIMALS = -1,
    LR_MOST_DECIMALS = 18,
    LR_ID_TEXT = 32 /* bytes that any id's text fits in */
};

#define LR_SIGNED_ZERO ((uint64_t)1 << 63)
#define LR_SIGNED_IDS ((lr_id_type){LR_SIGNED_ZERO, 0})
#define LR_UNSIGNED_IDS ((lr_id_type){0, 0})
#define LR_REAL_IDS ((lr_id_type){LR_SIGNED_ZERO, LR_REAL_DECIMALS})

static inline bool lr_same_id_type(lr_id_type a, lr_id_type b) {
    return a.zero == b.zero && a.decimals == b.decimals;
}

/* The double nearest to digits / 10^decimals. */
double lr_decimal_value(lr_int128 digits, int decimals);

/* These give the key of digits / 10^decimals, of a double, and of an id of another type. They
   return false if the type has no such id. */
bool lr_key_of_decimal(lr_int128 digits, int decimals, lr_id_type type, uint64_t *key);
bool lr_key_of_real(double real, lr_id_type type, uint64_t *key);
bool lr_convert_key(lr_id_type from, lr_id_type to, uint64_t *key);

/* The double that a key of LR_REAL_IDS stands for. */
double lr_real_of_key(uint64_t key);

/* The type that holds the most of the ids of two others. */
lr_id_type lr_wider_id_type(lr_id_type a, lr_id_type b);

/* An id's *name*: its shortest text in decimal. That is in `room`, and ends with a NUL. */
lr_text lr_write_id(uint64_t key, lr_id_type type, char room[LR_ID_TEXT]);

/* Reads a number in any spelling, such as "007", "7.0" or "+7e0". */
bool lr_read_number(lr_text text, lr_id_type type, uint64_t *key);

/* Reads just what lr_write_id() writes. */
bool lr_read_id(lr_text text, lr_id_type type, uint64_t *key);

#endif

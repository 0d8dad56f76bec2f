/* Bit-fields, and unaligned members of packed structures. */
#include "../show.h"

struct fields {
    unsigned flag : 1;
    int small : 3;
    unsigned middle : 17;
    int : 0;
    long long wide : 41;
    _Bool truth : 1;
};

struct __attribute__((packed)) record {
    char tag;
    int word;
    short half;
    long long wide;
    int straddling : 27;
    unsigned rest : 13;
};

static NOINLINE void update_fields(volatile struct fields *fields, int value) {
    fields->flag = value, fields->small = value, fields->middle += value, fields->wide -= value, fields->truth = value;
}

static NOINLINE void update_record(struct record *record, int value) {
    record->word += value, record->half -= value, record->wide ^= -value, record->straddling = -value, record->rest++;
}

int main(void) {
    static struct fields fields = {1, -2, 0x1fff0, -0x8000000000, 0};
    static struct record records[4] = {{1, 2, 3, 4, 5, 6}, {.wide = 0x0102030405060708, .rest = 0x1fff}, {-1, -2, -3}};
    for (int i = 0; i < 4; i++) {
        update_fields(&fields, 0x1235 << i);
        SHOW(fields.flag + 2 * fields.truth + 4 * fields.small);
        SHOW(fields.middle + fields.wide);
        update_record(&records[i], 0x12345678 >> i);
    }
    for (const struct record *record = records; record < records + 4; record++) {
        SHOW(record->tag + record->word + record->half);
        SHOW(record->wide);
        SHOW(record->straddling + record->rest);
    }
    SHOW(sizeof records);
    return 0;
}

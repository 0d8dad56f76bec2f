/* Baseline JPEG (ITU-T T.81) for grey pictures: marker parsing, Huffman decoding and an integer inverse DCT. */
#include "jpeg_picture.h"
#include "workload.h"

enum { SIDE = 64, LONGEST_CODE = 16 };
enum marker { FRAME = 0xc0, HUFFMAN_TABLE = 0xc4, SCAN = 0xda, QUANTISATION_TABLE = 0xdb };

/* Codes of one length are consecutive numbers, so each length needs only its bounds. */
struct huffman_table {
    int32_t code_limit[LONGEST_CODE + 1], symbol_offset[LONGEST_CODE + 1];
    const uint8_t *symbols;
};

struct bit_reader {
    const uint8_t *next;
    uint32_t bits;
    int count;
};

static struct huffman_table dc_table, ac_table;
static const uint8_t *quantisers;
static uint8_t zigzag[64], pixels[SIDE][SIDE];

static void make_zigzag(void) {
    int at = 0;
    for (int diagonal = 0; diagonal < 15; diagonal++) {
        for (int i = diagonal < 8 ? 0 : diagonal - 7; i <= diagonal && i < 8; i++) {
            int row = diagonal % 2 ? i : diagonal - i;
            zigzag[at++] = (uint8_t)(8 * row + diagonal - row);
        }
    }
}

static void read_huffman_table(struct huffman_table *table, const uint8_t *counts) {
    int32_t code = 0, index = 0;
    for (int length = 1; length <= LONGEST_CODE; length++, code *= 2) {
        table->symbol_offset[length] = index - code;
        index += counts[length - 1];
        table->code_limit[length] = code += counts[length - 1];
    }
    table->symbols = counts + LONGEST_CODE;
}

/* The start of the coded data, or null if the picture has another size. */
static const uint8_t *read_headers(const uint8_t *file) {
    for (const uint8_t *segment = file + 2;;) {
        const uint8_t *body = segment + 4, *end = segment + 2 + (segment[2] << 8 | segment[3]);
        switch (segment[1]) {
        case FRAME:
            if (load_big_endian(body + 1) != (SIDE << 16 | SIDE)) return NULL;
            break;
        case HUFFMAN_TABLE:
            read_huffman_table(body[0] >> 4 ? &ac_table : &dc_table, body + 1);
            break;
        case QUANTISATION_TABLE:
            quantisers = body + 1;
            break;
        case SCAN:
            return end;
        }
        segment = end;
    }
}

static inline int32_t read_bits(struct bit_reader *reader, int count) {
    while (reader->count < count) {
        uint8_t byte = *reader->next++;
        /* In coded data a zero follows each 0xff, to tell it from a marker. */
        if (byte == 0xff) reader->next++;
        reader->bits = reader->bits << 8 | byte;
        reader->count += 8;
    }
    reader->count -= count;
    return (int32_t)(reader->bits >> reader->count & ((1u << count) - 1));
}

static inline int read_symbol(struct bit_reader *reader, const struct huffman_table *table) {
    int32_t code = 0;
    for (int length = 1; length <= LONGEST_CODE; length++) {
        code = 2 * code + read_bits(reader, 1);
        if (code < table->code_limit[length]) return table->symbols[code + table->symbol_offset[length]];
    }
    return 0;
}

/* Of the values of a size, those that start with a zero bit are the negative ones. */
static inline int32_t read_value(struct bit_reader *reader, int size) {
    int32_t value = read_bits(reader, size);
    return 2 * value < 1 << size ? value - (1 << size) + 1 : value;
}

static void read_block(struct bit_reader *reader, int32_t *dc, int32_t block[64]) {
    for (int i = 0; i < 64; i++) block[i] = 0;
    *dc += read_value(reader, read_symbol(reader, &dc_table));
    block[0] = *dc * quantisers[0];
    for (int at = 1; at < 64; at++) {
        int symbol = read_symbol(reader, &ac_table);
        at += symbol >> 4;
        if (symbol == 0 || at >= 64) break;
        block[zigzag[at]] = read_value(reader, symbol & 15) * quantisers[at];
    }
}

/* Ck is cos(k pi / 16) / 2, with 13 bits after the point. */
enum { C1 = 4017, C2 = 3784, C3 = 3406, C4 = 2896, C5 = 2276, C6 = 1567, C7 = 799, POINT = 13, GUARD_BITS = 3 };

/* Transforms the rows of `in` into the columns of `out`. Even frequencies are symmetric and odd ones antisymmetric. */
static void transform_rows(const int32_t in[64], int32_t out[64], int shift) {
    for (int row = 0; row < 8; row++) {
        const int32_t *x = in + 8 * row;
        int32_t half = 1 << (shift - 1);
        int32_t sum = C4 * (x[0] + x[4]) + half, difference = C4 * (x[0] - x[4]) + half;
        int32_t outer = C2 * x[2] + C6 * x[6], inner = C6 * x[2] - C2 * x[6];
        int32_t even[4] = {sum + outer, difference + inner, difference - inner, sum - outer};
        int32_t odd[4] = {
            C1 * x[1] + C3 * x[3] + C5 * x[5] + C7 * x[7],
            C3 * x[1] - C7 * x[3] - C1 * x[5] - C5 * x[7],
            C5 * x[1] - C1 * x[3] + C7 * x[5] + C3 * x[7],
            C7 * x[1] - C5 * x[3] + C3 * x[5] - C1 * x[7],
        };
        for (int i = 0; i < 4; i++) {
            out[8 * i + row] = (even[i] + odd[i]) >> shift;
            out[8 * (7 - i) + row] = (even[i] - odd[i]) >> shift;
        }
    }
}

static bool round_is_right(void) {
    static const uint8_t *volatile file = picture;
    struct bit_reader reader = {read_headers(file), 0, 0};
    if (!reader.next) return false;

    int32_t dc = 0, block[64], transposed[64];
    for (int top = 0; top < SIDE; top += 8) {
        for (int left = 0; left < SIDE; left += 8) {
            read_block(&reader, &dc, block);
            transform_rows(block, transposed, POINT - GUARD_BITS);
            transform_rows(transposed, block, POINT + GUARD_BITS);
            for (int y = 0; y < 8; y++)
                for (int x = 0; x < 8; x++) pixels[top + y][left + x] = (uint8_t)clamp(block[8 * y + x] + 128, 0, 255);
        }
    }

    uint32_t checksum = 0;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) checksum = fold(checksum, pixels[y][x]);
    return checksum == 0xe036eeef;
}

int main(void) {
    make_zigzag();
    return run_rounds(round_is_right);
}

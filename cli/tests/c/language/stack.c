/* Variable-length arrays, alloca, over-aligned locals and large frames. */
#include "../show.h"

static NOINLINE int sum_rows(int rows, int columns, int matrix[rows][columns]) {
    int sum = 0;
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++) sum = 2 * sum + matrix[row][column];
    return sum;
}

static NOINLINE int nested(int size) {
    volatile int before = size;
    int matrix[size][size + 1];
    for (int row = 0; row < size; row++)
        for (int column = 0; column <= size; column++) matrix[row][column] = row - column;
    int inner = size > 1 ? nested(size - 1) : 0;
    return inner + sum_rows(size, size + 1, matrix) + (int)sizeof matrix + before;
}

/* The array must be released on each pass, or the stack runs out. */
static NOINLINE int in_a_loop(int size) {
    int sum = 0;
    for (int pass = 0; pass < 300; pass++) {
        volatile char bytes[size + (pass & 3)];
        bytes[0] = (char)pass, bytes[size - 1] = 1;
        sum += bytes[0] + bytes[size - 1];
    }
    return sum;
}

static NOINLINE int linked(int count) {
    struct node { struct node *next; int value; } *head = 0;
    for (int i = 0; i < count; i++) {
        struct node *node = __builtin_alloca(sizeof *node);
        *node = (struct node){head, i};
        head = node;
    }
    int sum = 0;
    for (; head; head = head->next) sum = 3 * sum + head->value;
    return sum;
}

static NOINLINE unsigned misalignment(int size) {
    char odd[size];
    _Alignas(64) char aligned[3];
    long long wide;
    char *volatile addresses[] = {aligned, (char *)&wide, odd};
    return ((uintptr_t)addresses[0] & 63) + ((uintptr_t)addresses[1] & 3);
}

struct line {
    _Alignas(64) int words[16];
};

static NOINLINE unsigned misaligned_parameter(struct line line) {
    int *volatile address = line.words;
    return 100 * ((uintptr_t)address & 63) + address[0] + address[15];
}

static NOINLINE unsigned pass_line(int first, int last) {
    return misaligned_parameter((struct line){{[0] = first, [15] = last}}) + 1;
}

/* At each depth the stack lies otherwise. */
static NOINLINE unsigned pass_line_below(int depth) {
    volatile char room[depth];
    room[0] = 2;
    return pass_line(depth, room[0]) + room[0];
}

static NOINLINE int large_frame(int at) {
    volatile short first = 1, halves[3000], last = 2;
    halves[0] = 3, halves[at] = 40, halves[2999] = 500;
    return first + halves[0] + halves[at] + halves[2999] + last;
}

int main(void) {
    SHOW(nested(OPAQUE(4)));
    SHOW(in_a_loop(OPAQUE(1001)));
    SHOW(linked(OPAQUE(9)));
    for (int size = 1; size < 50; size += 12) SHOW(misalignment(size));
    for (int depth = 1; depth < 50; depth += 12) SHOW(pass_line_below(depth));
    SHOW(large_frame(OPAQUE(1500)));
    return 0;
}

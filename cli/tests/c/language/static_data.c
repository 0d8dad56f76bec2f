/* Initialisers of every kind, addresses among them, and volatile, atomic and thread-local objects. */
#include "../show.h"

#include <stdatomic.h>
#include <stddef.h>

static int zeros[300];
static short sparse[50] = {[3] = -3, [49] = 49};
static const char *const words[] = {"one", "two", "three" + 2};
static struct ring { struct ring *next; char tag; long long wide; } ring[2] =
    {{ring + 1, 'a', -2}, {ring, 'b', 1LL << 50}};
static short *inside = &sparse[49];
static uintptr_t as_integer = (uintptr_t)&sparse[3];
static int *literal = (int[]){5, 6, 7};
static struct { int count; char text[]; } flexible = {3, "abc"};
static _Alignas(128) char aligned = 1;
static const wchar_t *wide = L"\u00e9\U0001f600";
static double fractions[] = {0.1, -1e300};
static atomic_int counter = 5;
static atomic_uchar small;
static _Thread_local int local = 8;

static int count_calls(void) {
    static int calls = 10;
    return calls++;
}

int main(void) {
    int one = OPAQUE(1);
    zeros[one] = sparse[one] = 1;
    SHOW_EACH(int, zeros, 1, a);
    SHOW_EACH(int, sparse, 1, a);
    SHOW_EACH(const char *, words, 1, a[one]);
    SHOW(ring[one].next->next->wide + ring[one].next->tag);
    SHOW(*OPAQUE(inside) + *(short *)OPAQUE(as_integer) + literal[one] + flexible.text[one]);
    SHOW(OPAQUE((uintptr_t)&aligned) & 127);
    SHOW(wide[one] + wide[one - 1]);
    SHOW(fractions[one]);
    count_calls();
    SHOW(count_calls());
    SHOW(atomic_fetch_add(&counter, one));
    SHOW(atomic_compare_exchange_strong(&counter, &(int){6}, 9) + atomic_exchange(&small, 200));
    atomic_thread_fence(memory_order_seq_cst);
    SHOW(counter + small + (local += one));
    return 0;
}

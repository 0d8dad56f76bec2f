/* Schneier's Blowfish, a Feistel cipher: key set-up, then 2 KiB encrypted in CBC mode and decrypted again. */
#include "blowfish_pi.h"
#include "workload.h"

enum { CIPHER_ROUNDS = 16, SUBKEYS = CIPHER_ROUNDS + 2, KEY_WORDS = 4, TEXT_BLOCKS = 256 };

struct block {
    uint32_t left, right;
};

static uint32_t subkeys[SUBKEYS], sboxes[4][256];

static inline uint32_t scramble(uint32_t half) {
    uint32_t upper = sboxes[0][half >> 24] + sboxes[1][half >> 16 & 0xff];
    return (upper ^ sboxes[2][half >> 8 & 0xff]) + sboxes[3][half & 0xff];
}

/* Decryption is encryption with the subkeys taken backwards. */
static inline struct block feistel(struct block block, int first_subkey, int step) {
    for (int round = 0; round < CIPHER_ROUNDS; round++) {
        uint32_t keyed = block.left ^ subkeys[first_subkey + step * round];
        block = (struct block){block.right ^ scramble(keyed), keyed};
    }
    int last = first_subkey + step * CIPHER_ROUNDS;
    return (struct block){block.right ^ subkeys[last + step], block.left ^ subkeys[last]};
}

static struct block encrypt(struct block block) { return feistel(block, 0, 1); }

static struct block decrypt(struct block block) { return feistel(block, SUBKEYS - 1, -1); }

static struct block replace_with_cipher_text(uint32_t *words, int count, struct block block) {
    for (int i = 0; i < count; i += 2) {
        block = encrypt(block);
        words[i] = block.left, words[i + 1] = block.right;
    }
    return block;
}

static void set_key(const uint32_t key[KEY_WORDS]) {
    const uint32_t *digits = fraction_of_pi;
    for (int i = 0; i < SUBKEYS; i++) subkeys[i] = *digits++ ^ key[i % KEY_WORDS];
    for (int box = 0; box < 4; box++)
        for (int i = 0; i < 256; i++) sboxes[box][i] = *digits++;

    struct block block = replace_with_cipher_text(subkeys, SUBKEYS, (struct block){0, 0});
    for (int box = 0; box < 4; box++) block = replace_with_cipher_text(sboxes[box], 256, block);
}

static inline struct block xor_blocks(struct block a, struct block b) {
    return (struct block){a.left ^ b.left, a.right ^ b.right};
}

static bool round_is_right(void) {
    static struct block plain[TEXT_BLOCKS], cipher[TEXT_BLOCKS];
    uint32_t state = seed, key[KEY_WORDS];
    for (int i = 0; i < KEY_WORDS; i++) key[i] = next_random(&state);
    set_key(key);

    struct block chain = {0, 0};
    for (int i = 0; i < TEXT_BLOCKS; i++) {
        plain[i].left = next_random(&state);
        plain[i].right = next_random(&state);
        chain = cipher[i] = encrypt(xor_blocks(plain[i], chain));
    }
    bool right = chain.left == 0x99bac335 && chain.right == 0x91eb7e4e;

    chain = (struct block){0, 0};
    for (int i = 0; i < TEXT_BLOCKS; i++) {
        struct block recovered = xor_blocks(decrypt(cipher[i]), chain);
        right &= recovered.left == plain[i].left && recovered.right == plain[i].right;
        chain = cipher[i];
    }
    return right;
}

int main(void) { return run_rounds(round_is_right); }

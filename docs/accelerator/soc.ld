/* The host's program, as the bytes of its RAM. */
OUTPUT_FORMAT(binary)
SECTIONS {
    .text 0 : { *(.start) *(.text*) }
    .data : { *(.*data*) *(.*bss*) }
}

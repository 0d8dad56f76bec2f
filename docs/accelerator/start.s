# The host starts here. Its stack is the top of the RAM, and the result of main ends the simulation.
    .section .start, "ax"
    .globl _start
_start:
    li sp, 0x10000
    call main
    li t0, 0xF0000004
    sw a0, 0(t0)
1:  j 1b

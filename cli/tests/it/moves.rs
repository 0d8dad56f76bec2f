//! `asm` with named registers and with moves.

use rayon::prelude::*;

use crate::harness::{Sandbox, assert_says};

const PROGRAM: &str = r#"
    #include <stdio.h>
    volatile int five = 5;
    int cell = 7;

    static inline int triangle(int n) {
        int sum;
        asm("0 -> %0 ;\n"
            "again%=: %0 -> ALU1.add.1, %1 -> ALU1.add.2, %1 -> ALU2.add.1, -1 -> ALU2.add.2 ;\n"
            "ALU2.add.3 -> %1, ALU2.add.3 -> ALU2.eq.1, 0 -> ALU2.eq.2 ;\n"
            "ALU1.add.3 -> %0, ALU2.eq.3 -> BOOL.0 ;\n"
            "!BOOL.0 again%= -> GCU.jump.1" : "=&r"(sum), "+r"(n));
        return sum;
    }

    __attribute__((noinline)) int recur(int n) {
        int before = n * five, product;
        /* The last registers are the first choice for the stack pointer. */
        asm("%1 -> RF.31 ; %2 -> RF.30 ; RF.31 -> MUL.mul.1, RF.30 -> MUL.mul.2 ; . . . ; . . . ; MUL.mul.3 -> %0 ;"
            : "=r"(product) : "r"(n), "i"(3));
        return n ? before + product * (recur(n - 1) & 7) : 1;
    }

    int main(void) {
        int a = five + 1, b = five * 2, c = five ^ 9, loaded;
        register int left asm("RF.1") = five, result asm("RF.2");
        asm volatile(R"(RF.1 -> ALU1.shl.1, 4 -> ALU1.shl.2 ;
                        ALU1.shl.3 -> RF.2 ; 99 -> RF.0 ; 99 -> RF.3 ;)" : "=r"(result) : "r"(left) : "RF.4");
        printf("%d %d %d %d\n", a, b, c, result);
        cell = 8;
        asm("%[at] -> LSU.ld32.1 ; . . . ; . . . ; LSU.ld32.2 -> %0 ; %[at] -> LSU.st32.1, 9 -> LSU.st32.2" : "=r"(loaded) : [at] "r"(&cell));
        asm volatile("ADD" : "=r"(a) : "r"(left = 40), "r"(cell));
        asm volatile(". . . ;");
        printf("%d %d %d %d\n", loaded, a, triangle(five) + triangle(b), recur(five - 2));
    }"#;

#[test]
fn moves_run_as_written_and_keep_the_compilers_values() {
    ["-O0", "-O3"].par_iter().for_each(|level| {
        let recur = (1..=3).fold(1, |below, n| 5 * n + 3 * n * (below & 7));
        assert_eq!(Sandbox::new().run_c(&[level], PROGRAM).success().stdout, format!("6 10 12 80\n8 49 70 {recur}\n"));
    });
}

#[test]
fn an_operand_gets_a_file_that_its_bus_reaches() {
    let sandbox = Sandbox::new();
    sandbox
        .tram(&["adf", "edit", "quad", "-o", "m.adf", "-e", "add register-file SIDE size=8", "-e", "disconnect RF B1"])
        .success();
    sandbox.write("main.c", r#"volatile int n = 6; int main(void) { int x; asm("%1 -> ALU1.add.1, 1 -> ALU1.add.2 ; ..., ALU1.add.3 -> %0" : "=r"(x) : "r"(n)); return x; }"#);
    sandbox.tram(&["run", "-a", "m.adf", "main.c"]).expect_status(7);
}

#[test]
fn illegal_moves_are_refused_at_their_line() {
    let cases = [
        (r#"asm("1 -> ALU7.add.1");"#, "ALU7"),
        (r#"asm("1 -> RF.1, 2 -> RF.2 ;");"#, "too few write ports"),
        (r#"asm("0 -> GCU.call.1");"#, "cannot call or return"),
        (r#"asm("nowhere -> GCU.jump.1");"#, "nowhere"),
        (r#"asm("" ::: "RF.99");"#, "RF"),
        (r#"register int x asm("BOOL.0") = n; asm("%0 -> RF.1" :: "r"(x));"#, "keeps no values in BOOL.0"),
        (r#"register int x asm("RF.1") = n, y asm("RF.1") = n; asm(". . . ;" :: "r"(x), "r"(y));"#, "both in RF.1"),
        (r#"asm("%0 -> RF.1" :: "r"((long long)n));"#, "several registers"),
    ];
    cases.par_iter().for_each(|(statement, cause)| {
        let outcome =
            Sandbox::new().run_c(&[], &format!("volatile int n;\nint main(void) {{ {statement} }}")).expect_status(125);
        assert_says(&outcome.stderr, &[cause, "main.c:2"]);
    });
}

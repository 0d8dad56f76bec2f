//! Address spaces other than 0: every access reaches the space of its data, or the program is refused.

use rayon::prelude::*;
use tram_adf::{Machine, Part, Signature, SpaceId};

use crate::harness::{Outcome, Sandbox, assert_says};

const ALL_SIZES: &str = "ld8 ldu8 ld16 ldu16 ld32 st8 st16 st32";
const INDEXED: &str = "<osal version='0.1'><operation><name>LDX</name><inputs>2</inputs><outputs>1</outputs>\
    <trigger-semantics>Var a; OP(SHL, IO(2), 2, a); OP(ADD, IO(1), a, a); OP(LD32, a, IO(3));</trigger-semantics>\
    </operation></osal>";
const OPENING: &str = "#include <stdarg.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n\
                       #define FAR __attribute__((address_space(2)))\n";

/// `quad`, and a unit with these operations for a space whose numerical id is 2.
fn with_far_unit(operations: &str) -> Machine {
    let mut machine = tram_adf::shipped("quad").unwrap();
    let space = machine.add_space("far", 4095);
    machine.spaces[space].numerical_ids.push(2);
    add_unit(&mut machine, "FAR", Some(space), operations);
    machine
}

fn add_unit(machine: &mut Machine, name: &str, space: Option<SpaceId>, operations: &str) {
    let unit = machine.add_unit(name);
    machine.units[unit].space = space;
    for name in operations.split(' ') {
        let (inputs, outputs) = if name.starts_with("st") { (2, 0) } else { (1 + usize::from(name == "ldx"), 1) };
        machine.add_operation(unit, &Signature::new(name, &vec![32; inputs], &vec![32; outputs], 2)).unwrap();
    }
    machine.connect_part(Part::Unit(unit));
}

fn run(machine: &Machine, level: &str, text: &str) -> (Outcome, Sandbox) {
    let sandbox = Sandbox::new();
    sandbox.write("machine.adf", machine.to_xml());
    sandbox.write("indexed.opp", INDEXED);
    sandbox.write("main.c", format!("{OPENING}{text}"));
    let options = ["--quick", "--max-cycles=1000000", "--stats=stats.json"];
    (sandbox.tram(&[&["run", "-a", "machine.adf", "main.c", level], &options[..]].concat()), sandbox)
}

#[test]
fn copies_and_fills_reach_a_space_whatever_sizes_it_has() {
    let text = r#"
        struct record { short halves[3]; int words[20]; };
        FAR struct record far = {{1, -2, 3}, {[19] = 77}};
        FAR signed char bytes[40], before = 5, after = -6;
        FAR int words[30];
        struct record near;
        char text[] = "abcdefghijklmnopqrstuvwxyz";
        volatile int n = 20;
        int main(void) {
            int count = n;
            near = far;
            near.words[count - 2] = 88;
            far = near;
            for (int i = 0; i < count; i++) words[i] = -1;
            for (int i = 0; i < count; i++) bytes[i] = text[i];
            __builtin_memmove(bytes + 1, bytes, count);
            __builtin_memset(bytes + count, -3, 3);
            before += after, after--;
            printf("%d %d %d ", far.halves[n - 19], far.words[n - 2], near.words[n - 1]);
            printf("%d %d %c %d %d %d", words[n - 1], words[n], bytes[n - 1], bytes[n + 2], before, after);
        }"#;
    let settings =
        [(ALL_SIZES, "-O3"), (ALL_SIZES, "-O0"), ("ld32 st32", "-O2"), ("ldu8 st8", "-O2"), ("ld16 st16", "-Os")];
    settings.par_iter().for_each(|(operations, level)| {
        let output = run(&with_far_unit(operations), level, text).0.success().stdout;
        assert_eq!(output, "-2 88 77 -1 0 s -3 -1 -7", "{operations} {level}");
    });
}

#[test]
fn a_pointer_that_is_cast_keeps_its_space() {
    let text = r#"
        FAR char far[] = "far away", copy[16];
        FAR int number = 42;
        static int from_context(void *context) { return *(FAR int *)context; }
        static int sum(int count, ...) {
            va_list list;
            va_start(list, count);
            return *va_arg(list, FAR int *) + count;
        }
        int main(void) {
            int loaded;
            strcpy((char *)copy, strchr((char *)far, ' ') + 1);
            puts((char *)copy);
            _OA_LD32(&number, loaded);
            printf("%d %d %d %d", (int)strlen((char *)far), from_context((void *)&number), sum(1, &number), loaded);
            return snprintf(0, 0, "%s %p", "", far) < 2;
        }"#;
    for level in ["-O0", "-O3"] {
        assert_eq!(run(&with_far_unit(ALL_SIZES), level, text).0.success().stdout, "away\n8 42 43 42");
    }
}

#[test]
fn an_address_keeps_its_space_as_an_integer() {
    let text = r#"
        FAR int far[4] = {1, 20, 300, 4000};
        volatile int two = 2;
        static int read(unsigned address) { int word; _OA_LD32(address, word); return word; }
        static unsigned round_up(unsigned address) { return (address + 3) & ~3u; }
        static void clear(void *after) { *(int *)round_up((unsigned)after) = 0; }
        static int cast_back(void *context) { return *(FAR int *)(unsigned)context; }
        int main(void) {
            int sum = 0;
            clear((char *)far + two);
            for (unsigned address = (unsigned)far; address < (unsigned)(far + 4); address += 4) sum += read(address);
            printf("%d %d %d", sum, read(4 * two + (unsigned)far), cast_back((void *)&far[3]));
        }"#;
    for level in ["-O0", "-O3"] {
        assert_eq!(run(&with_far_unit(ALL_SIZES), level, text).0.success().stdout, "4301 300 4000");
    }
}

#[test]
fn pointers_into_two_spaces_differ_even_at_one_address() {
    let text = r#"
        static void copy(int *to, const int *from) { if (to != from) *to = *from; }
        int main(void) {
            int *near = (int *)2048, *far = (int *)(FAR int *)2048;
            asm volatile("" : "+r"(far));
            *near = 7, *far = 8;
            copy(far, near);
            return *(volatile FAR int *)2048;
        }"#;
    for level in ["-O0", "-O3"] {
        run(&with_far_unit(ALL_SIZES), level, text).0.expect_status(7);
    }
}

#[test]
fn a_pointer_whose_space_would_be_lost_is_refused() {
    let cases = [
        (r#"printf("%d %s", n, far);"#, "extra argument of `printf`"),
        (r#"sscanf("7", "%c", far);"#, "extra argument of `sscanf`"),
        ("kept = (char *)far;", "keeps a pointer into address space 2 in memory"),
        ("function((char *)far);", "calls through a pointer"),
        ("function = (void (*)(char *))puts; ((void (*)(FAR char *))function)(far);", "no such function takes one"),
        ("return atoi((char *)far);", "the library's `atoi`"),
        ("return *(n ? (char *)far : near);", "not known which"),
        ("return *(FAR char *)kept;", "not known which"),
        (r#"int x; _OAAS_LD32("far", near, x); return x;"#, "into address space `data`, but runs in another"),
    ];
    cases.par_iter().for_each(|(statement, cause)| {
        let text = format!(
            "FAR char far[4]; char near[4], *volatile kept; volatile int n; void (*volatile function)(char *);\n\
             int main(void) {{\n{statement}\n}}"
        );
        let outcome = run(&with_far_unit(ALL_SIZES), "-O3", &text).0.expect_status(125);
        assert_says(&outcome.stderr, &["error[space-mismatch]", cause, "main.c:8"]);
    });
}

#[test]
fn a_compound_load_is_used_in_the_spaces_that_have_it() {
    let text = "FAR int far[4] = {10, 11, 12, 13}, *volatile p = far; int near[4] = {1, 2, 3, 4}, *volatile q = near;\n\
                volatile int k = 3; int main(void) { return p[k] + q[k]; }";
    for number in [0, 2] {
        let mut machine = with_far_unit(ALL_SIZES);
        let space = machine.data_space(number);
        add_unit(&mut machine, "INDEXED", space, "ldx");
        let (outcome, sandbox) = run(&machine, "-O3", text);
        outcome.expect_status(17);
        let statistics: serde_json::Value = serde_json::from_str(&sandbox.read("stats.json")).unwrap();
        assert_eq!(statistics["operation_counts"]["LDX"], 1, "space {number}");
    }
}

#[test]
fn two_numbers_of_one_memory_are_one_space() {
    let mut machine = tram_adf::shipped("quad").unwrap();
    let data = machine.data_space(0).unwrap();
    machine.spaces[data].numerical_ids = vec![0, 2];
    let outcome = run(&machine, "-O3", r#"FAR char far[] = "same"; int main(void) { printf("%s!", far); }"#).0;
    assert_eq!(outcome.success().stdout, "same!");
}

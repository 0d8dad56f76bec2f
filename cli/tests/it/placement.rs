//! Where data lies.

use rayon::prelude::*;

use crate::harness::{Sandbox, assert_says};

const RECURSION: &str = "__attribute__((noinline)) int depth(int n) { volatile int pad[4]; pad[0] = n; return n ? depth(n - 1) + pad[0] : 0; }";

/// The address and the size of what a line of the map holds.
fn area(map: &str, contents: &str) -> (u64, u64) {
    let line = map.lines().find(|line| line.ends_with(contents)).unwrap_or_else(|| panic!("no {contents} in\n{map}"));
    let words: Vec<_> = line.split_whitespace().collect();
    (u64::from_str_radix(&words[0][2..], 16).unwrap(), words[1].parse().unwrap())
}

#[test]
fn variables_and_sections_lie_where_they_are_put() {
    let text = r#"
        #include <stdio.h>
        #define BASE 0x3000
        char odd[7] _TRAM_AT(BASE + 1) = "placed";
        int named = 5, loose[300];
        extern volatile int outside;
        struct entry { const char *name; int value; };
        #define ENTRY(n, v) __attribute__((section("table"))) static const struct entry n __attribute__((used)) = {#n, v}
        ENTRY(first, 1); ENTRY(second, 20); ENTRY(third, 300);
        extern const struct entry __start_table[], __stop_table[];
        __attribute__((section(".dma"))) short in[3] = {1, 2, 3}, out[2];
        int main(void) {
            for (const struct entry *e = __start_table; e < __stop_table; e++) printf("%s=%d ", e->name, e->value);
            for (int i = 0; i < 300; i++) ((volatile int *)loose)[i] = -1;
            outside = 7;
            printf("%s %x %x %x %x %d %d\n", (char *)0x3001, (int)&named, (int)in, (int)out, (int)&outside, *(volatile int *)0x6000, named);
        }"#;
    ["-O0", "-O3"].par_iter().for_each(|level| {
        let sandbox = Sandbox::new();
        let options = [level, "--place=named=0x100", "--place=outside=24K", "--section-start=.dma=0x5002", "--map=map"];
        let output = sandbox.run_c(&options, text).success().stdout;
        assert_eq!(output, "first=1 second=20 third=300 placed 100 5002 5008 6000 7 5\n");
        let map = sandbox.read("map");
        assert_eq!(area(&map, "odd, placed"), (0x3001, 7));
        assert!(area(&map, "loose").0 > 0x100);
        assert_says(&map, &["Worst-case stack: 0 bytes", "  main"]);
    });
}

#[test]
fn the_stack_and_the_heap_get_the_sizes_that_are_asked_for() {
    let text = format!(
        "#include <stdlib.h>\n{RECURSION} volatile int levels = 20; void *volatile block;
         int main(void) {{ block = malloc(900); int fits = !!block; block = malloc(900); return depth(levels) % 100 + fits + 2 * !!block; }}"
    );
    let sandbox = Sandbox::new();
    let options = ["--data-start=0x1000", "--init-sp=0x4000", "--stack-size=2K", "--heap-size=1K", "--map=map"];
    sandbox.run_c(&options, &text).expect_status(11);
    let map = sandbox.read("map");
    assert_eq!((area(&map, "the stack"), area(&map, "the heap").1), ((0x3800, 2048), 1024));
    assert!(area(&map, "levels").0 >= 0x1000);
    assert_says(&map, &["not bounded", "depth: ", "for each level"]);

    assert_says(&sandbox.run_c(&["--stack-size=128"], &text).expect_status(125).stderr, &["stack overflow"]);
    sandbox.run_c(&["--data-start=0x1000", "--init-sp=0x800", "--map=map"], &text).expect_status(13);
    assert_eq!(area(&sandbox.read("map"), "the stack"), (1, 0x7ff));
}

#[test]
fn a_constant_address_never_overwrites_the_programs_data() {
    let sandbox = Sandbox::new();
    let text =
        "volatile int table[200];\nint main(void) { table[0] = 1;\n *(volatile int *)0x200 = 2; return table[0]; }";
    let refusal = sandbox.run_c(&[], text).expect_status(125).stderr;
    assert_says(&refusal, &["main.c:3", "0x200 collides with `table`", "--data-start 0x300"]);
    sandbox.run_c(&["--data-start", "data,0x300"], text).expect_status(1);

    let text = format!(
        "{RECURSION} volatile int n = 3;
         int main(void) {{ volatile int *top = (int *)0x7f00; for (int i = 0; i < 16 * n; i++) top[i] = 9; return depth(n) + top[47]; }}"
    );
    sandbox.run_c(&["--memory=data=32K", "--map=map"], &text).expect_status(15);
    let (start, size) = area(&sandbox.read("map"), "the stack");
    assert_eq!(start + size, 0x7f00);
    let refusal = sandbox.run_c(&["--memory=data=32K", "--init-sp=32K"], &text).expect_status(125).stderr;
    assert_says(&refusal, &["collides with the stack"]);
}

#[test]
fn a_declared_variable_with_an_address_never_overwrites_them_either() {
    let sandbox = Sandbox::new();
    let text = format!(
        "{RECURSION} extern volatile int device[4]; extern char number; volatile int table[200], n = 3;
         int main(void) {{ table[0] = (int)&number; device[3] = 9; return depth(n) + device[3] + table[0] / 0x100; }}"
    );
    let run = |place| sandbox.run_c(&["--memory=data=32K", "--map=map", "--place=number=0x200", place], &text);
    let refusal = run("--place=device=0x200").expect_status(125).stderr;
    assert_says(&refusal, &["--place device: the address 0x200 collides with `table`"]);
    run("--place=device=0x7fc0").expect_status(17);
    let (start, size) = area(&sandbox.read("map"), "the stack");
    assert_eq!(start + size, 0x7fc0);
}

#[test]
fn a_placed_constant_stays_though_nothing_names_it() {
    let text = "const int one = 1, two _TRAM_AT(0x2004) = 2;
                int main(void) { return *(volatile int *)0x2000 + *(volatile int *)0x2004; }";
    Sandbox::new().run_c(&["--place=one=0x2000"], text).expect_status(3);
}

#[test]
fn what_cannot_be_placed_is_refused() {
    let cases: [(&str, &[&str], &str); 9] = [
        ("int a _TRAM_AT(0x102);", &[], "a multiple of 4"),
        ("int a[4] _TRAM_AT(0x100), b _TRAM_AT(0x108);", &[], "`b` is to start at 0x108"),
        ("int a _TRAM_AT(0);", &[], "null pointer"),
        ("int a _TRAM_AT(0x8000);", &[], "has 0x0 to 0x7fff"),
        (
            "volatile char a[20000], b _TRAM_AT(0x4000); int f(void) __attribute__((used)); int f(void) { return a[1]; }",
            &[],
            "must end before",
        ),
        ("", &["--data-start=1M"], "outside address space `data`"),
        ("", &["--data-start=dtaa,16"], "its data spaces are data"),
        ("", &["--init-sp=1M"], "outside address space `data`"),
        (
            "void *malloc(unsigned); __attribute__((used)) void *f(void) { return malloc(4); }",
            &["--heap-size=32K"],
            "are free",
        ),
    ];
    cases.par_iter().for_each(|(text, options, cause)| {
        let outcome =
            Sandbox::new().run_c(&[&["--memory=data=32K"], *options].concat(), &format!("{text} int main(void) {{}}"));
        assert_says(&outcome.expect_status(125).stderr, &[cause]);
    });
    let warned =
        Sandbox::new().run_c(&["--place=nobody=64", "--section-start=.none=128"], "int main(void) {}").success();
    assert_says(&warned.stderr, &["no variable `nobody`", "section `.none`"]);
}

#[test]
fn a_system_needs_a_range_for_each_address_outside_the_space() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "p.c",
        "extern volatile int reg[2];\nint main(void) { reg[1] = 9; return *(volatile int *)0x50000000; }",
    );
    let map = sandbox.tram(&["cc", "-a", "fast", "p.c", "--place=reg=0x40000100", "--map", "-"]).success().stdout;
    assert_eq!(area(&map, "reg, placed extern"), (0x4000_0100, 8));
    let hdl = |options: &[&str]| {
        sandbox.tram(&[&["hdl", "-a", "fast", "--system", "--program", "p.tceasm", "-o", "rtl"], options].concat())
    };
    let (first, second) = ("--master=0x40000100,8", "--master=0x50000000,4");
    assert_says(&hdl(&[second]).expect_status(1).stderr, &["--place reg: the program reaches 0x40000100", "--master"]);
    assert_says(&hdl(&["--master=0x40000100,4", second]).expect_status(1).stderr, &["reaches 0x40000104"]);
    assert_says(&hdl(&[first]).expect_status(1).stderr, &["p.c:2: the program reaches 0x50000000"]);
    hdl(&[first, second]).success();
}

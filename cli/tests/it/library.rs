//! The C library, where the host's is no oracle: its headers, its options, and what it refuses.

use rayon::prelude::*;

use crate::harness::{Outcome, Sandbox, repository};

fn run(options: &[&str], text: &str) -> Outcome {
    let sandbox = Sandbox::new();
    sandbox.write("main.c", text);
    sandbox.tram(&[&["run", "--quick", "-a", "quad", "main.c"], options].concat())
}

fn includes(headers: &str) -> String {
    headers.split_whitespace().map(|name| format!("#include <{name}.h>\n")).collect()
}

const STANDARD_HEADERS: &str = "assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal \
    stdalign stdarg stdatomic stdbit stdbool stdckdint stddef stdint stdio stdlib stdnoreturn string tgmath time uchar \
    wchar wctype";

#[test]
fn c23() {
    let text = std::fs::read_to_string(repository("cli/tests/runtime/c23.c")).unwrap();
    assert_eq!(run(&["-std=c23", "-Os"], &text).success().stdout, "all hold\n");
}

#[test]
fn headers_compile_in_every_dialect() {
    let others = "alloca fcntl getopt malloc search strings sys/stat sys/time sys/types unistd";
    let text = includes(STANDARD_HEADERS) + &includes(others) + "int main(void) { return 0; }\n";
    let dialects: [&[&str]; 5] = [
        &["-std=c89", "-D_FORTIFY_SOURCE=1"],
        &["-std=c99", "-D_POSIX_C_SOURCE=200112L", "-D_FORTIFY_SOURCE=2"],
        &["-std=c11", "-D_XOPEN_SOURCE=700"],
        &["-std=c23"],
        &["-std=gnu23", "-D_GNU_SOURCE", "-D_FORTIFY_SOURCE=3"],
    ];
    dialects.par_iter().for_each(|dialect| drop(run(&[dialect, &["-Wall", "-Werror"][..]].concat(), &text).success()));
}

/// The host's headers give the names. `absent` stops the compiler once it has linked all of them.
#[test]
fn every_function_of_c17_is_there() {
    let sandbox = Sandbox::new();
    let headers = includes(&STANDARD_HEADERS.replace("stdbit", "").replace("stdckdint", ""));
    sandbox.write("host.c", &headers);
    Outcome::of(sandbox.command("gcc").args(["-std=c17", "-fsyntax-only", "-aux-info", "prototypes", "host.c"]))
        .success();
    let prototypes = sandbox.read("prototypes");
    let names = prototypes.lines().filter_map(|line| line.split_once(" (")?.0.rsplit([' ', '*']).next());
    let names: Vec<_> = names.filter(|&name| !name.starts_with('_') && name != "setjmp").collect();
    assert!(names.len() > 450, "{names:?}");

    let table = format!("void absent(void), *volatile all[] = {{absent, {}}};", names.join(", "));
    let said =
        run(&["-std=c17", "-O0", "-w"], &format!("{headers}{table}\nint main(void) {{ return !all[0]; }}")).stderr;
    let errors: Vec<_> = said.lines().filter(|line| line.starts_with("error")).collect();
    assert_eq!(errors, ["error[symbol-undefined]: `absent` is used but defined nowhere"]);
}

#[test]
fn what_is_missing_is_named() {
    let cases = [
        ("unistd", "return fork();", "`fork` is used but defined nowhere: the C library lacks it"),
        ("malloc", "return mallinfo().arena;", "`mallinfo` is used but defined nowhere: the C library lacks it"),
        ("regex", "", "'regex.h' file not found"),
        (
            "stdlib",
            "return !realloc(p, 9); } void *malloc(size_t n) { return p;",
            "`realloc` is used but defined nowhere: the C library's works only with its own `malloc`",
        ),
    ];
    cases.par_iter().for_each(|(header, body, message)| {
        let text = format!("{}void *volatile p;\nint main(void) {{ {body} }}", includes(header));
        let said = run(&[], &text).expect_status(125).stderr;
        assert!(said.contains(message) && said.contains("main.c:"), "{said}");
    });
}

#[test]
fn calloc_takes_from_the_programs_own_malloc() {
    let text = includes("stdlib")
        + "char pool[8] = \"dirty\";\nvoid *malloc(size_t bytes) { return pool; }\n\
           int main(void) { char *volatile p = calloc(2, 2); return p != pool || p[3] || !p[4]; }";
    run(&[], &text).success();
}

#[test]
fn math_errhandling_follows_the_options() {
    let text = includes("errno math")
        + "volatile float x = -1;\nint main(void) { x = sqrtf(x); return math_errhandling ? errno == EDOM : 2; }";
    let cases: [(&[&str], i32); 4] =
        [(&[], 1), (&["-fno-math-errno"], 2), (&["-ffast-math"], 2), (&["-fno-math-errno", "-fmath-errno"], 1)];
    cases.par_iter().for_each(|&(options, status)| drop(run(options, &text).expect_status(status)));
    run(&[], &(includes("math") + "int main(void) { return math_errhandling; }")).expect_status(1);
}

#[test]
fn hardening_options_abort_at_an_overflow() {
    let cases = [
        ("-D_FORTIFY_SOURCE=1", "memset(buffer, 1, length)"),
        ("-D_FORTIFY_SOURCE=2", r#"sprintf(buffer, "%*d", length - 1, 1)"#),
        ("-D_FORTIFY_SOURCE=3", r#"strcpy(buffer, "0123456789abcdef" + 17 - length)"#),
        ("-fstack-protector-all", "memset(buffer, 1, length)"),
    ];
    cases.par_iter().for_each(|&(option, call)| {
        let text = includes("stdio string")
            + &format!(
                "__attribute__((noinline)) void fill(int length) {{ char buffer[8]; {call}; putchar(*buffer); }}\n"
            )
            + "volatile int fits = 8, overflows = 16;\nint main(void) { fill(fits); puts(\"fits\"); fill(overflows); }";
        assert!(run(&[option], &text).expect_status(134).stdout.contains("fits\n"), "{option}");
    });
}

#[test]
fn a_failed_assertion_says_where_and_raises_its_signal() {
    let text = includes("assert signal stdio")
        + "void note(int number) { puts(\"noted\"); }\nint main(int count, char **words) {\n\
           signal(SIGABRT, note); assert(count == 2); }";
    let outcome = run(&["-q"], &text).expect_status(134);
    assert_eq!([outcome.stderr, outcome.stdout], ["main.c:6: main: assertion failed: count == 2\n", "noted\n"]);
}

#[test]
fn formats_are_followed_through_a_programs_own_functions() {
    let size = |format: &str| {
        let sandbox = Sandbox::new();
        let text = includes("stdarg stdio")
            + "const char *volatile hidden = \"%d\";\n\
               void say(const char *format, ...) { va_list list; va_start(list, format); vprintf(format, list); }\n"
            + &format!("int main(void) {{ say({format}, 42); }}");
        sandbox.write("main.c", text);
        assert_eq!(
            sandbox.tram(&["run", "--quick", "-a", "quad", "main.c", "--stats", "s.json"]).success().stdout,
            "42"
        );
        serde_json::from_str::<serde_json::Value>(&sandbox.read("s.json")).unwrap()["instructions"].as_u64().unwrap()
    };
    assert!(3 * size("\"%d\"") < size("hidden"));
}

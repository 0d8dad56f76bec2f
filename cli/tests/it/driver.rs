//! `tram cc` in the place of another C compiler: stages, objects, archives, make, CMake and clangd.

use crate::harness::{Outcome, Sandbox, assert_says};

/// Runs a script in which `$CC` is `tram cc` for `quad`. It stops at the first failure.
fn shell(sandbox: &Sandbox, script: &str) -> Outcome {
    let path = sandbox.stand_in("tram", &format!("exec '{}' \"$@\"", env!("CARGO_BIN_EXE_tram")));
    let mut command = sandbox.command("bash");
    command.args(["-ec", script]).env("PATH", path).env("CC", "tram cc -a quad");
    Outcome::of(command.env_remove("MAKEFLAGS"))
}

fn with_files(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(name, text)| sandbox.write(name, text));
    sandbox
}

#[test]
fn archives_are_searched_as_the_hosts_linker_does() {
    let main = "int first(void), soft(void), maybe(void) __attribute__((weak)), extra;\n\
                __attribute__((weak)) int soft(void) { return 0; }\n\
                int main(void) { return first() + soft() + (maybe ? maybe() : 0) + extra; }";
    let sandbox = with_files(&[
        ("main.c", main),
        ("first.c", "int second(void); int first(void) { return second(); }"),
        ("second.c", "int third(void); int second(void) { return third(); }"),
        ("third.c", "int third(void) { return 1; }"),
        ("other_third_with_a_long_name.c", "int third(void) { return 2; }"),
        ("soft.c", "int soft(void) { return 4; }"),
        ("maybe.c", "int maybe(void) { return 8; }"),
        ("hook.c", "extern int extra; int hook; __attribute__((constructor)) static void start(void) { extra = 16; }"),
        ("broken.c", "int nowhere(void); int broken(void) { return nowhere(); }"),
        ("around.c", "int __real_main(void); int __wrap_main(void) { return __real_main() + 64; }"),
        ("wrap.c", "int __real_third(void); int __wrap_third(void) { return __real_third() + 32; }"),
    ]);
    let script = r#"
        $CC -O1 -c ../*.c
        ar rcs liba.a third.o first.o broken.o
        llvm-ar-22 rcs libb.a second.o
        ar rcS libother.a other_third_with_a_long_name.o
        ranlib libother.a
        mkdir sub
        ar rcsT sub/libthin.a soft.o maybe.o hook.o
        ar rcs libmain.a main.o
        $CC -r first.o second.o -o both.o
        while read -r line; do
            $CC $line -o program
            status=0; $RUN ./program </dev/null || status=$?
            echo "$status"
        done <<'END'
            main.o -L. -la -lb -lother -la
            main.o -L . -Wl,--start-group -la -l b -Wl,--end-group -lother
            main.o both.o third.o sub/libthin.a
            main.o both.o third.o -Xlinker --whole-archive -Lsub -lthin -Wl,--no-whole-archive -L. -l:liba.a
            main.o both.o -u hook -Wl,--undefined=maybe libother.a liba.a sub/libthin.a
            libmain.a both.o wrap.o liba.a -Wl,--wrap -Wl,third
            main.o both.o liba.a -Wl,--whole-archive sub/libthin.a -Wl,--no-whole-archive sub/libthin.a
            around.o libmain.a both.o third.o -Wl,--wrap=main
END"#;
    let host = shell(&sandbox, &format!("mkdir host; cd host; CC=cc RUN=\n{script}")).success().stdout;
    assert_eq!(host, "2\n1\n1\n29\n26\n33\n29\n65\n");
    let ours = shell(&sandbox, &format!("mkdir own; cd own; RUN='tram sim -q -a quad'\n{script}")).success();
    assert_eq!(ours.stdout, host);

    // The order is no error, and the cache follows a thin archive's members.
    let link = "cd own; tram run -q -a quad -L. -lb -la -u maybe sub/libthin.a main.o";
    shell(&sandbox, link).expect_status(9);
    sandbox.write("maybe.c", "int maybe(void) { return 64; }");
    shell(&sandbox, &format!("(cd own; $CC -c ../maybe.c); {link}")).expect_status(65);
}

#[test]
fn bare_metal_options_find_the_programs_own_start_and_main() {
    let sandbox = with_files(&[
        ("main.cc", "int main(int count, char **) { return 2 + count; }"),
        ("plain.cc", "int main() { return 4; }"),
        ("start.cc", "int main(); extern \"C\" { void _exit(int); void _start() { _exit(main() + 10); } }"),
    ]);
    let script = "$CC -O1 -ffreestanding -mabi=ilp32 -mstrict-align -c *.cc; ar rc libboard.a start.o\n\
                  for words in main.o '-O0 -ffreestanding plain.cc' '-nostartfiles plain.o' 'plain.o -Wl,-v,-e,_start'\n\
                  do $CC $words libboard.a -o program; tram sim -q -a quad program || echo $?; rm program; done";
    assert_eq!(shell(&sandbox, script).success().stdout, "3\n4\n14\n14\n");
}

#[test]
fn old_c_is_an_error_only_if_warnings_are() {
    let sandbox = with_files(&[("old.c", "int main(void) { return undeclared(); }")]);
    let cases = [
        ("-Wall", 0),
        ("-Werror", 1),
        ("-pedantic-errors", 1),
        ("-Werror -Wno-error", 0),
        ("-Werror -w", 0),
        ("-Werror -Wno-error=implicit-function-declaration", 0),
    ];
    for (words, status) in cases {
        shell(&sandbox, &format!("$CC -fsyntax-only old.c {words}")).expect_status(status);
    }
}

#[test]
fn objects_give_the_program_that_their_sources_give() {
    let main = "#include <errno.h>\n#include <stdio.h>\nfloat root(float); volatile float x = -1; int show(void);\n\
                int main(void) { float y = root(x); show(); return (y != y) + SEEN; }";
    let sandbox = with_files(&[
        ("main.c", main),
        ("root.c", "#include <math.h>\nfloat root(float x) { return sqrtf(x) * 1.0f16; }"),
        ("show.c", "#include <stdio.h>\nint show(void) { printf(\"shown\\n\"); return 0; }"),
        ("own.c", "#include <stdio.h>\nint printf(const char *text, ...) { return putchar(*text); }"),
    ]);
    for (seen, status) in [("0", 1), ("2*(errno==EDOM)", 3)] {
        let script = format!(
            "$CC -Os -c '-DSEEN={seen}' *.c; $CC *.o -o apart.tpef; $CC -Os '-DSEEN={seen}' *.c -o whole.tceasm\n\
             tram sim -a quad whole.tceasm --stats whole.json || true; tram sim -a quad apart.tpef --stats apart.json"
        );
        assert_eq!(shell(&sandbox, &script).expect_status(status).stdout, "ss");
        let cycles = |name| serde_json::from_str::<serde_json::Value>(&sandbox.read(name)).unwrap()["cycles"].as_u64();
        assert_eq!(cycles("apart.json").unwrap(), cycles("whole.json").unwrap());
    }
}

#[test]
fn each_stage_can_be_written_twice_and_compiled_further() {
    let sandbox = with_files(&[
        ("main.c", "#include <value.h>\nint main(void) { int sum; _OA_ADD(VALUE, FIRST, sum); return sum + MORE; }"),
        ("system/value.h", "#define VALUE 30\n"),
        ("first.h", "#define FIRST 10\n"),
        ("options", "\u{feff}-isystem system\r\n-UMORE '-DMORE=(1 + 1)'\r\n@more"),
        ("more", "-include first.h -pipe -march=native -pthread -Og -g3 -fPIC -flto -static"),
    ]);
    let script = "for _ in 1 2; do $CC @options -E main.c -o main.i; $CC -S main.i; $CC -c -emit-llvm main.s; done\n\
                  $CC -c main.bc -o /dev/null; $CC -fsyntax-only @options main.c\n\
                  echo 'VALUE __TCE_V1__' | $CC -E -P -imacros system/value.h -\n\
                  tram run -q -a quad main.bc || echo $?\n\
                  tram run -q -a quad @options -x c - <main.c || echo $?";
    let outcome = shell(&sandbox, script).success();
    assert_eq!((outcome.stdout.trim_start(), &*outcome.stderr), ("30 1\n42\n42\n", ""));
    for status in [5, 6] {
        shell(&sandbox, &format!("tram run -a quad -x c <(echo 'int main() {{ return {status}; }}')"))
            .expect_status(status);
    }
    sandbox.write("first.h", "#define FIRST 11\n");
    shell(&sandbox, "tram run -q -a quad @options main.c").expect_status(43);
    sandbox.write("first.h", "#define FIRST 12\n");
    shell(&sandbox, "tram run -q -a quad @options main.c").expect_status(44);
}

#[test]
fn rules_for_make_are_the_hosts() {
    let sandbox = with_files(&[
        ("src/a b.c", "#include <stdio.h>\n#include \"a$#.h\"\nint main(void) {}"),
        ("src/a$#.h", ""),
        ("src/late.c", "#include \"generated.h\""),
    ]);
    let script = r#"
        $CC -MM -MP 'src/a b.c'
        $CC -MM -MG -MT 'x y' -MQ 'z$' src/late.c
        $CC -c -MMD 'src/a b.c' -o src/out.o; cat src/out.d
        $CC -c -Wp,-MMD,other.d 'src/a b.c'; cat other.d
        $CC -MMD -MF program.d 'src/a b.c' -o program; cat program.d"#;
    let host = shell(&sandbox, &format!("CC=clang-22\n{script}")).success().stdout;
    assert_eq!(shell(&sandbox, script).success().stdout, host);
    assert_says(&shell(&sandbox, "$CC -M 'src/a b.c'").success().stdout, &["/stdio.h:\n"]);
}

#[test]
fn make_rebuilds_for_a_header_and_for_the_machine() {
    let makefile = "CFLAGS = -O2 -MD\nLDFLAGS = -Wl,--gc-sections,-z,stack-size=2048 -Wl,-Map,app.map -Wl,-Tdata=1000\n\
                    app: app.o\n-include app.d\n";
    let text =
        "#include <stdio.h>\n#include \"app.h\"\nvolatile int v;\nint main(void) { return N + ((long)&v >= 0x1000); }";
    let sandbox = with_files(&[("Makefile", makefile), ("app.c", text), ("app.h", "#define N 1")]);
    sandbox.write("m.adf", tram_adf::shipped("quad").unwrap().to_xml());
    let make = "export CC='tram cc -a m.adf'; make -s; make -q; tram sim -a m.adf app";
    shell(&sandbox, make).expect_status(2);
    assert_says(&sandbox.read("app.map"), &["main"]);
    sandbox.write("app.h", "#define N 6");
    shell(&sandbox, make).expect_status(7);
    shell(&sandbox, "touch m.adf; make -q").expect_status(1);
}

#[test]
fn cmake_checks_builds_and_tests() {
    let project = "cmake_minimum_required(VERSION 3.20)\nproject(demo C)\n\
        include(CheckTypeSize)\ncheck_type_size(\"long long\" WIDE)\n\
        include(CheckFunctionExists)\ncheck_function_exists(fork HAS_FORK)\n\
        message(STATUS \"found ${CMAKE_SIZEOF_VOID_P} ${WIDE} ${CMAKE_C_BYTE_ORDER} [${HAS_FORK}]\")\n\
        add_library(part part.c)\ntarget_compile_features(part PUBLIC c_std_11)\n\
        add_executable(app app.c)\ntarget_link_libraries(app part m)\nenable_testing()\n\
        add_test(NAME passes COMMAND app a \"b c\")\nadd_test(NAME fails COMMAND app)\n\
        set_tests_properties(fails PROPERTIES WILL_FAIL ON)\n";
    let sandbox = with_files(&[
        ("CMakeLists.txt", project),
        ("part.c", "int wanted(void) { return 3; }"),
        ("app.c", "int wanted(void); int main(int count, char **words) { return count != wanted(); }"),
    ]);
    sandbox.write("m.adf", tram_adf::shipped("quad").unwrap().to_xml());
    let script = "tram cc -a m.adf --print cmake >m.cmake; cmake -B build --toolchain m.cmake -DCMAKE_BUILD_TYPE=Release\n\
                  cmake --build build; ctest --test-dir build";
    assert_says(&shell(&sandbox, script).success().stdout, &["found 4 8 LITTLE_ENDIAN []", "0 tests failed out of 2"]);
}

#[test]
fn clangd_sees_the_headers_the_macros_and_the_builds_options() {
    let text = "#include <stdio.h>\n#include <newlib.h>\n\
                _Static_assert(sizeof(long) == 4 && __TCE__ && __STDC_VERSION__ == 201112L && OWN, \"\");\n\
                int main(void) { int sum; _OA_ADD(1, 2, sum); return printf(\"%d\", sum); }";
    let cxx = "#include <span>\nstatic_assert(sizeof(std::span<int>) == 8);";
    let sandbox =
        with_files(&[("main.c", text), ("new.cpp", cxx), ("old.cpp", "static_assert(__cplusplus == 201703L);")]);
    let command = "tram cc -a quad --opset x.opp -march=native -std=c11 -DOWN -c main.c";
    let entries = [("main.c", command), ("new.cpp", "tram cc -a quad new.cpp"), ("old.cpp", "c++ -std=c++17 old.cpp")];
    let entry =
        |(file, command)| serde_json::json!({ "directory": sandbox.path(""), "file": file, "command": command });
    sandbox.write("compile_commands.json", serde_json::Value::from_iter(entries.map(entry)).to_string());
    let check = |file| shell(&sandbox, &format!("clangd-22 --check={file} --check-locations=false"));
    assert_ne!(check("main.c").status, 0);
    shell(&sandbox, "$CC --print clangd >.clangd").success();
    entries.iter().for_each(|(file, _)| assert_says(&check(file).success().stderr, &[" 0 errors"]));
    shell(&sandbox, "$CC -std=c11 -DOWN --print c-flags | xargs -d '\\n' clang-22 -fsyntax-only main.c").success();
}

#[test]
fn openasips_scripts_work() {
    let text = "int answer, idle = 5; int spare(void) { return 1; } int main(void) { answer = 42; }";
    let sandbox = with_files(&[("main.c", text)]);
    let script = "tram cc --little-endian --compile-only -O3 --std c99 --isystem . main.c --output-name main.bc\n\
        tram cc --adf-file=quad -k answer,spare --swfp --bypass-distance 3 --td-scheduler -d --unroll-threshold=0 \
            --inline-threshold 10 --disable-inlining --disable-llvm-hwloop main.bc -o main.tpef\n\
        tram sim -q -a quad main.tpef --dump answer=answer; grep -q spare main.tpef\n\
        tram cc main.c -o big.bc; tram cc -a big-endian --disable-internalize big.bc -o main.tpef\n\
        tram sim -q -a big-endian main.tpef --dump idle=idle\n\
        $CC -dumpmachine; tram cc --version";
    assert_says(&shell(&sandbox, script).success().stdout, &["tcele-tut-llvm\n", "clang version 22."]);
    assert_eq!([sandbox.read("answer"), sandbox.read("idle")], ["*\0\0\0", "\0\0\0\x05"]);
}

#[test]
fn what_cannot_be_done_is_refused_with_its_cause() {
    let sandbox = with_files(&[
        ("main.c", "const int gain = 3; int main(void) { return gain; }"),
        ("other.c", "int other;"),
        ("start.S", "nop"),
        ("loop", "@loop"),
    ]);
    let script = "$CC -c main.c; cc -c other.c -o host.o; tram cc -a big-endian -c other.c; ar rc big.a other.o\n\
                  tram cc -a big-endian -c -emit-llvm other.c; head -c 200 main.o >cut.o; head -c 300 big.a >cut.a";
    shell(&sandbox, script).success();
    let cases: [(&str, i32, &str); 18] = [
        ("main.o big.a", 1, "big.a(other.o) was compiled for a 32-bit big-endian machine"),
        ("main.o other.bc", 1, "other.bc was compiled for a 32-bit big-endian machine"),
        ("main.o host.o", 1, "host.o holds code for another processor"),
        ("cut.o", 1, "cut.o is damaged"),
        ("main.o cut.a", 1, "cut.a is damaged"),
        ("main.o main.c", 1, "`main` is defined in both main.o and main.c"),
        ("main.o --keep gain", 1, "compile that file with --keep gain"),
        ("main.o -L. -lnothing", 1, "there is no libnothing.a in ."),
        ("-c start.S", 1, "start.S is assembly"),
        ("-c main.c other.c -o both.o", 1, "there are 2 sources"),
        ("-c main.c -o other.c", 1, "other.c is a source file"),
        ("-c main.c -m64", 1, "asks for 64-bit code"),
        ("-c -x c - <<<'int x = ;'", 1, "<stdin>:1:9"),
        ("main.o -shared", 2, "-shared is not supported"),
        ("main.o -T board.ld", 2, "there are no linker scripts"),
        ("main.o -Wl,--frobnicate", 2, "the linker has no option --frobnicate"),
        ("main.o -mavx", 2, "there is no option -mavx"),
        ("@loop", 2, "names itself"),
    ];
    for (words, status, cause) in cases {
        assert_says(&shell(&sandbox, &format!("$CC {words}")).expect_status(status).stderr, &[cause]);
    }
}

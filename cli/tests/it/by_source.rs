//! Debugging by source, at the console and through the Debug Adapter Protocol, and the profile's callers.

use crate::harness::{Outcome, Sandbox, assert_says, repository};

/// A folder with one of the programs, and with that compiled as `p.tceasm`.
fn compiled(name: &str, machine: &str, options: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(name, std::fs::read(repository("cli/tests/debug").join(name)).unwrap());
    sandbox.tram(&[&["cc", "-a", machine, name, "-o", "p.tceasm"], options].concat()).success();
    sandbox
}

fn debug(sandbox: &Sandbox, machine: &str, commands: &[&str]) -> Outcome {
    let options = commands.iter().flat_map(|command| ["-e", command]);
    sandbox.tram(&Vec::from_iter(["debug", "-a", machine, "p.tceasm", "--batch"].into_iter().chain(options)))
}

/// Each command's answer must have its text.
#[track_caller]
fn converse(sandbox: &Sandbox, machine: &str, exchanges: &[(&str, &str)]) {
    let commands: Vec<_> = exchanges.iter().flat_map(|(command, _)| [command, "p 1+1"]).collect();
    let shown = debug(sandbox, machine, &commands).success().stdout;
    for ((command, expected), answer) in exchanges.iter().zip(shown.split("1+1 = 2\n")) {
        assert!(answer.contains(expected), "{machine}: `{command}` lacks {expected:?} in:\n{answer}");
    }
}

#[test]
fn a_name_means_another_files_static_only_if_there_is_no_other() {
    let sandbox = Sandbox::new();
    sandbox.write("first.c", "static int x = 1, y = 3;\nint first(void) { return x + y; }");
    sandbox.write("main.c", "extern int x; int first(void);\nint main(void) { return first() + x; }");
    sandbox.write("last.c", "int x = 2;");
    sandbox.tram(&["cc", "-a", "quad", "-O0", "first.c", "main.c", "last.c", "-o", "p.tceasm"]).success();
    let exchanges = [
        ("break first", "first.c"),
        ("run", "first.c"),
        ("p x", "= 1\n"),
        ("up", "main.c"),
        ("p x * 10 + y", "= 23\n"),
    ];
    converse(&sandbox, "quad", &exchanges);
}

#[test]
fn variables_and_expressions_read_as_in_c() {
    for machine in ["quad", "big-endian", "wide"] {
        let exchanges = [
            ("break filter.c:18 if by == 7 && x == 2", "in scale at filter.c:18"),
            ("run", "in scale (x=2, by=7) at filter.c:18"),
            ("p filter.taps[3]", "filter.taps[3] = 11\n"),
            ("p filter", "{taps = {3, -5, 7, 11}, mode = LOW_PASS, ready = 1, shift = -3, name = 0x"),
            ("p filter.next->next->name", " \"smooth\"\n"),
            ("p filter.next", "= (struct filter *) 0x"),
            ("p/x filter.taps", "= {0x3, 0xfffb, 0x7, 0xb}\n"),
            ("p history", "= {16, 0 <repeats 11 times>}\n"),
            ("p filter.taps[1]@2", "= {-5, 7}\n"),
            ("p *(filter.taps + 2) * gain", "= 10.5\n"),
            ("p &filter.taps[3] - filter.taps", "= 3\n"),
            ("p (unsigned char)-x", "= 254 '\\376'\n"),
            ("p -1 < 0u", "= 0\n"),
            ("p -7 / x == -3 ? 'y' : 'n'", "= 121\n"),
            ("p (x ? -1 : 0u) > 0", "= 1\n"),
            ("p (x ? 1 : gain) / 2", "= 0.5\n"),
            ("p x ? 3 : 1 / 0", "= 3\n"),
            ("whatis x ? filter.ready : 1ll", "type = long long\n"),
            ("whatis x ? history : 0", "type = int *\n"),
            ("whatis x ? NULL : filter.next", "type = struct filter *\n"),
            ("whatis x ? filter.next : (void *)history", "type = void *\n"),
            ("p (x ? filter : *filter.next).shift", "= -3\n"),
            ("p sizeof(1 / 0) + sizeof(1 << 99) + sizeof(x ? 'y' : gain)", "= 16\n"),
            ("p sizeof(((filter_t *)-64)->next->next->taps[1] + 1) + sizeof(history[1]@by)", "= 32\n"),
            ("p sizeof(x = 1)", "sizeof(x = 1) = 4\n"),
            ("p sizeof *&filter.taps", "= 8\n"),
            ("p/t 1 << by | 1", "= 10000001\n"),
            ("p sizeof(short) + sizeof history", "= 50\n"),
            ("p filter.mode + 1 == HIGH_PASS", "= 1\n"),
            ("whatis &filter.taps", "type = short (*)[4]\n"),
            (
                "ptype filter_t",
                "type = struct filter {\n    short taps[4];\n    enum mode mode;\n    unsigned int ready : 1;",
            ),
            ("x/2dh &filter.taps[1]", ": -5 7\n"),
            ("x/s filter.name", ": \"smooth\"\n"),
            ("up", "in apply (f=0x"),
            ("info locals", "k = 2\n"),
            ("p sum + calls", "= -3\n"),
            ("up", "in main at filter.c:43"),
            ("info locals", "i = 1\ntotal = 16\ntext = \"hi\\n\"\n"),
            ("p apply::calls", "= 1\n"),
            ("down 2", "#0 "),
            ("tbreak filter.c:34 if n == 1", "filter.c:34"),
            ("continue", "in depth (n=1)"),
            ("whatis row", "type = int [2]\n"),
            ("frame 1", "in depth (n=2) at filter.c:36"),
            ("p row[n] + sizeof row", "= 14\n"),
        ];
        converse(&compiled("filter.c", machine, &["-O0"]), machine, &exchanges);
    }
}

#[test]
fn lines_are_stepped_in_both_directions_and_what_is_set_counts() {
    let sandbox = compiled("filter.c", "quad", &["-O0"]);
    let exchanges = [
        ("start", "in main at filter.c:40"),
        ("next 3", "filter.c:43"),
        ("step", "filter.c:24"),
        ("next 2", "filter.c:26"),
        ("step", "filter.c:18"),
        ("bt", "#1 instruction"),
        ("finish", "filter.c:26"),
        ("next", "filter.c:25"),
        ("reverse-step", "filter.c:19"),
        ("reverse-next", "filter.c:18"),
        ("reverse-finish", "filter.c:26"),
        ("up", "filter.c:43"),
        ("next", "in main at filter.c:44"),
        ("reverse-next", "filter.c:43"),
        ("next", "filter.c:44"),
        ("set var total = 1000", ""),
        ("set filter.shift = 9", ""),
        ("reverse-next", "filter.c:43"),
        ("p total + filter.shift", "= -3\n"),
        ("watch total if total > 1020", "watch 2: total = 0"),
        ("continue", "watch 2: total = 1048"),
        ("p filter.shift * 10 + filter.ready", "= 91\n"),
        ("delete", ""),
        ("continue", "1099 hi\n"),
        ("run", "99 hi\nthe program has ended"),
    ];
    converse(&sandbox, "quad", &exchanges);

    // How often each line runs.
    for (line, times) in [(42, 1), (44, 3), (26, 12), (35, 1), (36, 2), (46, 1), (47, 1)] {
        let place = format!("break filter.c:{line}");
        let shown = debug(&sandbox, "quad", &[&[&place[..]], &["continue"; 14][..]].concat()).success().stdout;
        assert_eq!(shown.matches("breakpoint 1\n").count(), times, "line {line}");
    }
    let refused = [
        ("p totl", "`total`"),
        ("p filter.tap", "`taps`"),
        ("p total +", "at the end"),
        ("p total / 0", "division by zero"),
        ("p scale(1, 2)", "cannot call"),
        ("p *(int *)-1", "0xffffffff"),
        ("break filter.c:18 if total", "`total`"),
        ("break filter.c:18 if x = 1", "`==`"),
        ("set total", "assignment"),
        ("set 3 = 4", "can be set"),
        ("down", "innermost"),
        ("frame 9", "no frame 9"),
    ];
    for (command, cause) in refused {
        assert_says(&debug(&sandbox, "quad", &["start", "next", command]).expect_status(1).stderr, &[cause]);
    }
}

#[test]
fn classes_have_namespaces_bases_members_and_references() {
    let exchanges = [
        ("break Box::area", "in geometry::Box::area at shapes.cc:12"),
        ("continue", "factor=@0x"),
        ("p width * height * factor + x", "= 25\n"),
        ("p *this", "= {<geometry::Point> = {x = 1, y = 2}, width = 3, height = 4}\n"),
        ("p made + geometry::made", "= 2\n"),
        ("whatis factor", "type = const int &\n"),
        ("up", "in main at shapes.cc:25"),
        ("set alias = 3", ""),
        ("p two", "= 3\n"),
        ("continue", "status 12"),
    ];
    converse(&compiled("shapes.cc", "quad", &["-O0"]), "quad", &exchanges);
}

#[test]
fn an_inlined_function_has_a_frame() {
    let exchanges = [
        ("break saturate", "in saturate at loops.c:17"),
        ("continue", "in saturate (x=476) at loops.c:17"),
        ("bt", "at loops.c:41 (inlined)\n#2"),
        ("up 2", "in main at loops.c:103"),
        ("p sample + i + n", "= 497\n"),
        ("down", "in push"),
        ("finish", "in main"),
    ];
    converse(&compiled("loops.c", "quad", &["-O3", "-g"]), "quad", &exchanges);
    let by_lines =
        [("break saturate", "loops.c"), ("continue", "loops.c"), ("info locals", "compile the program with -g")];
    converse(&compiled("loops.c", "quad", &["-O3"]), "quad", &by_lines);
}

#[test]
fn damaged_notes_are_refused() {
    let sandbox = compiled("filter.c", "quad", &["-O0"]);
    let text = sandbox.read("p.tceasm");
    for (old, new) in
        [("\"type\":1,", "\"type\":1111,"), ("{\"let\":[0,", "{\"let\":[9999999,"), ("\"s0\"", "\"s0 what3\"")]
    {
        assert!(text.contains(old), "{old}");
        sandbox.write("p.tceasm", text.replace(old, new));
        assert_says(&debug(&sandbox, "quad", &[]).expect_status(1).stderr, &["asm-note", "compile the program again"]);
    }
}

#[test]
fn an_editors_client_debugs_through_the_adapter() {
    let sandbox = compiled("filter.c", "quad", &["-O0"]);
    sandbox.write("filter.tceasm", sandbox.read("p.tceasm"));
    sandbox.write("forever.tceasm", "CODE ; again: again -> GCU.jump.1 ; . . . ; . . . ;");
    let mut node = sandbox.command("node");
    node.arg(repository("cli/tests/debug/client.js")).arg(env!("CARGO_BIN_EXE_tram"));
    assert_eq!(Outcome::of(&mut node).success().stdout, "done\n");
}

#[test]
fn what_a_plugin_prints_stays_out_of_the_protocol() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "noisy.opp",
        "<osal version='0.1'><operation>
           <name>NOISY</name><inputs>1</inputs><outputs>0</outputs><side-effects/>
         </operation></osal>",
    );
    sandbox.write(
        "noisy.cc",
        r#"#include "OSAL.hh"
        DEFINE_STATE(LOG)
        INIT_STATE(LOG) std::cout << "opened" << std::endl; END_INIT_STATE
        FINALIZE_STATE(LOG) OUTPUT_STREAM << "closed\n"; END_FINALIZE_STATE
        END_DEFINE_STATE
        OPERATION_WITH_STATE(NOISY, LOG) TRIGGER END_TRIGGER END_OPERATION_WITH_STATE(NOISY)"#,
    );
    sandbox.tram(&["op", "build-plugin", "noisy.cc"]).success();
    sandbox.tram(&["adf", "new", "m.adf"]).success();
    sandbox.tram(&["adf", "edit", "m.adf", "add", "unit", "U", "noisy"]).success();
    sandbox.write("p.tceasm", "CODE ; 1 -> U.noisy.1 ;");

    let framed = |body: &str| format!("Content-Length: {}\r\n\r\n{body}", body.len());
    let request = |command| framed(&format!(r#"{{"seq":1,"command":"{command}"}}"#));
    sandbox.write("requests", ["initialize", "launch", "disconnect"].map(request).concat());
    let mut adapter = sandbox.tram_command(&["debug", "--dap", "-a", "m.adf", "--opset", "noisy.opp", "p.tceasm"]);
    let outcome = Outcome::of(adapter.stdin(std::fs::File::open(sandbox.path("requests")).unwrap())).success();
    let bodies = outcome.stdout.split("Content-Length").filter_map(|message| message.split("\r\n\r\n").nth(1));
    assert_eq!(String::from_iter(bodies.map(framed)), outcome.stdout);
    assert_says(&outcome.stdout, &["initialized", "disconnect"]);
    assert_says(&outcome.stderr, &["opened\nclosed\n"]);
}

#[test]
fn the_profile_has_inlined_functions_and_callers_and_callgrind_reads_it() {
    let sandbox = compiled("loops.c", "quad", &["-O3"]);
    let simulate = |options: &[&str]| {
        sandbox.tram(&[&["sim", "-a", "quad", "p.tceasm", "--profile"], options].concat()).success().stderr
    };
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_says(&words(&simulate(&[])), &["dot main loops.c:106 1", "push main loops.c:103 inlined"]);
    let table = simulate(&["--callgrind", "out", "--stats", "stats.json"]);
    let cycles =
        serde_json::from_str::<serde_json::Value>(&sandbox.read("stats.json")).unwrap()["cycles"].as_u64().unwrap();

    let number = |word: &str| word.replace(',', "").parse::<u64>().unwrap();
    let annotate = |inclusive: &str| {
        let outcome =
            Outcome::of(sandbox.command("callgrind_annotate").args([inclusive, "--threshold=100", "--auto=no", "out"]))
                .success();
        assert_eq!(outcome.stderr, "");
        let rows = outcome.stdout.lines().filter(|line| line.contains("%)") && line.contains(':'));
        Vec::from_iter(
            rows.map(|row| {
                (row.rsplit(':').next().unwrap().to_owned(), number(row.split_whitespace().next().unwrap()))
            }),
        )
    };
    let (own, whole) = (annotate("--inclusive=no"), annotate("--inclusive=yes"));
    assert_eq!(own.iter().map(|row| row.1).sum::<u64>(), cycles);
    let find = |rows: &[(String, u64)], name: &str| rows.iter().find(|row| row.0 == name).unwrap().1;
    assert_eq!(find(&whole, "push"), find(&own, "push") + find(&own, "saturate"));
    for name in ["dot", "push", "walk", "main"] {
        let row: Vec<_> =
            table.lines().find(|line| line.starts_with(&format!("{name} "))).unwrap().split_whitespace().collect();
        assert_eq!([number(row[1]), number(row[3])], [find(&own, name), find(&whole, name)], "{name}");
    }
}

fn compiled_text(name: &str, text: &str, options: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(name, text);
    sandbox.tram(&[&["cc", "-a", "quad", name, "-o", "p.tceasm"], options].concat()).success();
    sandbox
}

#[test]
fn a_coroutine_can_be_debugged() {
    let text = "#include <coroutine>
        struct Task { struct promise_type {
            Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
            std::suspend_always initial_suspend() { return {}; }
            std::suspend_always final_suspend() noexcept { return {}; }
            void return_void() {}
            void unhandled_exception() {}
        }; std::coroutine_handle<> handle; };
        volatile int total;
        Task count(int by) { total = by; co_await std::suspend_always{};
            total = total + by; }
        int main() { Task task = count(7); task.handle(); task.handle(); return total; }";
    for level in ["-O0", "-O2"] {
        let sandbox = compiled_text("c.cpp", text, &[level, "-g", "-std=c++20"]);
        converse(&sandbox, "quad", &[("break c.cpp:11", "c.cpp:11"), ("run", "c.cpp:11"), ("continue", "status 14")]);
    }
}

#[test]
fn a_constructor_that_is_inlined_before_main_does_not_call_it() {
    let text = "volatile int v;\nstruct G { G() { v = 1, v = 2, v = 3; } } g;\n__attribute__((noinline)) int main() { return v; }";
    let sandbox = compiled_text("a.cpp", text, &["-O2", "-g"]);
    let shown = debug(&sandbox, "quad", &["break main", "run", "bt"]).success().stdout;
    assert!(shown.contains("in _start") && !shown.contains("G::G"), "{shown}");
    let profile = debug(&sandbox, "quad", &["run", "profile"]).success().stdout;
    let total = |name: &str| profile.lines().find(|line| line.starts_with(name)).unwrap().split_whitespace().nth(3);
    assert_eq!(total("_GLOBAL__sub_I_a.cpp"), total("G::G"), "{profile}");
}

#[test]
fn a_breakpoint_on_a_function_is_on_all_of_that_name() {
    let sandbox = Sandbox::new();
    let own = |value| {
        format!("volatile int v{value}; __attribute__((noinline)) static void own(void) {{ v{value} = {value}; }}")
    };
    sandbox.write("a.c", own(1) + "void other(void) { own(); }");
    sandbox.write("b.c", own(2) + "void other(void); int main(void) { own(); other(); return 0; }");
    sandbox.tram(&["cc", "-a", "quad", "a.c", "b.c", "-o", "p.tceasm"]).success();
    converse(&sandbox, "quad", &[("break own", "own"), ("run", "breakpoint 1"), ("continue", "breakpoint 1")]);
}

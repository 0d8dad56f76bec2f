//! `tram advise`, held against `tram run` on the machines that it writes.

use crate::harness::Sandbox;

const CHECKSUM: &str = r#"#include <stdio.h>
volatile unsigned seed = 7;
static unsigned stir(unsigned word) { return (word >> 1) ^ (-(word & 1) & 0x8408); }
int main(void) {
    unsigned word = seed;
#pragma nounroll
    for (int i = 0; i < 300; i++)
        word = stir(word + i);
    putchar('a' + (word & 15));
}
"#;

fn number(text: &str) -> u64 {
    text.replace(',', "").parse().unwrap_or_else(|_| panic!("{text:?} is no number"))
}

/// The cycles of the whole program with an edit, and its title.
fn offer(advice: &str, edit: usize) -> (u64, String) {
    let mut rows = advice.lines().map(|line| Vec::from_iter(line.split_whitespace()));
    let row = rows.find(|row| row.len() > 7 && row[0] == edit.to_string() && row[1].ends_with('%')).expect(advice);
    (number(row[2]), row[7..].join(" "))
}

fn run(sandbox: &Sandbox, machine: &str) -> (u64, String) {
    let outcome = sandbox.tram(&["run", "-a", machine, "main.c", "--stats", "stats.json"]).success();
    let statistics: serde_json::Value = serde_json::from_str(&sandbox.read("stats.json")).unwrap();
    (statistics["cycles"].as_u64().unwrap(), outcome.stdout)
}

#[test]
fn the_machine_that_is_written_takes_the_cycles_that_were_promised() {
    let sandbox = Sandbox::new();
    sandbox.write("main.c", CHECKSUM);
    let (before, printed) = run(&sandbox, "minimal");
    let advice = sandbox.tram(&["advise", "-q", "-a", "minimal", "main.c", "-o", "better.adf"]).success().stdout;
    assert_eq!(number(advice.split(' ').next().unwrap()), before);
    assert!(advice.contains("main.c:7 in main") && advice.contains("Limited by the buses"), "{advice}");
    assert!(advice.contains(" bus") && advice.contains("new operation"), "{advice}");
    let (promised, _) = offer(&advice, 1);
    assert!(promised < before);
    assert_eq!(run(&sandbox, "better.adf"), (promised, printed));

    let refused = sandbox.tram(&["advise", "-a", "better.adf", "main.c", "-o", "main.c"]).expect_status(1);
    assert_eq!(sandbox.read("main.c"), CHECKSUM, "{}", refused.stderr);
}

#[test]
fn an_operation_is_offered_for_its_own_loop_and_edits_are_numbered_as_they_come() {
    let sandbox = Sandbox::new();
    let source = r#"#include <stdio.h>
unsigned char bytes[512];
int main(void) {
    for (int i = 0; i < 512; i++) bytes[i] = i * 7;
    unsigned hash = 1;
    for (int round = 0; round < 2; round++)
        for (int i = 0; i < 512; i++) {
            hash ^= bytes[i];
            hash = (hash << 5 | hash >> 27) + 0x9e37;
            hash ^= hash >> 7;
        }
    putchar('a' + (hash & 15));
}
"#;
    sandbox.write("main.c", source);
    let advice = sandbox.tram(&["advise", "-q", "-a", "quad", "main.c"]).success().stdout;
    let part = |site: &str| advice.split("\n\n").find(|part| part.starts_with(site)).expect(&advice);
    assert!(part("main.c:7").contains("XOR") && !part("main.c:4").contains("XOR"), "{advice}");
    let mut highest = 0;
    for edit in advice.lines().filter(|line| line.starts_with("  ")).filter_map(|it| it.split_whitespace().next()) {
        assert!(number(edit) <= highest + 1, "{advice}");
        highest = highest.max(number(edit));
    }
    assert!(highest > 1, "{advice}");
}

#[test]
fn a_routine_of_the_runtime_counts_for_the_loop_that_calls_it() {
    let sandbox = Sandbox::new();
    sandbox.write("main.c", CHECKSUM.replace("stir(word + i)", "word * (word + i) + seed"));
    let advice = sandbox.tram(&["advise", "-q", "-a", "minimal", "main.c", "--no-custom"]).success().stdout;
    assert!(advice.contains("main.c:7 in main") && advice.contains("Limited by calls of __mulsi3"), "{advice}");
    assert!(offer(&advice, 1).1.to_lowercase().contains("mul"), "{advice}");
}

#[test]
fn an_edit_that_changes_the_output_is_not_offered_but_a_printed_time_may_change() {
    let sandbox = Sandbox::new();
    // Only a machine with vectors has that macro.
    let source = r#"#include <stdio.h>
#include <time.h>
volatile unsigned char seed = 7;
unsigned char bytes[1024];
int main(void) {
    unsigned char step = seed;
    for (int i = 0; i < 1024; i++) bytes[i] += step;
#ifdef _OA_ADD8X16
    putchar('v');
#endif
    putchar('a' + bytes[seed]);
    for (unsigned now = clock(), digit = 0; digit < 4; digit++) putchar('0' + (now & 7)), now >>= 3;
}
"#;
    sandbox.write("main.c", source);
    let options = ["advise", "-q", "-a", "minimal", "main.c", "--no-custom", "--rejected"];
    let advice = sandbox.tram(&options).success().stdout;
    let (offered, rejected) = advice.split_once("Also tried").unwrap();
    assert!(rejected.contains("add 128-bit vector units: it changes the program's output"), "{advice}");
    assert!(!offered.contains("vector") && offered.contains(" bus"), "{advice}");
}

#[test]
fn the_program_has_its_surroundings_and_its_files_are_compared_but_not_written() {
    let sandbox = Sandbox::new();
    let source = r#"#include <fcntl.h>
#include <unistd.h>
unsigned char bytes[1024];
int main(int count, char **words) {
    unsigned char step;
    if (count != 2 || read(0, &step, 1) != 1) return 1;
    for (int i = 0; i < 1024; i++) bytes[i] += step;
#ifdef _OA_ADD8X16
    bytes[0]++;
#endif
    return write(open(words[1], O_WRONLY | O_APPEND), bytes, 1024) != 1024;
}
"#;
    sandbox.write("main.c", source);
    sandbox.write("input", "k");
    sandbox.write("log", "mine");
    let line = "advise -q -a minimal main.c --no-custom --rejected --stdin input --dir . -- log";
    let advice = sandbox.tram(&Vec::from_iter(line.split(' '))).success().stdout;
    assert!(advice.contains("main.c:7 in main") && advice.contains(" bus"), "{advice}");
    assert!(advice.contains("add 128-bit vector units: it changes the program's output"), "{advice}");
    assert_eq!(sandbox.read("log"), "mine");
}

#[test]
fn an_endless_program_is_timed_by_its_output() {
    let sandbox = Sandbox::new();
    let endless = CHECKSUM.replace("    unsigned word = seed;", "    again:; unsigned word = seed++;");
    let advise = |source: String| {
        sandbox.write("main.c", source);
        let limit = ["--no-custom", "--endless-after", "100000"];
        sandbox.tram(&[&["advise", "-q", "-a", "minimal", "main.c"], &limit[..]].concat()).success().stdout
    };
    let advice = advise(endless.replace("15));", "15)); goto again;"));
    let before = number(advice.split(' ').next().unwrap());
    assert!(advice.contains("bytes of output") && (90_000..=100_000).contains(&before), "{advice}");
    assert!((1..=3).any(|edit| offer(&advice, edit).0 < before * 3 / 4), "{advice}");

    // A greeting says nothing of how the loop gets on.
    let advice = advise(
        endless
            .replace("again:;", "putchar('!'); again:;")
            .replace("putchar('a' + (word & 15));", "seed = word; goto again;"),
    );
    assert!(advice.contains("no edit can be timed") && advice.contains("Limited by the buses"), "{advice}");
    assert!(!advice.contains("add "), "{advice}");
}

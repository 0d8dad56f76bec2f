//! `tram suggest`, `tram explore` and `tram evaluate`.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use tram_adf::{Part, Signature};
use tram_explore::{Exploration, Point};

use crate::harness::{Outcome, Sandbox};

const MIXER: &str = r"
#include <stdio.h>
volatile unsigned seed = 12345;
int main(void) {
    unsigned x = seed, sum = 0;
    for (int i = 0; i < 300; i++) {
        x ^= x << 13, x ^= x >> 17, x ^= x << 5;
        sum += x >> 24;
    }
    putchar('a' + (sum & 15));
    return 0;
}";

/// Its name is markup, and a hole of the report's template.
const SOURCE: &str = "<b>@@rows@@ & 'mix'.c";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(SOURCE, MIXER);
    sandbox
}

fn json(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_str(&sandbox.read(name)).unwrap()
}

/// What `tram run` prints, and its cycles.
fn run(sandbox: &Sandbox, options: &[&str]) -> (String, u64) {
    let output = sandbox.tram(&[&["run", SOURCE, "--stats", "stats.json"], options].concat()).success().stdout;
    (output, json(sandbox, "stats.json")["cycles"].as_u64().unwrap())
}

fn explore(sandbox: &Sandbox, folder: &str, evaluations: &str, options: &[&str]) -> Command {
    let common = ["explore", "-a", "quad", SOURCE, "--no-custom", "--round", "3", "--time", "1h", "--seed", "5"];
    sandbox.tram_command(&[&common, &["-o", folder, "--evaluations", evaluations][..], options].concat())
}

fn points(sandbox: &Sandbox, folder: &str) -> Vec<Point> {
    Exploration::load(&sandbox.path(folder)).unwrap().points
}

#[test]
fn suggested_operations_are_used_and_save_what_is_claimed() {
    let sandbox = sandbox();
    let options = ["--trials", "1", "--max-operations", "1", "--max-inputs", "3", "--max-outputs", "1", "-o", "out"];
    // Yosys would take minutes. This finds one LUT in the Verilog, and another if that has the new unit.
    let yosys = r#"[ "$1" = -V ] && exit
        cell='{"type": "SB_LUT4", "connections": {}}'
        for word in $*; do case $last in -top) top=$word ;; -json) file=${word%;} ;; esac; last=$word; done
        grep -qi custom *.v && more=", \"b\": $cell"
        echo "{\"modules\": {\"$top\": {\"cells\": {\"a\": $cell$more}}}}" >"$file""#;
    let mut suggest = sandbox.tram_command(&[&["suggest", "-a", "quad", SOURCE, "--synth"][..], &options].concat());
    let table = Outcome::of(suggest.env("PATH", sandbox.stand_in("yosys", yosys))).success().stdout;
    assert!(table.contains("By Yosys: 1 -> 2 LUTs (+100%)"), "{table}");
    let found = json(&sandbox, "out/suggested.json");
    let name = found["ranked"][0]["operation"].as_str().unwrap();
    assert!(table.contains(name), "{table}");

    let custom = ["-a", "out/suggested.adf", "--opset", "out/suggested.opp"];
    let (before, after) = (run(&sandbox, &["-a", "quad"]), run(&sandbox, &custom));
    assert_eq!(json(&sandbox, "stats.json")["operation_counts"][name], found["ranked"][0]["uses"]);
    assert_eq!(
        (&before.0, &found["before"]["cycles"], &found["after"]["cycles"]),
        (&after.0, &before.1.into(), &after.1.into())
    );
    assert_eq!(found["ranked"][0]["cycles_saved"], before.1 - after.1);
    assert!(after.1 * 5 < before.1 * 4, "{table}");

    sandbox.tram(&[&["cc", SOURCE, "-o", "mix.tceasm"][..], &custom].concat()).success();
    sandbox.tram(&[&["cosim", "mix.tceasm"][..], &custom].concat()).success();

    // A second round into the same folder keeps the operation that its machine has from the first.
    sandbox.tram(&[&["suggest", SOURCE][..], &custom, &options].concat()).success();
    assert!(sandbox.read("out/suggested.opp").contains(&format!("<name>{name}</name>")));
    assert_eq!(json(&sandbox, "out/suggested.json")["after"]["cycles"], run(&sandbox, &custom).1);
}

/// Suggests for a program, and gives what was ranked. The written files must give the same output in the claimed cycles.
fn suggested_for(source: &str, options: &[&str]) -> (Sandbox, Vec<Value>) {
    let sandbox = Sandbox::new();
    sandbox.write(SOURCE, source);
    let common = ["suggest", "-a", "quad", SOURCE, "-o", "out", "--time", "1h", "--max-operations", "1"];
    sandbox.tram(&[&common, options].concat()).success();
    let summary = json(&sandbox, "out/suggested.json");
    let (output, before) = run(&sandbox, &["-a", "quad"]);
    let after = summary["after"]["cycles"].as_u64().unwrap();
    assert_eq!(run(&sandbox, &["-a", "out/suggested.adf", "--opset", "out/suggested.opp"]), (output, after));
    assert_eq!(summary["ranked"][0]["cycles_saved"], before - after);
    let ranked = summary["ranked"].as_array().unwrap().clone();
    (sandbox, ranked)
}

#[test]
fn a_running_value_gets_an_accumulator() {
    let source = "#include <stdio.h>
        volatile unsigned seed = 12345;
        int main(void) {
            unsigned x = seed;
            for (int i = 0; i < 3000; i++) x ^= x << 13, x ^= x >> 17, x ^= x << 5, x += i;
            putchar('a' + (x & 15));
        }";
    let (sandbox, ranked) = suggested_for(source, &["--trials", "1"]);
    let step = ranked[0]["operation"].as_str().unwrap();
    assert_eq!(ranked[0]["companions"], serde_json::json!([format!("{step}_SET"), format!("{step}_GET")]));
    assert!(sandbox.read("out/suggested.opp").contains("State u32 "));
}

const DISTANCES: &str = "#include <stdio.h>
    #include <stdlib.h>
    _Alignas(32) unsigned char a[512] = \"so many\", b[512] = \"bytes\";
    int main(void) {
        unsigned total = 0;
        for (int round = 0; round < 20; round++) {
            ((volatile unsigned char *)a)[round * 9] = total;
            for (int i = 0; i < 512; i++) total += abs(a[i] - b[i]);
        }
        putchar('a' + (total & 15));
    }";

#[test]
fn a_loop_over_bytes_gets_a_shipped_packed_operation() {
    let (sandbox, ranked) = suggested_for(DISTANCES, &["--trials", "1"]);
    assert_eq!(ranked[0]["operation"], "SADU8X4");
    assert!(ranked[0]["place"].as_str().unwrap().ends_with(":8"), "{}", ranked[0]);
    assert!(!sandbox.read("out/suggested.opp").contains("SADU8X4"));
}

#[test]
fn a_search_tries_half_and_twice_the_lanes() {
    let sandbox = Sandbox::new();
    sandbox.write(SOURCE, DISTANCES);
    let options = ["--no-custom", "--time", "1h", "--evaluations", "3", "-o", "out"];
    sandbox.tram(&[&["explore", "-a", "vector", SOURCE], &options[..]].concat()).success();
    let points = json(&sandbox, "out/front.json")["points"].as_array().unwrap().clone();
    let [usual, narrow, wide] = &points[..] else { panic!("{points:?}") };
    assert_eq!([&narrow["change"], &wide["change"]], ["64-bit vectors", "256-bit vectors"]);
    let figures =
        |name: &str| [narrow, usual, wide].map(|it| it["figures"][name].as_u64().unwrap_or_else(|| panic!("{it}")));
    assert!(figures("luts").is_sorted() && figures("cycles").iter().rev().is_sorted(), "{points:?}");
}

#[test]
fn a_broken_yosys_is_noticed_before_the_search() {
    let sandbox = sandbox();
    let mut suggest = sandbox.tram_command(&["suggest", "-a", "quad", SOURCE, "--synth", "-o", "out"]);
    let stderr = Outcome::of(suggest.env("PATH", sandbox.stand_in("yosys", "exit 1"))).expect_status(1).stderr;
    assert!(stderr.contains("apt install yosys") && !sandbox.path("out").exists(), "{stderr}");
}

#[test]
fn files_with_a_main_each_are_separate_programs() {
    let sandbox = sandbox();
    sandbox.write("one.c", "int main(void) { return 0; }");
    sandbox.write("two/main.c", "int zero(void); int main(void) { return zero(); }");
    sandbox.write("two/zero.c", "int zero(void) { return 0; }");
    for (folder, sources, count) in [("a", &[SOURCE, "one.c", "two"][..], 3), ("b", &["two/main.c", "two/zero.c"], 1)] {
        sandbox.tram(&[&["explore", "-a", "quad", "--evaluations", "1", "-o", folder], sources].concat()).success();
        assert_eq!(Exploration::load(&sandbox.path(folder)).unwrap().programs.len(), count);
    }
}

#[test]
fn a_search_is_the_same_killed_and_resumed_under_gnu_parallel() {
    let sandbox = sandbox();
    Outcome::of(&mut explore(&sandbox, "whole", "7", &[])).success();
    let whole = Exploration::load(&sandbox.path("whole")).unwrap();
    assert_eq!(whole.points.len(), 7);

    let mut killed = explore(&sandbox, "pieces", "7", &[]).process_group(0).stderr(Stdio::null()).spawn().unwrap();
    let finished = sandbox.path("pieces/evaluations/0001.result.json");
    while !finished.exists() {
        assert!(killed.try_wait().unwrap().is_none() || finished.exists());
        std::thread::sleep(Duration::from_millis(5));
    }
    Command::new("bash").args(["-c", &format!("kill -KILL -- -{}", killed.id())]).status().unwrap();
    killed.wait().unwrap();
    let inode = finished.metadata().unwrap().ino();
    Outcome::of(&mut explore(&sandbox, "pieces", "7", &["--launcher", "parallel -j2 --joblog 'job log'"])).success();
    assert_eq!(points(&sandbox, "pieces"), whole.points);
    assert_eq!(finished.metadata().unwrap().ino(), inode, "a finished evaluation was made again");
    assert!(sandbox.read("job log").contains("evaluate"));

    let (output, _) = run(&sandbox, &["-a", "quad"]);
    assert!(whole.front().len() > 1);
    for (point, figures) in whole.front() {
        let adf = format!("whole/{}", point.adf.as_ref().unwrap().display());
        assert_eq!(run(&sandbox, &["-a", &adf]), (output.clone(), figures.cycles));
    }
    assert_eq!(sandbox.path("whole/front").read_dir().unwrap().count(), whole.front().len());

    let page = sandbox.read("whole/report.html");
    assert!(page.contains("&lt;b&gt;@@rows@@ &amp;") && !page.contains("<b>") && !page.contains("src="));
    assert_eq!(page.matches("<circle class=").count(), 2 * whole.points.iter().flat_map(|it| it.figures).count());
    tram_support::xml::parse(&tram_support::Source::new("report", page.trim_start_matches("<!DOCTYPE html>"))).unwrap();

    let job = sandbox.path("whole/evaluations/0002.job.json");
    let mut again = sandbox.tram_command(&["evaluate", job.to_str().unwrap(), "-o", "again.json"]);
    Outcome::of(again.current_dir(sandbox.path("pieces"))).success();
    assert_eq!(sandbox.read("pieces/again.json"), sandbox.read("whole/evaluations/0002.result.json"));

    sandbox.write(SOURCE, MIXER.replace("300", "200"));
    assert!(
        Outcome::of(&mut explore(&sandbox, "whole", "7", &[]))
            .expect_status(1)
            .stderr
            .contains("another machine, program")
    );
}

#[test]
fn a_wrong_output_is_recorded_and_the_search_goes_on() {
    let sandbox = sandbox();
    let mut machine = tram_adf::shipped("quad").unwrap();
    let (unit, _) = machine.units_with("stdout").next().unwrap();
    machine.add_operation(unit, &Signature::new("ecc", &[32], &[32], 1)).unwrap();
    machine.connect_fully();
    // With one bus, the wider machines that the search opens with are sure to read another time.
    machine.buses.indices().skip(1).rev().for_each(|bus| machine.remove(Part::Bus(bus)));
    // In the working folder, this file wins over the shipped machine.
    sandbox.write("quad", machine.to_xml());
    let timed = MIXER.replace("return 0;", "unsigned now; _TCE_ECC(0, now); putchar(now), putchar(now >> 8);");
    sandbox.write(SOURCE, format!("#include <tceops.h>\n{timed}"));

    Outcome::of(&mut explore(&sandbox, "out", "3", &[])).success();
    let points = points(&sandbox, "out");
    let wrong =
        points.iter().find(|point| point.failure.as_ref().is_some_and(|it| it.contains("prints something else")));
    assert!(points.len() == 3 && wrong.is_some_and(|it| !it.on_front && it.number == 1), "{points:#?}");
    assert!(sandbox.read("out/report.html").contains("prints something else"));
}

#[test]
fn a_broken_launcher_loses_nothing_and_a_crashed_job_is_a_failure() {
    let sandbox = sandbox();
    let broken = Outcome::of(&mut explore(&sandbox, "out", "2", &["--launcher", "parallel --no-such-option"]));
    assert!(broken.expect_status(1).stderr.contains("the launcher did not run"));
    assert_eq!(points(&sandbox, "out").len(), 1);

    // Stands in for Slurm: in the first partition a job dies after its start, and in any other it runs.
    let sbatch = "echo \"$@\" >>sbatch.log; cat >array.sh; echo 1\n\
                  case \"$*\" in *first) touch out/evaluations/0001.result.running ;;\n\
                  *) SLURM_ARRAY_TASK_ID=0 sh array.sh ;; esac";
    let path = sandbox.stand_in("sbatch", sbatch);
    Outcome::of(explore(&sandbox, "out", "2", &["--launcher", "slurm -p first"]).env("PATH", &path)).success();
    Outcome::of(explore(&sandbox, "out", "3", &["--launcher", "slurm -p second"]).env("PATH", &path)).success();
    let points = points(&sandbox, "out");
    assert_eq!(points[1].failure.as_deref(), Some("it ended without a result"));
    assert!(points[2].figures.is_some());
    assert!(sandbox.read("sbatch.log").contains("--wait --job-name=tram --array=0-0"));

    let result = "out/evaluations/0002.result.json";
    let whole = sandbox.read(result);
    sandbox.write(result, &whole[..whole.len() / 2]);
    Outcome::of(explore(&sandbox, "out", "3", &["--launcher", "slurm -p second"]).env("PATH", &path)).success();
    assert_eq!(sandbox.read(result), whole, "a damaged result was not made again");
}

#[test]
fn arrays_shrink_to_the_sites_limit() {
    let sandbox = sandbox();
    let sbatch = r#"for word; do case $word in --array=0-*) last=${word#*=0-} ;; esac; done
        echo "$last" >>asked
        [ "$last" -lt 2 ] || { echo "sbatch: error: Invalid job array specification" >&2; exit 1; }
        cat >"script$$"; echo $$
        for task in $(seq 0 "$last"); do SLURM_ARRAY_TASK_ID=$task sh "script$$"; done"#;
    let mut search = explore(&sandbox, "out", "7", &["--launcher", "slurm"]);
    Outcome::of(search.env("PATH", sandbox.stand_in("sbatch", sbatch))).success();
    assert_eq!(points(&sandbox, "out").iter().filter(|point| point.figures.is_some()).count(), 7);
    assert_eq!(sandbox.read("asked").lines().filter(|last| !["0", "1"].contains(last)).count(), 1);
}

#[test]
fn a_search_is_resumed_only_for_the_same_code() {
    let sandbox = sandbox();
    let resume = |options: &[&str]| Outcome::of(&mut explore(&sandbox, "out", "1", options));
    // Neither the output nor the cycles depend on it.
    sandbox.write(SOURCE, format!("#include \"spare.h\"\n{}", MIXER.replace("return 0", "seed = SPARE; return 0")));
    sandbox.write("spare.h", "#ifndef SPARE\n#define SPARE 5\n#endif");
    resume(&[]).success();
    assert!(resume(&["-DSPARE=6"]).expect_status(1).stderr.contains("another machine, program"));
    sandbox.write("spare.h", "#define SPARE 6");
    assert!(resume(&[]).expect_status(1).stderr.contains("another machine, program"));
    let late = sandbox.tram(&["evaluate", "out/evaluations/0000.job.json", "-o", "late.json"]).expect_status(1);
    assert!(late.stderr.contains("spare.h has changed") && !sandbox.path("late.json").exists());
    sandbox.write("spare.h", "// The same again.\n#define SPARE 5");
    resume(&[]).success();
    sandbox.write("more.opp", "<osal version=\"0.1\"/>");
    resume(&[]).success();
    assert!(sandbox.path("out/evaluations/superseded-1").exists());
}

#[test]
fn a_search_without_a_manifest_or_of_another_compiler_is_resumed_and_loses_nothing() {
    let sandbox = sandbox();
    let resume = || Outcome::of(&mut explore(&sandbox, "out", "2", &[])).success();
    resume();
    let before = points(&sandbox, "out");
    let forget = || {
        std::fs::remove_file(sandbox.path("out/.tram.explore.manifest")).unwrap();
        sandbox.write("out/search.json", r#"{"version": 1, "task": "of the release", "seconds": 4000.0}"#);
    };
    forget();
    resume();
    assert_eq!(points(&sandbox, "out"), before);
    assert!(!sandbox.path("out/evaluations/superseded-1").exists());
    assert!(!sandbox.path("out/earlier-1-report.html").exists());

    forget();
    let result = "out/evaluations/0000.result.json";
    sandbox.write(result, sandbox.read(result).replace("\"cycles\": ", "\"cycles\": 9"));
    sandbox.write("out/report.html", "annotated");
    let machine = format!("out/{}", before.iter().find_map(|point| point.adf.as_ref()).unwrap().display());
    sandbox.write(&machine, "edited");
    resume();
    let figures = |points: &[Point]| points.iter().map(|point| point.figures).collect::<Vec<_>>();
    assert_eq!(figures(&points(&sandbox, "out")), figures(&before));
    assert!(sandbox.path("out/evaluations/superseded-1/0001.result.json").exists());
    assert_eq!([sandbox.read(&machine), sandbox.read("out/earlier-1-report.html")], ["edited", "annotated"]);
}

#[test]
fn an_area_budget_is_kept() {
    let sandbox = sandbox();
    Outcome::of(&mut explore(&sandbox, "out", "1", &[])).success();
    let start = points(&sandbox, "out")[0].figures.unwrap().luts;
    Outcome::of(&mut explore(&sandbox, "out", "5", &["--max-luts", &(start - 1).to_string()])).success();
    let found = Exploration::load(&sandbox.path("out")).unwrap();
    assert!(!found.points[0].on_front && found.front().iter().all(|(_, figures)| figures.luts < start));
    let none = Outcome::of(&mut explore(&sandbox, "out", "5", &["--max-luts", "10"])).expect_status(1);
    assert!(none.stderr.contains("no machine within 10 LUTs"));
}

#[test]
fn bad_input_is_explained() {
    let sandbox = sandbox();
    sandbox.write("endless.c", "int main(void) { for (volatile int i = 0;; i++); }");
    sandbox.write("later.json", r#"{"version": 2}"#);
    for (arguments, status, message) in [
        (&["suggest", "-a", "quad", SOURCE, "--max-inputs", "9"][..], 1, "choose 1 to 6"),
        (&["suggest", "-a", "quad", "endless.c", "--max-cycles", "1000"], 1, "endless.c has not ended after 1000"),
        (&["explore", "-a", "quad", "missing.c"], 1, "missing.c"),
        (&["explore", "-a", "quad", SOURCE, "--time", "soon"], 2, "such as 90s"),
        (&["explore", "-a", "quad", SOURCE, "--launcher", "qsub"], 2, "slurm"),
        (&["evaluate", "later.json"], 1, "its version is 2"),
        (&["evaluate", "endless.c"], 1, "line 1"),
    ] {
        let stderr = sandbox.tram(arguments).expect_status(status).stderr;
        assert!(stderr.contains(message), "{arguments:?}: {stderr}");
    }
}

#[test]
fn the_front_is_ranked_by_time_and_can_be_placed_and_routed() {
    let sandbox = sandbox();
    let start = ["explore", "-a", "minimal", SOURCE, "--no-custom", "--evaluations", "1", "--fit", "1", "-o", "out"];
    assert!(sandbox.tram(&start).expect_status(1).stderr.contains("block RAM is short"));
    let table =
        sandbox.tram(&[&start[..], &["--memory", "data=16K", "--memory", "instructions=2K"]].concat()).success().stdout;
    let (figures, fit) = (points(&sandbox, "out")[0].figures.unwrap(), json(&sandbox, "out/fits/0000/fit.json"));
    let time = figures.cycles as f64 / fit["megahertz"].as_f64().unwrap();
    assert!((0.7..1.4).contains(&(figures.microseconds() / time)), "{table}");
    assert!(
        [time, figures.microseconds()].iter().all(|&time| table.contains(&tram_support::microseconds(time))),
        "{table}"
    );
}

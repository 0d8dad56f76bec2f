//! What the back end promises a designer: each pass pays, limits are named, and a poor machine is told what it lacks.

use tram_adf::{Direction, Machine, Part, Signature};

use crate::harness::{Sandbox, repository};

const FILTER: &str = "
    volatile int count = 200;
    int in[203], out[200], spare[200];
    __attribute__((noinline)) void filter(int *to, const int *from, int n) {
        #pragma nounroll
        for (int i = 0; i < n; i++) to[i] = from[i] * 77 * from[i + 1];
    }
    int main(void) {
        int sum = 0;
        for (int i = 0; i < 203; i++) in[i] = i * count;
        filter(count ? out : spare, in + (count & 1), count);
        #pragma nounroll
        for (int i = 0; i < count; i++) if (out[i] & 512) out[i] = sum += out[i] >> 9;
        #pragma nounroll
        for (int i = 0; i < 200; i++) sum ^= out[i];
        return sum & 63;
    }";

fn sandbox_with(source: &str, shipped: &str, edit: impl FnOnce(&mut Machine)) -> Sandbox {
    let (sandbox, mut machine) = (Sandbox::new(), tram_adf::shipped(shipped).unwrap());
    edit(&mut machine);
    sandbox.write("m.adf", machine.to_xml());
    sandbox.write("p.c", source);
    sandbox
}

fn statistics(sandbox: &Sandbox, options: &[&str]) -> serde_json::Value {
    let outcome = sandbox.tram(&[&["run", "-a", "m.adf", "--quick", "--stats", "s.json", "p.c"], options].concat());
    assert_ne!(outcome.status, 125, "{}", outcome.stderr);
    serde_json::from_str(&sandbox.read("s.json")).unwrap()
}

#[test]
fn passes_save_cycles_and_change_no_result() {
    for (machine, passes) in
        [("minimal", &["hardware-loops"][..]), ("clustered", &["points-to", "if-convert", "pipeline"])]
    {
        let sandbox = sandbox_with(FILTER, machine, |machine| {
            let control = machine.control_unit().unwrap();
            machine.add_operation(control, &Signature::new("hwloop", &[32, 32], &[], 1)).unwrap();
            machine.connect_part(Part::Unit(control));
        });
        sandbox.command("cc").args(["-w", "-fwrapv", "p.c", "-o", "host"]).status().unwrap();
        let expected = sandbox.command(sandbox.path("host")).status().unwrap().code().unwrap();
        let with = statistics(&sandbox, &["-fwrapv"]);
        assert_eq!(with["exit_code"], expected);
        for pass in passes {
            let without = statistics(&sandbox, &["-fwrapv", "--skip-pass", pass]);
            assert_eq!(without["exit_code"], expected);
            assert!(
                with["cycles"].as_u64() < without["cycles"].as_u64(),
                "{pass}: {} and {}",
                with["cycles"],
                without["cycles"]
            );
        }
    }
}

#[test]
fn the_report_gives_a_loop_no_fewer_cycles_than_its_bounds() {
    let report = sandbox_with(FILTER, "quad", |_| {})
        .tram(&["cc", "-a", "m.adf", "--quick", "--report", "p.c"])
        .success()
        .stderr;
    let row = report.lines().find_map(|line| line.strip_prefix("filter p.c:6")).unwrap_or_else(|| panic!("{report}"));
    let figures: Vec<f32> = row.split_whitespace().map_while(|word| word.parse().ok()).collect();
    assert!(figures[2..6].iter().all(|&bound| 0.0 < bound && bound <= figures[1]), "{row}");
}

#[test]
fn a_program_shrinks_to_fit_and_is_refused_if_it_cannot() {
    let source = "volatile int x; int main(void) { for (int i = 0; i < 30; i++) x += x >> 3 ^ i; return x != 0; }";
    let with_room = |instructions: u64| {
        sandbox_with(source, "quad", |machine| {
            let space = machine.instruction_space().unwrap();
            machine.spaces[space].max_address = instructions - 1;
        })
    };
    assert!(statistics(&with_room(4096), &[])["instructions"].as_u64().unwrap() > 64);
    assert_eq!(statistics(&with_room(64), &[])["exit_code"], 1);
    let refusal = with_room(8).tram(&["cc", "-a", "m.adf", "p.c"]).expect_status(1).stderr;
    assert!(refusal.contains("the machine can address 8"), "{refusal}");
}

#[test]
fn data_that_does_not_fit_and_a_stack_that_overflows_are_named() {
    let large = sandbox_with("volatile char big[1 << 28]; int main(void) { return big[5]; }", "quad", |_| {});
    assert!(large.tram(&["cc", "-a", "m.adf", "p.c"]).expect_status(1).stderr.contains("raise its max-address"));
    let source = "volatile int x; int down(int n) { return x ? n : down(n + 1) ^ down(n + 2) * x; } int main(void) { return down(0); }";
    let deep = sandbox_with(source, "quad", |_| {}).tram(&["run", "-a", "m.adf", "p.c"]).expect_status(125);
    assert!(deep.stderr.contains("stack overflow"), "{}", deep.stderr);
}

#[test]
fn check_names_the_connection_that_c_lacks() {
    let mut remedy = String::new();
    let sandbox = sandbox_with("", "minimal", |machine| {
        let unit = &machine.units[machine.units_with("ld32").next().unwrap().0];
        let sockets = unit.ports.iter().flat_map(|port| &port.sockets);
        let result = sockets.copied().find(|&socket| machine.sockets[socket].direction == Direction::Output).unwrap();
        remedy = format!("connect socket `{}` to bus", machine.sockets[result].name);
        machine.keep_connections(|socket, _| socket != result);
    });
    let outcome = sandbox.tram(&["adf", "check", "m.adf", "minimal"]).success();
    assert!(outcome.stdout.contains("; C cannot be compiled") && outcome.stdout.contains("minimal: valid; C can be"));
    assert!(outcome.stderr.contains("no route from") && outcome.stderr.contains(&remedy), "{}", outcome.stderr);
}

#[test]
fn more_units_buses_and_operations_cost_no_cycles() {
    fn twin(machine: &mut Machine, name: &str) {
        let unit = machine.units.position(|unit| unit.name == name).unwrap();
        let part = machine.duplicate(Part::Unit(unit)).unwrap();
        machine.connect_part(part);
    }
    fn operations(machine: &mut Machine, names: &[&str], inputs: usize, latency: u32) {
        let unit = machine.add_unit("MORE");
        for name in names {
            machine.add_operation(unit, &Signature::new(name, &[32; 3][..inputs], &[32], latency)).unwrap();
        }
        machine.connect_part(Part::Unit(unit));
    }
    let edits: [fn(&mut Machine); 6] = [
        |_| {},
        |machine| twin(machine, "ALU1"),
        |machine| twin(machine, "MUL"),
        |machine| {
            let bus = machine.duplicate(Part::Bus(machine.buses.last_idx())).unwrap();
            machine.connect_part(bus);
        },
        |machine| operations(machine, &["mac"], 3, 3),
        |machine| operations(machine, &["min", "max", "shl2add"], 2, 1),
    ];
    let sandbox = Sandbox::new();
    let mut args = vec!["bench".to_owned(), "--json=out.json".into()];
    for (index, edit) in edits.iter().enumerate() {
        let mut machine = tram_adf::shipped("quad").unwrap();
        edit(&mut machine);
        sandbox.write(&format!("{index}.adf"), machine.to_xml());
        args.push(format!("--adf={index}.adf"));
    }
    let programs = ["adpcm", "blowfish", "lpc", "sha"].map(|name| repository(&format!("benchmarks/chstone/{name}.c")));
    args.extend(programs.map(|path| path.display().to_string()));
    let table = sandbox.tram(&args.iter().map(String::as_str).collect::<Vec<_>>()).success().stdout;

    let json: serde_json::Value = serde_json::from_str(&sandbox.read("out.json")).unwrap();
    let cycles: Vec<_> =
        json["results"].as_array().unwrap().iter().map(|run| run["cycles"].as_f64().unwrap()).collect();
    assert_eq!(cycles.len(), 4 * edits.len());
    assert!(cycles.chunks(edits.len()).all(|runs| runs.iter().all(|&it| it <= 1.02 * runs[0])), "{table}");
}

#[test]
fn loops_overlap_without_restrict_and_honour_their_pragmas() {
    let cycles = |pragma: &str, qualifier: &str| {
        let source = format!(
            "int a[1000], b[1000], *volatile from = a, *volatile to = b; volatile int count = 1000;
             static void square({qualifier} to, {qualifier} from, int n) {{
                 {pragma}
                 for (int i = 0; i < n; i++) to[i] = from[i] * from[i] >> 3;
             }}
             int main(void) {{ square(to, from, count); return b[7]; }}"
        );
        statistics(&sandbox_with(&source, "quad", |_| {}), &[])["cycles"].as_u64().unwrap()
    };
    let serial = cycles("#pragma clang loop unroll(disable) pipeline(disable)", "int *");
    let pipelined = cycles("#pragma nounroll", "int *");
    assert!(pipelined < serial, "{pipelined} and {serial}");
    for qualifier in ["int *", "int *restrict"] {
        // A load and a store share one unit, so two cycles an iteration is the least.
        assert!(cycles("", qualifier) < pipelined.min(3300));
    }
}

#[test]
fn units_with_a_state_each_work_side_by_side() {
    let source = r#"int main(void) { _OAFU_STREAM_OUT("LEFT", 1); _OAFU_STREAM_OUT("RIGHT", 2); }"#;
    let sandbox = sandbox_with(source, "quad", |machine| {
        for name in ["LEFT", "RIGHT"] {
            let unit = machine.add_unit(name);
            machine.add_operation(unit, &Signature::new("stream_out", &[32], &[], 1)).unwrap();
            machine.connect_part(Part::Unit(unit));
        }
    });
    let code = sandbox.tram(&["cc", "-a", "m.adf", "p.c", "-o", "-"]).success().stdout;
    assert!(code.lines().any(|line| line.matches(".stream_out").count() == 2), "{code}");
}

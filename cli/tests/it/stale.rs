//! What a compiled program relies on: its machine, its operations and the first values of its variables.

use tram_adf::{Direction, Extension, Machine, Operation, Part, Port, Signature, Usage};

use crate::harness::{Outcome, Sandbox, repository};

/// Exits with 52. It has loads, a multiplication, guards and a stack.
const SUM: &str = "int table[4] = {3, 5, 7, 11};
    volatile int count = 4, sink;
    __attribute__((noinline)) int sum(int i) {
        if (i == count) return 0;
        int rest = sum(i + 1);
        sink = rest;
        return rest + table[i] * i;
    }
    int main(void) { return sum(0); }";

type Edit = fn(&mut Machine);

fn compiled(source: &str, machine: &str, options: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("p.c", source);
    sandbox.tram(&[&["cc", "-a", machine, "p.c"], options].concat()).success();
    sandbox
}

/// Simulates `p.tceasm` on `m.adf`, which becomes a shipped machine with an edit.
fn sim_on(sandbox: &Sandbox, name: &str, edit: impl FnOnce(&mut Machine)) -> Outcome {
    let mut machine = tram_adf::shipped(name).unwrap();
    edit(&mut machine);
    machine.normalize();
    sandbox.write("m.adf", machine.to_xml());
    sandbox.tram(&["sim", "-q", "-a", "m.adf", "p.tceasm", "--max-cycles", "10000"])
}

#[track_caller]
fn assert_refused(outcome: Outcome, status: i32, cause: &str) {
    let Outcome { stdout, stderr, .. } = outcome.expect_status(status);
    assert!(stdout.is_empty() && stderr.contains(cause) && stderr.contains("compile the program"), "{cause}: {stderr}");
}

fn operation<'a>(machine: &'a mut Machine, name: &str) -> &'a mut Operation {
    let (unit, operation) = machine.units_with(name).next().unwrap();
    &mut machine.units[unit].operations[operation]
}

fn port<'a>(machine: &'a mut Machine, unit: &str, name: &str) -> &'a mut Port {
    let unit = machine.find_unit(unit).unwrap();
    machine.units[unit].ports.iter_mut().find(|port| port.name == name).unwrap()
}

fn set_delay_slots(machine: &mut Machine, slots: u32) {
    machine.units.last_mut().unwrap().control.as_mut().unwrap().delay_slots = slots;
}

fn slow_loads(machine: &mut Machine) {
    operation(machine, "ld32").set_latency(2, 4);
}

#[test]
fn a_program_is_refused_when_what_it_relies_on_has_changed() {
    let sandbox = compiled(SUM, "quad", &[]);
    let changes: [(Edit, &str); 21] = [
        (slow_loads, "the latency of operation `LSU.ld32` was 3, and is now 4"),
        (|m| operation(m, "ld32").set_latency(2, 2), "was 3, and is now 2"),
        (|m| operation(m, "mul").reads[0].cycles = 2, "timing of the operands of operation `MUL.mul`"),
        (|m| operation(m, "mul").resources.push(Usage { of: "array".into(), start: 0, cycles: 2 }), "array@0-1"),
        (
            |m| operation(m, "st32").bindings.iter_mut().for_each(|it| it.operand = 3 - it.operand),
            "ports of operation `LSU.st32` was t,in1, and is now in1,t",
        ),
        (
            |m| ["t", "in1"].into_iter().for_each(|name| port(m, "MUL", name).triggers ^= true),
            "trigger flag of port `MUL.t`",
        ),
        (|m| set_delay_slots(m, 3), "delay slots of the machine was 2, and is now 3"),
        (|m| m.files[1].guard_latency = 1, "guard latency of register file `BOOL`"),
        (|m| m.units.last_mut().unwrap().control.as_mut().unwrap().guard_latency = 2, "guard latency"),
        (|m| port(m, "MUL", "out1").width = 16, "width of port `MUL.out1`"),
        (|m| port(m, "MUL", "in1").no_register = true, "no-register"),
        (|m| m.buses[0].width = 64, "width of bus `B1`"),
        (|m| m.buses[0].immediate_width = 4, "short immediate width of bus `B1`"),
        (|m| m.files[0].width = 16, "width of register file `RF`"),
        (|m| m.files[0].zero_register = true, "zero-register"),
        (|m| m.little_endian = false, "byte order"),
        (|m| m.spaces[0].max_address = 4095, "address space `data` now ends at 4095"),
        (|m| m.spaces[1].max_address = 7, "address space `instructions` now ends at 7"),
        (
            |m| m.units[3].space = Some(m.add_space("other", 65535)),
            "address space of operation `LSU.ld32` was data, and is now other",
        ),
        (|m| m.files[0].size = 1, "has only 1 registers"),
        (|m| m.keep_connections(|_, bus| bus != 1), "bus `B2` cannot"),
    ];
    for (edit, cause) in changes {
        assert_refused(sim_on(&sandbox, "quad", edit), 125, cause);
    }
    let renamed = sim_on(&sandbox, "quad", |machine| {
        machine.buses[0].name = "first".into();
        machine.buses[0].immediate_width = 4;
    });
    assert_refused(renamed, 125, "bus `first`");

    sim_on(&sandbox, "quad", slow_loads);
    for command in [&["debug", "p.tceasm"][..], &["cosim", "p.tceasm"], &["hdl", "--program", "p.tceasm", "-o", "rtl"]]
    {
        assert_refused(sandbox.tram(&[command, &["-a", "m.adf"]].concat()), 1, "`LSU.ld32`");
    }
    let listing = sandbox.tram(&["disasm", "-a", "m.adf", "p.tceasm"]).success();
    assert_eq!(listing.stdout, sandbox.read("p.tceasm"));
    assert!(listing.stderr.contains("warning[program-stale]"), "{}", listing.stderr);
}

#[test]
fn immediates_must_be_extended_as_they_were() {
    let sandbox = compiled(
        "volatile unsigned big = 70000; int main(void) { return big * 40001 == 2800070000; }",
        "clustered",
        &[],
    );
    fn flip(extension: &mut Extension) {
        *extension = if *extension == Extension::Sign { Extension::Zero } else { Extension::Sign };
    }
    let short: Edit = |machine| machine.buses.iter_mut().for_each(|bus| flip(&mut bus.immediate_extension));
    let long: Edit = |machine| machine.files.iter_mut().flat_map(|file| &mut file.immediate).for_each(flip);
    assert_refused(sim_on(&sandbox, "clustered", short), 125, "extension of bus");
    assert_refused(sim_on(&sandbox, "clustered", long), 125, "extension of immediate unit");
    sim_on(&sandbox, "clustered", |machine| machine.buses.iter_mut().for_each(|bus| bus.immediate_width += 4))
        .expect_status(1);
}

#[test]
fn a_program_runs_on_a_machine_that_has_gained_parts_or_changed_in_others() {
    let sandbox = compiled(SUM, "quad", &[]);
    let gains: [Edit; 8] = [
        |machine| {
            let unit = machine.add_unit("EXTRA");
            machine.add_operation(unit, &Signature::new("add", &[32, 32], &[32], 5)).unwrap();
            machine.add_bus("B5");
            machine.connect_fully();
        },
        |machine| {
            // A useless bus in front of the others.
            let mut bus = Part::Bus(machine.add_bus("B0"));
            (0..4).for_each(|_| bus = machine.shift(bus, false));
            machine.buses[0].immediate_width = 0;
        },
        |m| _ = m.add_operation(m.find_unit("MUL").unwrap(), &Signature::new("mac", &[32; 3], &[32], 7)).unwrap(),
        |machine| {
            machine.files[0].size = 64;
            machine.add_file_port(machine.find_file("RF").unwrap(), Direction::Output);
        },
        |machine| machine.spaces.iter_mut().for_each(|space| space.max_address = space.max_address * 2 + 1),
        |machine| operation(machine, "ld16").set_latency(2, 9),
        |machine| machine.remove(Part::Unit(machine.find_unit("IO").unwrap())),
        |machine| machine.buses[0].name = "first".into(),
    ];
    for edit in gains {
        assert_eq!(sim_on(&sandbox, "quad", edit).expect_status(52).stderr, "");
    }

    // An edit by hand may use parts of which the record says nothing.
    sandbox.write("p.tceasm", sandbox.read("p.tceasm").replace("\nmain:\n", "\nmain:\n33 -> IO.stdout.1 ;\n"));
    assert_eq!(sim_on(&sandbox, "quad", |_| {}).expect_status(52).stdout, "!");

    let without_stack = compiled("volatile int a = 9; int main(void) { return a; }", "quad", &[]);
    sim_on(&without_stack, "quad", |machine| machine.spaces[0].max_address = 4095).expect_status(9);
}

#[test]
fn a_program_that_writes_instructions_relies_on_the_whole_machine() {
    let sandbox = compiled("int main(void) { _OA_WRITE_INSTRUCTION(5000, 0, 0); return 0; }", "quad-writable", &[]);
    sim_on(&sandbox, "quad-writable", |_| {}).success();
    let cases: [(Edit, &str); 4] = [
        (|machine| operation(machine, "mul").set_latency(3, 4), "the latency of operation `MUL.mul`"),
        (|machine| machine.files[0].size = 64, "the instruction encoding has changed"),
        (|machine| machine.units[0].operations.raw.swap(5, 6), "the instruction encoding has changed"),
        (|machine| machine.shrink_memory(&"instructions=8K".parse().unwrap()).unwrap(), "now ends at 8191"),
    ];
    for (edit, cause) in cases {
        assert_refused(sim_on(&sandbox, "quad-writable", edit), 125, cause);
    }
}

#[test]
fn a_program_without_a_record_is_judged_by_its_text() {
    let sandbox = Sandbox::new();
    sandbox.write("p.tceasm", std::fs::read(repository("cli/tests/data/without_record.tceasm")).unwrap());
    assert_eq!(sim_on(&sandbox, "quad", |_| {}).expect_status(52).stderr, "");
    sandbox.write("three", 3i32.to_le_bytes());
    sandbox.tram(&["sim", "-a", "quad", "p.tceasm", "--load", "count=three", "--dump", "table=t"]).expect_status(19);
    assert_refused(sim_on(&sandbox, "quad", slow_loads), 125, "cycle 3 of `ld32`, whose latency is 4");
    assert_refused(sim_on(&sandbox, "quad", |machine| machine.files[1].guard_latency = 1), 125, "`BOOL.0` is tested");
    for slots in [0, 1, 3] {
        assert_refused(sim_on(&sandbox, "quad", |machine| set_delay_slots(machine, slots)), 125, "for 2 delay slots");
    }

    // By hand, an early read may be meant.
    sandbox.write("p.tceasm", "CODE ; 0 -> LSU.ld32.1 ; . . . ; . . . ; LSU.out1 -> RF.0 ;");
    assert_eq!(sim_on(&sandbox, "quad", |_| {}).success().stderr, "");
    assert!(sim_on(&sandbox, "quad", slow_loads).success().stderr.contains("warning[result-early]"));
}

/// `quad` with MIX, whose definition `define` writes.
fn with_mix(source: &str) -> Sandbox {
    let (sandbox, mut machine) = (Sandbox::new(), tram_adf::shipped("quad").unwrap());
    machine.add_operation(machine.find_unit("MUL").unwrap(), &Signature::new("mix", &[32, 32], &[32], 1)).unwrap();
    sandbox.write("m.adf", machine.to_xml());
    sandbox.write("p.c", format!("volatile int a = 50, b = 3; int main(void) {{ {source} }}"));
    sandbox
}

fn define(sandbox: &Sandbox, elements: &str) {
    let operation = format!("<operation><name>MIX</name>{elements}</operation>");
    let operation = operation.replacen("<|>", "<inputs>2</inputs><outputs>1</outputs>", 1);
    sandbox.write("ops.opp", format!("<osal version=\"0.1\">{operation}</osal>"));
}

fn shift_and(operation: &str) -> String {
    format!("<trigger-semantics>Var s; OP(SHL, IO(2), 3, s); OP({operation}, IO(1), s, IO(3));</trigger-semantics>")
}

fn tram_with_mix(sandbox: &Sandbox, args: &[&str]) -> Outcome {
    sandbox.tram(&[args, &["-a", "m.adf", "--opset", "ops.opp"]].concat())
}

#[test]
fn an_operation_that_stands_for_c_keeps_its_meaning() {
    let sandbox = with_mix("return a - (b << 3);");
    define(&sandbox, &format!("<|>{}", shift_and("SUB")));
    tram_with_mix(&sandbox, &["cc", "p.c"]).success();
    // The hash is in users' files, and must stay what it is.
    assert!(sandbox.read("p.tceasm").contains("meaning=d069d11af47e8d14"), "{}", sandbox.read("p.tceasm"));

    define(&sandbox, &format!("<description>Mixes.</description><|>{}", shift_and("sub").replace(" s", "  t")));
    tram_with_mix(&sandbox, &["sim", "p.tceasm"]).expect_status(26);
    define(&sandbox, &format!("<|>{}", shift_and("ADD")));
    assert_refused(tram_with_mix(&sandbox, &["sim", "p.tceasm"]), 125, "definition of operation `MUL.mix`");
}

#[test]
fn an_operation_of_a_macro_needs_behaviour_only_to_run() {
    let sandbox = with_mix("int r; _OA_MIX(a, b, r); return r;");
    define(&sandbox, "<|>");
    tram_with_mix(&sandbox, &["cc", "p.c"]).success();
    let listing = tram_with_mix(&sandbox, &["disasm", "p.tceasm"]).success();
    assert_eq!((listing.stdout, listing.stderr), (sandbox.read("p.tceasm"), String::new()));
    assert!(sandbox.tram(&["disasm", "-a", "m.adf", "p.tceasm"]).success().stdout.contains(".mix"));
    for (args, status) in [(&["sim", "p.tceasm"][..], 125), (&["run", "p.c"], 125), (&["cosim", "p.tceasm"], 1)] {
        let error = tram_with_mix(&sandbox, args).expect_status(status).stderr;
        assert!(error.contains("MIX has no behaviour") && error.contains("give it a DAG in ops.opp"), "{error}");
    }

    for (operation, result) in [("SUB", 26), ("ADD", 74)] {
        define(&sandbox, &format!("<|>{}", shift_and(operation)));
        tram_with_mix(&sandbox, &["sim", "p.tceasm"]).expect_status(result);
        tram_with_mix(&sandbox, &["cc", "p.c"]).success();
    }
    define(&sandbox, &format!("<|><side-effects/>{}", shift_and("ADD")));
    assert_refused(tram_with_mix(&sandbox, &["sim", "p.tceasm"]), 125, "effects of operation `MUL.mix`");
}

#[test]
fn only_kept_variables_are_loaded_and_dumped() {
    let source = "int in[4] = {1, 2, 3}, out[4], k = 2; const int fixed[4] = {9};
        int main(void) { out[k] = in[0]; in[k] = 0; return out[k ^ k >> 9] + in[k - 1] + fixed[k]; }";
    let sandbox = compiled(source, "quad", &["--keep", "k"]);
    sandbox.write("sevens", [7i32; 2].map(i32::to_le_bytes).concat());
    let sim = |options: &[&str]| sandbox.tram(&[&["sim", "-a", "quad", "p.tceasm"], options].concat());
    let place = sandbox.tram(&["debug", "-a", "quad", "p.tceasm", "--batch", "-e", "x in"]).success().stdout;
    let address = place.split(':').next().unwrap();
    for area in ["in", "in+4", address, &format!("data:{address}")] {
        assert_refused(sim(&["--load", &format!("{area}=sevens")]), 125, "`--keep in`");
    }
    assert_refused(sim(&["--load", "k,8=sevens"]), 125, "--keep");
    assert_refused(sandbox.tram(&["debug", "-a", "quad", "p.tceasm", "--load", "in=sevens"]), 1, "`--keep in`");
    assert_refused(sim(&["--dump", "out=o"]), 125, "`--keep out`");
    sim(&["--load", "0x4000=sevens", "--dump", "fixed=f", "--dump", "0,1024=all"]).expect_status(3);
    assert_eq!(sandbox.read("f").as_bytes()[..2], [9, 0]);

    sandbox.tram(&["cc", "-a", "quad", "p.c", "--keep", "k", "--keep", "in", "--keep", "out"]).success();
    sim(&["--load", "in=sevens", "--dump", "out=o"]).expect_status(14);
    assert_eq!(sandbox.read("o").as_bytes()[8], 7);
}

#[test]
fn a_program_for_another_machine_gets_one_error() {
    let stderr = sim_on(&compiled(SUM, "quad", &[]), "fast", |_| {}).stderr;
    assert!(stderr.contains("compiled for another machine") && stderr.matches("error[").count() == 1, "{stderr}");
}

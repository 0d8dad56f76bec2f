//! Operation sets that are wrong, ambiguous or out of date give the right result or a refusal.

use crate::harness::{Outcome, Sandbox, repository};

fn set(name: &str, inputs: usize, body: &str) -> String {
    let body = body.replace('{', "<trigger-semantics>").replace('}', "</trigger-semantics>");
    format!(
        "<osal version=\"0.1\"><operation><name>{name}</name><inputs>{inputs}</inputs><outputs>1</outputs>\
         {body}</operation></osal>"
    )
}

/// Writes `quad` with more operations, each on the unit that has a load or on one that has ADD.
fn write_machine(sandbox: &Sandbox, path: &str, operations: &[(&str, usize)]) {
    let mut machine = tram_adf::shipped("quad").unwrap();
    for &(name, inputs) in operations {
        let (unit, _) = machine.units_with(if name.starts_with("LD") { "ld32" } else { "add" }).next().unwrap();
        machine.add_operation(unit, &tram_adf::Signature::new(name, &vec![32; inputs], &[32], 3)).unwrap();
    }
    machine.connect_fully();
    sandbox.write(path, machine.to_xml());
}

fn run(sandbox: &Sandbox, options: &[&str]) -> Outcome {
    sandbox.tram(&[&["run", "-q", "p.c"], options].concat())
}

#[test]
fn false_claims_and_missing_flags_change_no_result() {
    let sandbox = Sandbox::new();
    let nearly_add = "Var s, c; OP(ADD, IO(1), IO(2), s); OP(EQ, IO(1), 70001, c); OP(ADD, s, c, IO(3));";
    let mark = "<in id=\"1\" type=\"SIntWord\"><can-swap><in id=\"2\"/></can-swap></in>";
    sandbox.write("sum.opp", set("SUM", 2, &format!("{mark}{{{nearly_add}}}{{OP(ADD, IO(1), IO(2), IO(3));}}")));
    sandbox.write("next.opp", set("LDNEXT", 1, "{Var v; OP(LD32, IO(1), v); OP(ADD, v, 1, IO(2));}"));
    sandbox.write("ratio.opp", set("RATIO", 1, "{OP(DIVU, 600, IO(1), IO(2));}"));
    let above = "{Var a, b; OP(ZXW64, IO(1), a); OP(ZXW64, IO(2), b); OP(GT64, a, b, IO(3));}";
    sandbox.write("above.opp", set("ABOVE", 2, above));
    write_machine(&sandbox, "m.adf", &[("SUM", 2), ("LDNEXT", 1), ("RATIO", 1), ("ABOVE", 2)]);
    sandbox.write(
        "p.c",
        r#"#include <stdio.h>
        volatile int odd = 70001, few = 5, zero;
        int cell;
        int main(void) {
            int a = odd, b = few, z = zero, sums = 0, ratios = 0;
            for (int i = 0; i < 4; i++) sums += _tce_sum(a, i) + _tce_sum(i, a);
            for (int i = 0; i < few; i++) if (zero) ratios += _tce_ratio(z);
            cell = 1; int before = _tce_ldnext((int)&cell);
            cell = 8; int after = _tce_ldnext((int)&cell);
            printf("%d %d %d %d %d %d", a + b, sums, ratios, before, after, -b > a);
        }"#,
    );
    assert_eq!(run(&sandbox, &["-a", "m.adf"]).success().stdout, "70006 560024 0 2 9 0");
}

#[test]
fn a_set_beside_the_machine_counts_from_anywhere_unless_it_is_in_doubt() {
    let sandbox = Sandbox::new();
    let scale = |count: u32| set("SCALE", 1, &format!("{{OP(SHL, IO(1), {count}, IO(2));}}"));
    write_machine(&sandbox, "design/m.adf", &[("SCALE", 1)]);
    sandbox.write("design/scale.opp", scale(2));
    sandbox.write("design/copy.opp", scale(2).replace(", ", ",\n"));
    sandbox.write("design/unrelated.opp", set("OTHER", 1, "<unclosed>"));
    sandbox.write("p.c", "int main(void) { return _tce_scale(10); }");
    run(&sandbox, &["-a", "design/m.adf"]).expect_status(40);

    let rivals = [
        ("design/old.opp", scale(1), "differently"),
        ("here.opp", scale(1), "differently"),
        ("design/cut.opp", scale(1)[..70].to_owned(), "faulty file"),
    ];
    for (path, text, cause) in rivals {
        sandbox.write(path, text);
        let refused = run(&sandbox, &["-a", "design/m.adf"]).expect_status(125).stderr;
        let generated = sandbox.tram(&["hdl", "-a", "design/m.adf", "-o", "out"]).expect_status(1).stderr;
        let checked = sandbox.tram(&["adf", "check", "design/m.adf"]).success();
        assert!(checked.stdout.contains("C cannot be compiled"), "{}", checked.stdout);
        for said in [refused, generated, checked.stderr] {
            assert!(said.contains(path) && said.contains(cause), "{said}");
        }
        run(&sandbox, &["-a", "design/m.adf", "--opset", "design/scale.opp"]).expect_status(40);
        std::fs::remove_file(sandbox.path(path)).unwrap();
    }
}

#[test]
fn op_check_reports_two_definitions() {
    let sandbox = Sandbox::new();
    sandbox.write("a.opp", set("ONE", 1, "{IO(2) = 1;}"));
    sandbox.write("b.opp", set("ONE", 1, "{IO(2) = 2;}"));
    assert!(sandbox.tram(&["op", "check", "ONE"]).expect_status(1).stderr.contains("b.opp define ONE differently"));
    assert!(sandbox.tram(&["op", "check", "a.opp"]).success().stderr.contains("b.opp define ONE differently"));
}

#[test]
fn a_broken_override_of_a_listed_operation_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("p.c", "int main(void) { return 0; }");
    for (body, cause) in [("{OP(MULL, IO(1), IO(2), IO(3));}", "in DAG 1 of MUL"), ("<unclosed>", "MUL may be defined")]
    {
        sandbox.write("mul.opp", set("MUL", 2, body));
        let said = run(&sandbox, &["-a", "quad"]).expect_status(125).stderr;
        assert!(said.contains(cause) && said.contains("mul.opp"), "{said}");
    }
}

#[test]
fn a_plugin_keeps_its_state_without_flags_and_is_refused_when_stale() {
    let sandbox = Sandbox::new();
    let source = std::fs::read_to_string(repository("opsets/examples/plugins/accumulator.c")).unwrap();
    sandbox.write("acc.c", source.replace("\"ACC_MAC\", 2, 0", "\"ACC_MAC\", 2, 1"));
    let both =
        set("ACC_MAC", 2, "").replace("</osal>", "") + &set("ACC_TAKE", 1, "").replace("<osal version=\"0.1\">", "");
    sandbox.write("acc.opp", both);
    write_machine(&sandbox, "m.adf", &[("ACC_MAC", 2), ("ACC_TAKE", 1)]);
    let steps = "_tce_acc_mac(2, 3); _tce_acc_mac(2, 3); int first = _tce_acc_take(0), second = _tce_acc_take(0);";
    sandbox.write("p.c", format!("int main(void) {{ {steps} return 2 * first + second; }}"));
    let build = |compiler| Outcome::of(sandbox.tram_command(&["op", "build-plugin", "acc.c"]).env("CC", compiler));
    build("cc '-DUNCLOSED").expect_status(1);
    build("env cc '-DWORDS=two words' -g").success();
    let options = ["-a", "m.adf", "--opset", "acc.opp"];
    run(&sandbox, &options).expect_status(24);

    sandbox.write("acc.c", sandbox.read("acc.c").replace(" += ", " -= "));
    let said = run(&sandbox, &options).expect_status(125).stderr;
    assert!(said.contains("tram op build-plugin acc.c") && !said.contains("compiler-bug"), "{said}");
}

#[test]
fn a_stale_target_interface_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("p.c", "int main(void) { return 0; }");
    sandbox.tram(&["interface", "new", "mine.c"]).success();
    sandbox.tram(&["interface", "build", "mine.c"]).success();
    sandbox.write("mine.c", sandbox.read("mine.c") + "int more;\n");
    let said = run(&sandbox, &["-a", "quad", "--interface", "mine.so"]).expect_status(125).stderr;
    assert!(said.contains("tram interface build mine.c"), "{said}");
}

#[test]
fn an_override_that_differs_on_one_input_does_not_stand_for_the_shipped_operation() {
    let sandbox = Sandbox::new();
    sandbox.write("p.c", "volatile int a = 70001, b = 5; int main(void) { return a * b == 350005 ? 7 : 0; }");
    let nearly = |name, primitive| {
        let steps = "OP($eq32, IO(1), 70001, c); OP($xor32, s, c, IO(3));";
        sandbox.write("odd.opp", set(name, 2, &format!("{{Var s, c; OP({primitive}, IO(1), IO(2), s); {steps}}}")));
        run(&sandbox, &["-a", "quad"])
    };
    nearly("MUL", "$mul32").expect_status(7);
    assert!(nearly("ADD", "$add32").expect_status(125).stderr.contains("odd.opp defines it otherwise"));
}

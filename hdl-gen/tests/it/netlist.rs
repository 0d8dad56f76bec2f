//! GHDL's Verilog netlists, simulated by Icarus Verilog.

use std::path::Path;

use rayon::prelude::*;
use tram_hdl_gen::Design;
use tram_osal::Opset;

use crate::common::*;

/// A port of a Verilog module.
struct Port {
    name: String,
    range: String,
    output: bool,
}

/// The ports of the design's top module, in order.
fn ports(design: &Design, verilog: &Path) -> Vec<Port> {
    let text = std::fs::read_to_string(verilog).unwrap();
    let (_, header) = text.split_once(&format!("module {}\n", design.top())).unwrap();
    let port = |declaration: &str| {
        let words: Vec<_> = declaration.split_whitespace().collect();
        let range = if words.len() == 3 { words[1] } else { "" };
        Port { name: words[words.len() - 1].into(), range: range.into(), output: words[0] == "output" }
    };
    header[header.find('(').unwrap() + 1..header.find(')').unwrap()].split(',').map(port).collect()
}

/// Runs the netlist in a testbench that has a register or a wire for each of its ports.
fn simulate(design: &Design, folder: &Path, body: impl FnOnce(&[Port]) -> String) -> String {
    let verilog = design.write_verilog(folder).unwrap();
    let ports = ports(design, &verilog);
    let declare = |port: &Port| format!("{} {} {};\n", if port.output { "wire" } else { "reg" }, port.range, port.name);
    let declarations: String = ports.iter().map(declare).collect();
    let testbench = format!("module tb;\n{declarations}{} dut(.*);\n{}\nendmodule\n", design.top(), body(&ports));
    std::fs::write(folder.join("tb.v"), testbench).unwrap();
    run(folder, "iverilog", &["-g2012", "-o", "tb", "tb.v", verilog.file_name().unwrap().to_str().unwrap()]).unwrap();
    run(folder, "vvp", &["-n", "tb"]).unwrap()
}

#[test]
fn units_pass_their_vectors_as_verilog() {
    let opset = Opset::shipped();
    let groups = [
        "add sub gt geu shl shr shru rotl rotr sxqw min abs eq",
        "mul mulhi mulhisu div divu mod",
        "addf subf mulf gtf cif cfi cfiu",
        "ld8 ldu16 ldw ldd st8 sth st32 stdout",
        "shr64 shr4_64 lt64 muld cfd",
    ];
    groups.into_par_iter().for_each(|group| {
        let mut machine = shipped("minimal");
        let operations: Vec<_> = group.split(' ').zip([3, 1, 2].into_iter().cycle()).collect();
        let unit = add_unit(&mut machine, &opset, "dut", &operations);
        let design = unit_design(&machine, &opset, unit);
        let log = simulate(&design, written(&design).path(), |ports| {
            let (outputs, inputs): (Vec<&Port>, Vec<&Port>) = ports[2..].iter().partition(|port| port.output);
            let mut steps = String::from("initial begin\nclk = 0; rst = 1; #1 clk = 1; #1 clk = 0; rst = 0;\n");
            for (line, row) in file(&design, "fu_dut_tb.vec").lines().enumerate() {
                let mut fields = row.split(' ').map(|bits| format!("{}'b{}", bits.len(), bits.replace('-', "?")));
                inputs.iter().for_each(|port| steps += &format!("{} = {}; ", port.name, fields.next().unwrap()));
                steps += "#1;\n";
                for (Port { name, .. }, expected) in outputs.iter().zip(fields) {
                    steps += &format!("if (({name} ==? {expected}) !== 1) $display(\"{line} {name} %b\", {name});\n");
                }
                steps += "clk = 1; #1 clk = 0;\n";
            }
            steps + "$display(\"end\");\nend"
        });
        assert_eq!(log, "end\n", "{group}");
    });
}

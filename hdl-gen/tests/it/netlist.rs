//! GHDL's Verilog netlists, simulated by Icarus Verilog.

use std::path::Path;

use rayon::prelude::*;
use tram_hdl_gen::Design;
use tram_osal::Opset;
use tram_sim::{Conduct, Engine, Simulator, random_program};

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
    let verilog = design.write_verilog(&mut tram_hdl_gen::design_folder(folder).unwrap()).unwrap();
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

#[test]
fn cores_run_random_programs_as_verilog() {
    let opset = Opset::shipped();
    let machines = [shipped("quad"), shipped("clustered"), tram_adf::random_machine(1), tram_adf::random_machine(2)];
    machines.into_par_iter().for_each(|machine| {
        let program = random_program(&machine, &opset, 1, Conduct::Ending);
        let mut simulator = Simulator::new(&machine, &opset, &program, Engine::Interpreter).unwrap();
        let mut expected = String::new();
        while !simulator.is_finished() && simulator.cycles() < 500 {
            let buses = simulator.bus_values().into_iter().map(|bus| format!(" {}", bus.map_or(-1, i128::from)));
            expected += &format!("{}{}\n", simulator.pc(), buses.collect::<String>());
            simulator.step(&mut std::io::sink()).unwrap();
        }
        let design = core_design(&machine, &opset, &program);
        let log =
            simulate(&design, written(&design).path(), |ports| core_testbench(&design, ports, simulator.cycles()));
        assert_eq!(log, expected);
    });
}

/// Memories loaded from the hex images, and a row for each cycle with the address and each bus's value.
fn core_testbench(design: &Design, ports: &[Port], cycles: u64) -> String {
    let named = |suffix: &'static str| ports.iter().filter_map(move |port| port.name.strip_suffix(suffix));
    let highest = |image: &str| {
        let text = file(design, image);
        let starts = text.lines().filter_map(|line| usize::from_str_radix(line.strip_prefix('@')?, 16).ok());
        starts.max().unwrap_or(0) + text.lines().count()
    };
    let mut edge = String::from("if (imem_enable) imem_data <= imem[imem_address];\n");
    for port in named("_mem_read_data") {
        let word = format!("dmem[{port}_mem_address]");
        edge += &format!("if ({port}_mem_enable) {port}_mem_read_data <= {word};\n");
    }
    for port in named("_mem_write_mask") {
        let (word, lane) = (format!("dmem[{port}_mem_address]"), "[8 * i +: 8]");
        edge += &format!(
            "if ({port}_mem_enable) begin\nword = {word};\n\
             for (i = 0; i < 4; i++) if ({port}_mem_write_mask[i]) word{lane} = {port}_mem_write_data{lane};\n\
             {word} = word;\nend\n"
        );
    }
    let buses: String = named("_active")
        .map(|bus| format!("if ({bus}_active) $write(\" %0d\", {bus}_value); else $write(\" -1\");\n"))
        .collect();
    let load_data = if highest("dmem_data.hex") > 0 { "$readmemh(\"dmem_data.hex\", dmem);" } else { "" };
    let range = |suffix| &ports.iter().find(|port| port.name.ends_with(suffix)).unwrap().range;
    let instruction = range("imem_data");
    let address_bits =
        range("_mem_address").trim_start_matches('[').trim_end_matches(":0]").parse::<u32>().unwrap() + 1;
    format!(
        "reg {instruction} imem [0 : {length}];\n\
         bit [31 : 0] dmem [0 : 2 ** {address_bits} - 1];\n\
         integer i, word, cycles = 0;\n\
         initial begin\n$readmemh(\"imem.hex\", imem); {load_data}\nclk = 0; rst = 1; stall = 0; #4 rst = 0;\nend\n\
         always #1 clk = !clk;\n\
         always @(posedge clk) begin\n{edge}stall <= !rst && $random % 4 == 0;\n\
         if (!rst && !stall && executing) begin\n$write(\"%0d\", execute_address);\n{buses}$display;\n\
         if (++cycles == {cycles}) $finish(0);\nend\nend",
        length = highest("imem.hex"),
    )
}

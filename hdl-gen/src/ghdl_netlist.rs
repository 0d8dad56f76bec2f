//! Translates a user's VHDL entity to Verilog, with GHDL, and corrects what GHDL 2.0 writes. Its netlist is right but
//! for one kind of constant; its printer is not.

use std::collections::{HashMap, HashSet};

use tram_support::{Diagnostic, Scratch, Source, write_atomic};

use crate::print::wrapper_name;
use crate::rtl::{Instance, Module, ModuleBuilder};
use crate::{Language, tool};

/// Verilog modules for each instance of the entity in these units. Each has that unit's generics and pins.
pub(crate) fn translate(source: &Source, entity: &str, units: &[&Module]) -> Result<String, Diagnostic> {
    let mut text = format!("// The entity {entity}, as GHDL translates it.\n\n/* verilator lint_off WIDTH */\n");
    text +=
        "/* verilator lint_off COMBDLY */\n/* verilator lint_off INITIALDLY */\n/* verilator lint_off UNOPTFLAT */\n";
    let mut seen = HashSet::new();
    for (unit, instance) in units.iter().flat_map(|unit| unit.instances.iter().map(move |instance| (unit, instance))) {
        if instance.module == entity {
            // GHDL names a module after its entity and its generics, so two of one name are equal.
            let netlist = netlist(source, &wrapper(unit, instance))?;
            let modules = netlist.split_inclusive("endmodule\n").filter(|module| module.contains("module "));
            text.extend(modules.filter(|module| seen.insert(module.split_whitespace().nth(1).map(String::from))));
        }
    }
    Ok(text)
}

/// A module that holds nothing but the instance.
fn wrapper(unit: &Module, instance: &Instance) -> Module {
    let module = ModuleBuilder::new(wrapper_name(unit, instance), "Sets the generics of an entity.", None);
    let joined = instance.connections.iter().map(|(pin, _)| (pin.clone(), Some(module.port(pin)))).collect();
    module.instance_of("u_entity", &instance.module, None, instance.parameters.clone(), joined);
    module.finish()
}

fn netlist(source: &Source, top: &Module) -> Result<String, Diagnostic> {
    if let Some((line, literal)) = lost_literal(source.text()) {
        let message = format!("{}:{line}: GHDL 2.0 would synthesise \"{literal}\" as zero", source.name());
        return Err(Diagnostic::error("hdl-synthesis", message).with_remedy(
            "treat the top 32 bits apart from the others, as in `(a(63 downto 32) xor HIGH) & a(31 downto 0)`",
        ));
    }
    let (scratch, vhdl) = (Scratch::new()?, Language::Vhdl);
    let files = [vhdl.helpers(), vhdl.file(&top.instances[0].module, source.text()), vhdl.print(top)];
    files.iter().try_for_each(|(name, text)| write_atomic(scratch.path().join(name), text))?;
    let printed_as = |language: &str| {
        let mut ghdl = tool::ghdl("--synth", scratch.path());
        tool::run(
            ghdl.arg("--latches")
                .arg(format!("--out={language}"))
                .args(files.iter().map(|file| &file.0))
                .args(["-e", &top.name]),
        )
    };
    let text = respell(&printed_as("verilog")?);
    if let Some(signal) = lost_signal(&text) {
        let message =
            format!("{}: GHDL 2.0 loses the signal {signal}, which is a latch or is never assigned", source.name());
        return Err(
            Diagnostic::error("hdl-synthesis", message).with_remedy("assign it in every case, or in a clocked process")
        );
    }
    if !text.contains("endcase") {
        return Ok(text);
    }
    with_defaults(&text, &printed_as("raw-vhdl")?).map_err(|net| {
        Diagnostic::error("hdl-synthesis", format!("GHDL's Verilog lacks the `others` choice of net {net}"))
            .with_remedy("write the `case` or the selected assignment in your VHDL with `if` or `when … else`")
    })
}

/// The Verilog with wide constants and signed operators spelled so that they mean what the VHDL does.
fn respell(verilog: &str) -> String {
    verilog.lines().map(|line| respell_signed(&respell_wide_constants(line)) + "\n").collect()
}

/// A constant of more than 32 bits is printed as a VHDL string, which Verilog would read as characters.
fn respell_wide_constants(line: &str) -> String {
    let piece = |(index, piece): (usize, &str)| match index % 2 {
        0 => piece.to_owned(),
        _ if piece.len() > 32 && is_bits(piece) => format!("{}'b{piece}", piece.len()),
        _ => format!("\"{piece}\""),
    };
    line.split('"').enumerate().map(piece).collect()
}

fn is_bits(text: &str) -> bool {
    text.bytes().all(|digit| b"01XZ".contains(&digit))
}

/// A signed shift is printed as a logical one, and only a comment tells a signed division from an unsigned one.
fn respell_signed(line: &str) -> String {
    let words: Vec<_> = line.split_whitespace().collect();
    let (net, value) = match words[..] {
        ["assign", net, "=", a, ">>", b] if a.starts_with("$signed(") => (net, format!("{a} >>> {b}")),
        ["assign", net, "=", a, "/" | "%", b, "//", kind @ ("sdiv" | "srem" | "smod")] if !a.starts_with('$') => {
            let [a, b] = [a, b.trim_end_matches(';')].map(|operand| format!("$signed({operand})"));
            let value = match kind {
                "sdiv" => format!("{a} / {b};"),
                "srem" => format!("{a} % {b};"),
                _ => format!("{a} % {b} != 0 && ({a} < 0) != ({b} < 0) ? {a} % {b} + {b} : {a} % {b};"),
            };
            (net, value)
        }
        _ => return line.into(),
    };
    format!("  assign {net} = {value}")
}

/// Gives each `case` the default that the printer leaves out. `vhdl` is the same netlist as GHDL prints it in VHDL,
/// where the nets have the same names. The error is a net whose default was not found.
fn with_defaults(verilog: &str, vhdl: &str) -> Result<String, String> {
    let (defaults, mut text) = (defaults(vhdl), String::new());
    let (mut net, mut has_default) = ("", false);
    for line in verilog.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["case", ..] => has_default = false,
            ["default:", ..] => has_default = true,
            [choice, assigned, "<=", ..] if choice.ends_with(':') => net = assigned,
            ["endcase"] if !has_default => {
                let value = defaults.get(net).and_then(|value| verilog_value(value)).ok_or(net)?;
                text += &format!("      default: {net} <= {value};\n");
            }
            _ => {}
        }
        text.extend([line, "\n"]);
    }
    Ok(text)
}

/// The value `when others` of each net that a selected assignment drives.
fn defaults(vhdl: &str) -> HashMap<&str, &str> {
    let (mut defaults, mut net) = (HashMap::new(), "");
    for line in vhdl.lines().map(str::trim) {
        if let ["with", .., "select", assigned, "<="] = line.split_whitespace().collect::<Vec<_>>()[..] {
            net = assigned;
        } else if let Some(value) = line.strip_suffix(" when others;") {
            defaults.insert(net, value);
        }
    }
    defaults
}

/// A net's name, or a constant such as `'1'`, `"0110"` or `(7 downto 0 => 'X')`.
fn verilog_value(vhdl: &str) -> Option<String> {
    if let ["", high, "downto", "0", "=>", bit, ""] = vhdl.split(['(', ')', ' ']).collect::<Vec<_>>()[..] {
        return Some(format!("{{{}{{{}}}}}", high.parse::<u32>().ok()? + 1, verilog_value(bit)?));
    }
    match vhdl.trim_matches(['\'', '"']) {
        bits if bits != vhdl => is_bits(bits).then(|| format!("{}'b{bits}", bits.len())),
        name => name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_').then(|| name.into()),
    }
}

/// The first signal that is read although the netlist makes it undefined, as it does with one that feeds itself.
fn lost_signal(verilog: &str) -> Option<&str> {
    let mentions =
        |name| verilog.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| *word == name).count();
    verilog.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        // Its declaration and this line are two mentions.
        ["assign", name, "=", value, "//", "(signal)"] if value.ends_with("'bX;") && mentions(name) > 2 => Some(name),
        _ => None,
    })
}

/// The line and the text of the first literal that GHDL would take for zero: one of 64, 96, 128… bits with a one only
/// in its top 32. The netlist itself lacks it, so it cannot be corrected.
fn lost_literal(vhdl: &str) -> Option<(usize, String)> {
    vhdl.lines().zip(1..).find_map(|(line, number)| {
        let pieces: Vec<_> = line.split("--").next()?.split('"').collect();
        pieces.as_chunks().0.iter().find_map(|[before, literal]| {
            let bits_per_digit = if before.ends_with(['x', 'X']) { 4 } else { 1 };
            let digits = literal.replace('_', "");
            let (top, rest) = digits.split_at_checked(32 / bits_per_digit)?;
            let is_zero = |digits: &str| digits.bytes().all(|digit| digit == b'0');
            let is_number = top.chars().all(|digit| digit.is_digit(1 << bits_per_digit));
            let is_whole_words = !rest.is_empty() && rest.len() % top.len() == 0;
            (is_number && is_whole_words && is_zero(rest) && !is_zero(top)).then(|| (number, (*literal).to_owned()))
        })
    })
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use tram_support::{Diagnostic, Source};

    use crate::rtl::{ModuleBuilder, Pin, Type};
    use crate::tool;

    const ENTITY: &str = r#"library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;
        entity e is port (clk : in std_logic; x, y : in unsigned(3 downto 0); z : out unsigned(27 downto 0); f : out std_logic); end;
        architecture rtl of e is
          signal a, b, chosen, constants, cleared : signed(3 downto 0);
          signal q : signed(27 downto 0);
        begin
          a <= signed(x); b <= signed(y); z <= unsigned(q);
          process (all) is begin
            case b is when "0001" => chosen <= a; when "0010" => chosen <= not a; when others => chosen <= a + b; end case;
          end process;
          with b select constants <= a when "0001", x"5" when "0011", x"6" when others;
          with b select cleared <= a when "0001", b when "0011", x"0" when others;
          with b select f <= a(0) when "0001", '0' when "0011", '1' when others;
          q <= chosen & constants & cleared & shift_right(a, to_integer(unsigned(b))) & (a / b) & (a rem b) & (a mod b);
        end;"#;

    fn translate(text: &str) -> Result<String, Diagnostic> {
        let unit = ModuleBuilder::new("unit", "", None);
        let inputs =
            [("clk", Type::Bit), ("x", Type::Unsigned(4)), ("y", Type::Unsigned(4))].map(|it| Pin::input(it.0, it.1));
        let pins = inputs.into_iter().chain([Pin::output("z", Type::Unsigned(28)), Pin::output("f", Type::Bit)]);
        unit.instance_of("u", "e", None, Vec::new(), pins.map(|pin| (pin.clone(), Some(unit.port(&pin)))).collect());
        super::translate(&Source::new("mine.vhd", text), "e", &[&unit.finish()])
    }

    #[test]
    fn a_users_cases_and_signed_operators_mean_the_same_in_verilog() {
        let scratch = tempfile::tempdir().unwrap();
        std::fs::write(scratch.path().join("e.v"), translate(ENTITY).unwrap()).unwrap();

        let (mut steps, mut expected) = (String::new(), String::new());
        for (a, b) in (-8..8i32).flat_map(|a| (-8..8i32).filter(|&b| b != 0).map(move |b| (a, b))) {
            steps += &format!("a = {a}; b = {b}; #1 $display(\"%h %b\", q, f);\n");
            let select = |one, other: (i32, i32), others| {
                if b == 1 {
                    one
                } else if b == other.0 {
                    other.1
                } else {
                    others
                }
            };
            let selected = [select(a, (2, !a), a + b), select(a, (3, 5), 6), select(a, (3, b), 0)];
            let computed = [a >> (b & 15), a / b, a % b, (a % b + b) % b];
            expected.extend(selected.into_iter().chain(computed).map(|value| format!("{:x}", value & 15)));
            expected += &format!(" {}\n", select(a & 1, (3, 0), 1));
        }
        let testbench = format!(
            "module tb; reg [3:0] a, b; wire [27:0] q; wire f; tram_e_in_unit dut(1'b0, a, b, q, f);\ninitial begin\n{steps}end endmodule"
        );
        std::fs::write(scratch.path().join("tb.v"), testbench).unwrap();
        tool::run(tool::command("iverilog", scratch.path()).args(["-o", "tb", "tb.v", "e.v"])).unwrap();
        assert_eq!(tool::run(Command::new("vvp").arg(scratch.path().join("tb"))).unwrap(), expected);
    }

    #[test]
    fn a_literal_that_would_be_lost_is_refused() {
        let error =
            translate("-- x\"1000000000000000\"\nk <= x\"00000000_00000001\" or x\"FFFF0000_00000000\";").unwrap_err();
        assert!(error.message.contains("mine.vhd:2") && error.message.contains("FFFF0000_00000000"), "{error}");
    }
}

//! Corrects the Verilog that GHDL 2.0 writes. Its netlist is right but for one kind of constant; its printer is not.

use std::collections::HashMap;

/// The Verilog with wide constants and signed operators spelled so that they mean what the VHDL does.
pub(crate) fn respell(verilog: &str) -> String {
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
pub(crate) fn with_defaults(verilog: &str, vhdl: &str) -> Result<String, String> {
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

/// The line and the text of the first literal that GHDL would take for zero: one of 64, 96, 128… bits with a one only
/// in its top 32. The netlist itself lacks it, so it cannot be corrected.
pub(crate) fn lost_literal(vhdl: &str) -> Option<(usize, String)> {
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

    use crate::design::{Design, Kind};
    use crate::{design_folder, tool};

    const ENTITY: &str = r#"library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;
        entity e is port (a, b : in signed(3 downto 0); q : out signed(27 downto 0); f : out std_logic); end;
        architecture rtl of e is
          signal chosen, constants, cleared : signed(3 downto 0);
        begin
          process (all) is begin
            case b is when "0001" => chosen <= a; when "0010" => chosen <= not a; when others => chosen <= a + b; end case;
          end process;
          with b select constants <= a when "0001", x"5" when "0011", x"6" when others;
          with b select cleared <= a when "0001", b when "0011", x"0" when others;
          with b select f <= a(0) when "0001", '0' when "0011", '1' when others;
          q <= chosen & constants & cleared & shift_right(a, to_integer(unsigned(b))) & (a / b) & (a rem b) & (a mod b);
        end;"#;

    fn design(text: &str) -> Design {
        let mut design = Design::new("e".into());
        design.add(Kind::User { interface: String::new(), original: "mine.vhd".into() }, ("e.vhd".into(), text.into()));
        design
    }

    #[test]
    fn a_users_cases_and_signed_operators_mean_the_same_in_verilog() {
        let (scratch, design) = (tempfile::tempdir().unwrap(), design(ENTITY));
        let mut folder = design_folder(&scratch).unwrap();
        design.write_to(&mut folder).unwrap();
        design.write_verilog(&mut folder).unwrap();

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
            "module tb; reg [3:0] a, b; wire [27:0] q; wire f; e dut(a, b, q, f);\ninitial begin\n{steps}end endmodule"
        );
        std::fs::write(scratch.path().join("tb.v"), testbench).unwrap();
        tool::run(tool::command("iverilog", scratch.path()).args(["-o", "tb", "tb.v", "e.v"])).unwrap();
        assert_eq!(tool::run(Command::new("vvp").arg(scratch.path().join("tb"))).unwrap(), expected);
    }

    #[test]
    fn a_literal_that_would_be_lost_is_refused() {
        let scratch = tempfile::tempdir().unwrap();
        let design = design("-- x\"1000000000000000\"\nk <= x\"00000000_00000001\" or x\"FFFF0000_00000000\";");
        let error = design.write_verilog(&mut design_folder(&scratch).unwrap()).unwrap_err();
        assert!(error.message.contains("mine.vhd:2") && error.message.contains("FFFF0000_00000000"), "{error}");
    }
}

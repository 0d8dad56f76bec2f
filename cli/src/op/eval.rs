//! `tram op eval`.

use std::collections::hash_map::{Entry, HashMap};
use std::io::{self, BufRead, Read, Write};

use tram_osal::{Flat, OpId, Opset, Ports, Testbed, limb_ranges};
use tram_support::Diagnostic;

use crate::report;

/// No line of operands comes near this.
const LONGEST_LINE: u64 = 1 << 16;

/// Run operations on given inputs and print their outputs
#[derive(clap::Args)]
#[command(after_help = "Memory and state last from line to line. Effects other than outputs go to standard error.\n\n\
                        Examples:\n  tram op eval ADD 0x1 -2\n  echo 'ADDF 1.5 2' | tram op eval --decimal\n  \
                        tram op eval -d ADDS8X4 '[1,2,100,-100]' '[1,1,100,-100]'")]
pub struct Args {
    /// Print outputs as numbers of their types, not as bit patterns
    #[arg(short, long)]
    decimal: bool,
    /// An operation and its inputs; without them, such lines are read from standard input
    #[arg(value_name = "NAME INPUT", allow_negative_numbers = true)]
    words: Vec<String>,
}

pub fn run(opset: &Opset, args: &Args) -> anyhow::Result<()> {
    let mut session = Session { opset, testbed: Testbed::new(opset), flats: HashMap::new(), decimal: args.decimal };
    if !args.words.is_empty() {
        return Ok(writeln!(io::stdout(), "{}", session.answer(&args.words.join(" "))?)?);
    }
    let mut input = io::stdin().lock();
    for number in 1.. {
        let mut bytes = Vec::new();
        match input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes)? as u64 {
            0 => break,
            LONGEST_LINE => anyhow::bail!("line {number} is longer than the limit of {LONGEST_LINE} bytes"),
            _ => {}
        }
        let text = String::from_utf8_lossy(&bytes);
        let line = text.trim_start_matches('\u{feff}').trim();
        if !line.is_empty() && !line.starts_with('#') {
            let answer = session.answer(line).map_err(|mut problem| {
                problem.message = format!("line {number}: {}", problem.message);
                problem
            })?;
            writeln!(io::stdout(), "{answer}")?;
        }
    }
    Ok(())
}

struct Session<'a> {
    opset: &'a Opset,
    testbed: Testbed,
    flats: HashMap<OpId, Flat>,
    decimal: bool,
}

impl Session<'_> {
    fn answer(&mut self, line: &str) -> Result<String, Diagnostic> {
        let mut words = words_of(line);
        let id = self.opset.require(words.next().unwrap_or_default())?;
        let operation = self.opset.operation(id);
        let flat = match self.flats.entry(id) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.opset.flatten_on(id, &Ports::declared(operation))?),
        };
        let words: Vec<_> = words.collect();
        if words.len() != operation.inputs.len() {
            let message = format!("{} takes {} inputs, not {}", operation.name, operation.inputs.len(), words.len());
            return Err(Diagnostic::error("op-value", message).with_remedy(format!("it is {}", operation.signature())));
        }
        let inputs = operation.inputs.iter().zip(words).map(|(operand, word)| operand.parse_limbs(word));
        let outcome = self.testbed.run(flat, &inputs.collect::<Result<Vec<_>, _>>()?.concat());
        let outcome = outcome.map_err(|error| Diagnostic::error("op-run", format!("{}: {error}", operation.name)))?;
        outcome.effects.iter().for_each(|effect| report::note(format_args!("{} {effect}", operation.name)));
        let ports = Ports::declared(operation);
        let outputs = operation.outputs.iter().zip(limb_ranges(&ports.outputs).map(|limbs| &outcome.outputs[limbs]));
        let texts =
            outputs.map(|(it, limbs)| if self.decimal { it.format_numbers(limbs) } else { it.format_limbs(limbs) });
        Ok(texts.collect::<Vec<_>>().join(" "))
    }
}

/// The words of a line. The lanes of a vector, in brackets, are one word.
fn words_of(line: &str) -> impl Iterator<Item = &str> {
    let mut in_brackets = false;
    let separates = move |c: char| {
        in_brackets = c == '[' || in_brackets && c != ']';
        c.is_whitespace() && !in_brackets
    };
    line.split(separates).filter(|word| !word.is_empty())
}

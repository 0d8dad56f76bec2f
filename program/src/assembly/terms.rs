//! Dotted terms, such as `rf.3` and `alu.add.1`: the names of registers and ports.

use tram_adf::{Endpoint, Machine, OperationId, RegisterFile, UnitId};
use tram_support::{Diagnostic, Source};

use super::scanner::{Result, Scanner, is_name_char};

/// The register or port that assembly would mean by this text, such as `rf.3`, `alu.out` or `alu.add.3`.
pub fn parse_endpoint(text: &str, machine: &Machine) -> Result<Endpoint> {
    let source = Source::new("name", text);
    let mut scanner = Scanner::new(&source, 0..source.text().len());
    let found = term(&mut scanner, machine).and_then(|(endpoint, _)| {
        if scanner.at_end() { Ok(endpoint) } else { Err(scanner.expected("nothing after the name")) }
    });
    found.map_err(|mut error| {
        error.labels.clear();
        error
    })
}

fn is_term_char(c: char) -> bool {
    is_name_char(c) || c == '.' || c == ':'
}

/// Whether a term comes next, and not a label or a number. Names in a machine may hold `:`, which ends a label.
pub(super) fn sees_term(scanner: &mut Scanner, machine: &Machine) -> bool {
    let (name, rest) = (scanner.peek_name(), scanner.rest());
    let comes_next = |name: &str| rest.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'));
    let mut owners = machine.units.iter().map(|unit| &unit.name).chain(machine.files.iter().map(|file| &file.name));
    !name.is_empty() && (comes_next(name) || rest[name.len()..].starts_with(':') && owners.any(|it| comes_next(it)))
}

/// Reads a term: its place, and the operation if it names one.
pub(super) fn term(scanner: &mut Scanner, machine: &Machine) -> Result<(Endpoint, Option<OperationId>)> {
    term_among(scanner, machine, |_| true)
}

/// Reads a term, looking only at the register files that pass the test.
pub(super) fn term_among(
    scanner: &mut Scanner,
    machine: &Machine,
    is_eligible: impl Fn(&RegisterFile) -> bool,
) -> Result<(Endpoint, Option<OperationId>)> {
    let start = scanner.skip();
    let mut parts = scanner.peek_while(is_term_char).split('.');
    let (Some(owner), Some(second), third, None) = (parts.next(), parts.next(), parts.next(), parts.next()) else {
        return Err(scanner.expected("a register or a port, such as `rf.3` or `alu.add.1`"));
    };
    scanner.take_while(is_term_char);
    let error = |message: String| scanner.error("asm-name", start, message);

    let index = third.unwrap_or(second).parse::<u32>().ok();
    let port = third.map(|_| second);
    let file = machine.files.position(|file| {
        let has_port = |name| file.ports.iter().any(|port| port.name == name);
        file.name == owner && is_eligible(file) && port.is_none_or(has_port)
    });
    let unit = machine.find_unit(owner);
    let names_operand =
        third.is_some() && unit.is_some_and(|unit| machine.units[unit].find_operation(second).is_some());
    match (file, index, unit) {
        (Some(file), Some(index), _) if !names_operand => {
            let size = machine.files[file].size;
            if index >= size {
                return Err(
                    error(format!("`{owner}` has only {size} registers")).with_remedy("registers are counted from 0")
                );
            }
            Ok((Endpoint::Register(file, index), None))
        }
        (_, _, Some(unit)) => unit_term(machine, unit, second, third, error),
        _ if machine.files.iter().any(|file| file.name == owner && is_eligible(file)) => {
            Err(error(format!("this is no register of `{owner}`"))
                .with_remedy(format!("write, for example, `{owner}.0`")))
        }
        _ => {
            let files = machine.files.iter().filter(|file| is_eligible(file)).map(|file| &file.name);
            Err(error(format!("the machine has no such unit or register file as `{owner}`"))
                .with_remedy("check that the program was written for this machine")
                .with_suggestion(owner, files.chain(machine.units.iter().map(|unit| &unit.name))))
        }
    }
}

/// `unit.port`, `unit.port.operation` or `unit.operation.operand`.
fn unit_term(
    machine: &Machine,
    id: UnitId,
    second: &str,
    third: Option<&str>,
    error: impl Fn(String) -> Diagnostic,
) -> Result<(Endpoint, Option<OperationId>)> {
    let unit = &machine.units[id];
    let find_port = |name: &str| {
        unit.find_port(name).ok_or_else(|| {
            error(format!("`{}` has no port `{name}`", unit.name))
                .with_suggestion(name, unit.ports.iter().map(|port| &port.name))
        })
    };
    let find_operation = |name: &str| {
        unit.find_operation(name).ok_or_else(|| {
            let known = unit.operations.iter().map(|operation| &operation.name);
            error(format!("`{}` has no operation `{name}`", unit.name)).with_suggestion(name, known)
        })
    };
    let Some(third) = third else { return Ok((Endpoint::Port(id, find_port(second)?), None)) };
    if let Ok(operand) = third.parse::<u32>() {
        let operation = find_operation(second)?;
        let port = unit.operations[operation].port(operand);
        let port = port.ok_or_else(|| error(format!("`{second}` of `{}` has no operand {operand}", unit.name)))?;
        return Ok((Endpoint::Port(id, port), Some(operation)));
    }
    let (port, operation) = (find_port(second)?, find_operation(third)?);
    match unit.operations[operation].operand_at(port) {
        Some(_) => Ok((Endpoint::Port(id, port), Some(operation))),
        None => Err(error(format!("`{third}` does not use port `{second}` of `{}`", unit.name))),
    }
}

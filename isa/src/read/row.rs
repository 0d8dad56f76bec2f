//! From the cells of a row to an instruction, a compressed instruction or an alias.

use tram_osal::Primitive;
use tram_support::{Diagnostic, Diagnostics};

use super::sheet::Record;
use super::{MOST_ROWS, encoding};
use crate::model::Form;
use crate::syntax::{Call, Expression, Given, Givens, Misfit, Scope, Token, Tokens};
use crate::{Alias, Argument, Behaviour, Column, Instruction, Isa, Kind, KindId, Operand, Piece, Row, RowId, Short};

/// A row has at most this many operands.
const MOST_OPERANDS: usize = 16;

/// Adds the rows, and then the expansions, which may name rows that come after them.
pub(super) fn read_all(isa: &mut Isa, records: &[Record], problems: &mut Diagnostics) {
    let mut added: Vec<(&Record, Vec<RowId>)> = Vec::new();
    for record in records {
        let first = isa.rows.next_idx();
        if record.text(Column::Encoding).is_empty() && record.text(Column::Expansion).is_empty() {
            let error = record.origin.error(Column::Encoding, "isa-encoding", "the row has no encoding");
            problems
                .push(error.with_remedy("give it one, or an expansion; a `#` before the mnemonic makes it a comment"));
        } else if !record.text(Column::Encoding).is_empty() {
            problems.collect(instruction(isa, record));
        }
        if isa.rows.len() > MOST_ROWS {
            return problems.push(record.origin.error(
                Column::Mnemonic,
                "isa-row",
                format!("a table has at most {MOST_ROWS} rows"),
            ));
        }
        added.push((record, (first.index()..isa.rows.len()).map(RowId::new).collect()));
    }
    // An expansion that names a faulty row would be blamed for it.
    if problems.has_errors() {
        return;
    }
    for (id, row) in isa.rows.iter_enumerated() {
        isa.forms.entry(row.mnemonic.clone()).or_default().push(Form::Row(id));
    }
    let shorts: Vec<_> =
        added.iter().filter(|it| !it.0.text(Column::Expansion).is_empty()).flat_map(|it| &it.1).collect();
    for (record, rows) in added.iter().filter(|(record, _)| !record.text(Column::Expansion).is_empty()) {
        if !record.text(Column::Meaning).is_empty() {
            let error =
                record.origin.error(Column::Meaning, "isa-meaning", "a row with an expansion means what that does");
            problems.push(error.with_remedy("empty one of the two cells"));
        } else if rows.is_empty() {
            problems.collect(alias(isa, record));
        }
        rows.iter().for_each(|&row| _ = problems.collect(short(isa, record, row, &shorts)));
    }
    for (index, alias) in isa.aliases.iter().enumerate() {
        isa.forms.entry(alias.mnemonic.clone()).or_default().push(Form::Alias(index));
    }
}

fn refuse(record: &Record, column: Column, misfit: Misfit) -> Diagnostic {
    let codes =
        ["isa-mnemonic", "isa-operands", "isa-encoding", "isa-latency", "isa-delay", "isa-meaning", "isa-expansion"];
    record.origin.error(column, codes[column as usize], misfit.cause).with_remedy(misfit.remedy)
}

/// Adds the row of a record, or one for each name of an operand in its mnemonic.
fn instruction(isa: &mut Isa, record: &Record) -> Result<(), Diagnostic> {
    let at = |column| move |misfit| refuse(record, column, misfit);
    let (mut operands, syntax) = syntax(isa, record.text(Column::Operands)).map_err(at(Column::Operands))?;
    let (mnemonics, suffix) = mnemonics(isa, record.text(Column::Mnemonic)).map_err(at(Column::Mnemonic))?;
    operands.extend(suffix);
    let whole = encoding::read(isa, record.text(Column::Encoding), &operands).map_err(at(Column::Encoding))?;
    let latency = count(record.text(Column::Latency), 1, 1000).map_err(at(Column::Latency))?;
    let delay_slots = count(record.text(Column::Delay), 0, 8).map_err(at(Column::Delay))?;
    operands.truncate(operands.len() - usize::from(suffix.is_some()));
    for (mnemonic, number) in mnemonics {
        let (mut encoding, mut prelude) = (whole.clone(), String::new());
        if let Some(suffix) = suffix.map(|kind| &isa.kinds[kind]) {
            let code = suffix.code(Argument::Number(number)).expect("a name is given only to what fits");
            encoding.mask |= whole.scatter(operands.len(), u64::MAX);
            encoding.bits |= whole.scatter(operands.len(), code);
            encoding.fields.retain(|field| field.operand < operands.len());
            // Reading it once keeps it from being taken for a misspelt result.
            prelude = format!("{0} = {number}; {0} = {0};", suffix.name);
        }
        let (behaviour, dag) = behaviour(isa, record, &prelude, &operands, encoding.size)
            .map_err(|(cause, remedy)| refuse(record, Column::Meaning, Misfit { cause, remedy }))?;
        let (operands, syntax, origin) = (operands.clone(), syntax.clone(), record.origin.clone());
        let operation = isa.opset.find(record.text(Column::Meaning).trim_end_matches(';')).filter(|_| !dag.is_empty());
        let row = Row {
            mnemonic,
            operands,
            syntax,
            encoding,
            latency,
            delay_slots,
            behaviour,
            operation,
            origin,
            dag,
            known_files: record.known_files,
        };
        let is_jump = |node: &tram_osal::Node| matches!(node.primitive, Primitive::Jump { .. });
        if delay_slots > 0 && row.meaning().is_some_and(|meaning| !meaning.flat.nodes.iter().any(is_jump)) {
            let misfit = Misfit::new("the row has delay slots, but does not jump", "a late result is a `latency`");
            return Err(refuse(record, Column::Delay, misfit));
        }
        isa.rows.push(row);
    }
    Ok(())
}

fn behaviour(
    isa: &Isa,
    record: &Record,
    prelude: &str,
    operands: &[KindId],
    size: u32,
) -> Result<(Behaviour, String), crate::meaning::Fault> {
    let text = record.text(Column::Meaning);
    let behaviour = match &*text.trim_end_matches(';').to_ascii_lowercase() {
        "" => Behaviour::Unknown,
        "syscall" => Behaviour::SystemCall,
        "trap" => Behaviour::Trap,
        "fence" => Behaviour::Fence,
        "flush" => Behaviour::Flush,
        "nop" => Behaviour::Nothing,
        word => {
            let is_name = word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let dag = if is_name { isa.dag_of_operation(word, operands)? } else { format!("{prelude}{text}") };
            return Ok((Behaviour::Dag(isa.flatten(&dag, operands, record.known_files, size)?), dag));
        }
    };
    Ok((behaviour, String::new()))
}

/// A whole number, which a spreadsheet may have given decimals.
fn count(text: &str, usual: u32, most: u32) -> Result<u32, Misfit> {
    let number = if text.is_empty() { Some(usual.into()) } else { text.replace(',', ".").parse::<f64>().ok() };
    let number = number.filter(|it| it.fract() == 0.0 && (0.0..=most.into()).contains(it)).map(|it| it as u32);
    number.ok_or_else(|| {
        Misfit::new(format!("`{text}` is not a whole number from 0 to {most}"), format!("an empty cell means {usual}"))
    })
}

/// Each with the number of the name that it holds, or else 0.
type Mnemonics = Vec<(String, i64)>;

/// The mnemonics that a cell stands for. If it holds an operand in braces, each has one of that operand's names.
fn mnemonics(isa: &Isa, text: &str) -> Result<(Mnemonics, Option<KindId>), Misfit> {
    let parts = text.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    let (all, kind) = match parts {
        None => (vec![(text.to_ascii_lowercase(), 0)], None),
        Some((before, (name, after))) => {
            let kind = isa.kinds.position(|kind| kind.name == name);
            let names = kind.and_then(|kind| isa.kinds[kind].immediate()).filter(|it| it.is_named_only);
            let names = &names
                .ok_or_else(|| Misfit::new(format!("`{name}` is not an operand with `names`"), "declare it so"))?
                .names;
            (
                names
                    .iter()
                    .map(|(name, number)| (format!("{before}{name}{after}").to_ascii_lowercase(), *number))
                    .collect(),
                kind,
            )
        }
    };
    let is_readable = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c))
    };
    match all.iter().find(|(name, _)| !is_readable(name)) {
        Some((name, _)) => {
            let remedy = "start it with a letter, and use letters, digits, `.` and `_`; the rest goes in the operands";
            Err(Misfit::new(format!("`{name}` is not a mnemonic"), remedy))
        }
        None => Ok((all, kind)),
    }
}

fn syntax(isa: &Isa, text: &str) -> Result<(Vec<KindId>, Vec<Piece>), Misfit> {
    const USAGE: &str = "write the names of the operands as assembly has them, as in `rd, imm(rs1)`";
    let (mut operands, mut syntax, mut tokens) = (Vec::new(), Vec::new(), Vec::new());
    let text = text.replace('\n', " ");
    let mut statements = Tokens::new(&text, "");
    if statements.next_statement(&mut tokens).is_some_and(|it| it.1.is_err()) || text.contains(';') {
        return Err(Misfit::new("operands cannot hold quotes or `;`", USAGE));
    }
    for token in tokens {
        syntax.push(match token {
            Token::Word(word) if let Some(kind) = isa.kinds.position(|kind| kind.name == word) => {
                if operands.contains(&kind) || operands.len() == MOST_OPERANDS {
                    let cause = format!("`{word}` comes twice, or after {MOST_OPERANDS} operands");
                    return Err(Misfit::new(cause, "declare a second operand of the same kind under [operands]"));
                }
                operands.push(kind);
                Piece::Operand(operands.len() - 1)
            }
            Token::Word(word) if let [register, ..] = isa.spelled(word) => Piece::Register(*register),
            Token::Word(word) => Piece::Word(word.to_owned()),
            Token::Mark(mark) => Piece::Mark(mark),
            _ => return Err(Misfit::new(format!("`{token}` is not an operand"), USAGE)),
        });
    }
    Ok((operands, syntax))
}

/// The names that an expansion can use.
struct Operands<'a>(Vec<&'a Operand>);

impl Scope for Operands<'_> {
    fn symbol(&mut self, name: &str) -> Result<Expression, String> {
        Err(format!("`{name}` is not among the row's operands"))
    }

    fn operand(&self, name: &str) -> Option<(usize, &Operand)> {
        self.0.iter().copied().enumerate().find(|(_, operand)| operand.name == name)
    }
}

/// The instructions of an expansion, each as the first form of its mnemonic whose fixed arguments fit.
fn expansion(isa: &Isa, text: &str, operands: &[KindId]) -> Result<Vec<(Form, Givens)>, Misfit> {
    let mut scope = Operands(operands.iter().map(|&kind| &isa.kinds[kind]).collect());
    let (mut statements, mut tokens, mut calls) = (Tokens::new(text, ""), Vec::new(), Vec::new());
    while let Some((_, outcome)) = statements.next_statement(&mut tokens) {
        let (Ok(()), [Token::Word(mnemonic), rest @ ..]) = (outcome, &tokens[..]) else {
            return Err(Misfit::new("expected an instruction", "write instructions with `;` between them"));
        };
        let misfit = |(form, arguments): &(Form, Givens)| {
            isa.form(*form).0.iter().zip(arguments).find_map(|(&kind, given)| {
                let operand = &isa.kinds[kind];
                let fits = match given {
                    Given::Expression(Expression::Number(number)) => operand.code(Argument::Number(*number)).is_some(),
                    Given::Expression(Expression::Operand(own)) => {
                        match (&isa.kinds[operands[*own]].kind, &operand.kind) {
                            (Kind::Register(own), Kind::Register(class)) => own.file == class.file,
                            _ => true,
                        }
                    }
                    _ => true,
                };
                (!fits).then(|| format!("`{}` of `{mnemonic}` must be {}", operand.name, isa.describe(operand)))
            })
        };
        let forms = isa.parse(mnemonic, rest, &mut scope)?;
        let fitting = forms.iter().find(|form| misfit(form).is_none());
        calls.push(
            fitting
                .cloned()
                .ok_or_else(|| Misfit::new(misfit(&forms[0]).unwrap_or_default(), "correct the argument"))?,
        );
    }
    if calls.is_empty() { Err(Misfit::new("expected an instruction", "write one")) } else { Ok(calls) }
}

fn alias(isa: &mut Isa, record: &Record) -> Result<(), Diagnostic> {
    let at = |column| move |misfit| refuse(record, column, misfit);
    let (operands, syntax) = syntax(isa, record.text(Column::Operands)).map_err(at(Column::Operands))?;
    let (mut mnemonics, None) = mnemonics(isa, record.text(Column::Mnemonic)).map_err(at(Column::Mnemonic))? else {
        return Err(refuse(record, Column::Mnemonic, Misfit::new("an alias has one mnemonic", "write a row for each")));
    };
    let calls = expansion(isa, record.text(Column::Expansion), &operands).map_err(at(Column::Expansion))?;
    let call = |(form, arguments)| match form {
        Form::Row(row) => Call { row, arguments },
        Form::Alias(_) => unreachable!("aliases become forms after all are read"),
    };
    let (expansion, origin) = (calls.into_iter().map(call).collect(), record.origin.clone());
    isa.aliases.push(Alias { mnemonic: mnemonics.remove(0).0, operands, syntax, origin, expansion });
    Ok(())
}

/// Makes a row with both an encoding and an expansion the compressed form of that.
fn short(isa: &mut Isa, record: &Record, id: RowId, shorts: &[&RowId]) -> Result<(), Diagnostic> {
    let refuse = |misfit| refuse(record, Column::Expansion, misfit);
    let calls = expansion(isa, record.text(Column::Expansion), &isa.rows[id].operands).map_err(refuse)?;
    let plain = |given: &Given| match *given {
        Given::Expression(Expression::Operand(own)) => Some(Err(own)),
        _ => fixed(given).map(Ok),
    };
    let short = match &calls[..] {
        [(Form::Row(row), arguments)] if !shorts.contains(&row) => {
            arguments.iter().map(plain).collect::<Option<_>>().map(|arguments| Short { row: *row, arguments })
        }
        _ => None,
    };
    let short = short.ok_or_else(|| {
        let cause = "a row with an encoding can only be short for one instruction that has a meaning of its own";
        refuse(Misfit::new(cause, "give that operands, registers and numbers alone; or write a meaning instead"))
    })?;
    for (index, given) in short.arguments.iter().enumerate() {
        let Err(own) = *given else { continue };
        let (own, long) = (isa.operand(id, own), isa.operand(short.row, index));
        let bits = own.code_bits();
        // A code of each single bit, of all of them, and of all but the highest, or else every register.
        let probes = bits
            .clone()
            .map(|bit| 1 << bit)
            .chain([1, 2].map(|part| (1u64 << bits.end) / part).map(|it| it.saturating_sub(1 << bits.start)));
        let mut arguments =
            probes.chain(0..own.class().map_or(0, |it| it.members.len() as u64)).filter_map(|code| own.argument(code));
        let base = |operand: &Operand| operand.immediate().map(|immediate| immediate.base);
        if base(own) != base(long) || arguments.any(|argument| long.code(argument).is_none()) {
            let cause =
                format!("`{}` can be what `{}` of `{}` cannot", own.name, long.name, isa.rows[short.row].mnemonic);
            return Err(refuse(Misfit::new(cause, "narrow the operand, or give the row a meaning of its own")));
        }
    }
    let Row { latency, delay_slots, .. } = isa.rows[short.row];
    let row = &mut isa.rows[id];
    (row.latency, row.delay_slots, row.behaviour) = (latency, delay_slots, Behaviour::Short(short));
    Ok(())
}

fn fixed(given: &Given) -> Option<Argument> {
    match *given {
        Given::Register(register) => Some(Argument::Register(register)),
        Given::Expression(Expression::Number(number)) => Some(Argument::Number(number)),
        Given::Expression(_) => None,
    }
}

/// One instruction with nothing but registers and numbers, which may be written as an alias.
pub(super) fn fixed_instruction(isa: &Isa, text: &str) -> Result<Instruction, Misfit> {
    let calls = expansion(isa, text, &[])?;
    let found = match &calls[..] {
        [(Form::Row(row), arguments)] => arguments.iter().map(fixed).collect::<Option<_>>().map(|it| (*row, it)),
        [(Form::Alias(alias), outer)] if let [Call { row, arguments }] = &isa.aliases[*alias].expansion[..] => {
            let inner =
                |given| if let &Given::Expression(Expression::Operand(own)) = given { &outer[own] } else { given };
            arguments.iter().map(inner).map(fixed).collect::<Option<_>>().map(|it| (*row, it))
        }
        _ => None,
    };
    let instruction = found.map(|(row, arguments)| Instruction { row, arguments }).filter(|it| isa.encode(it).is_ok());
    instruction
        .ok_or_else(|| Misfit::new("it is several, or has an expression", "write a row's mnemonic and plain operands"))
}

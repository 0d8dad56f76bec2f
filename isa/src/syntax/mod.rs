//! The syntax of one instruction, read and printed. The assembler and a table's expansions both use it.

mod expression;
mod lexer;

use std::collections::BTreeSet;
use std::fmt::Write;

pub(crate) use expression::{Expression, Parser, Scope, Value};
pub(crate) use lexer::{Token, Tokens, unescape};
use smallvec::SmallVec;
use tram_support::did_you_mean;

use crate::model::Form;
use crate::{Argument, Base, Immediate, Instruction, Isa, Kind, Operand, Piece, RegisterId, RowId};

/// What is written for an operand.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Given {
    Register(RegisterId),
    /// In an expansion, this may be just an operand of its row, and so a register too.
    Expression(Expression),
}

pub(crate) type Givens = SmallVec<[Given; 3]>;

/// An instruction of an expansion.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub row: RowId,
    pub arguments: Givens,
}

/// Why some text is not an instruction.
#[derive(Clone, Debug)]
pub(crate) struct Misfit {
    pub cause: String,
    pub remedy: String,
}

impl Misfit {
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: remedy.into() }
    }
}

impl Isa {
    /// Every form of the mnemonic whose syntax the tokens have, in order. There is at least one.
    pub(crate) fn parse(
        &self,
        mnemonic: &str,
        tokens: &[Token],
        scope: &mut dyn Scope,
    ) -> Result<Vec<(Form, Givens)>, Misfit> {
        let Some(forms) = self.forms.get(mnemonic).or_else(|| self.forms.get(&mnemonic.to_ascii_lowercase())) else {
            let known = self.rows.iter().map(|it| &it.mnemonic).chain(self.aliases.iter().map(|it| &it.mnemonic));
            let remedy = did_you_mean(mnemonic, known)
                .map_or_else(|| "add a row for it".into(), |meant| format!("did you mean `{meant}`?"));
            return Err(Misfit::new(format!("the table `{}` has no instruction `{mnemonic}`", self.name), remedy));
        };
        let mut farthest = (0, String::new());
        // A variable may be named like a register, but a register is what such a name means wherever one can stand.
        for allows_register_names in [false, true] {
            let mut matches = Vec::new();
            for &form in forms {
                let mut parser = Parser { isa: self, tokens, at: 0, scope, allows_register_names };
                match parser.operands(form) {
                    Ok(arguments) => matches.push((form, arguments)),
                    Err(cause) if farthest.1.is_empty() || parser.at > farthest.0 => farthest = (parser.at, cause),
                    Err(_) => {}
                }
            }
            if !matches.is_empty() {
                return Ok(matches);
            }
        }
        let mut usages: Vec<_> = forms.iter().map(|&form| format!("`{}`", self.usage(mnemonic, form))).collect();
        usages.dedup();
        Err(Misfit::new(farthest.1, format!("write {}", usages.join(" or "))))
    }

    fn usage(&self, mnemonic: &str, form: Form) -> String {
        let (operands, syntax) = self.form(form);
        self.spell(mnemonic, syntax, |index| self.kinds[operands[index]].name.clone())
    }

    /// A mnemonic and its syntax as one line, with the text that `operand` gives for each index.
    pub fn spell(&self, mnemonic: &str, syntax: &[Piece], mut operand: impl FnMut(usize) -> String) -> String {
        let mut text = mnemonic.to_owned();
        for (index, piece) in syntax.iter().enumerate() {
            let is_word = |piece: &Piece| !matches!(piece, Piece::Mark(_));
            let before = index.checked_sub(1).map(|before| &syntax[before]);
            if before.is_none_or(|before| *before == Piece::Mark(',') || is_word(before) && is_word(piece)) {
                text.push(' ');
            }
            _ = match piece {
                Piece::Operand(index) => write!(text, "{}", operand(*index)),
                Piece::Register(register) => write!(text, "{}", self.registers[*register].spelling),
                Piece::Word(word) => write!(text, "{word}"),
                Piece::Mark(mark) => write!(text, "{mark}"),
            };
        }
        text
    }

    /// An instruction as the assembler reads it. A relative operand is its distance.
    pub fn print(&self, instruction: &Instruction) -> String {
        self.print_with(instruction, |_, _| None)
    }

    /// The same, with the text that `name` gives for any number.
    pub fn print_with(&self, instruction: &Instruction, name: impl Fn(&Immediate, i64) -> Option<String>) -> String {
        let row = &self.rows[instruction.row];
        let immediate = |index| self.operand(instruction.row, index).immediate();
        let mut syntax = &row.syntax[..];
        if let [before @ .., Piece::Operand(last)] = syntax
            && immediate(*last).and_then(|it| it.default).map(Argument::Number) == Some(instruction.arguments[*last])
        {
            syntax = before.strip_suffix(&[Piece::Mark(',')]).unwrap_or(before);
        }
        self.spell(&row.mnemonic, syntax, |index| match instruction.arguments[index] {
            Argument::Register(register) => self.registers[register].spelling.clone(),
            Argument::Number(number) => {
                let named = |immediate: &Immediate| match immediate.names.iter().find(|(_, named)| *named == number) {
                    Some((word, _)) => Some(word.clone()),
                    None => name(immediate, number),
                };
                immediate(index).and_then(named).unwrap_or_else(|| number.to_string())
            }
        })
    }

    /// The number for an operand of the instruction at `address`, given what its expression comes to.
    pub(crate) fn number(immediate: &Immediate, value: Value, address: u32) -> i64 {
        match (value.field, immediate.base) {
            (Some(bits), _) if bits == immediate.bits && immediate.is_signed => {
                tram_osal::signed(value.number as u64, bits)
            }
            (Some(_), _) | (None, Base::Absolute) => value.number,
            (None, _) if value.labels == 0 => value.number,
            (None, _) => immediate.number_for(value.number as u32, address),
        }
    }

    /// What an operand can be, as in `a multiple of 2 from -4096 to 4094`.
    pub(crate) fn describe(&self, operand: &Operand) -> String {
        match &operand.kind {
            Kind::Register(class) => {
                let mut names: Vec<_> =
                    class.members.iter().flatten().map(|&it| &*self.registers[it].spelling).collect();
                let file = &self.files[class.file];
                if names.len() == file.registers.len() {
                    return format!("a register of `{}`", file.name);
                } else if 2 * names.len() > file.registers.len() {
                    let others = file.registers.iter().filter(|&&it| !class.members.contains(&Some(it)));
                    names = others.map(|&it| &*self.registers[it].spelling).collect();
                    return format!("a register of `{}` but for {}", file.name, names.join(", "));
                }
                format!("one of {}", names.join(", "))
            }
            Kind::Immediate(immediate) if immediate.is_named_only => {
                format!("one of {}", immediate.names.iter().map(|(name, _)| &**name).collect::<Vec<_>>().join(", "))
            }
            Kind::Immediate(immediate) => {
                let (least, most) = immediate.range().into_inner();
                let mut text = match (immediate.zeros, immediate.base) {
                    (0, Base::Relative) => "a distance".to_owned(),
                    (0, _) => "a number".to_owned(),
                    (zeros, Base::Relative) => format!("a distance in steps of {}", 1u64 << zeros),
                    (zeros, _) => format!("a multiple of {}", 1u64 << zeros),
                };
                _ = match immediate.wrap {
                    Some(bits) => {
                        write!(text, " from 0 to {most} or from {} to {}", least + (1 << bits), (1i64 << bits) - 1)
                    }
                    None => write!(text, " from {least} to {most}"),
                };
                immediate.except.iter().for_each(|number| _ = write!(text, ", not {number}"));
                text
            }
        }
    }
}

impl Parser<'_, '_> {
    fn operands(&mut self, form: Form) -> Result<Givens, String> {
        let isa = self.isa;
        let (operands, syntax) = isa.form(form);
        let immediate = |piece: Option<&Piece>| match piece {
            Some(&Piece::Operand(index)) => isa.kinds[operands[index]].immediate(),
            _ => None,
        };
        let mut arguments = Givens::new();
        for (index, piece) in syntax.iter().enumerate() {
            let (rest, next) = (&syntax[index..], syntax.get(index + 1));
            if self.peek().is_none()
                && matches!(rest, [Piece::Mark(','), _] | [_])
                && let Some(default) = immediate(rest.last()).and_then(|immediate| immediate.default)
                && (rest.len() == 2 || index == 0)
            {
                arguments.push(Given::Expression(Expression::Number(default)));
                break;
            }
            match piece {
                // In `[base+offset]`, a negative offset brings its own sign.
                Piece::Mark('+') if immediate(next).is_some() && self.peek() == Some(Token::Mark('-')) => {}
                Piece::Mark(mark) => self.expect(*mark)?,
                Piece::Word(word) if matches!(self.peek(), Some(Token::Word(it)) if it.eq_ignore_ascii_case(word)) => {
                    self.at += 1;
                }
                Piece::Word(word) => return Err(self.unexpected(&format!("`{word}`"))),
                Piece::Register(register) if self.registers().contains(register) => self.at += 1,
                Piece::Register(register) => {
                    return Err(self.unexpected(&format!("`{}`", isa.registers[*register].spelling)));
                }
                Piece::Operand(index) => arguments.push(self.operand(&isa.kinds[operands[*index]], next)?),
            }
        }
        if self.peek().is_some() { Err(self.unexpected("the end of the instruction")) } else { Ok(arguments) }
    }

    fn operand(&mut self, operand: &Operand, next: Option<&Piece>) -> Result<Given, String> {
        let word = if let Some(Token::Word(word)) = self.peek() { word } else { "" };
        let own = self.scope.operand(word);
        let found = match &operand.kind {
            Kind::Register(class) => match own {
                Some((index, own)) => own.class().map(|_| Given::Expression(Expression::Operand(index))),
                None => self
                    .registers()
                    .iter()
                    .find(|&&it| class.members.contains(&Some(it)))
                    .map(|&it| Given::Register(it)),
            },
            Kind::Immediate(immediate) => {
                match immediate.names.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)) {
                    Some(&(_, number)) if own.is_none() => Some(Given::Expression(Expression::Number(number))),
                    _ if immediate.is_named_only && own.is_none() && !matches!(self.peek(), Some(Token::Number(_))) => {
                        None
                    }
                    // An offset of 0 may be left out before a base register.
                    _ if next == Some(&Piece::Mark('(')) && self.is_at_base() => {
                        return Ok(Given::Expression(Expression::Number(0)));
                    }
                    _ => return self.expression().map(Given::Expression),
                }
            }
        };
        let found = found.ok_or_else(|| self.unexpected(&self.isa.describe(operand)))?;
        self.at += 1;
        Ok(found)
    }

    /// Whether the next tokens are a register in parentheses, and no others follow in parentheses.
    fn is_at_base(&self) -> bool {
        let [Token::Mark('('), Token::Word(word), Token::Mark(')'), rest @ ..] = &self.tokens[self.at..] else {
            return false;
        };
        let is_register = match self.scope.operand(word) {
            Some((_, operand)) => operand.class().is_some(),
            None => !self.isa.spelled(word).is_empty(),
        };
        is_register && rest.first() != Some(&Token::Mark('('))
    }
}

impl Isa {
    /// The words, in lower case and in order, that an operand may be without being a symbol.
    pub fn reserved_words(&self) -> BTreeSet<String> {
        let numbers = self.kinds.iter().filter_map(Operand::immediate).flat_map(|it| &it.names).map(|(name, _)| name);
        let syntax = self.rows.iter().flat_map(|it| &it.syntax).chain(self.aliases.iter().flat_map(|it| &it.syntax));
        let words = syntax.filter_map(|piece| if let Piece::Word(word) = piece { Some(word) } else { None });
        self.spellings.keys().chain(numbers).chain(words).map(|word| word.to_ascii_lowercase()).collect()
    }

    /// The registers that a word spells: one of each file at most.
    pub(crate) fn spelled(&self, word: &str) -> &[RegisterId] {
        let lower = || {
            word.bytes().any(|it| it.is_ascii_uppercase()).then(|| self.spellings.get(&word.to_ascii_lowercase()))?
        };
        self.spellings.get(word).or_else(lower).map_or(&[], Vec::as_slice)
    }
}

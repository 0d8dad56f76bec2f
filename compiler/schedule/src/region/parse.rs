//! Reads the text that [`Region::text`] writes, and a little more for those who write it by hand: `#` starts a comment,
//! a node needs no label, and `$N` is the Nth register that the compiler may use, whatever the machine calls it.
//! `$wN` is the Nth of those that are wider than a word.

use std::str::FromStr;

use index_vec::index_vec;
use rustc_hash::FxHashMap;
use tram_ir::{Line, Type};
use tram_osal::OpId;
use tram_target::{Bindings, CellId, Range, Target, members};

use super::{Backing, Exit, Guard, Immediate, Label, Node, NodeId, Region, Val, ValueInfo, Work};

type Parsed<T> = Result<T, String>;

/// Keeps a mistyped name from claiming all memory.
const MOST_NAMES: usize = 1 << 22;

impl Region {
    /// Reads and [verifies](Region::verify) a region. An error in the text starts with its line number.
    pub fn parse(text: &str, target: &Target) -> Result<Self, String> {
        let lines: Vec<_> = text.lines().map(words).collect();
        // `v7` is value 7, so that messages mean what the text does. Literals get the numbers that are left.
        let named = lines.iter().flatten().filter_map(|word| numbered(word, 'v')).max().map_or(0, |last| last + 1);
        let mut parser = Parser {
            target,
            region: Region { values: index_vec![ValueInfo::computed(target.word_bits); named], ..Region::default() },
            literals: FxHashMap::default(),
            rest: &[],
        };
        for (index, line) in lines.iter().enumerate().filter(|(_, line)| !line.is_empty()) {
            parser.rest = line;
            parser.item().map_err(|cause| format!("line {}: {cause}", index + 1))?;
        }
        parser.region.verify(target)?;
        Ok(parser.region)
    }
}

/// Brackets and `=` are words of their own, and commas are as good as spaces.
fn words(line: &str) -> Vec<&str> {
    const SIGNS: [char; 3] = ['(', ')', '='];
    let code = line.split('#').next().unwrap_or_default();
    let pieces = code.split([' ', '\t', ',']).flat_map(|piece| piece.split_inclusive(SIGNS));
    let parts = pieces.flat_map(|piece| <[&str; 2]>::from(piece.split_at(piece.trim_end_matches(SIGNS).len())));
    parts.filter(|word| !word.is_empty()).collect()
}

fn numbered(word: &str, prefix: char) -> Option<usize> {
    word.strip_prefix(prefix)?.parse().ok().filter(|&index| index < MOST_NAMES)
}

/// A word, signed or not.
fn literal(word: &str, target: &Target) -> Option<i64> {
    word.parse().ok().or_else(|| word.parse().ok().map(u64::cast_signed)).map(|number| target.wrap(number))
}

fn immediate(word: &str, target: &Target) -> Option<Immediate> {
    let label = |word| numbered(word, '@').map(Label::new);
    match word.split_once('-') {
        _ if !word.starts_with('@') => literal(word, target).map(Immediate::Word),
        None => label(word).map(Immediate::Address),
        Some((to, from)) => Some(Immediate::Distance { to: label(to)?, from: label(from)? }),
    }
}

fn node_name(word: &str) -> Option<NodeId> {
    numbered(word, 'n').map(NodeId::new)
}

struct Parser<'a> {
    target: &'a Target<'a>,
    region: Region,
    literals: FxHashMap<i64, Val>,
    /// What is left of the line.
    rest: &'a [&'a str],
}

impl<'a> Parser<'a> {
    /// Takes the next word, which `read` must understand.
    fn take<T>(&mut self, expected: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        let word = self.rest.split_off_first().ok_or_else(|| format!("expected {expected}, but the line ends"))?;
        read(word).ok_or_else(|| format!("expected {expected}, found `{word}`"))
    }

    fn eat(&mut self, word: &str) -> bool {
        self.rest.first() == Some(&word) && self.rest.split_off_first().is_some()
    }

    fn expect(&mut self, word: &str) -> Parsed<()> {
        self.take(&format!("`{word}`"), |found| (found == word).then_some(()))
    }

    fn number<T: FromStr>(&mut self) -> Parsed<T> {
        self.take("a number", |word| word.parse().ok())
    }

    /// Reads what follows a keyword, if that comes next.
    fn optional<T>(&mut self, keyword: &str, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        self.eat(keyword).then(|| read(self)).transpose()
    }

    /// A list in brackets.
    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("(")?;
        std::iter::from_fn(|| (!self.eat(")")).then(|| read(self))).collect()
    }

    fn item(&mut self) -> Parsed<()> {
        if self.eat("share-operands") {
            self.region.shares_operands = true;
        } else if self.eat("cheap") {
            while !self.rest.is_empty() {
                let cell = self.cell()?;
                self.region.cheap_registers |= self.target.register_set(cell);
            }
        } else if self.eat("value") {
            self.declaration()?;
        } else if self.eat("entry") {
            let bindings = self.bindings()?;
            self.region.entry.extend(bindings);
        } else if self.eat("exit") {
            self.exit()?;
        } else {
            self.node()?;
        }
        self.rest.first().map_or(Ok(()), |word| Err(format!("unexpected `{word}`")))
    }

    fn declaration(&mut self) -> Parsed<()> {
        let value = self.take("a value such as `v1`", |word| numbered(word, 'v'))?;
        let ty = self.optional("type", |parser| parser.take("a type such as `i8x4`", |word| word.parse().ok()))?;
        let target = self.target;
        let mut info = ValueInfo::of_type(target, ty.unwrap_or(Type::WORD));
        if self.eat("immediate") {
            let immediate = self.take("a number, `@1` or `@1-@2`", |word| immediate(word, target))?;
            self.expect("within")?;
            info = ValueInfo::immediate(self.target, immediate, Range { min: self.number()?, max: self.number()? });
        }
        info.ty = ty.unwrap_or(info.ty);
        info.bits = self.optional("bits", Self::number)?.unwrap_or(info.bits);
        if self.eat("memory") {
            info.backing = Some(Backing::Memory { address: self.number()?, ready: 0 });
        } else if self.eat("computed") {
            info.backing = Some(Backing::Computed(self.take("a word", |word| literal(word, target))?));
        } else if self.eat("anything") {
            info.backing = Some(Backing::Anything);
        }
        self.region.values[value] = info;
        Ok(())
    }

    fn value(&mut self) -> Parsed<Val> {
        if let Some(word) = self.rest.first().and_then(|word| literal(word, self.target)) {
            self.rest.split_off_first();
            let info = ValueInfo::immediate(self.target, Immediate::Word(word), Range::only(word));
            return Ok(*self.literals.entry(word).or_insert_with(|| self.region.values.push(info)));
        }
        self.take("a value such as `v1`, or a number", |word| numbered(word, 'v').map(Val::new))
    }

    fn cell(&mut self) -> Parsed<CellId> {
        let target = self.target;
        self.take("a register that the compiler uses on this machine", |word| match numbered(word, '$') {
            Some(register) => target.registers.get(register).copied(),
            None if word.starts_with("$w") => {
                let wide = target.wide_classes().iter().flat_map(|class| members(class.registers));
                wide.map(|register| target.registers[register]).nth(word[2..].parse().ok()?)
            }
            None if word == "$return" => target.control.return_address,
            None => target.cells.indices().find(|&cell| target.cell_name(cell) == word),
        })
    }

    /// To the end of the line.
    fn bindings(&mut self) -> Parsed<Vec<(CellId, Val)>> {
        let mut bindings = Vec::new();
        while !self.rest.is_empty() {
            let cell = self.cell()?;
            self.expect("=")?;
            bindings.push((cell, self.value()?));
        }
        Ok(bindings)
    }

    fn node_name(&mut self) -> Parsed<NodeId> {
        self.take("a node such as `n1`", node_name)
    }

    fn exit(&mut self) -> Parsed<()> {
        let transfer = self.optional("by", Self::node_name)?;
        let effects = self.optional("effects", |parser| parser.list(Self::node_name))?.unwrap_or_default();
        let frequency = self.optional("frequency", Self::number)?.unwrap_or(1.0);
        let outlook = super::Outlook::WORDS.into_iter().find(|(_, word)| self.eat(word)).unwrap_or_default().0;
        let bindings = self.optional("with", Self::bindings)?.unwrap_or_default();
        self.region.exits.push(Exit { transfer, effects, bindings, frequency, outlook });
        Ok(())
    }

    fn node(&mut self) -> Parsed<()> {
        if self.rest[0].ends_with(':') {
            self.expect(&format!("n{}:", self.region.nodes.len()))?;
        }
        let mut outputs = Vec::new();
        while self.rest.contains(&"=") && !self.eat("=") {
            outputs.push(self.value()?);
        }
        let work = self.work()?;
        let mut node = Node::new(work, &self.list(Self::value)?, &outputs, Line::default());

        let inverted = self.eat("unless");
        if inverted || self.eat("if") {
            node.guard = Some(Guard { value: self.value()?, inverted });
        }
        if let Work::Operation(op, _) = work
            && self.eat("on")
        {
            let units = self.list(|parser| parser.unit(op))?;
            node.work = Work::Operation(op, units.into_iter().fold(0, |all, unit| all | unit));
        }
        node.after = self.optional("after", |parser| parser.list(Self::edge))?.unwrap_or_default();
        node.past_exits = self.optional("past", Self::number)?.unwrap_or(0);
        if self.eat("line") {
            node.line = Line::new(self.number()?, self.number()?);
        }
        self.region.nodes.push(node);
        Ok(())
    }

    fn work(&mut self) -> Parsed<Work> {
        let target = self.target;
        self.take("an operation that the compiler can use on this machine", |word| match word {
            // An operation may be called `SELECT`, and its name is written in capitals.
            "select" => Some(Work::Select),
            "fence" => Some(Work::Fence),
            _ => target
                .opset
                .find(word)
                .filter(|op| target.operations.contains_key(op))
                .map(|op| Work::chosen(target, op)),
        })
    }

    fn unit(&mut self, op: OpId) -> Parsed<Bindings> {
        let (operation, units) = (&self.target.operations[&op], &self.target.machine.units);
        self.take("a unit that has the operation", |word| {
            Some(operation.bindings_where(|binding| units[binding.unit].name == word)).filter(|&found| found != 0)
        })
    }

    fn edge(&mut self) -> Parsed<(NodeId, i32)> {
        self.take("a node and a delay, such as `n1+0`", |word| {
            let (node, delay) = word.split_once('+')?;
            Some((node_name(node)?, delay.parse::<u16>().ok()?.into()))
        })
    }
}

//! Reads the text that [`super::print`] writes. `#` starts a comment.

use std::str::FromStr;

use rustc_hash::FxHashMap;
use tram_osal::Opset;

use super::print::PSEUDO_OPERATIONS;
use super::{
    Access, Block, BlockId, Condition, Data, Definition, Edge, End, Function, Inst, Line, Local, LocalId, Module,
    Object, Op, Operand, Placement, Symbol, SymbolId, Type, Value,
};

type Parsed<T> = Result<T, String>;
type Types = index_vec::IndexVec<Value, Type>;

/// Of values, blocks or locals in a function, so that a typing error cannot exhaust memory.
const MOST_NUMBERED: usize = 1 << 24;

/// Parses a module; an error starts with the line number.
pub fn parse(text: &str, opset: &Opset) -> Parsed<Module> {
    let lines: Vec<Vec<&str>> = text.lines().map(words).collect();
    let declared = lines.iter().filter(|line| line.len() > 1 && matches!(line[0], "external" | "data" | "function"));
    let symbols = declared.enumerate().map(|(index, line)| (line[1], SymbolId::new(index))).collect();
    let mut module = Module::default();
    for (number, line) in lines.iter().enumerate().filter(|(_, line)| !line.is_empty()) {
        let mut parser = Parser { rest: line, symbols: &symbols, opset, has_long_words: module.has_long_words };
        parser.item(&mut module).map_err(|cause| format!("line {}: {cause}", number + 1))?;
    }
    Ok(module)
}

fn words(line: &str) -> Vec<&str> {
    let code = line.split('#').next().unwrap_or_default();
    let pieces = code.split([' ', '\t', ',']).flat_map(|piece| piece.split_inclusive(['(', ')']));
    let split_bracket = |piece| {
        let (word, bracket) = str::split_at(piece, str::trim_end_matches(piece, ['(', ')']).len());
        [word, bracket]
    };
    pieces.flat_map(split_bracket).filter(|word| !word.is_empty()).collect()
}

fn hex_bytes(digits: &str) -> Parsed<Vec<u8>> {
    let byte = |at: usize| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    (0..digits.len()).step_by(2).map(byte).collect::<Option<_>>().ok_or(format!("`{digits}` is not hexadecimal"))
}

fn unescape(word: &str) -> Parsed<String> {
    let mut pieces = word.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2).ok_or("`%` needs two digits")?;
        bytes.extend(hex_bytes(digits)?.iter().chain(rest.as_bytes()));
    }
    String::from_utf8(bytes).map_err(|error| error.to_string())
}

fn number<T: FromStr>(word: &str) -> Parsed<T> {
    word.parse().map_err(|_| format!("expected a number, found `{word}`"))
}

fn numbered(word: &str, prefix: char) -> Option<usize> {
    word.strip_prefix(prefix)?.parse::<usize>().ok().filter(|&index| index < MOST_NUMBERED)
}

struct Parser<'a> {
    rest: &'a [&'a str],
    symbols: &'a FxHashMap<&'a str, SymbolId>,
    opset: &'a Opset,
    has_long_words: bool,
}

impl<'a> Parser<'a> {
    fn word(&mut self) -> Parsed<&'a str> {
        self.rest.split_off_first().copied().ok_or("the line ends too soon".into())
    }

    fn eat(&mut self, word: &str) -> bool {
        self.rest.first() == Some(&word) && self.word().is_ok()
    }

    fn expect(&mut self, word: &str) -> Parsed<()> {
        self.eat(word).then_some(()).ok_or(format!("expected `{word}`"))
    }

    fn field<T: FromStr>(&mut self, name: &str, default: T) -> Parsed<T> {
        if self.eat(name) { number(self.word()?) } else { Ok(default) }
    }

    fn item(&mut self, module: &mut Module) -> Parsed<()> {
        if self.eat("file") {
            module.files.push(unescape(self.word()?)?);
        } else if self.eat("long") {
            module.has_long_words = true;
        } else if self.eat("forges") {
            module.forges_pointers = true;
        } else if self.eat("absolute") {
            module.has_absolute_pointers = true;
        } else if let ["external" | "data" | "function", ..] = self.rest {
            let (kind, name) = (self.word()?, unescape(self.word()?.trim_start_matches('@'))?);
            let definition = match kind {
                "data" => Definition::Data(self.data()?),
                "function" => {
                    let types = index_vec::index_vec![Type::WORD; self.field("values", 0)?.min(MOST_NUMBERED)];
                    let calls = self.eat("calls").then(|| number(self.word()?)).transpose()?;
                    Definition::Function(Function { types, calls, ..Function::default() })
                }
                _ => Definition::External,
            };
            module.symbols.push(Symbol { name, definition });
        } else if let Some(Symbol { definition: Definition::Function(function), .. }) = module.symbols.last_mut() {
            self.function_item(function)?;
        }
        self.rest.first().map_or(Ok(()), |word| Err(format!("unexpected `{word}`")))
    }

    fn data(&mut self) -> Parsed<Data> {
        let (size, align, space) = (self.field("size", 0)?, self.field("align", 4)?, self.field("space", 0)?);
        let mut data =
            Data { size, align, space, constant: self.eat("constant"), kept: self.eat("kept"), ..Data::default() };
        if self.eat("bytes") {
            data.bytes = hex_bytes(self.word()?)?;
        }
        while self.eat("pointer") {
            let (at, Operand::Symbol(symbol, offset)) = (number(self.word()?)?, self.operand()?) else {
                return Err("a pointer needs a symbol".into());
            };
            data.pointers.push((at, symbol, offset));
        }
        Ok(data)
    }

    fn function_item(&mut self, function: &mut Function) -> Parsed<()> {
        if self.eat("local") {
            function.locals.push(Local { size: self.field("size", 0)?, align: self.field("align", 4)? });
            return Ok(());
        }
        if self.eat("block") {
            self.expect(&format!("b{}", function.blocks.len()))?;
            self.expect("(")?;
            let params = std::iter::from_fn(|| (!self.eat(")")).then(|| self.definition(&mut function.types)));
            let params = params.collect::<Parsed<_>>()?;
            let mut block = Block { params, frequency: self.field("frequency", 1.0)?, ..Block::default() };
            block.hints.named().into_iter().for_each(|(word, hint)| *hint = self.eat(word));
            function.blocks.push(block);
            return Ok(());
        }
        let block = function.blocks.last_mut().ok_or("expected `block`")?;
        match self.end()? {
            Some(end) => (block.end, block.line) = (end, self.line()?),
            None => block.insts.push(self.inst(&mut function.types)?),
        }
        Ok(())
    }

    /// A value where it is defined: `v3`, or `v3:TYPE` if it is not a word.
    fn definition(&mut self, types: &mut Types) -> Parsed<Value> {
        let word = self.word()?;
        let (name, ty) = match word.split_once(':') {
            Some((name, ty)) => (name, ty.parse()?),
            None => (word, Type::WORD),
        };
        let value = Value::new(numbered(name, 'v').ok_or(format!("expected a value, found `{name}`"))?);
        types.resize(types.len().max(value.index() + 1), Type::WORD);
        types[value] = ty;
        Ok(value)
    }

    fn operand(&mut self) -> Parsed<Operand> {
        let word = self.word()?;
        if let Ok(constant) = word.parse::<i64>() {
            return Ok(if self.has_long_words { Operand::number(constant) } else { Operand::Const(constant as u32) });
        }
        let (base, offset) = match word.find(['+', '-']) {
            Some(at) => (&word[..at], number(&word[at..])?),
            None => (word, 0),
        };
        (numbered(word, 'v').map(|index| Value::new(index).into()))
            .or(numbered(base, 'l').map(|index| Operand::Local(LocalId::new(index), offset)))
            .or(self.symbols.get(base).map(|&id| Operand::Symbol(id, offset)))
            .or((word == "undefined").then_some(Operand::Undefined))
            .ok_or(format!("`{word}` is no operand"))
    }

    fn operands(&mut self) -> Parsed<Vec<Operand>> {
        self.expect("(")?;
        std::iter::from_fn(|| (!self.eat(")")).then(|| self.operand())).collect()
    }

    fn condition(&mut self) -> Parsed<Option<Condition>> {
        let inverted = self.eat("unless");
        (inverted || self.eat("if")).then(|| Ok(Condition { operand: self.operand()?, inverted })).transpose()
    }

    fn line(&mut self) -> Parsed<Line> {
        if !self.eat("line") {
            return Ok(Line::default());
        }
        Ok(Line::new(number(self.word()?)?, number(self.word()?)?))
    }

    fn op(&mut self) -> Parsed<Op> {
        let requested = self.eat("requested");
        let name = unescape(self.word()?)?;
        if let Some((_, op)) = PSEUDO_OPERATIONS.iter().find(|(known, _)| *known == name) {
            return Ok(op.clone());
        }
        let id = self.opset.find(&name).ok_or(format!("no operation is called `{name}`"))?;
        Ok(match requested {
            false => Op::Machine(id),
            true if self.eat("unit") => Op::Requested(id, Placement::Unit(unescape(self.word()?)?)),
            true if self.eat("space") => Op::Requested(id, Placement::Space(unescape(self.word()?)?)),
            true => Op::Requested(id, Placement::Anywhere),
        })
    }

    fn inst(&mut self, types: &mut Types) -> Parsed<Inst> {
        let mut outputs = Vec::new();
        while self.rest.contains(&"=") && !self.eat("=") {
            outputs.push(self.definition(types)?);
        }
        let (op, inputs, guard) = (self.op()?, self.operands()?, self.condition()?);
        let access = self.eat("access").then(|| self.access()).transpose()?;
        Ok(Inst { guard, access, ..Inst::new(op, &inputs, &outputs, self.line()?) })
    }

    fn access(&mut self) -> Parsed<Access> {
        let (space, class) = (self.field("space", 0)?, self.field("class", 0)?);
        let object = match self.eat("within").then(|| self.operand()).transpose()? {
            Some(Operand::Symbol(id, _)) => Object::Symbol(id),
            Some(Operand::Local(id, _)) => Object::Local(id),
            Some(Operand::Const(number)) => Object::Distinct(number),
            _ => Object::Unknown,
        };
        let reach = self.field("reach", 0)?;
        let [volatile, safe, padded] = ["volatile", "safe", "padded"].map(|word| self.eat(word));
        Ok(Access { space, class, object, reach, volatile, safe, padded })
    }

    fn edge(&mut self) -> Parsed<Edge> {
        let target = numbered(self.word()?, 'b').ok_or("expected a block")?;
        Ok(Edge { target: BlockId::new(target), args: self.operands()? })
    }

    fn end(&mut self) -> Parsed<Option<End>> {
        Ok(Some(if self.eat("jump") {
            End::Jump(self.edge()?)
        } else if self.eat("branch") {
            let condition = self.condition()?.ok_or("expected `if` or `unless`")?;
            End::Branch(condition, self.field("taken", 0.5)?, [self.edge()?, self.edge()?])
        } else if self.eat("switch") {
            let index = self.operand()?;
            let edges = std::iter::from_fn(|| (!matches!(self.rest, [] | ["line", ..])).then(|| self.edge()));
            End::Switch(index, edges.collect::<Parsed<_>>()?)
        } else if self.eat("return") {
            End::Return(self.operands()?)
        } else if self.eat("resume") {
            End::Resume { address: self.operand()?, result: self.operand()? }
        } else if self.eat("unreachable") {
            End::Unreachable
        } else {
            return Ok(None);
        }))
    }
}

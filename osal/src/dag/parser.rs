//! Parses a DAG's statements and builds its graph in one pass. The grammar has no nesting, so neither has this.

use std::ops::Range;

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::lexer::{Lexer, Token};
use super::{Dag, DagEdge, DagError, DagNode, Intrinsic};
use crate::{Operation, Opset, limits};

/// The words that declare variables. All mean the same.
const TYPE_WORDS: [&str; 5] = ["SimValue", "Var", "IntWord", "FloatWord", "DoubleWord"];

const STATEMENTS: &str = "a statement is `Var a, b;`, `OP(NAME, inputs..., outputs...);` or `a = b;`";

/// A node and one of its outputs.
type Value = (NodeIndex, usize);

/// Something that can be written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place<'a> {
    /// `IO(k)`, with its operand number.
    Operand(usize),
    Variable(&'a str),
}

#[derive(Clone, Copy)]
enum Argument<'a> {
    Place(Place<'a>),
    Constant(u64),
}

/// Parses `text` as a DAG of `operation`, looking up the operations that it calls in `opset`.
pub(crate) fn parse(text: &str, operation: &Operation, opset: &Opset) -> Result<Dag, DagError> {
    let mut lexer = Lexer::new(text);
    let (token, span) = lexer.next()?;
    let graph = DiGraph::new();
    let mut parser = Parser { lexer, token, span, last_end: 0, operation, opset, graph, places: FxHashMap::default() };
    for index in 0..operation.inputs.len() {
        let node = parser.graph.add_node(DagNode::Input(index));
        parser.places.insert(Place::Operand(index + 1), Some((node, 0)));
    }
    while parser.token != Token::End {
        parser.statement()?;
    }
    parser.finish()
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token<'a>,
    span: Range<usize>,
    /// Where the token before the current one ended.
    last_end: usize,
    operation: &'a Operation,
    opset: &'a Opset,
    graph: DiGraph<DagNode, DagEdge>,
    /// Each known place, with what was last written to it.
    places: FxHashMap<Place<'a>, Option<Value>>,
}

impl<'a> Parser<'a> {
    fn statement(&mut self) -> Result<(), DagError> {
        match self.token {
            Token::Mark(';') => {}
            Token::Word(word) if TYPE_WORDS.contains(&word) => self.declaration()?,
            Token::Word(_) => {
                let place = self.place()?;
                if matches!(place, Place::Variable(_)) && self.eat('(')? {
                    // OpenASIP takes any word in place of `OP`, so files may rely on that.
                    self.call()?;
                } else {
                    self.expect('=', STATEMENTS)?;
                    let (argument, span) = self.argument()?;
                    let value = self.read(argument, span)?;
                    self.places.insert(place, Some(value));
                }
            }
            _ => return Err(self.unexpected("a statement", STATEMENTS)),
        }
        if self.token == Token::End { Ok(()) } else { self.expect(';', STATEMENTS) }
    }

    fn declaration(&mut self) -> Result<(), DagError> {
        self.advance()?;
        loop {
            let (name, span) = self.word("a variable's name")?;
            if name == "IO" || TYPE_WORDS.contains(&name) {
                return Err(DagError::new(span, format!("`{name}` is a reserved word"), "choose another name"));
            }
            if self.places.insert(Place::Variable(name), None).is_some() {
                let help = "remove this declaration: a variable can be written any number of times";
                return Err(DagError::new(span, format!("`{name}` is declared twice"), help));
            }
            if !self.eat(',')? {
                return Ok(());
            }
        }
    }

    /// Parses what follows the opening parenthesis of a call.
    fn call(&mut self) -> Result<(), DagError> {
        let (name, name_span) = self.word("an operation's name")?;
        let (callee, (inputs, outputs)) = self.callee(name, &name_span)?;
        let (mut arguments, mut count) = (Vec::new(), 0);
        while self.eat(',')? {
            let argument = self.argument()?;
            count += 1;
            if count <= inputs + outputs {
                arguments.push(argument);
            }
        }
        self.expect(
            ')',
            "arguments are variables, `IO(k)` or integers; calls do not nest, and there are no operators",
        )?;

        // Outputs may be left off the end, as OpenASIP allows.
        if !(inputs..=inputs + outputs).contains(&count) {
            let message = format!("`{name}` has {} operands, but the call gives {count}", inputs + outputs);
            let help = format!("list its inputs ({inputs}), then its outputs ({outputs})");
            return Err(DagError::new(name_span.start..self.last_end - 1, message, help));
        }
        let results = arguments.split_off(inputs);
        let values = arguments.into_iter().map(|(it, span)| self.read(it, span)).collect::<Result<Vec<_>, _>>()?;
        let node = self.add(callee, &values);
        for (output, (result, span)) in results.into_iter().enumerate() {
            match result {
                Argument::Constant(_) => {
                    let message = format!("this is an output of `{name}`, so it cannot be a constant");
                    return Err(DagError::new(span, message, "name a variable or `IO(k)`"));
                }
                Argument::Place(place @ Place::Variable(name)) if !self.places.contains_key(&place) => {
                    return Err(undeclared(name, span));
                }
                Argument::Place(place) => self.places.insert(place, Some((node, output))),
            };
        }
        Ok(())
    }

    /// The node for a call of `name`, with its counts of inputs and outputs.
    fn callee(&self, name: &str, span: &Range<usize>) -> Result<(DagNode, (usize, usize)), DagError> {
        if let Some(id) = self.opset.find(name) {
            let operation = self.opset.operation(id);
            return Ok((DagNode::Call(id), (operation.inputs.len(), operation.outputs.len())));
        }
        match Intrinsic::find(name) {
            Some(intrinsic) => Ok((DagNode::Intrinsic(intrinsic), intrinsic.arity())),
            None => {
                Err(DagError::new(span.clone(), format!("unknown operation `{name}`"), self.opset.remedy_for(name)))
            }
        }
    }

    fn argument(&mut self) -> Result<(Argument<'a>, Range<usize>), DagError> {
        let start = self.span.start;
        let argument = if matches!(self.token, Token::Word(_)) {
            Argument::Place(self.place()?)
        } else {
            let negative = !self.eat('+')? && self.eat('-')?;
            let number = self.number("a variable, `IO(k)` or an integer")?;
            Argument::Constant(if negative { number.wrapping_neg() } else { number })
        };
        Ok((argument, start..self.last_end))
    }

    fn place(&mut self) -> Result<Place<'a>, DagError> {
        let (name, span) = self.word("a variable or `IO(k)`")?;
        if name != "IO" {
            return Ok(Place::Variable(name));
        }
        const HELP: &str = "operand k of the operation being defined is `IO(k)`";
        self.expect('(', HELP)?;
        let number = self.number("an operand number")?;
        self.expect(')', HELP)?;
        let count = self.operation.operands().count();
        if !(1..=count as u64).contains(&number) {
            let message = format!("{} has no operand {number}", self.operation.name);
            let help = format!("it has {count} operands, numbered from 1, inputs first");
            return Err(DagError::new(span.start..self.last_end, message, help));
        }
        Ok(Place::Operand(number as usize))
    }

    fn read(&mut self, argument: Argument<'a>, span: Range<usize>) -> Result<Value, DagError> {
        let place = match argument {
            Argument::Constant(bits) => return Ok((self.graph.add_node(DagNode::Constant(bits)), 0)),
            Argument::Place(place) => place,
        };
        let name = match (self.places.get(&place), place) {
            (Some(Some(value)), _) => return Ok(*value),
            (None, Place::Variable(name)) => return Err(undeclared(name, span)),
            (_, Place::Variable(name)) => name.to_owned(),
            (_, Place::Operand(number)) => format!("IO({number})"),
        };
        let help = "write it in an earlier statement; a call lists its inputs first, then its outputs";
        Err(DagError::new(span, format!("`{name}` is read before it is written"), help))
    }

    fn finish(mut self) -> Result<Dag, DagError> {
        for index in 0..self.operation.outputs.len() {
            let number = self.operation.inputs.len() + index + 1;
            let Some(&Some(value)) = self.places.get(&Place::Operand(number)) else {
                let help = format!("make `IO({number})` the output of a call, or assign to it");
                return Err(DagError::new(self.span, format!("output `IO({number})` is never written"), help));
            };
            self.add(DagNode::Output(index), &[value]);
        }
        Ok(Dag { graph: self.graph })
    }

    fn add(&mut self, node: DagNode, arguments: &[Value]) -> NodeIndex {
        let node = self.graph.add_node(node);
        for (input, &(source, output)) in arguments.iter().enumerate() {
            self.graph.add_edge(source, node, DagEdge { output, input });
        }
        node
    }

    fn advance(&mut self) -> Result<(), DagError> {
        if self.graph.node_count().max(self.places.len()) > limits::DAG_SIZE {
            let message = format!("the DAG has more than the limit of {} nodes or variables", limits::DAG_SIZE);
            return Err(DagError::new(self.span.clone(), message, "split the operation into smaller ones"));
        }
        self.last_end = self.span.end;
        (self.token, self.span) = self.lexer.next()?;
        Ok(())
    }

    fn eat(&mut self, mark: char) -> Result<bool, DagError> {
        let found = self.token == Token::Mark(mark);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    fn expect(&mut self, mark: char, help: &str) -> Result<(), DagError> {
        if self.eat(mark)? { Ok(()) } else { Err(self.unexpected(&format!("`{mark}`"), help)) }
    }

    fn word(&mut self, what: &str) -> Result<(&'a str, Range<usize>), DagError> {
        let Token::Word(word) = self.token else { return Err(self.unexpected(what, STATEMENTS)) };
        let span = self.span.clone();
        self.advance()?;
        Ok((word, span))
    }

    fn number(&mut self, what: &str) -> Result<u64, DagError> {
        let Token::Number(number) = self.token else { return Err(self.unexpected(what, STATEMENTS)) };
        self.advance()?;
        Ok(number)
    }

    fn unexpected(&self, wanted: &str, help: &str) -> DagError {
        let found = match self.token {
            Token::Word(word) => format!("`{word}`"),
            Token::Number(number) => format!("the number {number}"),
            Token::Mark(mark) => format!("`{}`", mark.escape_debug()),
            Token::End => "the end of the DAG".to_owned(),
        };
        DagError::new(self.span.clone(), format!("expected {wanted}, found {found}"), help)
    }
}

fn undeclared(name: &str, span: Range<usize>) -> DagError {
    DagError::new(span, format!("`{name}` is not declared"), format!("add `Var {name};` before this statement"))
}

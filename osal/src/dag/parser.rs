//! Parses a DAG's statements and builds its graph in one pass.

use std::ops::Range;

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::function::{Callee, Function, USAGE};
use super::lexer::Token;
use super::syntax::{Expression, Reader, STATEMENTS, Term};
use super::{Dag, DagEdge, DagError, DagNode, Element, Shape, Shapes, family};
use crate::{Operation, Opset, Storage, Table, limits, mask};

/// The words that declare variables. All mean the same.
const TYPE_WORDS: [&str; 5] = ["SimValue", "Var", "IntWord", "FloatWord", "DoubleWord"];

/// A node and one of its outputs.
pub(super) type Value = (NodeIndex, usize);

/// What a name stands for.
#[derive(Clone, Copy)]
pub(super) enum Named {
    /// With what was last written to it.
    Variable(Option<Value>),
    State(Storage, Shape),
    Table(Table, Shape),
}

/// Parses `text` as a DAG of `operation`, looking up the operations that it calls in `opset`.
pub(crate) fn parse(text: &str, operation: &Operation, opset: &Opset) -> Result<Dag, DagError> {
    let mut parser = Parser {
        reader: Reader::new(text)?,
        operation,
        opset,
        dag: Dag { graph: DiGraph::new(), shapes: Vec::new(), text: None },
        names: FxHashMap::default(),
        operands: vec![None; operation.operands().count()],
    };
    for (index, input) in operation.inputs.iter().enumerate() {
        parser.operands[index] = Some((parser.add(DagNode::Input(index), &[], [Shape::of(input)]), 0));
    }
    let start = parser.reader.span.clone();
    let is_recipe = || operation.dags.iter().position(|other| other == text).is_some_and(|index| index > 0);
    if family::read(&mut parser.reader, operation)?.is_some() && is_recipe() {
        return Err(misplaced_family(start));
    }
    while parser.reader.token != Token::End {
        parser.statement()?;
    }
    let mut dag = parser.finish()?;
    dag.text = dag.graph.node_weights().any(|node| node.function().is_some()).then(|| text.into());
    Ok(dag)
}

pub(super) struct Parser<'a> {
    reader: Reader<'a>,
    pub operation: &'a Operation,
    pub opset: &'a Opset,
    pub dag: Dag,
    names: FxHashMap<&'a str, Named>,
    /// What was last written to each `IO(k)`.
    operands: Vec<Option<Value>>,
}

impl<'a> Parser<'a> {
    fn statement(&mut self) -> Result<(), DagError> {
        match self.reader.token {
            Token::Mark(';') => {}
            Token::Word(word) if TYPE_WORDS.contains(&word) => self.variables()?,
            // These words are not reserved, and so mean something only where a variable could not stand.
            Token::Word("State") if matches!(self.reader.peek()?, Token::Word(_)) => self.state()?,
            Token::Word("Table") if matches!(self.reader.peek()?, Token::Word(_)) => self.table()?,
            Token::Word("Family") if matches!(self.reader.peek()?, Token::Number(_)) => {
                return Err(misplaced_family(self.reader.span.clone()));
            }
            Token::Word(_) => {
                let left = self.reader.expression()?;
                if let Term::Call(word, arguments) = &left.term {
                    self.call_statement(word, arguments, &left)?;
                } else {
                    self.reader.expect('=', STATEMENTS)?;
                    let right = self.reader.expression()?;
                    let value = self.value(&right)?;
                    // An assignment needs no declaration.
                    if let Term::Name(name) = left.term {
                        self.names.entry(name).or_insert(Named::Variable(None));
                    }
                    self.write(&left, value)?;
                }
            }
            _ => return Err(self.reader.unexpected("a statement", STATEMENTS)),
        }
        self.check_size()?;
        if self.reader.token == Token::End { Ok(()) } else { self.reader.expect(';', STATEMENTS) }
    }

    fn variables(&mut self) -> Result<(), DagError> {
        self.reader.advance()?;
        loop {
            let name = self.reader.word("a variable's name", STATEMENTS)?;
            self.declare(name, Named::Variable(None))?;
            if !self.reader.eat(',')? {
                return Ok(());
            }
        }
    }

    fn state(&mut self) -> Result<(), DagError> {
        const HELP: &str = "declare a register as `State s32 sum;`, and an array as `State u16 taps[8];`";
        self.reader.advance()?;
        let element = self.declared_element(HELP)?;
        loop {
            let name = self.reader.word("a name", HELP)?;
            let entries = self.declared_length(limits::STORAGE_ENTRIES, HELP)?;
            let shape = entries.map_or(Shape::scalar(element), |entries| Shape::lanes(element, entries));
            self.declare(name.clone(), Named::State(Storage::new(name.0, element.width, shape.count as usize), shape))?;
            if self.reader.token == Token::Mark('=') {
                let help = "remove the value; to start from another, add that to what you read";
                return Err(DagError::new(self.reader.span.clone(), "state always starts at 0", help));
            }
            if !self.reader.eat(',')? {
                return Ok(());
            }
        }
    }

    fn table(&mut self) -> Result<(), DagError> {
        const HELP: &str = "declare a table as `Table u8 squares = {0, 1, 4, 9};`";
        self.reader.advance()?;
        let element = self.declared_element(HELP)?;
        let name = self.reader.word("a name", HELP)?;
        let length = self.declared_length(limits::TABLE_ENTRIES, HELP)?;
        self.reader.expect('=', HELP)?;
        let list = self.reader.expression()?;
        let Term::List(items) = &list.term else { return Err(list.error("expected a list in braces", HELP)) };
        if let Some(length) = length.filter(|&length| length as usize != items.len()) {
            let message = format!("`{}` is declared with {length} entries, but has {}", name.0, items.len());
            return Err(list.error(message, "correct the list, or leave the length out"));
        }
        if !(1..=limits::TABLE_ENTRIES).contains(&items.len()) {
            let help = format!("give it 1 to {} entries", limits::TABLE_ENTRIES);
            return Err(list.error(format!("the table has {} entries", items.len()), help));
        }
        let entry = |item: &Expression| match item.term {
            Term::Number(bits) if element.holds(bits) || bits <= mask(element.width) => Ok(bits),
            Term::Number(_) => {
                Err(item.error(format!("this does not fit {element}"), "correct it, or give the table a wider type"))
            }
            _ => Err(item.error("an entry of a table is an integer", "to choose among values, write `{a, b}[i]`")),
        };
        let entries = items.iter().map(entry).collect::<Result<Vec<_>, _>>()?;
        let shape = Shape::lanes(element, entries.len() as u32);
        self.declare(name, Named::Table(Table::new(element.width, &entries), shape))
    }

    fn declared_element(&mut self, help: &str) -> Result<Element, DagError> {
        let ty = self.reader.expression()?;
        self.element(&ty).map_err(|error| DagError { help: format!("{}; {help}", error.help), ..error })
    }

    /// The number in brackets after a declared name, if there is one.
    fn declared_length(&mut self, most: usize, help: &str) -> Result<Option<u32>, DagError> {
        if !self.reader.eat('[')? || self.reader.eat(']')? {
            return Ok(None);
        }
        let length = self.reader.expression()?;
        self.reader.expect(']', help)?;
        self.size(&length, "entries", most).map(Some)
    }

    fn declare(&mut self, (name, span): (&'a str, Range<usize>), named: Named) -> Result<(), DagError> {
        if name == "IO" || TYPE_WORDS.contains(&name) {
            return Err(DagError::new(span, format!("`{name}` is a reserved word"), "choose another name"));
        }
        if self.names.insert(name, named).is_some() {
            let help = "remove this declaration: a variable can be written any number of times";
            return Err(DagError::new(span, format!("`{name}` is declared twice"), help));
        }
        self.check_size()
    }

    fn call_statement(&mut self, word: &str, arguments: &[Expression], whole: &Expression) -> Result<(), DagError> {
        if word == "store" {
            return self.function(word, arguments, whole).map(drop);
        }
        let gives_value = || whole.error(format!("`{word}` gives a value"), format!("write `a = {word}(...);`"));
        if USAGE.iter().any(|(name, _)| *name == word) {
            return Err(gives_value());
        }
        // OpenASIP takes any word in place of `OP`, so files may rely on that.
        let (callee, name) = match arguments.first().map(|first| self.callee_named_by(first)) {
            Some(Ok(found)) => found,
            _ if self.opset.find(word).is_some() => {
                let help = format!("write `OP({word}, inputs..., outputs...);` or `a = {word}(inputs...);`");
                return Err(whole.error(format!("`{word}(...)` is not a statement"), help));
            }
            Some(Err(error)) => return Err(error),
            None => return Err(whole.error("expected an operation's name", STATEMENTS)),
        };
        let (places, outputs) = callee.signature(self.opset);
        let (inputs, count) = (places.len(), arguments.len() - 1);
        // Outputs may be left off the end, as OpenASIP allows.
        if !(inputs..=inputs + outputs.len()).contains(&count) {
            let message = format!("`{name}` has {} operands, but the call gives {count}", inputs + outputs.len());
            let help = format!("list its inputs ({inputs}), then its outputs ({})", outputs.len());
            return Err(DagError::new(arguments[0].span.start..whole.span.end - 1, message, help));
        }
        let (arguments, results) = arguments[1..].split_at(inputs);
        let node = if word == "each" {
            self.apply(callee, name, arguments)?
        } else {
            let values = self.values(arguments)?;
            for ((argument, &value), place) in arguments.iter().zip(&values).zip(places) {
                self.check_fit(value, place, argument, || format!("`{name}` takes"))?;
            }
            self.add(callee.node(), &values, outputs)
        };
        for (output, result) in results.iter().enumerate() {
            if let Term::Number(_) = result.term {
                let message = format!("this is an output of `{name}`, so it cannot be a constant");
                return Err(result.error(message, "name a variable or `IO(k)`"));
            }
            self.write(result, (node, output))?;
        }
        Ok(())
    }

    pub fn callee_named_by<'e>(&self, name: &Expression<'e>) -> Result<(Callee, &'e str), DagError> {
        let Term::Name(word) = name.term else {
            return Err(name.error(
                "expected an operation's name",
                "it comes first, as in `OP(ADD, a, b, c);` and `reduce(ADD, v)`",
            ));
        };
        let unknown = || name.error(format!("unknown operation `{word}`"), self.opset.remedy_for(word));
        Ok((Callee::find(word, self.opset).ok_or_else(unknown)?, word))
    }

    pub fn named(&self, name: &str, at: &Expression) -> Result<Named, DagError> {
        let help = || format!("add `Var {name};` before this statement");
        self.names.get(name).copied().ok_or_else(|| at.error(format!("`{name}` is not declared"), help()))
    }

    /// The place of `IO(number)` among the operands.
    pub fn operand_index(&self, number: u64, at: &Expression) -> Result<usize, DagError> {
        let count = self.operands.len();
        if !(1..=count as u64).contains(&number) {
            let message = format!("{} has no operand {number}", self.operation.name);
            return Err(at.error(message, format!("it has {count} operands, numbered from 1, inputs first")));
        }
        Ok(number as usize - 1)
    }

    pub fn operand_shape(&self, index: usize) -> Shape {
        Shape::of(self.operation.operands().nth(index).expect("the index was checked"))
    }

    pub fn values(&mut self, expressions: &[Expression]) -> Result<Vec<Value>, DagError> {
        expressions.iter().map(|expression| self.value(expression)).collect()
    }

    pub fn value(&mut self, expression: &Expression) -> Result<Value, DagError> {
        let unwritten = |name: &str| {
            let help = "write it in an earlier statement; a call lists its inputs first, then its outputs";
            expression.error(format!("`{name}` is read before it is written"), help)
        };
        match &expression.term {
            &Term::Number(bits) => Ok(self.constant(bits)),
            &Term::Operand(number) => self.operands[self.operand_index(number, expression)?]
                .ok_or_else(|| unwritten(&format!("IO({number})"))),
            Term::Name(name) => match self.named(name, expression)? {
                Named::Variable(value) => value.ok_or_else(|| unwritten(name)),
                Named::State(storage, shape) => Ok(self.add_function(Function::Read(storage), &[], shape)),
                Named::Table(..) => Err(expression
                    .error(format!("the table `{name}` is used without an index"), format!("write `{name}[i]`"))),
            },
            Term::Call(name, arguments) => self
                .function(name, arguments, expression)?
                .ok_or_else(|| expression.error(format!("`{name}` gives no value"), "make it a statement of its own")),
            Term::Index(parts) => self.index(&parts[0], &parts[1]),
            Term::List(items) => self.join(items, expression),
        }
    }

    pub fn write(&mut self, target: &Expression, value: Value) -> Result<(), DagError> {
        match &target.term {
            &Term::Operand(number) => {
                let index = self.operand_index(number, target)?;
                if index >= self.operation.inputs.len() {
                    self.check_fit(value, self.operand_shape(index), target, || format!("`IO({number})` is"))?;
                }
                self.operands[index] = Some(value);
            }
            Term::Name(name) => match self.named(name, target)? {
                Named::Variable(_) => *self.names.get_mut(*name).expect("it was found") = Named::Variable(Some(value)),
                Named::State(storage, shape) => {
                    let given = self.lanes_of(value, target)?;
                    if !given.is_scalar() && given.count != shape.count {
                        let help = "write one entry as `a[i] = x;`, or all from a scalar or from as many lanes";
                        return Err(target.error(format!("`{name}` is {shape}, but is given {given}"), help));
                    }
                    self.add(Function::Write(storage).node(), &[value], []);
                }
                Named::Table(..) => return Err(constant_table(name, target)),
            },
            Term::Index(parts) => self.write_lane(&parts[0], &parts[1], value)?,
            _ => return Err(target.error("this cannot be written", "name a variable, `IO(k)`, state or one lane")),
        }
        Ok(())
    }

    pub fn check_fit(
        &self,
        value: Value,
        place: Shape,
        at: &Expression,
        subject: impl Fn() -> String,
    ) -> Result<(), DagError> {
        let given = self.dag.shape(value);
        let misfit = |help| Err(at.error(format!("{} {place}, but is given {given}", subject()), help));
        given.misfit(place).map_or(Ok(()), misfit)
    }

    fn finish(mut self) -> Result<Dag, DagError> {
        for index in 0..self.operation.outputs.len() {
            let number = self.operation.inputs.len() + index + 1;
            let Some(value) = self.operands[number - 1] else {
                let help = format!("make `IO({number})` the output of a call, or assign to it");
                return Err(DagError::new(self.reader.span, format!("output `IO({number})` is never written"), help));
            };
            self.add(DagNode::Output(index), &[value], []);
        }
        Ok(self.dag)
    }

    pub fn constant(&mut self, bits: u64) -> Value {
        (self.add(DagNode::Constant(bits), &[], [Shape::scalar(Element::LONG)]), 0)
    }

    pub fn add_function(&mut self, function: Function, arguments: &[Value], result: Shape) -> Value {
        (self.add(function.node(), arguments, [result]), 0)
    }

    pub fn add(&mut self, node: DagNode, arguments: &[Value], results: impl IntoIterator<Item = Shape>) -> NodeIndex {
        let node = self.dag.graph.add_node(node);
        self.dag.shapes.push(Shapes::from_iter(results));
        for (input, &(source, output)) in arguments.iter().enumerate() {
            self.dag.graph.add_edge(source, node, DagEdge { output, input });
        }
        node
    }

    fn check_size(&self) -> Result<(), DagError> {
        if self.dag.graph.node_count().max(self.names.len()) > limits::DAG_SIZE {
            let message = format!("the DAG has more than the limit of {} nodes or variables", limits::DAG_SIZE);
            return Err(DagError::new(self.reader.span.clone(), message, "split the operation into smaller ones"));
        }
        Ok(())
    }
}

pub(super) fn constant_table(name: &str, at: &Expression) -> DagError {
    at.error(format!("the table `{name}` is constant"), "declare what an operation changes with `State`")
}

fn misplaced_family(span: Range<usize>) -> DagError {
    DagError::new(span, "`Family` is not the first statement", "move it to the start of the operation's first DAG")
}

//! Checks the arguments of each function, and works out the shape of its result.

use petgraph::graph::NodeIndex;
use tram_support::did_you_mean;

use super::function::{Callee, Function, Pattern, USAGE};
use super::parser::{Named, Parser, Value, constant_table};
use super::syntax::{Expression, Term};
use super::{DagError, DagNode, Element, Form, Shape};
use crate::limits;

impl Parser<'_> {
    /// Adds a call of a function or an operation. Gives its result, if it has one.
    pub(super) fn function(
        &mut self,
        name: &str,
        arguments: &[Expression],
        whole: &Expression,
    ) -> Result<Option<Value>, DagError> {
        let Some((_, usage)) = USAGE.iter().find(|(known, _)| *known == name) else {
            return self.operation_as_function(name, arguments, whole).map(Some);
        };
        let (function, values, result) = match (name, arguments) {
            ("reduce", [operation, vector]) => {
                let (callee, name) = self.callee_named_by(operation)?;
                let (inputs, outputs) = callee.signature(self.opset);
                if (inputs.len(), outputs.len()) != (2, 1) || !inputs.iter().chain(&outputs).all(|it| it.is_scalar()) {
                    let help = "reduce with an operation of two scalar inputs and one scalar output, such as ADD";
                    return Err(operation.error(format!("`{name}` cannot combine two lanes"), help));
                }
                (Function::Reduce(callee), vec![self.vector(vector)?.0], outputs[0])
            }
            ("broadcast", [scalar, count]) => {
                let (value, element) = self.scalar(scalar)?;
                (Function::Pick(Pattern::Broadcast), vec![value], Shape::lanes(element, self.count(count)?))
            }
            ("indices", [count]) => {
                (Function::Indices, vec![], Shape::lanes(Element::unsigned(32), self.count(count)?))
            }
            ("low", [vector]) => self.half(Pattern::Low, vector)?,
            ("high", [vector]) => self.half(Pattern::High, vector)?,
            ("even", [vector]) => self.half(Pattern::Even, vector)?,
            ("odd", [vector]) => self.half(Pattern::Odd, vector)?,
            ("reverse", [vector]) => {
                let (value, shape) = self.vector(vector)?;
                (Function::Pick(Pattern::Reverse), vec![value], shape.with(shape.element))
            }
            ("zip", [first, second]) => {
                let ((a, shape), (b, other)) = (self.vector(first)?, self.vector(second)?);
                if shape.count != other.count {
                    return Err(unequal_lanes(second, other, shape));
                }
                (Function::Pick(Pattern::Zip), vec![a, b], self.joined(&[a, b], whole)?)
            }
            ("cast" | "saturate", [ty, argument]) => {
                let (element, value) = (self.element(ty)?, self.value(argument)?);
                let function = if name == "cast" { Function::Cast } else { Function::Saturate };
                (function, vec![value], self.lanes_of(value, argument)?.with(element))
            }
            ("split", [ty, argument]) => {
                let (element, value) = (self.element(ty)?, self.value(argument)?);
                let width = self.whole_width(self.dag.shape(value), argument)?;
                if !width.is_multiple_of(element.width) {
                    let help = "choose a type that divides them, or `cast` the value first";
                    return Err(argument.error(format!("{width} bits do not split into lanes of {element}"), help));
                }
                (Function::Split, vec![value], Shape::lanes(element, width / element.width))
            }
            ("pack", [vector]) => {
                let (value, shape) = self.vector(vector)?;
                let width = self.whole_width(shape, vector)?;
                let form = if width <= 64 { Form::Scalar } else { Form::Packed };
                (Function::Pack, vec![value], Shape { element: Element::unsigned(width), count: 1, form })
            }
            ("load", [ty, address, count]) => {
                let (element, (address, _)) = (self.element(ty)?, self.scalar(address)?);
                let shape = match self.count(count)? {
                    1 => Shape::scalar(element),
                    count => Shape { element, count, form: Form::Packed },
                };
                self.check_bytes(shape, whole)?;
                (Function::Load, vec![address], shape)
            }
            ("store", [address, data]) => {
                let values = [self.scalar(address)?.0, self.value(data)?];
                self.check_bytes(self.dag.shape(values[1]), data)?;
                self.add(Function::Store.node(), &values, []);
                return Ok(None);
            }
            ("count" | "bits", [_]) => return self.number(whole).map(|number| Some(self.constant(number))),
            ("type", [_]) => {
                return Err(whole.error("a type is not a value", "use it where a type is wanted, as in `cast`"));
            }
            _ => {
                return Err(
                    whole.error(format!("`{name}` is given the wrong number of arguments"), format!("write `{usage}`"))
                );
            }
        };
        Ok(Some(self.add_function(function, &values, result)))
    }

    fn operation_as_function(
        &mut self,
        name: &str,
        arguments: &[Expression],
        whole: &Expression,
    ) -> Result<Value, DagError> {
        let Some(callee) = Callee::find(name, self.opset) else {
            if ["OP", "EXEC_OPERATION", "each"].contains(&name) {
                let help = "write the operation as a function, as in `ADD(a, b)`";
                return Err(whole.error(format!("`{name}` statements do not nest"), help));
            }
            let help = match did_you_mean(&name.to_ascii_lowercase(), USAGE.map(|(name, _)| name)) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => self.opset.remedy_for(name),
            };
            let span = whole.span.start..whole.span.start + name.len();
            return Err(DagError::new(span, format!("unknown operation or function `{name}`"), help));
        };
        let (inputs, outputs) = callee.signature(self.opset);
        if outputs.len() != 1 {
            let message = format!("`{name}` has {} outputs, so it is not a value", outputs.len());
            return Err(whole.error(message, format!("write `each({name}, inputs..., outputs...);`")));
        }
        if arguments.len() != inputs.len() {
            let message = format!("`{name}` has {} inputs, but the call gives {}", inputs.len(), arguments.len());
            return Err(whole.error(message, "list its inputs alone: the output is the value"));
        }
        Ok((self.apply(callee, name, arguments)?, 0))
    }

    /// Adds a call that is made for each lane, if a scalar operation is given vectors.
    pub(super) fn apply(
        &mut self,
        callee: Callee,
        name: &str,
        arguments: &[Expression],
    ) -> Result<NodeIndex, DagError> {
        let (inputs, mut outputs) = callee.signature(self.opset);
        let values = self.values(arguments)?;
        let is_scalar = inputs.iter().chain(&outputs).all(|shape| shape.is_scalar());
        let mut lanes: Option<Shape> = None;
        for ((argument, &value), place) in arguments.iter().zip(&values).zip(inputs) {
            if !is_scalar {
                self.check_fit(value, place, argument, || format!("`{name}` takes"))?;
                continue;
            }
            let shape = self.lanes_of(value, argument)?;
            if !shape.is_scalar() && lanes.get_or_insert(shape).count != shape.count {
                return Err(unequal_lanes(argument, shape, lanes.unwrap_or(shape)));
            }
        }
        if let Some(lanes) = lanes {
            outputs.iter_mut().for_each(|output| *output = lanes.with(output.element));
        }
        Ok(self.add(Function::Apply(callee).node(), &values, outputs))
    }

    pub(super) fn index(&mut self, base: &Expression, index: &Expression) -> Result<Value, DagError> {
        let (function, mut values, shape) = match self.declared(base)? {
            Some(Named::State(storage, shape)) if !shape.is_scalar() => (Function::Read(storage), vec![], shape),
            Some(Named::Table(table, shape)) => (Function::Lookup(table), vec![], shape),
            _ => self.vector(base).map(|(value, shape)| (Function::Index, vec![value], shape))?,
        };
        let indices = self.value(index)?;
        self.check_range(index, shape)?;
        values.push(indices);
        let result = self.lanes_of(indices, index)?.with(shape.element);
        Ok(self.add_function(function, &values, result))
    }

    pub(super) fn write_lane(&mut self, base: &Expression, index: &Expression, value: Value) -> Result<(), DagError> {
        let given = self.lanes_of(value, base)?;
        if !given.is_scalar() {
            return Err(base.error(format!("one lane is given {given}"), "give it a scalar, such as `v[0]`"));
        }
        match (self.declared(base)?, &base.term) {
            (Some(Named::Table(..)), Term::Name(name)) => Err(constant_table(name, base)),
            (Some(Named::State(storage, shape)), _) if !shape.is_scalar() => {
                let (place, _) = self.scalar(index)?;
                self.check_range(index, shape)?;
                self.add(Function::Write(storage).node(), &[value, place], []);
                Ok(())
            }
            _ => {
                let ((vector, shape), (place, _)) = (self.vector(base)?, self.scalar(index)?);
                self.check_range(index, shape)?;
                let changed = self.add_function(Function::SetLane, &[vector, place, value], shape.with(shape.element));
                self.write(base, changed)
            }
        }
    }

    pub(super) fn join(&mut self, items: &[Expression], whole: &Expression) -> Result<Value, DagError> {
        let values = self.values(items)?;
        for (&value, item) in values.iter().zip(items) {
            self.lanes_of(value, item)?;
        }
        let result = self.joined(&values, whole)?;
        Ok(self.add_function(Function::Pick(Pattern::Join), &values, result))
    }

    /// The lanes of all these values. They keep their type if they share one, and are otherwise `s64`.
    fn joined(&self, values: &[Value], whole: &Expression) -> Result<Shape, DagError> {
        let count: usize = values.iter().map(|&value| self.dag.shape(value).count as usize).sum();
        if !(1..=limits::LANES).contains(&count) {
            return Err(whole.error(format!("this has {count} lanes"), format!("give it 1 to {}", limits::LANES)));
        }
        let constant =
            |value: Value| if let DagNode::Constant(bits) = self.dag.graph[value.0] { Some(bits) } else { None };
        let first = values.iter().find(|&&value| constant(value).is_none()).map(|&value| self.dag.shape(value).element);
        let suits = |element: Element, value| {
            constant(value).map_or_else(|| self.dag.shape(value).element == element, |bits| element.holds(bits))
        };
        let shared = first.filter(|&element| values.iter().all(|&value| suits(element, value)));
        Ok(Shape::lanes(shared.unwrap_or(Element::LONG), count as u32))
    }

    fn half(&mut self, pattern: Pattern, vector: &Expression) -> Result<(Function, Vec<Value>, Shape), DagError> {
        let (value, shape) = self.vector(vector)?;
        if !shape.count.is_multiple_of(2) {
            return Err(vector.error(format!("{shape} cannot be halved"), "list the lanes, as in `v[{0, 1}]`"));
        }
        Ok((Function::Pick(pattern), vec![value], Shape::lanes(shape.element, shape.count / 2)))
    }

    /// What a name was declared as, if this is one.
    fn declared(&self, expression: &Expression) -> Result<Option<Named>, DagError> {
        if let Term::Name(name) = expression.term { self.named(name, expression).map(Some) } else { Ok(None) }
    }

    /// The shape of a value that a function reads lane by lane.
    pub(super) fn lanes_of(&self, value: Value, at: &Expression) -> Result<Shape, DagError> {
        let shape = self.dag.shape(value);
        if shape.element.width > 64 {
            let message = format!("this is {shape}, but a lane has at most 64 bits");
            return Err(at.error(message, "cut it into lanes, as in `split(u32, x)`"));
        }
        Ok(shape)
    }

    fn vector(&mut self, expression: &Expression) -> Result<(Value, Shape), DagError> {
        let value = self.value(expression)?;
        let shape = self.lanes_of(value, expression)?;
        if shape.is_scalar() {
            let help = "give the operand an `element-count`, or cut the value into lanes, as in `split(u8, x)`";
            return Err(expression.error(format!("expected a vector, found {shape}"), help));
        }
        Ok((value, shape))
    }

    fn scalar(&mut self, expression: &Expression) -> Result<(Value, Element), DagError> {
        let value = self.value(expression)?;
        let shape = self.lanes_of(value, expression)?;
        if !shape.is_scalar() {
            return Err(expression.error(format!("expected a scalar, found {shape}"), "take one lane, as in `v[0]`"));
        }
        Ok((value, shape.element))
    }

    /// Refuses an index that is written out and lies past the end.
    fn check_range(&self, index: &Expression, shape: Shape) -> Result<(), DagError> {
        match &index.term {
            Term::List(items) => items.iter().try_for_each(|item| self.check_range(item, shape)),
            &Term::Number(number) if number >= shape.count.into() => {
                let help = format!("the indices are 0 to {}", shape.count - 1);
                Err(index.error(format!("index {} is out of range", number as i64), help))
            }
            _ => Ok(()),
        }
    }

    fn whole_width(&self, shape: Shape, at: &Expression) -> Result<u32, DagError> {
        if shape.width() > limits::PORT_BITS {
            let message = format!("{shape} are more than the limit of {} bits", limits::PORT_BITS);
            return Err(at.error(message, "use fewer lanes, or narrow them with `cast`"));
        }
        Ok(shape.width())
    }

    fn check_bytes(&self, shape: Shape, at: &Expression) -> Result<(), DagError> {
        match self.whole_width(shape, at)? {
            width if width.is_multiple_of(8) => Ok(()),
            width => Err(at.error(format!("{width} bits are not whole bytes"), "choose a wider type, or more lanes")),
        }
    }

    /// The type that an expression names.
    pub(super) fn element(&self, ty: &Expression) -> Result<Element, DagError> {
        let element = match &ty.term {
            Term::Name(name) => Element::named(name),
            Term::Call("type", arguments) if arguments.len() == 1 => Some(self.shape_named_by(&arguments[0])?.element),
            _ => None,
        };
        let help = "a type is `s` or `u` and 1 to 64 bits, such as `s16`, or `type(IO(k))`";
        element.filter(|element| element.width <= 64).ok_or_else(|| ty.error("expected the type of a lane", help))
    }

    fn count(&self, count: &Expression) -> Result<u32, DagError> {
        self.size(count, "lanes", limits::LANES)
    }

    /// A number of things, from 1 to `most`.
    pub(super) fn size(&self, size: &Expression, things: &str, most: usize) -> Result<u32, DagError> {
        match self.number(size)? {
            number if (1..=most as u64).contains(&number) => Ok(number as u32),
            number => {
                Err(size
                    .error(format!("there cannot be {} {things}", number as i64), format!("the limit is 1 to {most}")))
            }
        }
    }

    /// A number that is known when the DAG is read.
    fn number(&self, number: &Expression) -> Result<u64, DagError> {
        match &number.term {
            &Term::Number(number) => Ok(number),
            Term::Call(name @ ("count" | "bits"), arguments) if arguments.len() == 1 => {
                let shape = self.shape_named_by(&arguments[0])?;
                Ok(if *name == "count" { shape.count } else { shape.element.width }.into())
            }
            _ => Err(number.error("expected a fixed number", "write an integer, `count(v)` or `bits(v)`")),
        }
    }

    /// The shape of an operand as it is declared, or of what a name holds.
    fn shape_named_by(&self, name: &Expression) -> Result<Shape, DagError> {
        match (self.declared(name)?, &name.term) {
            (Some(Named::Variable(Some(value))), _) => Ok(self.dag.shape(value)),
            (Some(Named::State(_, shape) | Named::Table(_, shape)), _) => Ok(shape),
            (_, &Term::Operand(number)) => Ok(self.operand_shape(self.operand_index(number, name)?)),
            _ => {
                Err(name.error("this has no known shape", "name `IO(k)`, state, a table or a variable that is written"))
            }
        }
    }
}

fn unequal_lanes(at: &Expression, shape: Shape, earlier: Shape) -> DagError {
    let message = format!("this has {} lanes, but an earlier argument has {}", shape.count, earlier.count);
    at.error(message, "match them with `low(v)`, `high(v)`, `{a, b}` or `split(TYPE, v)`")
}

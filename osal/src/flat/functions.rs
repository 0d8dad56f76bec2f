//! Expands the functions of the DAG language, lane by lane.

use smallvec::smallvec;

use super::NodeId;
use super::expand::{Expander, Values};
use super::value::Value;
use crate::dag::{Callee, Element, Function, Shape};
use crate::{Access, BinaryOp, ByteOrder, Comparison, OpError, Primitive, Storage};

/// A value, and the shape in which the DAG has it.
pub(super) type Argument = (Value, Shape);

impl Expander<'_> {
    pub(super) fn function(
        &mut self,
        function: Function,
        arguments: &[Argument],
        results: &[Shape],
    ) -> Result<Values, OpError> {
        let shapes = arguments.iter().map(|(_, shape)| shape).chain(results);
        self.spend(shapes.map(|shape| shape.count as usize).sum::<usize>() / 4)?;
        match (function, arguments) {
            (Function::Apply(callee), _) => self.apply_to_lanes(callee, arguments, results),
            (Function::Store, [(address, _), (value, shape)]) => {
                let limbs = self.builder.limbs(value, shape.width());
                for (access, address, offset) in self.accesses(address, shape.width())? {
                    let part = self.builder.field(&limbs, shape.width(), offset, access.maus * self.mau_bits);
                    self.builder.add(Primitive::Store(access), &[address, part], 0);
                }
                Ok(Values::new())
            }
            (Function::Write(storage), [values, index @ ..]) => {
                let (values, indices) = (self.read(values), self.indices(storage, index));
                for (&value, index) in values.iter().cycle().zip(indices) {
                    self.spend(self.builder.pending_writes() / 256)?;
                    self.builder.write_storage(storage, index, value);
                }
                Ok(Values::new())
            }
            _ => Ok(smallvec![self.value(function, arguments, results[0])?]),
        }
    }

    /// The result of a function that has just one.
    fn value(&mut self, function: Function, arguments: &[Argument], result: Shape) -> Result<Value, OpError> {
        let count = result.count as usize;
        let lanes = match (function, arguments) {
            (Function::Reduce(callee), [vector]) => {
                let mut lanes = self.read(vector);
                while lanes.len() > 1 {
                    let combine = |pair: &[NodeId]| match *pair {
                        [a, b] => Ok(self.call_on_scalars(callee, &[a, b], &[result])?[0]),
                        _ => Ok(pair[0]),
                    };
                    lanes = lanes.chunks(2).map(combine).collect::<Result<_, OpError>>()?;
                }
                lanes
            }
            (Function::Pick(pattern), _) => {
                let all: Vec<_> = arguments.iter().flat_map(|argument| self.read(argument)).collect();
                (0..count).map(|lane| all[pattern.source(lane, count)]).collect()
            }
            (Function::Index, [vector, indices]) => {
                let (lanes, indices) = (self.read(vector), self.read(indices));
                indices.into_iter().map(|index| self.lane_at(vector, &lanes, index)).collect::<Result<_, _>>()?
            }
            (Function::SetLane, [vector, index, value]) => {
                let (index, value) = (self.read(index)[0], self.read(value)[0]);
                let (index, width) = (self.cut_index(index, count), result.element.width);
                let lanes = self.read(vector);
                let choose = |(lane, number)| {
                    let number = self.builder.constant(number, 32);
                    let is_chosen = self.builder.add(Primitive::Compare(Comparison::Eq), &[index, number], 1);
                    self.builder.select(is_chosen, value, lane, width)
                };
                lanes.into_iter().zip(0..).map(choose).collect()
            }
            (Function::Indices, _) => (0..count as u64).map(|lane| self.builder.constant(lane, 64)).collect(),
            (Function::Cast, [argument]) => self.read(argument),
            (Function::Saturate, [argument]) => {
                let lanes = self.read(argument);
                lanes.into_iter().map(|lane| self.saturate(lane, argument.1.element, result.element)).collect()
            }
            (Function::Split | Function::Pack, [(value, _)]) if !result.is_scalar() => return Ok(value.clone()),
            (Function::Pack, [(value, _)]) => vec![self.builder.word(value).node],
            (Function::Load, [(address, _)]) => {
                let loaded = self.load(address, result.width())?;
                if !result.is_scalar() {
                    return Ok(loaded);
                }
                vec![self.builder.word(&loaded).node]
            }
            (Function::Lookup(table), [indices]) => {
                let indices = self.read(indices);
                let entry = |index| {
                    let index = self.builder.resize(index, table.index_width());
                    self.builder.add(Primitive::Lookup(table), &[index], table.width())
                };
                indices.into_iter().map(entry).collect()
            }
            (Function::Read(storage), index) => {
                let indices = self.indices(storage, index);
                let entry = |index| {
                    self.spend(self.builder.pending_writes() / 64)?;
                    let entry = self.builder.read_storage(storage, index);
                    Ok(self.zero_past_end(entry, index, storage.declared_entries()))
                };
                indices.into_iter().map(entry).collect::<Result<_, OpError>>()?
            }
            _ => unreachable!("the parser gives {function:?} its arguments"),
        };
        Ok(Value::of(lanes.into_iter().map(|lane| self.builder.cast(lane, result.element)).collect(), result))
    }

    fn read(&mut self, (value, shape): &Argument) -> Vec<NodeId> {
        self.builder.lanes(value, *shape)
    }

    fn apply_to_lanes(&mut self, callee: Callee, arguments: &[Argument], results: &[Shape]) -> Result<Values, OpError> {
        let (places, outputs) = callee.signature(self.opset);
        if !places.iter().chain(&outputs).all(|shape| shape.is_scalar()) {
            let input = |(argument @ (value, shape), place): (&Argument, Shape)| match shape.is_scalar() {
                true => self.read(argument)[0].into(),
                false => self.builder.fit(value, *shape, place),
            };
            let inputs: Values = arguments.iter().zip(places).map(input).collect();
            let values = self.invoke(callee, &inputs)?;
            let output = |(value, shape): (Value, Shape)| match shape.is_scalar() {
                true => self.builder.lanes(&value, shape)[0].into(),
                false => value,
            };
            return Ok(values.into_iter().zip(outputs).map(output).collect());
        }
        let inputs: Vec<_> = arguments.iter().map(|argument| self.read(argument)).collect();
        let mut outputs = vec![Vec::new(); results.len()];
        for lane in 0..inputs.iter().map(Vec::len).max().unwrap_or(1) {
            let scalars: Vec<_> = inputs.iter().map(|lanes| lanes[lane % lanes.len()]).collect();
            let values = self.call_on_scalars(callee, &scalars, results)?;
            outputs.iter_mut().zip(values).for_each(|(lanes, value)| lanes.push(value));
        }
        Ok(outputs.into_iter().zip(results).map(|(lanes, &shape)| Value::of(lanes, shape)).collect())
    }

    fn call_on_scalars(
        &mut self,
        callee: Callee,
        inputs: &[NodeId],
        results: &[Shape],
    ) -> Result<Vec<NodeId>, OpError> {
        let inputs: Values = inputs.iter().map(|&input| input.into()).collect();
        let before = std::mem::replace(&mut self.builder.narrows, true);
        let outputs = self.invoke(callee, &inputs)?;
        self.builder.narrows = before;
        let scalar = |(value, shape): (&Value, &Shape)| self.builder.lanes(value, Shape::scalar(shape.element))[0];
        Ok(outputs.iter().zip(results).map(scalar).collect())
    }

    /// The bits of an index that can tell `count` things apart, as a word.
    fn cut_index(&mut self, index: NodeId, count: usize) -> NodeId {
        let word = self.builder.resize(index, 32);
        self.builder.with_constant(BinaryOp::And, word, count.next_power_of_two() as u64 - 1)
    }

    /// The indices that are given, or else that of every entry.
    fn indices(&mut self, storage: Storage, given: &[Argument]) -> Vec<NodeId> {
        let count = storage.declared_entries();
        match given.first() {
            Some(indices) => self.read(indices).into_iter().map(|index| self.cut_index(index, count)).collect(),
            None => (0..count as u64).map(|index| self.builder.constant(index, 32)).collect(),
        }
    }

    fn zero_past_end(&mut self, entry: NodeId, index: NodeId, count: usize) -> NodeId {
        if count.is_power_of_two() {
            return entry;
        }
        let (end, zero) = (self.builder.constant(count as u64, 32), self.builder.constant(0, 64));
        let is_inside = self.builder.add(Primitive::Compare(Comparison::GtU), &[end, index], 1);
        self.builder.select(is_inside, entry, zero, self.builder.width(entry))
    }

    /// A node whose low bits are the lane with this index.
    fn lane_at(&mut self, (vector, shape): &Argument, lanes: &[NodeId], index: NodeId) -> Result<NodeId, OpError> {
        let (index, width) = (self.cut_index(index, lanes.len()), shape.element.width);
        if let Some(index) = self.builder.bits(index) {
            return Ok(lanes.get(index as usize).copied().unwrap_or_else(|| self.builder.constant(0, 64)));
        }
        self.spend(lanes.len() / 4)?;
        // Bits that are packed already are shifted into place, which takes far fewer nodes than a choice among lanes.
        let lane = if matches!(vector, Value::Lanes { .. }) || !width.is_power_of_two() {
            self.choose(lanes.to_vec(), index, 0, width)
        } else {
            let (limbs, size) = (self.builder.limbs(vector, shape.width()), if shape.width() <= 32 { 32 } else { 64 });
            let limb = self.choose(limbs, index, (64 / width).ilog2(), size);
            let offset = self.builder.with_constant(BinaryOp::Shl, index, width.ilog2().into());
            let operands = [limb, offset].map(|operand| self.builder.resize(operand, size));
            self.builder.add(Primitive::Binary(BinaryOp::ShrU), &operands, size)
        };
        Ok(self.zero_past_end(lane, index, lanes.len()))
    }

    /// The low `width` bits of the node that the bits of `index` from `bit` up pick. Any may be picked past the end.
    fn choose(&mut self, mut nodes: Vec<NodeId>, index: NodeId, mut bit: u32, width: u32) -> NodeId {
        while nodes.len() > 1 {
            let shifted = self.builder.with_constant(BinaryOp::ShrU, index, bit.into());
            let is_odd = self.builder.resize(shifted, 1);
            nodes =
                nodes.chunks(2).map(|pair| self.builder.select(is_odd, pair[pair.len() - 1], pair[0], width)).collect();
            bit += 1;
        }
        nodes[0]
    }

    fn saturate(&mut self, lane: NodeId, from: Element, to: Element) -> NodeId {
        let known = self.builder.known(lane);
        let is_signed = from.is_signed && known.significant() == 64;
        let width = if is_signed { 64 - known.sign_copies() } else { known.significant() };
        let ((lowest, highest), (least, most)) = (Element { width, is_signed }.range(), to.range());
        let before = std::mem::replace(&mut self.builder.narrows, true);
        let above = Primitive::Compare(if from.is_signed { Comparison::Gt } else { Comparison::GtU });
        let mut result = lane;
        for (is_needed, bound, is_upper) in [(highest > most, most, true), (lowest < least, least, false)] {
            if is_needed {
                let bound = self.builder.constant(bound as u64, 64);
                let is_beyond = self.builder.add(above, &if is_upper { [lane, bound] } else { [bound, lane] }, 1);
                result = self.builder.select(is_beyond, bound, result, to.width);
            }
        }
        self.builder.narrows = before;
        result
    }

    fn load(&mut self, address: &Value, width: u32) -> Result<Value, OpError> {
        let mut limbs = Vec::new();
        for (access, address, offset) in self.accesses(address, width)? {
            let part = self.builder.add(Primitive::Load(access), &[address], access.maus * self.mau_bits);
            let part = self.builder.resize(part, 64);
            let mut limb = self.builder.with_constant(BinaryOp::Shl, part, (offset % 64).into());
            if let Some(lower) = limbs.pop_if(|_| offset % 64 != 0) {
                limb = self.builder.add(Primitive::Binary(BinaryOp::Or), &[lower, limb], 64);
            }
            limbs.push(limb);
        }
        Ok(Value::Limbs(limbs.into()))
    }

    /// The accesses that cover `width` bits at any alignment, each with its address and the offset of its bits.
    fn accesses(&mut self, address: &Value, width: u32) -> Result<Vec<(Access, NodeId, u32)>, OpError> {
        let mau_bits = self.mau_bits;
        if mau_bits < 8 || !mau_bits.is_power_of_two() || !width.is_multiple_of(mau_bits) {
            return Err(OpError::Units { operation: self.operation.name.clone(), width, mau_bits });
        }
        let address = self.builder.word(address).node;
        let base = self.builder.address(address);
        let (mut accesses, mut offset) = (Vec::new(), 0);
        while offset < width {
            let bits = 1 << (width - offset).min(64).ilog2();
            let address = self.builder.with_constant(BinaryOp::Add, base, (offset / mau_bits).into());
            accesses.push((Access { maus: bits / mau_bits, alignment: 1, order: ByteOrder::Little }, address, offset));
            offset += bits;
        }
        Ok(accesses)
    }
}

//! Finds, over the whole program, which variables each address can be made from, to tell more accesses apart.
//!
//! LLVM loses track of an address that is passed to a function or stepped by a loop. Here a value has a set of
//! variables, hashed to one word, and every operation passes on the union of its inputs' sets. A variable whose address
//! is ever stored has *escaped*, and anything loaded may point to any such variable.
//!
//! A value with an empty set is a number. As an address, it may point anywhere.
//!
//! An address is not followed through a comparison or a table's index. To rebuild one from those, a program has to
//! cast an integer to a pointer, and if it does that anywhere, every variable counts as escaped.

use index_vec::IndexVec;
use tram_osal::BinaryOp;

use tram_ir::{Definition, End, Function, Inst, Module, Object, Op, Operand, SymbolId, Value};
use tram_target::{Meaning, Target};

type Variables = u64;

/// Stands for every variable that has escaped, and for memory that is no variable.
const ESCAPED: Variables = 1;
/// The node that collects the variables that escape.
const SINK: usize = 0;

struct Flow {
    sets: Vec<Variables>,
    onward: Vec<Vec<usize>>,
    /// Each function's first node, which is for its results. Its values follow.
    first: IndexVec<SymbolId, usize>,
    /// The functions that compute their results from their arguments alone.
    is_arithmetic: IndexVec<SymbolId, bool>,
    /// The operands that a node may be equal to, and those that are subtracted to make it, each with its function.
    merged: Vec<(SymbolId, Operand, usize)>,
    subtracted: Vec<(SymbolId, Operand, usize)>,
}

fn variable(number: usize) -> Variables {
    2 << (number % (Variables::BITS as usize - 1))
}

pub(crate) fn run(module: &mut Module, target: &Target) {
    let mut flow = Flow::new(module, target);
    if module.forges_pointers {
        flow.sets[SINK] = Variables::MAX;
    }
    for (id, symbol) in module.symbols.iter_enumerated() {
        match &symbol.definition {
            Definition::Function(function) => flow.add_function(module, id, function, target),
            Definition::Data(data) => {
                data.pointers.iter().for_each(|&(_, symbol, _)| flow.add(id, Operand::Symbol(symbol, 0), SINK))
            }
            Definition::External => {}
        }
    }
    module.linking.sequences.iter().for_each(|&(id, _)| flow.sets[flow.first[id]] |= ESCAPED);
    let restarted = module.functions().flat_map(|(_, it)| it.insts()).filter(|it| it.op == Op::CallReturningTwice);
    for id in module.address_taken().into_iter().chain(restarted.filter_map(|call| module.callee(call))) {
        let (params, results) = (
            module.function(id).iter().flat_map(|it| &it.blocks[Function::ENTRY].params).collect::<Vec<_>>(),
            flow.first[id],
        );
        params.into_iter().for_each(|param| flow.sets[results + 1 + param.index()] |= ESCAPED);
        flow.onward[results].push(SINK);
    }
    flow.solve();
    flow.admit_fixed_addresses();
    flow.solve();
    let has_only_own_pointers = !module.forges_pointers && !module.has_absolute_pointers;
    for (id, symbol) in module.symbols.iter_mut_enumerated() {
        // A hole is no variable, though it is a symbol.
        let is_stencil = symbol.name.starts_with(tram_compilette::stencil::PREFIX);
        let (Definition::Function(function), false) = (&mut symbol.definition, is_stencil) else { continue };
        for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
            if let (Meaning::Load(_) | Meaning::Store(_), Some(access)) = (target.meaning(&inst.op), &mut inst.access) {
                let set = flow.set(id, inst.inputs[0]);
                access.reach = if set & ESCAPED == 0 { set } else { set | flow.sets[SINK] };
            }
            if let Some(access) = inst.access.as_mut().filter(|access| access.space == 0) {
                let is_variable = matches!(access.object, Object::Symbol(_) | Object::Local(_));
                access.padded =
                    has_only_own_pointers || is_variable || (access.reach != 0 && access.reach & ESCAPED == 0);
            }
        }
    }
}

impl Flow {
    fn new(module: &Module, target: &Target) -> Self {
        let mut count = SINK + 1;
        let take = |symbol| {
            let size = module.function(symbol).map_or(0, |function| 1 + function.types.len());
            count += size;
            count - size
        };
        let first = module.symbols.indices().map(take).collect();
        let fetches = |inst: &Inst| match inst.op.operation() {
            Some(op) => !target.operations[&op].effects.is_pure(),
            None => inst.is_call() && !inst.outputs.is_empty(),
        };
        let is_arithmetic = |symbol| module.function(symbol).is_some_and(|function| !function.insts().any(fetches));
        Self {
            sets: vec![0; count],
            onward: vec![Vec::new(); count],
            first,
            is_arithmetic: module.symbols.indices().map(is_arithmetic).collect(),
            merged: Vec::new(),
            subtracted: Vec::new(),
        }
    }

    fn node(&self, function: SymbolId, operand: Operand) -> Option<usize> {
        Some(self.first[function] + 1 + operand.value()?.index())
    }

    fn set(&self, function: SymbolId, operand: Operand) -> Variables {
        match operand {
            Operand::Symbol(symbol, _) => variable(symbol.index()),
            Operand::Local(local, _) => variable(self.first[function] + local.index()),
            _ => self.node(function, operand).map_or(0, |node| self.sets[node]),
        }
    }

    fn add(&mut self, function: SymbolId, operand: Operand, to: usize) {
        match self.node(function, operand) {
            Some(from) => self.onward[from].push(to),
            None => self.sets[to] |= self.set(function, operand),
        }
    }

    /// Adds an operand that the node may be equal to.
    fn merge(&mut self, function: SymbolId, operand: Operand, to: usize) {
        self.add(function, operand, to);
        if !matches!(operand, Operand::Const(0) | Operand::Undefined) {
            self.merged.push((function, operand, to));
        }
    }

    fn add_function(&mut self, module: &Module, id: SymbolId, function: &Function, target: &Target) {
        let results = self.first[id];
        let own = |value: &Value| results + 1 + value.index();
        for block in &function.blocks {
            for inst in &block.insts {
                self.add_inst(module, id, inst, &inst.outputs.iter().map(own).collect::<Vec<_>>(), target);
            }
            for edge in block.end.edges() {
                edge.args
                    .iter()
                    .zip(&function.blocks[edge.target].params)
                    .for_each(|(&arg, param)| self.merge(id, arg, own(param)));
            }
            match &block.end {
                End::Return(words) => words.iter().for_each(|&word| self.merge(id, word, results)),
                End::Resume { result, .. } => self.add(id, *result, SINK),
                _ => {}
            }
        }
    }

    fn add_inst(&mut self, module: &Module, id: SymbolId, inst: &Inst, outputs: &[usize], target: &Target) {
        if let Some((callee, function)) =
            module.callee(inst).filter(|_| inst.op == Op::Call).and_then(|it| Some((it, module.function(it)?)))
        {
            for (&arg, &param) in inst.inputs[1..].iter().zip(&function.blocks[Function::ENTRY].params) {
                self.merge(id, arg, self.first[callee] + 1 + param.index());
                // A routine may hand an argument on by tests alone, as a shift does on a machine with no shifter.
                if self.is_arithmetic[callee] {
                    outputs.iter().for_each(|&output| self.add(id, arg, output));
                }
            }
            return self.onward[self.first[callee]].extend(outputs);
        }
        match (&inst.op, target.meaning(&inst.op)) {
            (Op::Select, _) => inst.inputs[..2].iter().for_each(|&arm| self.merge(id, arm, outputs[0])),
            (_, Meaning::Binary(BinaryOp::Sub)) => self.subtracted.push((id, inst.inputs[1], outputs[0])),
            _ => {}
        }
        let is_pure = match inst.op.operation().map(|op| target.operations[&op].effects) {
            Some(effects) => effects.is_pure(),
            None => matches!(inst.op, Op::Copy | Op::Select),
        };
        let (escaping, passed): (&[_], &[_]) = match target.meaning(&inst.op) {
            Meaning::Load(_) | Meaning::Store(_) => (&inst.inputs[1..], &[]),
            Meaning::Compare(..) => (&[], &[]),
            _ if is_pure => (&[], &inst.inputs),
            _ => (&inst.inputs, &[]),
        };
        escaping.iter().for_each(|&input| self.add(id, input, SINK));
        for &output in outputs {
            passed.iter().for_each(|&input| self.add(id, input, output));
            self.sets[output] |= if is_pure { 0 } else { ESCAPED };
        }
    }

    /// A value may be a number although its set is not empty: if it is one on some paths, or is a distance between
    /// addresses. It can then lead to memory that is no variable, such as a buffer at a fixed address.
    fn admit_fixed_addresses(&mut self) {
        let numbers = self.merged.iter().filter(|&&(id, operand, to)| self.set(id, operand) == 0 && self.sets[to] != 0);
        let distances = self.subtracted.iter().filter(|&&(id, operand, _)| self.set(id, operand) != 0);
        let nodes: Vec<_> = numbers.chain(distances).map(|&(.., node)| node).collect();
        nodes.into_iter().for_each(|node| self.sets[node] |= ESCAPED);
    }

    fn solve(&mut self) {
        let mut pending: Vec<_> = (0..self.sets.len()).rev().filter(|&node| self.sets[node] != 0).collect();
        while let Some(node) = pending.pop() {
            for &next in &self.onward[node] {
                if self.sets[node] & !self.sets[next] != 0 {
                    self.sets[next] |= self.sets[node];
                    pending.push(next);
                }
            }
        }
    }
}

//! Single instructions: calls of operations, casts, constants and splats.

use tram_osal::{BinaryOp, Operand, mask, set_limb_field, signed};

use super::{Emitter, Site};
use crate::catalogue::Callee;
use crate::llvm::{Element, Type, Typed};
use crate::tuning::{LANE_MOVE, SCALAR_STEP};

impl Emitter<'_, '_, '_, '_> {
    /// Writes an instruction with a result, unless the same stands there already, and gives the result's name.
    pub(super) fn write(&mut self, text: String, cost: f32, site: Site) -> String {
        let key = (site.at, text);
        if let Some(name) = self.written.get(&key) {
            return name.clone();
        }
        let name = format!("%lanes.{}.{}", self.prefix, self.written.len());
        self.write_effect(&format!("{name} = {}", key.1), site);
        // LLVM will merge the copies.
        if self.priced.insert(key.1.clone()) {
            self.code.cost += cost * site.weight;
        }
        self.written.insert(key, name.clone());
        name
    }

    pub(super) fn write_effect(&mut self, text: &str, site: Site) {
        let place = self.function.text.instruction(site.at.line()).map(|it| it.tail(&["dbg"]));
        self.code.edits.add(site.at, format!("{text}{}", place.unwrap_or_default()));
    }

    /// Replaces the instruction of a line by one that only names a value.
    pub(super) fn redefine(&mut self, line: usize, ty: Type, value: &str, site: Site) -> Option<()> {
        let name = self.function.text.instruction(line)?.result?;
        self.code.edits.remove(line);
        self.write_effect(&format!("{name} = bitcast {ty} {value} to {ty}"), site);
        Some(())
    }

    pub(super) fn register_type(&self) -> Type {
        let register = self.cover.register();
        if register.is_word { Type::scalar(register.bits) } else { Type::vector(32, register.bits / 32) }
    }

    pub(super) fn operand_type(&self, operand: &Operand) -> Type {
        if operand.width() == self.cover.register().bits { self.register_type() } else { Type::scalar(32) }
    }

    pub(super) fn call(&mut self, callee: Callee, mut arguments: Vec<String>, site: Site) -> String {
        let register = self.register_type();
        let (index, output) = match callee {
            Callee::Copy => return arguments.swap_remove(0),
            Callee::Instruction(name) => {
                return self.write(format!("{name} {register} {}", arguments.join(", ")), 1.0, site);
            }
            Callee::Operation { index, output } => (index, output),
        };
        let operation = &self.cover.catalogue().operations[index];
        let ty = |operand| self.operand_type(operand).to_string();
        let [inputs, outputs] = [&operation.inputs, &operation.outputs].map(|all| Vec::from_iter(all.iter().map(ty)));
        let result = if let [only] = &outputs[..] { only.clone() } else { format!("{{ {} }}", outputs.join(", ")) };
        let function = format!("{result} @\"tram.op.{}\"", operation.name);
        self.code.edits.declare(format!(
            "declare {function}({}) nounwind willreturn speculatable memory(none)",
            inputs.join(", ")
        ));
        self.code.operations.insert(index);
        let arguments = Vec::from_iter(inputs.iter().zip(arguments).map(|(ty, value)| format!("{ty} {value}")));
        let results = self.write(format!("call {function}({})", arguments.join(", ")), 1.0, site);
        if outputs.len() == 1 {
            results
        } else {
            self.write(format!("extractvalue {result} {results}, {output}"), 0.0, site)
        }
    }

    /// Nothing if the machine has no such operation.
    pub(super) fn binary(&mut self, op: BinaryOp, element: u32, a: String, b: String, site: Site) -> Option<String> {
        let callee = self.cover.catalogue().binary(op, element)?.members[0].0;
        Some(self.call(callee, vec![a, b], site))
    }

    fn bitcast(&mut self, value: &str, from: Type, to: Type, site: Site) -> String {
        if from == to { value.to_owned() } else { self.write(format!("bitcast {from} {value} to {to}"), 0.0, site) }
    }

    /// Cuts or extends the bits of a scalar, or of each lane.
    pub(super) fn convert(&mut self, value: &str, from: Type, to: Type, signed: bool, site: Site) -> String {
        let [source, result] = [from, to].map(|ty| Type { element: Element::integer(ty.element.bits), ..ty });
        let mut value = self.bitcast(value, from, source, site);
        if source != result {
            let cast = if source.element.bits > result.element.bits {
                "trunc"
            } else if signed {
                "sext"
            } else {
                "zext"
            };
            value = self.write(format!("{cast} {source} {value} to {result}"), 0.0, site);
        }
        self.bitcast(&value, result, to, site)
    }

    pub(super) fn convert_register(&mut self, register: &str, to: Type, site: Site) -> String {
        self.bitcast(register, self.register_type(), to, site)
    }

    pub(super) fn convert_to_register(&mut self, value: &str, from: Type, site: Site) -> String {
        self.bitcast(value, from, self.register_type(), site)
    }

    pub(super) fn shuffle(
        &mut self,
        ty: Type,
        a: &str,
        b: &str,
        lanes: impl Iterator<Item = Option<u32>>,
        site: Site,
    ) -> String {
        let lanes =
            Vec::from_iter(lanes.map(|lane| lane.map_or("i32 poison".to_owned(), |lane| format!("i32 {lane}"))));
        self.write(
            format!("shufflevector {ty} {a}, {ty} {b}, <{} x i32> <{}>", lanes.len(), lanes.join(", ")),
            0.0,
            site,
        )
    }

    pub(super) fn constant(&mut self, lanes: &[u64], element: u32, site: Site) -> String {
        let register = self.cover.register();
        let mut bytes = vec![0; register.bits as usize / 8];
        for (lane, value) in (0..).zip(lanes) {
            let own = &mut bytes[register.offset(lane, element) as usize / 8..][..element as usize / 8];
            own.iter_mut().zip(value.to_le_bytes()).for_each(|(byte, value)| *byte = value.into());
        }
        self.constant_bytes(&bytes, site)
    }

    /// A pattern that repeats is broadcast, which takes no memory.
    pub(super) fn constant_bytes(&mut self, bytes: &[u64], site: Site) -> String {
        let number = |bytes: &[u64]| {
            let mut limb = [0];
            (0..).zip(bytes).for_each(|(at, &byte)| set_limb_field(&mut limb, 8 * at, 8, byte));
            signed(limb[0], 8 * bytes.len() as u32).to_string()
        };
        if self.cover.register().is_word {
            return number(bytes);
        }
        let repeats = |&length: &usize| bytes.chunks(length).all(|chunk| chunk == &bytes[..length]);
        let broadcast =
            |length: usize| Some((length, self.cover.catalogue().broadcast(8 * length as u32)?.members[0].0));
        match [1, 2, 4].into_iter().filter(repeats).find_map(broadcast) {
            Some((length, callee)) => self.call(callee, vec![number(&bytes[..length])], Site { weight: 1.0, ..site }),
            None => {
                format!("<{}>", Vec::from_iter(bytes.chunks(4).map(|word| format!("i32 {}", number(word)))).join(", "))
            }
        }
    }

    /// Where the machine broadcasts only wider lanes, a product fills one of those first.
    pub(super) fn splat(&mut self, scalar: Typed, element: u32, signed: bool, site: Site) -> String {
        let (register, lane) = (self.cover.register(), Type::scalar(element));
        let value = self.convert(scalar.text, scalar.ty, lane, signed, site);
        let widths = [8, 16, 32].into_iter().filter(|&bits| bits >= element);
        let found =
            widths.filter_map(|bits| Some((bits, self.cover.catalogue().broadcast(bits)?.members[0].clone()))).next();
        let bits =
            found.as_ref().map_or(if register.is_word { register.bits } else { element.max(32) }, |found| found.0);
        let ty = Type::scalar(found.as_ref().map_or(bits, |(_, (_, layout))| layout.roles[0].bits));
        let mut value = self.convert(&value, lane, ty, signed && bits == element, site);
        if bits > element {
            value = self.write(format!("mul {ty} {value}, {}", mask(bits) / mask(element)), SCALAR_STEP, site);
        }
        match found {
            Some((_, (callee, _))) => self.call(callee, vec![value], site),
            None if register.is_word => value,
            None => {
                let lanes = register.bits / bits;
                let vector = Type::vector(bits, lanes);
                let first = self.write(
                    format!("insertelement {vector} poison, {ty} {value}, i32 0"),
                    LANE_MOVE * lanes as f32,
                    site,
                );
                let all = self.shuffle(vector, &first, "poison", (0..lanes).map(|_| Some(0)), site);
                self.convert_to_register(&all, vector, site)
            }
        }
    }
}

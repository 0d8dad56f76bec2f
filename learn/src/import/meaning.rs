//! A row's meaning, from a pattern that selects its instruction and no other.

use tram_osal::ByteOrder;

use super::Importer;
use super::operands::printer;
use super::pattern::{Access, Term};
use super::row::{Row, Slot};
use crate::target::records::{Name, Record, Value};
use crate::target::subtarget::{Scalar, Subtarget};

/// LLVM's nodes whose operands are like their result, and the operations for 32 bits and for 64.
const ARITHMETIC: &str = "ADD ADD ADD64, SUB SUB SUB64, MUL MUL MUL64, MULHS MULHI, MULHU MULHIU, SDIV DIV DIV64, \
    UDIV DIVU DIVU64, SREM REM MOD64, UREM REMU MODU64, AND AND AND64, OR IOR IOR64, XOR XOR XOR64, SHL SHL SHL64, \
    SRA SHR SHR64, SRL SHRU SHRU64, ROTL ROTL ROTL64, ROTR ROTR ROTR64, SMIN MIN MIN64, SMAX MAX MAX64, \
    UMIN MINU MINU64, UMAX MAXU MAXU64, ABS ABS ABS64, FADD ADDF ADDD, FSUB SUBF SUBD, FMUL MULF MULD, FDIV DIVF DIVD, \
    FSQRT SQRTF SQRTD, FNEG NEGF NEGD, FABS ABSF ABSD, FMA $fma32 $fma64";
const SHIFTS: [&str; 5] = ["SHL", "SRA", "SRL", "ROTL", "ROTR"];

/// LLVM's conditions, and the comparisons that they are, less the suffix for the type.
const OF_INTEGERS: &str = "EQ EQ, NE NE, LT LT, LE LE, GT GT, GE GE, ULT LTU, ULE LEU, UGT GTU, UGE GEU";
const OF_FLOATS: &str = "OEQ EQ, OLT LT, OLE LE, OGT GT, OGE GE, UEQ EQU, UNE NEU, ULT LTU, ULE LEU, UGT GTU, UGE GEU, \
    O ORD, UO UORD, EQ EQ, LT LT, LE LE, GT GT, GE GE";

fn look_up(table: &'static str, key: &str, column: usize) -> Option<&'static str> {
    table.split(", ").find(|entry| entry.split(' ').next() == Some(key))?.split(' ').nth(column)
}

/// The name of one of LLVM's own nodes.
fn opcode(node: &Record) -> &str {
    node.text("Opcode").strip_prefix("ISD::").unwrap_or_default()
}

impl<'a> Importer<'a> {
    /// Of several patterns the instruction's own is taken, and otherwise that which gives the least text.
    pub(super) fn meaning(&self, row: &Row<'a>) -> Option<String> {
        let patterns = self.patterns.get(&*row.record.name).into_iter().flatten();
        let others = || patterns.filter_map(|pattern| self.by_pattern(row, pattern)).min_by_key(String::len);
        self.by_own_pattern(row).or_else(others).or_else(|| self.call(row))
    }

    fn by_own_pattern(&self, row: &Row<'a>) -> Option<String> {
        let is_clobber = |it: &&Value| it.dag().is_some_and(|dag| &*dag.operator == "implicit");
        let [pattern] = Vec::from_iter(row.record.list("Pattern").iter().filter(|it| !is_clobber(it)))[..] else {
            return None;
        };
        let term = match (&*pattern.dag()?.operator, &pattern.dag()?.arguments[..]) {
            ("set", [(_, result), (value, name)]) if row.slots.first()?.name == *result => {
                Term::new(self.subtarget, value, name)?
            }
            ("set", _) => return None,
            _ => Term::new(self.subtarget, pattern, &"".into())?,
        };
        let leaves = row
            .slots
            .iter()
            .flat_map(|slot| [Some(&slot.name), slot.address.as_ref()].map(|name| Some((name?.clone(), slot))));
        Translator { subtarget: self.subtarget, order: self.order, leaves: leaves.flatten().collect() }
            .meaning(row, &term)
    }

    fn by_pattern(&self, row: &Row<'a>, pattern: &Record) -> Option<String> {
        let records = self.subtarget.records;
        let term = Term::new(self.subtarget, pattern.get("PatternToMatch"), &"".into())?;
        let (mut inputs, mut leaves, mut required) =
            (row.slots.iter().filter(|it| !it.is_result), Vec::new(), String::new());
        for argument in &pattern.list("ResultInstrs").first()?.dag()?.arguments {
            let (value, name) = match argument.0.dag() {
                Some(cast) if records.get(&cast.operator)?.is("ValueType") => cast.arguments.first()?,
                Some(_) => return None,
                None => argument,
            };
            if name.is_empty() {
                // An operand that is written as a word is a mode, and the pattern says what happens in one of them.
                let mode = inputs.next().filter(|slot| !slot.is_register && printer(slot.operand).is_some())?;
                required += &format!("OP($require, EQ({}, {})); ", mode.meant, value.number()?);
            } else if leaves.iter().any(|(known, _)| known == name) {
                return None;
            } else {
                let parts =
                    term.leaf(name).filter(|leaf| leaf.is("ComplexPattern")).map_or(1, |it| it.number("NumOperands"));
                leaves.extend(inputs.by_ref().take(parts as usize).map(|slot| (name.clone(), slot)));
            }
        }
        let translator = Translator { subtarget: self.subtarget, order: self.order, leaves };
        inputs.next().is_none().then_some(required + &translator.meaning(row, &term)?)
    }

    /// A call, or a jump to a register, often has no pattern of its own. But its flags say enough.
    fn call(&self, row: &Row<'a>) -> Option<String> {
        let written = Vec::from_iter(self.subtarget.records.each(row.record, "Defs"));
        let is_plain = row.record.has("isCall") && !row.record.has("isReturn") && !row.record.has("isBranch");
        let (link, target) = match (&row.slots[..], &written[..]) {
            ([target], []) if target.is_register && row.record.has("isIndirectBranch") && !row.record.has("isCall") => {
                return Some(format!("OP(JUMP, {})", target.meant));
            }
            ([link, target], _) if link.is_result => (link.meant.clone(), target),
            ([target], [link]) => (self.registers.name(self.registers.place(link)?), target),
            _ => return None,
        };
        let after = if row.record.has("hasDelaySlot") { format!("ADD(pc, {})", 2 * row.size) } else { "next".into() };
        (is_plain && !target.is_result).then(|| format!("OP(JUMP, {}); {link} = {after}", target.meant))
    }
}

struct Translator<'a, 'b> {
    subtarget: &'b Subtarget<'a>,
    order: ByteOrder,
    /// A name that stands for an address has both its parts.
    leaves: Vec<(Name, &'b Slot<'a>)>,
}

impl<'a> Translator<'a, '_> {
    fn slots(&self, name: &str) -> Vec<&Slot<'a>> {
        self.leaves.iter().filter(|(own, _)| **own == *name).map(|&(_, slot)| slot).collect()
    }

    fn meaning(&self, row: &Row, term: &Term<'a>) -> Option<String> {
        match Vec::from_iter(row.slots.iter().filter(|slot| slot.is_result))[..] {
            [] => self.effect(row, term),
            [result] => {
                let (text, scalar) = self.value(term, result.scalar)?;
                (scalar.bits <= result.scalar?.bits).then(|| format!("{} = {text}", result.meant))
            }
            _ => None,
        }
    }

    fn effect(&self, row: &Row, term: &Term<'a>) -> Option<String> {
        let Term::Node(node, terms, access) = term else { return None };
        let text = |term| Some(self.value(term, None)?.0);
        let branch = |a, b, condition, target| {
            let (name, a, b) = self.comparison(a, b, condition)?;
            Some(match OF_INTEGERS.split([' ', ',']).any(|word| word == name) {
                true => format!("OP(B{name}, {a}, {b}, {})", text(target)?),
                false => format!("OP(BNZ1, {name}({a}, {b}), {})", text(target)?),
            })
        };
        match (opcode(node), &terms[..]) {
            ("STORE", [value, address]) => {
                let (value, scalar) = self.value(value, None)?;
                Some(format!("OP({}, {}, {value})", self.access("ST", *access, scalar)?, self.address(address)?))
            }
            ("BR" | "BRIND", [target]) => Some(format!("OP(JUMP, {})", text(target)?)),
            ("BRCOND", [condition, target]) => match condition.uncast() {
                Term::Node(node, terms, _) if opcode(node) == "SETCC" => {
                    branch(terms.first()?, terms.get(1)?, terms.get(2)?, target)
                }
                _ => Some(format!("OP(BNE, {}, 0, {})", text(condition)?, text(target)?)),
            },
            ("TRAP" | "DEBUGTRAP", []) => Some("trap".into()),
            // Whatever its node is called, a branch with two values and a condition code compares them.
            (_, [a, b, condition @ Term::Record(_), target] | [condition @ Term::Record(_), a, b, target]) => {
                branch(a, b, condition, target).filter(|_| row.record.has("isBranch"))
            }
            _ => None,
        }
    }

    /// The operation and its operands.
    fn comparison(&self, a: &Term<'a>, b: &Term<'a>, condition: &Term) -> Option<(String, String, String)> {
        let ((a, scalar), Term::Record(condition)) = (self.value(a, None)?, condition) else { return None };
        let (table, suffixes) = if scalar.is_float { (OF_FLOATS, ["F", "D"]) } else { (OF_INTEGERS, ["", "64"]) };
        let name = look_up(table, condition.name.strip_prefix("SET")?, 1)?;
        Some((format!("{name}{}", suffixes[usize::from(scalar.bits == 64)]), a, self.value(b, Some(scalar))?.0))
    }

    /// The operation that loads or stores.
    fn access(&self, verb: &str, access: Access, scalar: Scalar) -> Option<String> {
        let bits = access.bits.unwrap_or(scalar.bits);
        let letter = ["Q", "H", "W", "D"][[8, 16, 32, 64].iter().position(|&size| size == bits)?];
        let is_extended = verb == "LD" && bits < scalar.bits;
        let unsigned = if is_extended && !access.is_signed { "U" } else { "" };
        (!is_extended || scalar == Scalar::WORD).then(|| match self.order {
            ByteOrder::Little => format!("{verb}{unsigned}{bits}"),
            ByteOrder::Big => format!("{verb}{letter}{unsigned}"),
        })
    }

    /// What C++ takes apart is the sum of its parts.
    fn address(&self, term: &Term<'a>) -> Option<String> {
        let parts: Vec<_> = match term.uncast() {
            Term::Leaf(name, _) => self.slots(name).into_iter().map(|slot| slot.meant.clone()).collect(),
            Term::Node(node, terms, _) if node.is("ComplexPattern") => {
                terms.iter().map(|term| Some(self.value(term, None)?.0)).collect::<Option<_>>()?
            }
            _ => vec![self.value(term, None)?.0],
        };
        match &parts[..] {
            [whole] => Some(whole.clone()),
            [base, offset] => Some(format!("ADD({base}, {offset})")),
            _ => None,
        }
    }

    /// `wanted` is its type, where that is known from outside.
    fn value(&self, term: &Term<'a>, wanted: Option<Scalar>) -> Option<(String, Scalar)> {
        match term {
            Term::Number(number) => Some((number.to_string(), wanted.unwrap_or(Scalar::WORD))),
            Term::Record(_) => None,
            Term::Cast(scalar, inner) => self
                .value(inner, Some(*scalar))
                .filter(|(_, own)| own.bits == scalar.bits)
                .map(|(text, _)| (text, *scalar)),
            Term::Leaf(name, leaf) => {
                let [slot] = self.slots(name)[..] else { return None };
                if leaf.is_some_and(|leaf| leaf.is("ComplexPattern") || slot.is_register && leaf.is("PatFrags")) {
                    return None;
                }
                match (leaf.filter(|leaf| leaf.is("ValueType")), wanted) {
                    (_, Some(wide)) if !slot.is_register && wide.bits == 64 => {
                        Some((format!("cast(s32, {})", slot.meant), wide))
                    }
                    (Some(ty), _) => Some((slot.meant.clone(), self.subtarget.scalar(ty)?)),
                    (None, _) => Some((slot.meant.clone(), slot.scalar?)),
                }
            }
            Term::Node(node, terms, access) => self.node(opcode(node), terms, *access, wanted),
        }
    }

    fn node(
        &self,
        opcode: &str,
        terms: &[Term<'a>],
        access: Access,
        wanted: Option<Scalar>,
    ) -> Option<(String, Scalar)> {
        match (opcode, terms) {
            ("LOAD", [address]) => {
                Some((format!("{}({})", self.access("LD", access, wanted?)?, self.address(address)?), wanted?))
            }
            ("SETCC", [a, b, condition]) => {
                let (name, a, b) = self.comparison(a, b, condition)?;
                Some((format!("{name}({a}, {b})"), wanted.unwrap_or(Scalar::WORD)))
            }
            ("SELECT", [condition, yes, no]) => {
                let (yes, scalar) = self.value(yes, wanted)?;
                let is_bit = matches!(condition.uncast(), Term::Node(node, ..) if self::opcode(node) == "SETCC");
                let (no, condition) = (self.value(no, Some(scalar))?.0, self.value(condition, None)?.0);
                let condition = if is_bit { condition } else { format!("NE({condition}, 0)") };
                Some((format!("SELECT{}({yes}, {no}, {condition})", if scalar.bits == 64 { "64" } else { "" }), scalar))
            }
            ("SIGN_EXTEND_INREG", [value, Term::Record(from)]) => {
                let (value, scalar) = self.value(value, wanted)?;
                let names = "i8 SXQW SXQ64, i16 SXHW SXH64, i32 - SXW64";
                Some((format!("{}({value})", look_up(names, &from.name, scalar.bits as usize / 32)?), scalar))
            }
            ("BITCAST", [value]) => Some((self.value(value, None)?.0, wanted?)),
            ("SINT_TO_FP" | "UINT_TO_FP" | "FP_TO_SINT" | "FP_TO_UINT" | "FP_EXTEND" | "FP_ROUND", [value]) => {
                let ((value, from), to) = (self.value(value, None)?, wanted?);
                let text = match (opcode, from.bits, to.bits) {
                    ("SINT_TO_FP", 32, 64) => format!("CLD(cast(s32, {value}))"),
                    ("SINT_TO_FP", 32, 32) => format!("CIF({value})"),
                    ("SINT_TO_FP", 64, 64) => format!("CLD({value})"),
                    ("UINT_TO_FP", 32, 32) => format!("CIFU({value})"),
                    ("UINT_TO_FP", _, 64) => format!("CLDU({value})"),
                    ("FP_TO_SINT", 32, 32) => format!("CFI({value})"),
                    ("FP_TO_SINT", 64, _) => format!("CDL({value})"),
                    ("FP_TO_UINT", 32, 32) => format!("CFIU({value})"),
                    ("FP_TO_UINT", 64, _) => format!("CDLU({value})"),
                    ("FP_EXTEND", 32, 64) => format!("CFD({value})"),
                    ("FP_ROUND", 64, 32) => format!("CDF({value})"),
                    _ => return None,
                };
                Some((text, to))
            }
            (_, [first, others @ ..]) => {
                let (first, scalar) = self.value(first, wanted)?;
                let mut texts = vec![first];
                for term in others {
                    // C++ drops a mask that the shift makes needless.
                    let is_count = |pattern: &Record| SHIFTS.contains(&opcode) && pattern.number("NumOperands") == 1;
                    let plain = match term.uncast() {
                        Term::Node(pattern, inner, _) if is_count(pattern) => inner.first()?.clone(),
                        Term::Leaf(name, Some(pattern)) if is_count(pattern) => Term::Leaf(name.clone(), None),
                        _ => term.clone(),
                    };
                    texts.push(self.value(&plain, Some(scalar))?.0);
                }
                Some((
                    format!("{}({})", look_up(ARITHMETIC, opcode, scalar.bits as usize / 32)?, texts.join(", ")),
                    scalar,
                ))
            }
            _ => None,
        }
    }
}

// The part of the target that every operation set shares. No register is ever allocated: the plugin stops at
// instructions on virtual registers.

include "llvm/Target/Target.td"

let Namespace = "Tram" in {
  foreach I = 0...63 in
    def R#I : Register<"r"#I>;
  foreach Bits = [64, 128, 256, 512, 1024] in
    foreach I = 0...31 in
      def V#Bits#_#I : Register<"v"#Bits#"_"#I>;
}

// A machine's words are all of one width. Instructions take `Word`; `Long` is the part of it that a 64-bit machine uses.
let Size = 32 in
def Word : RegisterClass<"Tram", [i32, f32, i64], 32, (sequence "R%u", 0, 63)>;
def Long : RegisterClass<"Tram", [i64], 64, (add Word)>;
foreach T = [v2i32, v4i32, v8i32, v16i32, v32i32] in
  def Wide#T.Size : RegisterClass<"Tram", [T], 32, (sequence "V"#T.Size#"_%u", 0, 31)>;

// TableGen numbers the instructions that are `isPseudo` first, so these keep their numbers whatever is added, and the
// C++ that names them is compiled only once.
class Fixed<dag outs, dag ins> : Instruction {
  let Namespace = "Tram";
  let OutOperandList = outs;
  let InOperandList = ins;
  let isPseudo = 1;
  let hasSideEffects = 0;
  let mayLoad = 0;
  let mayStore = 0;
}

// A constant or an address, and an offset to add to it.
let isReMaterializable = 1, isAsCheapAsAMove = 1 in
def OPERAND : Fixed<(outs Word:$value), (ins i32imm:$base, i32imm:$offset)>;

def ARGUMENT : Fixed<(outs Word:$value), (ins i32imm:$index)>;
def SELECT : Fixed<(outs Word:$value), (ins Word:$yes, Word:$no, Word:$condition)>;
def RETURN_ADDRESS : Fixed<(outs Word:$value), (ins)>;

// An access outside address space 0, for which the compiler chooses among the operations that the space has. The
// extension is an `ISD::LoadExtType`.
let mayLoad = 1 in
def SPACE_LOAD : Fixed<(outs Word:$value), (ins i32imm:$space, i32imm:$bytes, Word:$address, i32imm:$extension)>;
let mayStore = 1 in
def SPACE_STORE : Fixed<(outs), (ins i32imm:$space, i32imm:$bytes, Word:$address, Word:$value)>;

// On wide registers of any class. The compiler knows the operations that do these.
def WIDE_SELECT : Fixed<(outs unknown:$value), (ins unknown:$yes, unknown:$no, Word:$condition)>;
let mayLoad = 1 in
def WIDE_LOAD : Fixed<(outs unknown:$value), (ins Word:$address)>;
let mayStore = 1 in
def WIDE_STORE : Fixed<(outs), (ins Word:$address, unknown:$value)>;
def EXTRACT_WORD : Fixed<(outs Word:$word), (ins unknown:$value, Word:$index)>;
def INSERT_WORD : Fixed<(outs unknown:$changed), (ins unknown:$value, Word:$index, Word:$word)>;

let hasSideEffects = 1, mayLoad = 1, mayStore = 1 in {
  let isCall = 1 in {
    def CALL : Fixed<(outs), (ins Word:$callee, variable_ops)>;
    def CALL_RETURNING_TWICE : Fixed<(outs), (ins Word:$callee, variable_ops)>;
  }
  // The next word that the call before it returns.
  def RESULT : Fixed<(outs Word:$value), (ins)>;
  def SAVE_STACK : Fixed<(outs Word:$token), (ins)>;
  def RESTORE_STACK : Fixed<(outs), (ins Word:$token)>;
  def ALLOCATE : Fixed<(outs Word:$address), (ins Word:$size)>;
}

let isTerminator = 1 in {
  let isBranch = 1 in
  def BRANCH : Fixed<(outs), (ins Word:$condition, Operand<OtherVT>:$target)>;
  let isBarrier = 1 in {
    let isBranch = 1 in
    def JUMP : Fixed<(outs), (ins Operand<OtherVT>:$target)>;
    let isBranch = 1, isIndirectBranch = 1 in
    def SWITCH : Fixed<(outs), (ins Word:$index, i32imm:$table)>;
    let isReturn = 1 in
    def RETURN : Fixed<(outs), (ins variable_ops)>;
  }
}

def : Pat<(br bb:$target), (JUMP bb:$target)>;
foreach T = [i32, i64] in
  def : Pat<(brcond T:$condition, bb:$target), (BRANCH T:$condition, bb:$target)>;
def : Pat<(select i64:$condition, i64:$yes, i64:$no), (SELECT i64:$yes, i64:$no, i64:$condition)>;
foreach T = [i32, f32] in
  def : Pat<(select i32:$condition, T:$yes, T:$no), (SELECT T:$yes, T:$no, i32:$condition)>;
def : Pat<(i32 (bitconvert f32:$value)), (COPY_TO_REGCLASS f32:$value, Word)>;
def : Pat<(f32 (bitconvert i32:$value)), (COPY_TO_REGCLASS i32:$value, Word)>;

// An operation of the machine.
class Operation<dag outs, dag ins> : Fixed<outs, ins> {
  let isPseudo = 0;
}

// Stands for several operations of the machine, to which `expand` in Operations.inc turns it after selection.
class Emulation<dag outs, dag ins> : Operation<outs, ins> {
  let usesCustomInserter = 1;
}

// Matches only where nothing else needs the result, so that costly work is not done twice.
class Unshared<SDPatternOperator op> : PatFrag<(ops node:$a, node:$b), (op node:$a, node:$b)> {
  let HasOneUse = 1;
}
foreach N = ["mul", "sdiv", "udiv", "srem", "urem", "fadd", "fsub", "fmul", "fdiv"] in
  def unshared_#N : Unshared<!cast<SDPatternOperator>(N)>;

defm : RemapAllTargetPseudoPointerOperands<Word>;
def TramInstrInfo : InstrInfo;
def Tram : Target {
  let InstructionSet = TramInstrInfo;
}

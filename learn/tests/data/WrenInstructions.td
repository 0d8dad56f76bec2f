def small : Operand<i32>, ImmLeaf<i32, [{ return isInt<16>(Imm); }]>;
def mask : Operand<i32>, ImmLeaf<i32, [{ return isUInt<16>(Imm); }]>;
def near : Operand<OtherVT> {
  let EncoderMethod = "encodeNear";
}
def place : Operand<i32> {
  let MIOperandInfo = (ops Words, small);
  let PrintMethod = "printPlace";
}
def address : ComplexPattern<i32, 2, "selectAddress">;
def disjoint : PatFrag<(ops node:$a, node:$b), (or node:$a, node:$b), [{ return isDisjoint(N); }]>;

class Binary<string name, RegisterClass bank, SDPatternOperator node, SchedWrite time = Quick>
    : WrenInst<(outs bank:$d), (ins bank:$a, bank:$b), !strconcat(name, "\t$d, $a, $b"),
               [(set bank:$d, (node bank:$a, bank:$b))]>, Sched<[time]>;

class Constant<string name, Operand range>
    : WrenInst<(outs Words:$d), (ins Words:$a, range:$k), name # "\t$d, $a, $k", []>;

multiclass Both<string name, SDPatternOperator node, bits<8> code_, Operand range> {
  def NAME : Binary<name, Words, node>, ADD_Bits<0, {0b0000, code_}>;
  def I : Constant<name # "i", range>, ConstantBits<code_>;
}

defm ADD : Both<"add", add, 0x10, small>;
defm AND : Both<"and", and, 0x11, mask>;
def SUB : Binary<"sub", Words, sub>, ADD_Bits<0, 0x20>;
def LESS : Binary<"less", Words, setult>, ADD_Bits<0, 0x21>;
def JOIN : Binary<"join", Words, disjoint>, ADD_Bits<0, 0x22>;

let Predicates = [HasMul], isHot = 1 in
def MUL : Binary<"mul", Words, mul, Slow>, ADD_Bits<0, 0x23>;
def FADD : Binary<"fadd", Floats, any_fadd, time = Slow>, ADD_Bits<1, 0>, Requires<[HasFloat]>;

let mayLoad = 1 in
class Read<string name, PatFrag node>
    : WrenInst<(outs Words:$d), (ins place:$at), name # "\t$d, $at", [(set Words:$d, (node address:$at))]>;

def LDW : Read<"ldw", load>, AccessBits<0x20>;
def LDH : Read<"ldh", sextloadi16>, AccessBits<0x21>;
def LDANY : Read<"ldany", extloadi8>, AccessBits<0x22>;

def STB : WrenInst<(outs), (ins Words:$d, place:$at), "stb\t$d, $at", [(truncstorei8 Words:$d, address:$at)]>,
          AccessBits<0x28> {
  let mayStore = 1;
}

class BEQ_Text<string name>
    : WrenInst<(outs), (ins Words:$d, Words:$a, near:$k), name # "\t$d, $a, $k", []>, Jumps;
class BEQ_Code : ConstantBits<0x30>;
def BEQ : BEQ_Text<"beq">, BEQ_Code;

let Size = 2, Constraints = "$d = $a" in
def C_SUB : WrenInst<(outs High:$d), (ins High:$a, High:$b), "c.sub{|.n}\t$a, $b", []> {
  bits<3> a;
  bits<3> b;
  bits<16> Inst = {0b11110000, 0, a, 0, b};
}

// A word of ADD, and an instruction that no table can say.
def REST : WrenInst<(outs), (ins), "rest", []> {
  bits<32> Inst = 0x10;
}
def SKIP : WrenInst<(outs), (ins small:$k), "skip$k", []>, ConstantBits<0x40>;

def : Pat<(add Words:$a, small:$k), (ADDI Words:$a, small:$k)>;
def : Pat<(and Words:$a, mask:$k), (ANDI Words:$a, mask:$k)>;
def : Pat<(sub 0, Words:$a), (SUB R0, Words:$a)>;
def : Pat<(brcond (i32 (seteq Words:$x, Words:$y)), bb:$to), (BEQ Words:$x, Words:$y, bb:$to)>;
def : CompressPat<(SUB High:$x, High:$x, High:$y), (C_SUB High:$x, High:$y)>;
def : InstAlias<"neg $x, $y", (SUB Words:$x, R0, Words:$y)>;

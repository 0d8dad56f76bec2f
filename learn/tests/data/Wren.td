// A small target for the tests: big-endian, with 16 registers, floats and an optional multiplier.
include "llvm/Target/Target.td"

def FeatureMul : SubtargetFeature<"mul", "HasMul", "true", "Multiplication">;
def FeatureFloat : SubtargetFeature<"float", "HasFloat", "true", "Floats", [FeatureMul]>;
def HasMul : Predicate<"Subtarget->hasMul()">, AssemblerPredicate<(all_of FeatureMul)>;
def HasFloat : Predicate<"Subtarget->hasFloat()">, AssemblerPredicate<(all_of FeatureFloat)>;

class WrenReg<int number, string name, list<string> others = []> : Register<name, others> {
  let Namespace = "Wren";
  let HWEncoding = number;
}

let isConstant = true in
def R0 : WrenReg<0, "r0", ["nil"]>;
foreach n = 1...15 in
  def R#n : WrenReg<n, "r"#n>;
foreach n = 0...15 in {
  def S#n : WrenReg<n, "f"#n>;
}

def Words : RegisterClass<"Wren", [i32], 32, (add (sequence "R%u", 15, 1), R0)>;
def High : RegisterClass<"Wren", [i32], 32, (sub (shl (sequence "R%u", 0, 15), 8), R10)>;
def Floats : RegisterClass<"Wren", [f32], 32, (sequence "S%u", 0, 15)>;
def CC_Wren : CallingConv<[CCIfType<[i32], CCAssignToReg<[R1, R2, R3]>>]>;

def WrenModel : SchedMachineModel;
def Quick : SchedWrite;
def Slow : SchedWrite;
let SchedModel = WrenModel in {
  def : WriteRes<Quick, []>;
  let Latency = 4 in def : WriteRes<Slow, []>;
}
def : ProcessorModel<"generic", WrenModel, []>;
def : ProcessorModel<"full", WrenModel, [FeatureFloat]>;

include "WrenFormats.td"
include "WrenInstructions.td"

def WrenInstrInfo : InstrInfo;
def Wren : Target {
  let InstructionSet = WrenInstrInfo;
}

// What the parts of the plugin share. This header is precompiled, which is what makes retargeting quick.
#ifndef TRAM_H
#define TRAM_H

#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/SelectionDAGISel.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"
#include <bitset>

#define GET_REGINFO_ENUM
#include "Registers.inc"

namespace llvm {
class IRBuilderBase;
class LoopInfo;
class ScalarEvolution;
} // namespace llvm

namespace tram {
using namespace llvm;

/// An instruction that the IR can call as `tram.NAME`. That is `op.` and an operation's own name, or `as.` and the name
/// of a shipped operation that computes the same.
struct Callable {
  const char *Name;
  unsigned Opcode;
};

/// Registers that are wider than a word. Byte k of a value in memory is bits 8k and up of the register.
struct WideRegisters {
  unsigned Bits;
  /// What the address of a whole load or store must be a multiple of, or 0 if words must be moved one by one.
  unsigned Alignment;
};

/// What the machine's operations can do, by themselves or through an emulation.
struct Capabilities {
  bool BigEndian = false;
  /// The width of addresses, and of the only integer type that selection keeps.
  unsigned WordBits = 32;
  /// Whether floats stay floats until selection, because some operation takes them.
  bool Floats = false;
  /// Whether a load or a store adds two operands to get its address.
  bool IndexedAccess = false;
  /// Whether some operation shifts right, if only by one place.
  bool RightShifter = false;
  /// Whether rotations by a constant have expansions that beat two shifts.
  bool ConstantRotations = false;
  std::bitset<ISD::BUILTIN_OP_END> Nodes;
  std::bitset<ISD::SETCC_INVALID> FloatTests;
  /// Indexed by a width in bits.
  std::bitset<33> SignedLoads, UnsignedLoads, Stores, SignExtensions;
  /// In order of width.
  ArrayRef<WideRegisters> Wide;
  ArrayRef<Callable> Callables;

  bool shiftsQuickly() const { return Nodes[ISD::SHL] && Nodes[ISD::SRL]; }
  MVT word() const { return MVT::getIntegerVT(WordBits); }
  /// The width of the narrowest register that holds so many bits, or 0.
  unsigned registerBits(uint64_t Bits) const;
  /// The opcode of one of the `Callables`, or 0.
  unsigned callable(const Twine &Name) const;
};

/// Replaces one `Emulation` instruction by operations of the machine.
class Expander {
public:
  explicit Expander(MachineInstr &Emulation) : Emulation(Emulation) {}
  Register input(unsigned Index) const;
  Register constant(uint64_t Value);
  /// Gives the register of the first output; those of the others follow it.
  Register emit(unsigned Opcode, std::initializer_list<Register> Inputs);
  static Register output(Register First, unsigned Index) { return First.id() + Index; }
  void yield(Register Result);

private:
  MachineInstr &Emulation;
};

/// Selects what needs no pattern, and leaves the rest to the generated matcher.
class Selector : public SelectionDAGISel {
public:
  using SelectionDAGISel::SelectionDAGISel;
  void PreprocessISelDAG() override;
  void Select(SDNode *N) override;

private:
  virtual void match(SDNode *N) = 0;
};

// Tables.cpp: all that depends on the operation set.
const Capabilities &capabilities();
void initInstructions(MCInstrInfo &Info);
/// The caller owns it. Instantiating `unique_ptr` would double the time that Tables.cpp takes to compile.
Selector *createSelector(TargetMachine &TM);
void expand(unsigned Opcode, Expander &E);

class Lowering : public TargetLowering {
public:
  Lowering(const TargetMachine &TM, const TargetSubtargetInfo &STI);

  // Lowering.cpp
  SDValue LowerOperation(SDValue Op, SelectionDAG &DAG) const override;
  void ReplaceNodeResults(SDNode *, SmallVectorImpl<SDValue> &, SelectionDAG &) const override {}
  MachineBasicBlock *EmitInstrWithCustomInserter(MachineInstr &MI, MachineBasicBlock *MBB) const override;
  std::pair<unsigned, const TargetRegisterClass *> getRegForInlineAsmConstraint(const TargetRegisterInfo *, StringRef,
                                                                                MVT) const override;

  // Calls.cpp
  SDValue LowerFormalArguments(SDValue Chain, CallingConv::ID, bool Variadic, const SmallVectorImpl<ISD::InputArg> &Ins,
                               const SDLoc &DL, SelectionDAG &DAG, SmallVectorImpl<SDValue> &Values) const override;
  SDValue LowerCall(CallLoweringInfo &Call, SmallVectorImpl<SDValue> &Results) const override;
  SDValue LowerReturn(SDValue Chain, CallingConv::ID, bool, const SmallVectorImpl<ISD::OutputArg> &,
                      const SmallVectorImpl<SDValue> &Values, const SDLoc &DL, SelectionDAG &DAG) const override;
  SDValue callRoutine(const char *Name, SDValue Chain, ArrayRef<SDValue> Arguments, const SDLoc &DL,
                      SelectionDAG &DAG) const;

  MVT getRegisterTypeForCallingConv(LLVMContext &, CallingConv::ID, EVT VT) const override;
  unsigned getNumRegistersForCallingConv(LLVMContext &, CallingConv::ID, EVT VT) const override;
  unsigned getVectorTypeBreakdownForCallingConv(LLVMContext &, CallingConv::ID, EVT VT, EVT &Part, unsigned &Parts,
                                                MVT &Register) const override;

  // Wide.cpp
  LegalizeTypeAction getPreferredVectorAction(MVT VT) const override;
  bool allowsMisalignedMemoryAccesses(EVT VT, unsigned, Align, MachineMemOperand::Flags, unsigned *Fast) const override;
  bool canMergeStoresTo(unsigned, EVT VT, const MachineFunction &) const override { return !VT.isVector(); }
  bool isShuffleMaskLegal(ArrayRef<int>, EVT) const override { return false; }

  // What is cheap on a transport-triggered machine.
  bool isLegalAddressingMode(const DataLayout &, const AddrMode &Mode, Type *, unsigned, Instruction *) const override;
  EVT getSetCCResultType(const DataLayout &, LLVMContext &, EVT VT) const override {
    return VT.isVector() ? VT.changeVectorElementTypeToInteger() : Word;
  }
  bool isIntDivCheap(EVT VT, AttributeList) const override {
    return (VT == MVT::i32 || VT == Word) && Can.Nodes[ISD::UDIV] && !Can.Nodes[ISD::MULHU];
  }
  SDValue BuildSDIVPow2(SDNode *, const APInt &, SelectionDAG &, SmallVectorImpl<SDNode *> &) const override {
    return {};
  }
  SDValue BuildSREMPow2(SDNode *, const APInt &, SelectionDAG &, SmallVectorImpl<SDNode *> &) const override {
    return {};
  }
  bool shouldAvoidTransformToShift(EVT, unsigned Amount) const override { return !Can.shiftsQuickly() && Amount > 2; }
  bool shouldNormalizeToSelectSequence(LLVMContext &, EVT) const override { return false; }
  bool shouldFormOverflowOp(unsigned, EVT, bool) const override { return false; }
  bool isFPImmLegal(const APFloat &, EVT VT, bool) const override { return VT == MVT::f32; }
  bool isOffsetFoldingLegal(const GlobalAddressSDNode *) const override { return true; }
  bool isCheapToSpeculateCttz(Type *) const override { return true; }
  bool isCheapToSpeculateCtlz(Type *) const override { return true; }
  bool isTruncateFree(Type *From, Type *To) const override { return From->isIntegerTy(64) && To->isIntegerTy(32); }
  bool isTruncateFree(EVT From, EVT To) const override { return From == MVT::i64 && To == MVT::i32; }
  bool isZExtFree(SDValue Value, EVT) const override;
  bool isSExtCheaperThanZExt(EVT From, EVT) const override { return From == MVT::i32 && Can.SignExtensions[32]; }
  bool signExtendConstant(const ConstantInt *C) const override { return Can.WordBits == 64 && C->getBitWidth() == 32; }

private:
  void setIntegerActions();
  void setMemoryActions();
  void setFloatActions();
  void setWideActions(MVT VT);
  SDValue lowerWide(SDValue Op, SelectionDAG &DAG) const;
  bool passesInWords(LLVMContext &Context, CallingConv::ID Convention, EVT VT) const;
  SDValue lowerShift(SDValue Op, SelectionDAG &DAG) const;
  SDValue lowerMultiply(SDValue Op, SelectionDAG &DAG) const;
  SDValue lowerFloatTest(SDValue Op, SelectionDAG &DAG) const;
  SDValue lowerNarrowLoad(LoadSDNode *Load, SelectionDAG &DAG) const;
  SDValue lowerNarrowStore(StoreSDNode *Store, SelectionDAG &DAG) const;
  SDValue lowerVAStart(SDValue Op, SelectionDAG &DAG) const;
  SDValue callArithmetic(const char *Name, SDValue Op, SelectionDAG &DAG) const;

  const Capabilities &Can = capabilities();
  const MVT Word = Can.word();
};

struct FunctionState : MachineFunctionInfo {
  /// The argument that points to the extra arguments of a variadic function.
  unsigned ExtraArguments = 0;
  /// The local in which calls pack their extra arguments and the structures that they pass by value.
  std::optional<int> Outgoing;
};

StringRef dataLayout();
const TargetRegisterClass *wordClass();
/// The class of the registers of this width, which is a word's or that of some `WideRegisters`.
const TargetRegisterClass *registerClass(unsigned Bits);

// Operations.cpp
/// The convention of the calls that are instructions. Only they pass wide registers whole.
constexpr CallingConv::ID OperationConvention = CallingConv::MaxID;
/// Whether it calls one of the `Callables`, and so is no call in the end.
bool isOperationCall(const Instruction &I);
/// The type in which an operation gets a number or a vector, or null if no register holds it.
Type *registerType(Type *T);
/// To and from that type, with the first lane in the lowest bits.
Value *toRegister(IRBuilderBase &Build, Value *V);
Value *fromRegister(IRBuilderBase &Build, Value *Register, Type *T);
/// Calls the machine's operations for the types that selection does not keep.
void callOperations(Function &F);
/// Retypes what only carries a wide register's bits around, so that they stay in the register.
void holdInRegisters(Function &F);
/// The last pass on the IR, which does those two.
FunctionPass *createOperationCalls();

MachineFunctionPass *createPrinter(raw_ostream &Out);
/// Any text as one word of a listing: other bytes than the plainest become \XX.
std::string word(StringRef Text);
/// Has the listing end with this line.
void addNote(Module &M, const Twine &Line);
void registerProgramPasses(PassBuilder &Builder);
void registerVectorPasses(PassBuilder &Builder);
TargetTransformInfo costsFor(const TargetMachine &TM, const Function &F);
void specialiseFormatters(Module &M);
/// Whether the literal format of a `printf` prints an extra argument as a number, and so never follows it.
bool isPrintedAsNumber(const CallBase &Call, unsigned Index);
// These say whether they changed the module.
bool resolveSpaces(Module &M);
bool profile(Module &M);
bool keepSteps(Module &M);
bool inlineRecursion(Module &M);
PreservedAnalyses resolveVirtualCalls(Module &M, ModuleAnalysisManager &Analyses);

/// How many copies of a loop its branches would gain from, or 0. The back end copies only loops without any.
unsigned copiesForBranches(Loop &L, ScalarEvolution &SE);
void describeLoops(LoopInfo &Loops, ScalarEvolution &SE);
/// The words that the listing gives the header of a loop with this metadata, each after a space.
std::string loopHints(MDNode *Properties);
void defineStartAndEnd(Module &M);
/// Keeps the variables that have a place of their own as they are written.
void placeVariables(Module &M);
bool noteConstantAddresses(Module &M);
FunctionPass *createPreparation();
/// The stack is aligned to 8 bytes. A local that wants more is found within a larger one.
void alignByHand(AllocaInst &Local);
/// So is the copy of a structure that a caller makes. A parameter that wants more is copied again, into such a local.
void alignParameters(Function &F);
/// Gives an `asm` the effects of its operation, whether or not it says `volatile` and "memory".
void declareEffects(CallBase &Call);
/// Gives the vector and 64-bit operands of an `asm` that names an operation the types of their registers.
void castOperands(CallBase &Call);
void normaliseAssembly(CallBase &Call);

/// Ends the tool with a fault of the program, in the form that tram's compiler reads. `Place` may be null.
[[noreturn]] void refuse(const Instruction *Place, StringRef Code, const Twine &Cause, const Twine &Remedy);

} // namespace tram

#endif

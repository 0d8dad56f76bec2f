// What the parts of an instruction table's plugin share. This header is precompiled.
//
// The fixed files know no instruction and no register. TableGen's tables tell LLVM of those, and a `Description` tells
// the fixed files which of them copy, spill, jump and so on. Tables.cpp, which holds both, is all that a changed row
// compiles again.
//
// Registers that rows name outright, such as flags, never hold a value from one instruction to the next: a row that sets
// one and the row that reads it are one pseudo-instruction until they are printed. So any code may be put anywhere.
#ifndef TRAM_TABLE_H
#define TRAM_TABLE_H

#include "Tram.h"
#include "llvm/CodeGen/CallingConvLower.h"
#include "llvm/CodeGen/MachineConstantPool.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineJumpTableInfo.h"
#include "llvm/CodeGen/RegisterScavenging.h"
#include "llvm/CodeGen/SelectionDAGTargetInfo.h"
#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/CodeGen/TargetSchedule.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/Support/Debug.h"
#include "llvm/TargetParser/SubtargetFeature.h"

namespace llvm::TableISD {
/// `HIGH` makes a symbol's address but for its last piece, which `LOW` joins to it.
enum NodeType : unsigned { CALL = ISD::BUILTIN_OP_END, TAIL_CALL, RETURN, HIGH, LOW };
} // namespace llvm::TableISD

namespace tram::table {

/// The multiples of `Step` from `Min` to `Max`.
struct Range {
  int64_t Min = 0, Max = 0, Step = 1;
  bool holds(int64_t Value) const { return Min <= Value && Value <= Max && Value % Step == 0; }
};

/// The part of a constant or an address that one instruction carries.
struct Piece {
  int64_t Addend;
  unsigned Shift, Bits;
  bool IsSigned;
  /// What stands round a symbol in assembly.
  const char *Before, *After;

  int64_t of(int64_t Value) const;
};

/// An operand of a step.
struct Term {
  enum { Given, Temporary, Register, Number, PieceOfGiven } Kind;
  /// For a piece, its place in `Description::Pieces`. It is a piece of the last operand that is given.
  int64_t Value;
};

/// An instruction with its operands, outputs first.
struct Step {
  unsigned Opcode;
  std::vector<Term> Terms;
};

/// Instructions in terms of some given operands, of which any result is the first.
using Recipe = std::vector<Step>;

/// What the fixed files know of an instruction beyond its `MCInstrDesc`.
struct Form {
  /// What a pseudo-instruction becomes: after selection if it has a custom inserter, and otherwise as it is printed.
  Recipe Steps;
  /// Of an access to memory: the operands with the base and the offset of its address.
  int Base = -1, Offset = -1;
  /// The offsets of an access, or the distances of a branch.
  Range Reach;
  /// Whether the offset can be the last piece of an address.
  bool TakesLow = false;
  /// The branch with the same operands that is taken when this one is not.
  unsigned Opposite = 0;
  /// Of a pseudo-instruction that chooses: the branch, on its operands from the fourth on, that chooses the first value.
  unsigned Test = 0;
  unsigned DelaySlots = 0;
  /// Whether what it does depends on its address.
  bool IsAnchored = false;
};

/// Registers that hold values.
struct File {
  const TargetRegisterClass *Class;
  /// Given the destination and the source.
  Recipe Copy;
  /// One step each, given the register, a base and an offset.
  Recipe Load, Store;
};

/// The type `i32`, `f32` or `f64`, and what can be selected for it.
struct Kind {
  /// Null if values of the type are kept in words, and routines compute on them.
  const TargetRegisterClass *Class = nullptr;
  /// A conversion counts for its float type, or the wider one.
  std::bitset<ISD::BUILTIN_OP_END> Nodes;
  /// Shifts and rotations that can be selected only if their count is a constant.
  std::bitset<ISD::BUILTIN_OP_END> ByConstant;
  std::bitset<ISD::SETCC_INVALID> Tests;
};

/// The assembly that an `asm` statement stands for when its text is a name.
struct Statement {
  const char *Name, *Text, *Constraints;
};

/// A number with a name.
struct Named {
  int64_t Value;
  const char *Name;
};

struct Description {
  bool BigEndian = false;
  const char *Comment;
  unsigned StackAlignment, CodeAlignment, LongestInstruction;
  /// The bytes that a caller leaves free below the arguments on the stack.
  unsigned ArgumentArea;

  /// The words come first.
  std::vector<File> Files;
  Kind Word, Single, Double;
  /// Indexed by a width in bits.
  std::bitset<33> SignedLoads, UnsignedLoads, Stores, SignExtensions;
  bool HasIndexedAccess = false, HasFastHighProduct = false, HasRightShifter = false;
  Range CompareImmediates;

  MCPhysReg StackPointer, FramePointer, Link, Zero = 0;
  /// For far addresses: a register that no call preserves or passes a value in, if there is one.
  MCPhysReg Scratch = 0;
  /// The registers that may be allocated.
  std::vector<MCPhysReg> Free;
  /// The words that pass arguments, in order.
  std::vector<MCPhysReg> Arguments;
  CCAssignFn *AssignArgument, *AssignResult;
  const MCPhysReg *CalleeSaved;
  const uint32_t *PreservedByCalls, *NonePreserved;

  unsigned CallStart, CallEnd, FrameAddress, Jump, IndirectJump;
  /// Whether a call, and a jump, can name a function.
  bool HasDirectCalls = false, HasDirectTailCalls = false;
  /// Whether some register can hold the target of a tail call while the frame is taken down.
  bool HasIndirectTailCalls = false;
  /// Empty unless there are delay slots to fill.
  Recipe Nothing;
  /// Given the sum and two registers; and given the sum, a register and one of `AddImmediates`.
  Recipe Add, AddImmediate;
  Range AddImmediates{1, 0};
  /// Given a register and a constant in the range. The last way takes any constant or symbol.
  std::vector<std::pair<Range, Recipe>> Constants;
  /// Those of the last way, in order.
  std::vector<Piece> Pieces;

  std::vector<Form> Forms;
  /// For each kind of operand that is written as a word, the words by value.
  std::vector<std::vector<Named>> Names;
  /// What assembly does not take for a symbol unless it is quoted, in lower case and in order.
  std::vector<const char *> ReservedWords;
  std::vector<Statement> Statements;
  /// The system's numbers by name, such as those of its calls.
  std::vector<Named> Numbers;

  const Kind &kind(EVT VT) const { return VT == MVT::f32 ? Single : VT == MVT::f64 ? Double : Word; }
  const File &fileOf(MCRegister Register) const;
  const Form &wordLoad() const { return Forms[Files[0].Load[0].Opcode]; }
  bool shiftsQuickly() const { return Word.Nodes[ISD::SHL] && Word.Nodes[ISD::SRL]; }
};

struct FunctionState : MachineFunctionInfo {
  /// The frame object at which the extra arguments of a variadic function start.
  int ExtraArguments = 0;
  /// Whether `Description::Scratch` is kept free, because jumps or spills may need it when no other is.
  bool KeepsScratch = false;
};

/// Inserts instructions at one place. Recipes.cpp
class Writer {
public:
  Writer(MachineBasicBlock &Block, MachineBasicBlock::iterator Place, DebugLoc DL = {})
      : Block(Block), Place(Place), DL(std::move(DL)) {}
  explicit Writer(MachineInstr &Before) : Writer(*Before.getParent(), Before, Before.getDebugLoc()) {}

  /// Gives the last instruction. Once registers are allocated, the result also holds each temporary value.
  MachineInstr *follow(const Recipe &Steps, ArrayRef<MachineOperand> Given);
  void copy(Register To, Register From);
  /// Makes a number, or the address of a block.
  void constant(Register To, const MachineOperand &Value);
  void add(Register To, Register From, int64_t Amount);
  /// A register for a moment, after allocation.
  Register scratch() const;

private:
  MachineBasicBlock &Block;
  MachineBasicBlock::iterator Place;
  DebugLoc DL;
};

inline MachineOperand operand(Register Named) { return MachineOperand::CreateReg(Named, /*isDef=*/false); }
inline MachineOperand number(int64_t Value) { return MachineOperand::CreateImm(Value); }

/// Appends a conditional branch. `Operands` are all but the target. Instructions.cpp
MachineInstr &appendBranch(MachineBasicBlock &Block, unsigned Opcode, ArrayRef<MachineOperand> Operands,
                           MachineBasicBlock *Target, const DebugLoc &DL);
/// Expands the last pseudo-instructions and fills delay slots. No pass understands the function after that.
void finish(MachineFunction &MF);

// Frames.cpp
class Frames : public TargetFrameLowering {
public:
  Frames();
  void emitPrologue(MachineFunction &MF, MachineBasicBlock &Block) const override;
  void emitEpilogue(MachineFunction &MF, MachineBasicBlock &Block) const override;
  bool hasFPImpl(const MachineFunction &MF) const override;
  bool hasReservedCallFrame(const MachineFunction &MF) const override;
  bool enableShrinkWrapping(const MachineFunction &MF) const override;
  bool allocateScavengingFrameIndexesNearIncomingSP(const MachineFunction &MF) const override;
  void determineCalleeSaves(MachineFunction &MF, BitVector &Saved, RegScavenger *Scavenger) const override;
  void processFunctionBeforeFrameFinalized(MachineFunction &MF, RegScavenger *Scavenger) const override;
  StackOffset getFrameIndexReference(const MachineFunction &MF, int Index, Register &Base) const override;
  MachineBasicBlock::iterator eliminateCallFramePseudoInstr(MachineFunction &MF, MachineBasicBlock &Block,
                                                            MachineBasicBlock::iterator Marker) const override;
};
BitVector reservedRegisters(const MachineFunction &MF);
/// Says whether it has removed the instruction.
bool replaceFrameIndex(MachineInstr &MI, unsigned Operand);

class Lowering : public TargetLowering {
public:
  Lowering(const TargetMachine &TM, const TargetSubtargetInfo &STI);

  // Lowering.cpp
  SDValue LowerOperation(SDValue Op, SelectionDAG &DAG) const override;
  void ReplaceNodeResults(SDNode *, SmallVectorImpl<SDValue> &, SelectionDAG &) const override {}
  SDValue PerformDAGCombine(SDNode *N, DAGCombinerInfo &Info) const override;
  void finalizeLowering(MachineFunction &MF) const override;
  ConstraintType getConstraintType(StringRef Constraint) const override;
  std::pair<unsigned, const TargetRegisterClass *>
  getRegForInlineAsmConstraint(const TargetRegisterInfo *TRI, StringRef Constraint, MVT VT) const override;
  bool isLegalAddressingMode(const DataLayout &, const AddrMode &Mode, Type *, unsigned, Instruction *) const override;
  bool isZExtFree(SDValue Value, EVT) const override;
  bool isMulAddWithConstProfitable(SDValue Sum, SDValue Factor) const override;
  bool isDesirableToCommuteWithShift(const SDNode *Shift, CombineLevel Level) const override;

  // Selector.cpp
  MachineBasicBlock *EmitInstrWithCustomInserter(MachineInstr &MI, MachineBasicBlock *Block) const override;

  // Calls.cpp
  SDValue LowerFormalArguments(SDValue Chain, CallingConv::ID Convention, bool Variadic,
                               const SmallVectorImpl<ISD::InputArg> &Ins, const SDLoc &DL, SelectionDAG &DAG,
                               SmallVectorImpl<SDValue> &Values) const override;
  SDValue LowerCall(CallLoweringInfo &Call, SmallVectorImpl<SDValue> &Results) const override;
  bool CanLowerReturn(CallingConv::ID Convention, MachineFunction &MF, bool Variadic,
                      const SmallVectorImpl<ISD::OutputArg> &Outs, LLVMContext &Context, const Type *) const override;
  SDValue LowerReturn(SDValue Chain, CallingConv::ID Convention, bool Variadic,
                      const SmallVectorImpl<ISD::OutputArg> &Outs, const SmallVectorImpl<SDValue> &Values,
                      const SDLoc &DL, SelectionDAG &DAG) const override;
  bool mayBeEmittedAsTailCall(const CallInst *Call) const override { return Call->isTailCall(); }

  EVT getSetCCResultType(const DataLayout &, LLVMContext &, EVT VT) const override {
    return VT.isVector() ? VT.changeVectorElementTypeToInteger() : MVT::i32;
  }
  bool isLegalAddImmediate(int64_t Value) const override { return Has.AddImmediates.holds(Value); }
  bool isLegalICmpImmediate(int64_t Value) const override { return Has.CompareImmediates.holds(Value); }
  bool isIntDivCheap(EVT VT, AttributeList) const override {
    return VT == MVT::i32 && Has.Word.Nodes[ISD::UDIV] && !Has.HasFastHighProduct;
  }
  SDValue BuildSDIVPow2(SDNode *, const APInt &, SelectionDAG &, SmallVectorImpl<SDNode *> &) const override {
    return {};
  }
  SDValue BuildSREMPow2(SDNode *, const APInt &, SelectionDAG &, SmallVectorImpl<SDNode *> &) const override {
    return {};
  }
  bool decomposeMulByConstant(LLVMContext &, EVT VT, SDValue) const override {
    return VT.isScalarInteger() && !Has.Word.Nodes[ISD::MUL];
  }
  bool shouldAvoidTransformToShift(EVT, unsigned Amount) const override { return !Has.shiftsQuickly() && Amount > 2; }
  bool shouldFormOverflowOp(unsigned, EVT, bool) const override { return false; }
  bool shouldConvertConstantLoadToIntImm(const APInt &, Type *T) const override { return T->isIntegerTy(); }
  bool isOffsetFoldingLegal(const GlobalAddressSDNode *) const override { return false; }
  bool isTruncateFree(Type *From, Type *To) const override { return From->isIntegerTy(64) && To->isIntegerTy(32); }
  bool isTruncateFree(EVT From, EVT To) const override { return From == MVT::i64 && To == MVT::i32; }

private:
  void setIntegerActions();
  void setFloatActions(MVT VT);
  SDValue lowerAddress(SDValue Op, SelectionDAG &DAG) const;
  SDValue lowerShift(SDValue Op, SelectionDAG &DAG) const;
  SDValue lowerConversion(SDValue Op, SelectionDAG &DAG) const;

  const Description &Has;
};

/// Selects what needs no pattern, and leaves the rest to the generated matcher. Selector.cpp
class Selector : public SelectionDAGISel {
public:
  using SelectionDAGISel::SelectionDAGISel;
  void Select(SDNode *N) override;

protected:
  template <int64_t Min, int64_t Max, int64_t Step, bool TakesLow>
  bool selectOffset(SDValue Address, SDValue &Base, SDValue &Offset) {
    return selectOffset(Address, {Min, Max, Step}, TakesLow, Base, Offset);
  }
  bool selectIndexed(SDValue Address, SDValue &Base, SDValue &Index);

private:
  bool selectOffset(SDValue Address, Range Offsets, bool TakesLow, SDValue &Base, SDValue &Offset);
  virtual void match(SDNode *N) = 0;
};

/// Prints operands for the generated writer. Printer.cpp
class Printer : public MCInstPrinter {
public:
  using MCInstPrinter::MCInstPrinter;

protected:
  void printOperand(const MCInst *MI, unsigned Index, raw_ostream &Out);
  void printOperand(const MCInst *MI, uint64_t, unsigned Index, raw_ostream &Out) { printOperand(MI, Index, Out); }
  template <unsigned Kind> void printName(const MCInst *MI, unsigned Index, raw_ostream &Out) {
    printName(Kind, MI->getOperand(Index).getImm(), Out);
  }

private:
  void printName(unsigned Kind, int64_t Value, raw_ostream &Out);
};

/// The parts of a subtarget that derive from no generated class. Target.cpp
struct Parts {
  Parts(const TargetMachine &TM, const TargetSubtargetInfo &STI);
  ~Parts();
  std::unique_ptr<TargetInstrInfo> Instructions;
  Frames Frame;
  Lowering Lower;
  SelectionDAGTargetInfo Nodes;
};

TargetInstrInfo *createInstructions(const TargetRegisterInfo &Registers);
void chooseRoutines(LibcallLoweringInfo &Info);
void registerPrinter(Target &T);
void registerIterationPass(PassBuilder &Builder);
FunctionPass *createPreparation();
TargetTransformInfo costsFor(const TargetMachine &TM, const Function &F);

// Tables.cpp: all that depends on the table. The caller owns what is created.
const Description &description();
void initInstructions(MCInstrInfo &Info);
void initRegisters(MCRegisterInfo &Info);
const char *registerName(MCRegister Register);
MCSubtargetInfo *createProcessor(const Triple &TT);
TargetSubtargetInfo *createSubtarget(const TargetMachine &TM);
Selector *createSelector(TargetMachine &TM);
MCInstPrinter *createPrinter(const MCAsmInfo &Syntax, const MCInstrInfo &Instructions, const MCRegisterInfo &Registers);

} // namespace tram::table

#endif

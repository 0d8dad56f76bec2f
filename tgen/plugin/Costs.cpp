// What LLVM's optimiser is told about the machine.
//
// The vectorisers learn how wide the registers are, and what loads, stores and moves of single lanes cost. They are
// told that arithmetic on lanes is cheap, because its true cost shows only in whole expressions: a product that no
// operation gives may be part of a dot product. tram-lanes finds that cost, and takes back what does not pay.
#include "Vectorise.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/CodeGen/BasicTTIImpl.h"

namespace tram {
namespace {

cl::opt<unsigned> FullUnroll("tram-full-unroll", cl::init(150), cl::desc("Size up to which a loop is unrolled away"));

/// The optimiser's cost model.
class Costs final : public BasicTTIImplBase<Costs> {
  using Base = BasicTTIImplBase<Costs>;
  using TTI = TargetTransformInfo;

public:
  Costs(const TargetMachine &TM, const Function &F)
      : BasicTTIImplBase(&TM, F.getDataLayout()), STI(TM.getSubtargetImpl(F)) {}
  const TargetSubtargetInfo *getST() const { return STI; }
  const TargetLowering *getTLI() const { return STI->getTargetLowering(); }

  unsigned getNumberOfRegisters(unsigned Class) const override { return Class == 0 || vectorBits() ? 32 : 0; }
  bool hasDivRemOp(Type *, bool) const override { return false; }

  // Every operation costs moves, so fewer operations come before fewer registers.
  bool isLSRCostLess(const TTI::LSRCost &A, const TTI::LSRCost &B) const override {
    auto Rank = [](const TTI::LSRCost &C) {
      return std::tie(C.Insns, C.NumRegs, C.AddRecCost, C.NumIVMuls, C.NumBaseAdds, C.ScaleCost, C.ImmCost, C.SetupCost);
    };
    return Rank(A) < Rank(B);
  }

  // LLVM unrolls mainly where a loop goes away or a pragma asks. tram's back end tries the rest by scheduling it.
  // Copies of a call gain nothing, and copies of a loop little, unless they make its stride a constant.
  void getUnrollingPreferences(Loop *L, ScalarEvolution &SE, TTI::UnrollingPreferences &Preferences,
                               OptimizationRemarkEmitter *) const override {
    Preferences.UpperBound = true;
    if (vectorBits() && any_of(L->getLoopsInPreorder(), [&](Loop *Level) { return awaitsVectors(*Level, SE); })) {
      Preferences.MaxCount = Preferences.FullUnrollMaxCount = 1;
      Preferences.Threshold = 0;
      return;
    }
    for (BasicBlock *Block : L->blocks())
      if (any_of(*Block, [&](Instruction &I) { return becomesCall(I); })) {
        Preferences.MaxCount = Preferences.FullUnrollMaxCount = 1;
        break;
      }
    if (unsigned Copies = copiesForBranches(*L, SE)) {
      Preferences.Partial = Preferences.Runtime = true;
      Preferences.PartialThreshold = FullUnroll / 3;
      Preferences.MaxCount = Preferences.DefaultUnrollRuntimeCount = Copies;
    }
    if (Preferences.FullUnrollMaxCount == 1)
      return;
    if (!L->isInnermost()) {
      Preferences.Threshold = variesInnerStride(L, SE) ? FullUnroll : FullUnroll / 8;
      return;
    }
    // Copies of a loop of vectors gain where they let the loop round it overlap its iterations.
    if (unsigned Accesses = count_if(accessesOf(*L), [](Instruction *I) { return hasLanes(getLoadStoreType(I)); }))
      Preferences.FullUnrollMaxCount = std::max(1u, (L->getParentLoop() ? MostVectorAccesses : FewVectorAccesses) / Accesses);
    // The back end does as well with a long loop, unless its going away lets accesses go too.
    bool Gains = SE.getSmallConstantTripCount(L) <= ShortLoop || hasFixedAccess(L, SE);
    Preferences.Threshold = Gains ? FullUnroll : FullUnroll / 4;
    Preferences.MaxPercentThresholdBoost = 200;
  }

  TypeSize getRegisterBitWidth(TTI::RegisterKind Kind) const override {
    return Kind == TTI::RGK_FixedWidthVector && vectorBits() ? TypeSize::getFixed(vectorBits()) : Base::getRegisterBitWidth(Kind);
  }
  unsigned getMinVectorRegisterBitWidth() const override { return vectorBits() ? vectorBits() : Base::getMinVectorRegisterBitWidth(); }
  bool shouldMaximizeVectorBandwidth(TTI::RegisterKind) const override { return vectorBits(); }
  bool enableInterleavedAccessVectorization() const override { return vectorBits(); }
  // A call passes a vector as words, so one that is passed by its address is to stay so.
  bool areTypesABICompatible(const Function *Caller, const Function *Callee, ArrayRef<Type *> Types) const override {
    return none_of(Types, hasLanes) && Base::areTypesABICompatible(Caller, Callee, Types);
  }
  bool preferEpilogueVectorization() const override { return false; }
  unsigned getNumberOfParts(Type *T) const override { return hasLanes(T) ? registersFor(T) : Base::getNumberOfParts(T); }
  // Most values will be narrower than C has them, and the back end spills better than a narrower loop would run.
  unsigned getRegUsageForType(Type *T) const override { return hasLanes(T) ? 0 : Base::getRegUsageForType(T); }

  InstructionCost getMemoryOpCost(unsigned Opcode, Type *T, Align Alignment, unsigned Space, TTI::TargetCostKind Kind,
                                  TTI::OperandValueInfo Info = {}, const Instruction *I = nullptr) const override {
    return hasLanes(T) ? accessCost(T, Space) : Base::getMemoryOpCost(Opcode, T, Alignment, Space, Kind, Info, I);
  }
  InstructionCost getInterleavedMemoryOpCost(unsigned, Type *T, unsigned Factor, ArrayRef<unsigned>, Align, unsigned Space,
                                             TTI::TargetCostKind, bool Masked = false, bool HasGaps = false) const override {
    auto *Member = FixedVectorType::get(T->getScalarType(), cast<FixedVectorType>(T)->getNumElements() / Factor);
    return Masked || HasGaps ? InstructionCost::getInvalid() : accessCost(Member, Space) * Factor * Factor;
  }
  using Base::getVectorInstrCost;
  InstructionCost getVectorInstrCost(unsigned Opcode, Type *T, TTI::TargetCostKind Kind, unsigned Index, const Value *Vector,
                                     const Value *Scalar) const override {
    return hasLanes(T) ? LaneMove : Base::getVectorInstrCost(Opcode, T, Kind, Index, Vector, Scalar);
  }
  InstructionCost getArithmeticInstrCost(unsigned Opcode, Type *T, TTI::TargetCostKind Kind, TTI::OperandValueInfo First = {},
                                         TTI::OperandValueInfo Second = {}, ArrayRef<const Value *> Operands = {},
                                         const Instruction *I = nullptr) const override {
    return hasLanes(T) ? 1 : Base::getArithmeticInstrCost(Opcode, T, Kind, First, Second, Operands, I);
  }
  InstructionCost getCastInstrCost(unsigned Opcode, Type *To, Type *From, TTI::CastContextHint Context, TTI::TargetCostKind Kind,
                                   const Instruction *I = nullptr) const override {
    return hasLanes(To) && hasLanes(From) ? Opcode != Instruction::BitCast : Base::getCastInstrCost(Opcode, To, From, Context, Kind, I);
  }
  InstructionCost getCmpSelInstrCost(unsigned Opcode, Type *T, Type *Condition, CmpInst::Predicate Predicate,
                                     TTI::TargetCostKind Kind, TTI::OperandValueInfo First = {},
                                     TTI::OperandValueInfo Second = {}, const Instruction *I = nullptr) const override {
    return hasLanes(T) ? 1 : Base::getCmpSelInstrCost(Opcode, T, Condition, Predicate, Kind, First, Second, I);
  }
  InstructionCost getIntrinsicInstrCost(const IntrinsicCostAttributes &Call, TTI::TargetCostKind Kind) const override {
    bool IsCheap = hasLanes(Call.getReturnType()) && isTriviallyVectorizable(Call.getID());
    return IsCheap ? 1 : Base::getIntrinsicInstrCost(Call, Kind);
  }
  InstructionCost getShuffleCost(TTI::ShuffleKind Shuffle, VectorType *To, VectorType *From, ArrayRef<int> Mask,
                                 TTI::TargetCostKind Kind, int Index, VectorType *Part, ArrayRef<const Value *> Operands = {},
                                 const Instruction *I = nullptr) const override {
    return hasLanes(To) ? registersFor(To) : Base::getShuffleCost(Shuffle, To, From, Mask, Kind, Index, Part, Operands, I);
  }
  InstructionCost getArithmeticReductionCost(unsigned Opcode, VectorType *T, std::optional<FastMathFlags> Flags,
                                             TTI::TargetCostKind Kind) const override {
    return hasLanes(T) && T->isIntOrIntVectorTy() ? LaneMove : Base::getArithmeticReductionCost(Opcode, T, Flags, Kind);
  }
  InstructionCost getMinMaxReductionCost(Intrinsic::ID ID, VectorType *T, FastMathFlags Flags, TTI::TargetCostKind Kind) const override {
    return hasLanes(T) && T->isIntOrIntVectorTy() ? 2 * LaneMove : Base::getMinMaxReductionCost(ID, T, Flags, Kind);
  }

private:
  static constexpr unsigned ShortLoop = 32, FewVectorAccesses = 12, MostVectorAccesses = 64, LaneMove = 2;

  static bool hasLanes(Type *T) { return vectorBits() && isa<FixedVectorType>(T) && !T->isPtrOrPtrVectorTy(); }
  static unsigned registersFor(Type *T) { return divideCeil(T->getPrimitiveSizeInBits().getFixedValue(), vectorBits()); }

  /// Only whole registers of address space 0 are loaded and stored at once.
  static unsigned accessCost(Type *T, unsigned Space) {
    bool IsWhole = Space == 0 && T->getPrimitiveSizeInBits().getFixedValue() % vectorBits() == 0;
    return IsWhole ? registersFor(T) : cast<FixedVectorType>(T)->getNumElements() * (1 + LaneMove);
  }

  /// One to a local array, which may become values, or a load of the same elements in each run, as of coefficients.
  static bool hasFixedAccess(Loop *L, ScalarEvolution &SE) {
    auto IsFixed = [&](Instruction &I) {
      Value *Pointer = getLoadStorePointerOperand(&I);
      auto *Address = Pointer ? dyn_cast<SCEVAddRecExpr>(SE.getSCEV(Pointer)) : nullptr;
      return Address && (isa<AllocaInst>(getUnderlyingObject(Pointer)) ||
                         (isa<LoadInst>(I) && SE.isLoopInvariant(Address->getStart(), L->getParentLoop())));
    };
    return any_of(L->blocks(), [&](BasicBlock *Block) { return any_of(*Block, IsFixed); });
  }

  static bool variesInnerStride(Loop *Outer, ScalarEvolution &SE) {
    auto Loops = Outer->getLoopsInPreorder();
    for (Loop *Inner : drop_begin(Loops))
      for (PHINode &Phi : Inner->getHeader()->phis())
        if (auto *Counter = SE.isSCEVable(Phi.getType()) ? dyn_cast<SCEVAddRecExpr>(SE.getSCEV(&Phi)) : nullptr)
          if (Counter->isAffine() && !SE.isLoopInvariant(Counter->getStepRecurrence(SE), Outer))
            return true;
    return false;
  }

  bool becomesCall(Instruction &I) const {
    if (auto *Call = dyn_cast<CallBase>(&I))
      return !Call->isInlineAsm() && !isa<IntrinsicInst>(Call) && !isOperationCall(I);
    if (!isa<BinaryOperator>(I))
      return false;
    int Node = getTLI()->InstructionOpcodeToISD(I.getOpcode());
    bool Missing = !capabilities().Nodes[Node];
    // Numbers.cpp calls the operations on the types that have no nodes.
    StringRef Letter = I.getType()->isHalfTy() ? "H" : I.getType()->isDoubleTy() ? "D" : "F";
    if (I.getType()->isFloatingPointTy() && capabilities().callable("as." + StringRef(I.getOpcodeName() + 1).upper() + Letter))
      return false;
    if (I.getType()->isFPOrFPVectorTy())
      return Missing || I.getType()->isDoubleTy();
    return (I.isIntDivRem() || I.isShift() || Node == ISD::MUL) && Missing && !isa<Constant>(I.getOperand(1));
  }

  const TargetSubtargetInfo *STI;
};

} // namespace

TargetTransformInfo costsFor(const TargetMachine &TM, const Function &F) {
  return TargetTransformInfo(std::make_unique<Costs>(TM, F));
}

} // namespace tram

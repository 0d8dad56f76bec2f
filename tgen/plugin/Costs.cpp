// What LLVM's optimiser is told about the machine.
#include "Tram.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/CodeGen/BasicTTIImpl.h"

namespace tram {
namespace {

cl::opt<unsigned> FullUnroll("tram-full-unroll", cl::init(150), cl::desc("Size up to which a loop is unrolled away"));

/// The optimiser's cost model.
class Costs final : public BasicTTIImplBase<Costs> {
  using TTI = TargetTransformInfo;

public:
  Costs(const TargetMachine &TM, const Function &F)
      : BasicTTIImplBase(&TM, F.getDataLayout()), STI(TM.getSubtargetImpl(F)) {}
  const TargetSubtargetInfo *getST() const { return STI; }
  const TargetLowering *getTLI() const { return STI->getTargetLowering(); }

  unsigned getNumberOfRegisters(unsigned Class) const override { return Class == 0 ? 32 : 0; }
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
    // The back end does as well with a long loop, unless its going away lets accesses go too.
    bool Gains = SE.getSmallConstantTripCount(L) <= ShortLoop || hasFixedAccess(L, SE);
    Preferences.Threshold = Gains ? FullUnroll : FullUnroll / 4;
    Preferences.MaxPercentThresholdBoost = 200;
  }

private:
  static constexpr unsigned ShortLoop = 32;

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
      return !Call->isInlineAsm() && !isa<IntrinsicInst>(Call);
    if (!isa<BinaryOperator>(I))
      return false;
    int Node = getTLI()->InstructionOpcodeToISD(I.getOpcode());
    bool Missing = !capabilities().Nodes[Node];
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

// What LLVM's optimiser is told about a processor that starts one instruction at a time.
#include "Table.h"
#include "llvm/CodeGen/BasicTTIImpl.h"

namespace tram::table {
namespace {

cl::opt<unsigned> FullUnroll("tram-full-unroll", cl::init(150), cl::desc("Size up to which a loop is unrolled away"));

class Costs final : public BasicTTIImplBase<Costs> {
  using TTI = TargetTransformInfo;

public:
  Costs(const TargetMachine &TM, const Function &F)
      : BasicTTIImplBase(&TM, F.getDataLayout()), STI(TM.getSubtargetImpl(F)) {}
  const TargetSubtargetInfo *getST() const { return STI; }
  const TargetLowering *getTLI() const { return STI->getTargetLowering(); }

  unsigned getNumberOfRegisters(unsigned Class) const override {
    const Description &Has = description();
    return Class ? 0 : count_if(Has.Free, [&](MCPhysReg Each) { return Has.Word.Class->contains(Each); });
  }
  bool hasDivRemOp(Type *, bool) const override { return false; }
  bool shouldDropLSRSolutionIfLessProfitable() const override { return true; }
  TTI::PopcntSupportKind getPopcntSupport(unsigned) const override {
    return description().Word.Nodes[ISD::CTPOP] ? TTI::PSK_FastHardware : TTI::PSK_Software;
  }

  /// An `asm` that only hides a value must not keep its loop from being unrolled.
  InstructionCost getInstructionCost(const User *U, ArrayRef<const Value *> Operands,
                                     TTI::TargetCostKind Kind) const override {
    auto *Call = dyn_cast<CallInst>(U);
    auto *Asm = Call ? dyn_cast<InlineAsm>(Call->getCalledOperand()) : nullptr;
    if (Asm && Asm->getAsmString().empty() && !Asm->hasSideEffects())
      return TTI::TCC_Free;
    return BasicTTIImplBase::getInstructionCost(U, Operands, Kind);
  }

  bool isLSRCostLess(const TTI::LSRCost &A, const TTI::LSRCost &B) const override {
    // A sum of bases needs a register too.
    auto Rank = [](const TTI::LSRCost &C) {
      return std::tuple(C.Insns, C.NumRegs + (C.NumBaseAdds != 0), C.AddRecCost, C.NumIVMuls, C.NumBaseAdds, C.ScaleCost,
                        C.ImmCost, C.SetupCost);
    };
    return Rank(A) < Rank(B);
  }

  void getUnrollingPreferences(Loop *, ScalarEvolution &, TTI::UnrollingPreferences &Preferences,
                               OptimizationRemarkEmitter *) const override {
    Preferences.Threshold = FullUnroll;
  }

private:
  const TargetSubtargetInfo *STI;
};

} // namespace

TargetTransformInfo costsFor(const TargetMachine &TM, const Function &F) {
  return TargetTransformInfo(std::make_unique<Costs>(TM, F));
}

} // namespace tram::table

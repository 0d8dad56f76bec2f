// Registers the target with LLVM and lists llc's passes. It also answers for the table what the passes for `opt`, which
// every plugin shares, ask of a machine.
#include "Table.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/CodeGen/CodeGenTargetMachineImpl.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetLoweringObjectFileImpl.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Transforms/Scalar.h"

namespace tram {

const Capabilities &capabilities() {
  static const Capabilities Described = [] {
    const table::Description &Has = table::description();
    Capabilities Can;
    Can.BigEndian = Has.BigEndian;
    Can.Nodes = Has.Word.Nodes;
    Can.RightShifter = Has.HasRightShifter;
    return Can;
  }();
  return Described;
}

const TargetRegisterClass *registerClass(unsigned) { return table::description().Word.Class; }

/// Types must lie in memory as they do for the targets that clang compiles for.
StringRef dataLayout() {
  return table::description().BigEndian ? "E-m:e-p:32:32-i64:64-i128:128-f128:64-n32-S64"
                                        : "e-m:e-p:32:32-i64:64-i128:128-f128:64-n32-S64";
}

} // namespace tram

namespace tram::table {

Parts::Parts(const TargetMachine &TM, const TargetSubtargetInfo &STI)
    : Instructions(createInstructions(*STI.getRegisterInfo())), Lower(TM, STI) {}
Parts::~Parts() = default;

namespace {

struct SelectionPass : SelectionDAGISelLegacy {
  static inline char ID = 0;
  explicit SelectionPass(TargetMachine &TM)
      : SelectionDAGISelLegacy(ID, std::unique_ptr<SelectionDAGISel>(createSelector(TM))) {}
  StringRef getPassName() const override { return "tram instruction selection"; }
};

struct Pipeline : TargetPassConfig {
  Pipeline(TargetMachine &TM, PassManagerBase &Passes) : TargetPassConfig(TM, Passes) { EnableLoopTermFold = true; }

  void addIRPasses() override {
    addPass(createPreparation());
    // The system's numbers are known only now.
    addPass(createInstSimplifyLegacyPass());
    addPass(createLowerAtomicPass());
    TargetPassConfig::addIRPasses();
  }
  void addCodeGenPrepare() override {
    addPass(createTypePromotionLegacyPass());
    TargetPassConfig::addCodeGenPrepare();
  }
  bool addPreISel() override {
    // Variables that are used together share one address.
    addPass(createGlobalMergePass(TM, description().wordLoad().Reach.Max));
    return false;
  }
  bool addInstSelector() override {
    addPass(new SelectionPass(*TM));
    return false;
  }
  void addPreEmitPass() override { addPass(&BranchRelaxationPassID); }
};

class Machine : public CodeGenTargetMachineImpl {
public:
  Machine(const Target &T, const Triple &TT, StringRef, StringRef, const TargetOptions &Options,
          std::optional<Reloc::Model>, std::optional<CodeModel::Model>, CodeGenOptLevel Level, bool)
      : CodeGenTargetMachineImpl(T, dataLayout(), TT, "", "", Options, Reloc::Static, CodeModel::Small, Level),
        Sub(createSubtarget(*this)) {
    initAsmInfo();
  }

  const TargetSubtargetInfo *getSubtargetImpl(const Function &) const override { return Sub.get(); }
  TargetLoweringObjectFile *getObjFileLowering() const override { return &Sections; }
  bool isNoopAddrSpaceCast(unsigned, unsigned) const override { return true; }
  void registerPassBuilderCallbacks(PassBuilder &Builder) override {
    registerProgramPasses(Builder);
    registerIterationPass(Builder);
  }
  TargetPassConfig *createPassConfig(PassManagerBase &Passes) override { return new Pipeline(*this, Passes); }
  TargetTransformInfo getTargetTransformInfo(const Function &F) const override { return table::costsFor(*this, F); }
  MachineFunctionInfo *createMachineFunctionInfo(BumpPtrAllocator &Allocator, const Function &,
                                                 const TargetSubtargetInfo *) const override {
    return new (Allocator.Allocate<FunctionState>()) FunctionState;
  }

private:
  std::unique_ptr<TargetSubtargetInfo> Sub;
  mutable TargetLoweringObjectFileELF Sections;
};

struct Registration {
  Target T;

  Registration() {
    auto Matches = [](Triple::ArchType Arch) { return Arch == (description().BigEndian ? Triple::tce : Triple::tcele); };
    TargetRegistry::RegisterTarget(T, "tram", "Instruction table", "Tram", Matches);
    RegisterTargetMachine<Machine> Registered(T);
    registerPrinter(T);
    TargetRegistry::RegisterMCRegInfo(T, [](const Triple &) {
      auto *Info = new MCRegisterInfo;
      initRegisters(*Info);
      return Info;
    });
    TargetRegistry::RegisterMCInstrInfo(T, [] {
      auto *Info = new MCInstrInfo;
      initInstructions(*Info);
      return Info;
    });
    TargetRegistry::RegisterMCSubtargetInfo(T, [](const Triple &TT, StringRef, StringRef) { return createProcessor(TT); });
  }
} OnLoad;

} // namespace
} // namespace tram::table

// Registers the target with LLVM and lists llc's passes. Most classes here exist only because LLVM asks for them.
#include "Debug.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/CodeGen/CodeGenTargetMachineImpl.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/SelectionDAGTargetInfo.h"
#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/CodeGen/TargetLoweringObjectFileImpl.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Transforms/Scalar.h"

using namespace llvm;

namespace llvm {
class TramFrameLowering : public TargetFrameLowering {
public:
  TramFrameLowering() : TargetFrameLowering(StackGrowsDown, Align(8), 0, Align(8), /*StackReal=*/false) {}
  void emitPrologue(MachineFunction &, MachineBasicBlock &) const override {}
  void emitEpilogue(MachineFunction &, MachineBasicBlock &) const override {}
  bool hasFPImpl(const MachineFunction &) const override { return false; }
};
} // namespace llvm

#define GET_REGINFO_MC_DESC
#define GET_REGINFO_HEADER
#define GET_REGINFO_TARGET_DESC
#include "Registers.inc"

namespace tram {

const TargetRegisterClass *wordClass() { return capabilities().WordBits == 64 ? &Tram::LongRegClass : &Tram::WordRegClass; }

const TargetRegisterClass *registerClass(unsigned Bits) {
  static const TargetRegisterClass *const Wide[] = {&Tram::Wide64RegClass, &Tram::Wide128RegClass, &Tram::Wide256RegClass,
                                                    &Tram::Wide512RegClass, &Tram::Wide1024RegClass};
  return Bits <= capabilities().WordBits ? wordClass() : Wide[Log2_32(Bits / 64)];
}

/// Types must lie in memory as they do for the targets that clang compiles for. The stack and the registers are ours.
StringRef dataLayout() {
  const Capabilities &Can = capabilities();
  if (Can.WordBits == 64)
    return "e-m:e-p:64:64-i64:64-i128:128-n64-S64";
  return Can.BigEndian ? "E-m:e-p:32:32-i64:64-i128:128-f128:64-n32-S64" : "e-m:e-p:32:32-i64:64-i128:128-f128:64-n32-S64";
}

namespace {

struct Registers : TramGenRegisterInfo {
  Registers() : TramGenRegisterInfo(Tram::R0) {}
  const MCPhysReg *getCalleeSavedRegs(const MachineFunction *) const override {
    static const MCPhysReg None = 0;
    return &None;
  }
  BitVector getReservedRegs(const MachineFunction &) const override { return BitVector(getNumRegs()); }
  bool eliminateFrameIndex(MachineBasicBlock::iterator, int, unsigned, RegScavenger *) const override { return false; }
  Register getFrameRegister(const MachineFunction &) const override { return Tram::R0; }
  const TargetRegisterClass *getPointerRegClass(unsigned) const override { return wordClass(); }
};

struct Instructions : TargetInstrInfo {
  explicit Instructions(const Registers &R) : TargetInstrInfo(R) { initInstructions(*this); }
  // TGen marks so the operations that can stop the run. They must stay behind the tests that guard them, and the mark
  // itself keeps them from being merged into an earlier block.
  bool shouldHoist(const MachineInstr &MI, const MachineLoop *) const override { return !MI.isNotDuplicable(); }
};

/// Sends long copies and fills of whole, aligned words to routines that need not check for that.
struct BlockMoves : SelectionDAGTargetInfo {
  static SDValue callIfWords(const char *Routine, SelectionDAG &DAG, const SDLoc &DL, SDValue Chain, SDValue To,
                             SDValue From, SDValue Size, Align Alignment) {
    if (Alignment < 4 || DAG.computeKnownBits(Size).countMinTrailingZeros() < 2)
      return {};
    auto &Lower = static_cast<const Lowering &>(DAG.getTargetLoweringInfo());
    auto AsWord = [&](SDValue Value) { return DAG.getZExtOrTrunc(Value, DL, capabilities().word()); };
    return Lower.callRoutine(Routine, Chain, {To, AsWord(From), AsWord(Size)}, DL, DAG);
  }
  SDValue EmitTargetCodeForMemcpy(SelectionDAG &DAG, const SDLoc &DL, SDValue Chain, SDValue To, SDValue From,
                                  SDValue Size, Align Alignment, bool, bool Inline, MachinePointerInfo,
                                  MachinePointerInfo) const override {
    return Inline ? SDValue() : callIfWords("__tram_copy_words", DAG, DL, Chain, To, From, Size, Alignment);
  }
  SDValue EmitTargetCodeForMemset(SelectionDAG &DAG, const SDLoc &DL, SDValue Chain, SDValue To, SDValue Byte,
                                  SDValue Size, Align Alignment, bool, bool Inline, MachinePointerInfo) const override {
    auto *Known = dyn_cast<ConstantSDNode>(Byte);
    if (Inline || !Known)
      return {};
    SDValue Word = DAG.getConstant(Known->getZExtValue() * 0x01010101u, DL, MVT::i32);
    return callIfWords("__tram_fill_words", DAG, DL, Chain, To, Word, Size, Alignment);
  }
};

class Subtarget : public TargetSubtargetInfo {
public:
  explicit Subtarget(const TargetMachine &TM)
      : TargetSubtargetInfo(TM.getTargetTriple(), "", "", "", {}, {}, {}, nullptr, nullptr, nullptr, nullptr, nullptr,
                            nullptr),
        Instrs(Regs), Lower(TM, *this) {}
  const TargetRegisterInfo *getRegisterInfo() const override { return &Regs; }
  const TargetInstrInfo *getInstrInfo() const override { return &Instrs; }
  const TargetFrameLowering *getFrameLowering() const override { return &Frames; }
  const TargetLowering *getTargetLowering() const override { return &Lower; }
  const SelectionDAGTargetInfo *getSelectionDAGInfo() const override { return &Moves; }
  bool enableIndirectBrExpand() const override { return true; }

  void initLibcallLoweringInfo(LibcallLoweringInfo &Info) const override {
    // LLVM knows no library for the tce triples, so borrow the names of an ordinary 32-bit target.
    static const RTLIB::RuntimeLibcallsInfo Usual(Triple("mipsel-unknown-elf"));
    for (RTLIB::LibcallImpl Routine : RTLIB::libcall_impls())
      if (Usual.isAvailable(Routine))
        if (auto Call = Usual.getLibcallFromImpl(Routine); Info.getLibcallImpl(Call) == RTLIB::Unsupported)
          Info.setLibcallImpl(Call, Routine);
    // Without a routine, LLVM spells out a 64-bit shift in word shifts.
    if (capabilities().shiftsQuickly())
      for (RTLIB::Libcall Shift : {RTLIB::SHL_I64, RTLIB::SRL_I64, RTLIB::SRA_I64})
        Info.setLibcallImpl(Shift, RTLIB::Unsupported);
  }

private:
  Registers Regs;
  Instructions Instrs;
  TramFrameLowering Frames;
  BlockMoves Moves;
  Lowering Lower;
};

struct SelectionPass : SelectionDAGISelLegacy {
  static inline char ID = 0;
  explicit SelectionPass(TargetMachine &TM)
      : SelectionDAGISelLegacy(ID, std::unique_ptr<SelectionDAGISel>(createSelector(TM))) {}
  StringRef getPassName() const override { return "tram instruction selection"; }
};

struct Pipeline : TargetPassConfig {
  using TargetPassConfig::TargetPassConfig;

  void addIRPasses() override {
    addPass(createPreparation());
    addPass(createLowerAtomicPass());
    addPass(createIndirectBrExpandPass());
    TargetPassConfig::addIRPasses();
  }
  bool addPreISel() override {
    addPass(createOperationCalls());
    addPass(createNotes());
    return false;
  }
  bool addInstSelector() override {
    addPass(new SelectionPass(*TM));
    return false;
  }
  void addMachineSSAOptimization() override {
    for (char *Pass : {&OptimizePHIsLegacyID, &StackColoringLegacyID, &DeadMachineInstructionElimID,
                       &EarlyMachineLICMID, &MachineCSELegacyID, &DeadMachineInstructionElimID})
      addPass(Pass);
  }
};

class Machine : public CodeGenTargetMachineImpl {
public:
  Machine(const Target &T, const Triple &TT, StringRef, StringRef, const TargetOptions &Options,
          std::optional<Reloc::Model>, std::optional<CodeModel::Model>, CodeGenOptLevel Level, bool)
      : CodeGenTargetMachineImpl(T, dataLayout(), TT, "", "", Options, Reloc::Static, CodeModel::Small, Level), Sub(*this) {
    initAsmInfo();
  }

  const TargetSubtargetInfo *getSubtargetImpl(const Function &) const override { return &Sub; }
  TargetLoweringObjectFile *getObjFileLowering() const override { return &Sections; }
  bool isNoopAddrSpaceCast(unsigned, unsigned) const override { return true; }
  void registerPassBuilderCallbacks(PassBuilder &Builder) override {
    registerProgramPasses(Builder);
    registerVectorPasses(Builder);
  }
  TargetPassConfig *createPassConfig(PassManagerBase &PM) override { return new Pipeline(*this, PM); }
  TargetTransformInfo getTargetTransformInfo(const Function &F) const override { return costsFor(*this, F); }
  MachineFunctionInfo *createMachineFunctionInfo(BumpPtrAllocator &Allocator, const Function &,
                                                 const TargetSubtargetInfo *) const override {
    return new (Allocator.Allocate<FunctionState>()) FunctionState;
  }

  bool addPassesToEmitFile(PassManagerBase &PM, raw_pwrite_stream &Out, raw_pwrite_stream *, CodeGenFileType,
                           bool DisableVerify, MachineModuleInfoWrapperPass *ModuleInfo) override {
    auto *Passes = new Pipeline(*this, PM);
    Passes->setDisableVerify(DisableVerify);
    PM.add(Passes);
    PM.add(ModuleInfo ? ModuleInfo : new MachineModuleInfoWrapperPass(this));
    if (Passes->addISelPasses())
      return true;
    Passes->addMachineSSAOptimization();
    Passes->setInitialized();
    PM.add(createPrinter(Out));
    PM.add(createFreeMachineFunctionPass());
    return false;
  }

private:
  Subtarget Sub;
  mutable TargetLoweringObjectFileELF Sections;
};

struct Registration {
  Target T;

  Registration() {
    auto Matches = [](Triple::ArchType Arch) { return Arch == (capabilities().BigEndian ? Triple::tce : Triple::tcele); };
    TargetRegistry::RegisterTarget(T, "tram", "Transport-triggered machine", "Tram", Matches);
    RegisterTargetMachine<Machine> Registered(T);
    TargetRegistry::RegisterMCAsmInfo(
        T, [](const MCRegisterInfo &, const Triple &, const MCTargetOptions &) { return new MCAsmInfo; });
    TargetRegistry::RegisterMCRegInfo(T, [](const Triple &) {
      auto *Info = new MCRegisterInfo;
      InitTramMCRegisterInfo(Info, Tram::R0);
      return Info;
    });
    TargetRegistry::RegisterMCInstrInfo(T, [] {
      auto *Info = new MCInstrInfo;
      initInstructions(*Info);
      return Info;
    });
    TargetRegistry::RegisterMCSubtargetInfo(T, [](const Triple &TT, StringRef, StringRef) {
      return new MCSubtargetInfo(TT, "", "", "", {}, {}, {}, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
    });
  }
} OnLoad;

} // namespace
} // namespace tram

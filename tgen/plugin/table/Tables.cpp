// The only file that is compiled again for a changed table: TableGen's output, the classes that derive from it, and the
// description. `TARGET(Suffix)` is the name that TableGen gives a class.
#include "Table.h"

#include "Name.inc"

#define DEBUG_TYPE "tram"

namespace llvm {
class TARGET(FrameLowering) : public tram::table::Frames {};
} // namespace llvm

using namespace llvm;

#define GET_REGINFO_ENUM
#define GET_REGINFO_MC_DESC
#define GET_REGINFO_HEADER
#define GET_REGINFO_TARGET_DESC
#include "Registers.inc"

#define GET_INSTRINFO_ENUM
#define GET_INSTRINFO_MC_DESC
// As enumerators, the flags would send each shift in the table through all of LLVM's overloads of `<<`.
#define MCID (int)MCID
#include "Instructions.inc"
#undef MCID

#define GET_SUBTARGETINFO_ENUM
#define GET_SUBTARGETINFO_MC_DESC
#define GET_SUBTARGETINFO_HEADER
#define GET_SUBTARGETINFO_CTOR
#include "Subtarget.inc"

#include "Convention.inc"

namespace {
struct TARGET(InstPrinter) : tram::table::Printer {
  using Printer::Printer;
  void printInst(const MCInst *MI, uint64_t Address, StringRef, const MCSubtargetInfo &, raw_ostream &Out) override {
    printInstruction(MI, Address, Out);
  }
  void printRegName(raw_ostream &Out, MCRegister Register) override { Out << getRegisterName(Register); }
  std::pair<const char *, uint64_t> getMnemonic(const MCInst &MI) const override;
  void printInstruction(const MCInst *MI, uint64_t Address, raw_ostream &Out);
  static const char *getRegisterName(MCRegister Register);
};
} // namespace

#include "Writer.inc"

namespace tram::table {

#include "Description.inc"

const Description &description() {
  static const Description Described = describe();
  return Described;
}

namespace {

struct Registers : TARGET(GenRegisterInfo) {
  Registers() : TARGET(GenRegisterInfo)(description().Link) {}
  const MCPhysReg *getCalleeSavedRegs(const MachineFunction *) const override { return description().CalleeSaved; }
  const uint32_t *getCallPreservedMask(const MachineFunction &, CallingConv::ID) const override {
    return description().PreservedByCalls;
  }
  BitVector getReservedRegs(const MachineFunction &MF) const override { return reservedRegisters(MF); }
  const TargetRegisterClass *getPointerRegClass(unsigned) const override { return description().Word.Class; }
  Register getFrameRegister(const MachineFunction &MF) const override {
    return MF.getSubtarget().getFrameLowering()->hasFP(MF) ? description().FramePointer : description().StackPointer;
  }
  bool requiresRegisterScavenging(const MachineFunction &) const override { return true; }
  bool requiresFrameIndexScavenging(const MachineFunction &) const override { return true; }
  bool eliminateFrameIndex(MachineBasicBlock::iterator MI, int, unsigned Operand, RegScavenger *) const override {
    return replaceFrameIndex(*MI, Operand);
  }
};

class Subtarget : public TARGET(GenSubtargetInfo) {
public:
  explicit Subtarget(const TargetMachine &TM)
      : TARGET(GenSubtargetInfo)(TM.getTargetTriple(), "generic", "generic", ""), Fixed(TM, *this) {}
  const TargetRegisterInfo *getRegisterInfo() const override { return &Regs; }
  const TargetInstrInfo *getInstrInfo() const override { return Fixed.Instructions.get(); }
  const TargetFrameLowering *getFrameLowering() const override { return &Fixed.Frame; }
  const TargetLowering *getTargetLowering() const override { return &Fixed.Lower; }
  const SelectionDAGTargetInfo *getSelectionDAGInfo() const override { return &Fixed.Nodes; }
  void initLibcallLoweringInfo(LibcallLoweringInfo &Info) const override { chooseRoutines(Info); }
  bool enableMachineScheduler() const override { return true; }
  bool useAA() const override { return true; }

private:
  Registers Regs;
  Parts Fixed;
};

class Matcher : public Selector {
public:
  using Selector::Selector;

private:
  void match(SDNode *N) override { SelectCode(N); }
#include "Matcher.inc"
};

} // namespace

void initInstructions(MCInstrInfo &Info) { AROUND(Init, MCInstrInfo)(&Info); }
void initRegisters(MCRegisterInfo &Info) { AROUND(Init, MCRegisterInfo)(&Info, description().Link); }
const char *registerName(MCRegister Register) { return TARGET(InstPrinter)::getRegisterName(Register); }
MCSubtargetInfo *createProcessor(const Triple &TT) { return AROUND(create, MCSubtargetInfoImpl)(TT, "generic", "generic", ""); }
TargetSubtargetInfo *createSubtarget(const TargetMachine &TM) { return new Subtarget(TM); }
Selector *createSelector(TargetMachine &TM) { return new Matcher(TM); }
MCInstPrinter *createPrinter(const MCAsmInfo &Syntax, const MCInstrInfo &Instructions, const MCRegisterInfo &Registers) {
  return new TARGET(InstPrinter)(Syntax, Instructions, Registers);
}

} // namespace tram::table

// Prints assembly: LLVM's own directives for ELF, and instructions in the table's syntax.
#include "Table.h"
#include "llvm/CodeGen/AsmPrinter.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/MC/MCAsmInfoELF.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCExpr.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/Path.h"

namespace tram::table {

void Printer::printOperand(const MCInst *MI, unsigned Index, raw_ostream &Out) {
  const MCOperand &Operand = MI->getOperand(Index);
  if (Operand.isReg())
    Out << registerName(Operand.getReg());
  else if (Operand.isImm())
    Out << Operand.getImm();
  else
    MAI.printExpr(Out, *Operand.getExpr());
}

void Printer::printName(unsigned Kind, int64_t Value, raw_ostream &Out) {
  Out << find_if(description().Names[Kind], [&](const Named &Each) { return Each.Value == Value; })->Name;
}

namespace {

struct Syntax : MCAsmInfoELF {
  Syntax() {
    const Description &Has = description();
    IsLittleEndian = !Has.BigEndian;
    CommentString = Has.Comment;
    MinInstAlignment = Has.CodeAlignment;
    MaxInstLength = Has.LongestInstruction;
    Data16bitsDirective = "\t.2byte\t";
    Data32bitsDirective = "\t.4byte\t";
    Data64bitsDirective = "\t.8byte\t";
    UsesSetToEquateSymbol = true;
    HasIdentDirective = HasSingleParameterDotFile = false;
    // So the text of `asm` statements is passed on as it is.
    UseIntegratedAssembler = false;
  }

  bool isValidUnquotedName(StringRef Name) const override {
    const auto &Reserved = description().ReservedWords;
    std::string Lower = Name.lower();
    return MCAsmInfoELF::isValidUnquotedName(Name) &&
           !std::binary_search(Reserved.begin(), Reserved.end(), StringRef(Lower), std::less<StringRef>());
  }

  void printSpecifierExpr(raw_ostream &Out, const MCSpecifierExpr &Whole) const override {
    const Piece &Part = description().Pieces[Whole.getSpecifier() - 1];
    Out << Part.Before;
    printExpr(Out, *Whole.getSubExpr());
    Out << Part.After;
  }
};

class Emitter : public AsmPrinter {
public:
  static inline char ID = 0;
  Emitter(TargetMachine &TM, std::unique_ptr<MCStreamer> Streamer) : AsmPrinter(TM, std::move(Streamer), ID) {}
  StringRef getPassName() const override { return "tram assembly printer"; }

  bool runOnMachineFunction(MachineFunction &MF) override {
    finish(MF);
    Last = {};
    return AsmPrinter::runOnMachineFunction(MF);
  }

  // A delay slot hides the branch before it.
  bool isBlockOnlyReachableByFallthrough(const MachineBasicBlock *) const override { return false; }

  void emitInstruction(const MachineInstr *MI) override {
    emitLine(MI->getDebugLoc().get());
    MCInst Row;
    Row.setOpcode(MI->getOpcode());
    for (const MachineOperand &Each : MI->explicit_operands())
      Row.addOperand(Each.isReg()   ? MCOperand::createReg(Each.getReg())
                     : Each.isImm() ? MCOperand::createImm(Each.getImm())
                                    : MCOperand::createExpr(address(Each)));
    EmitToStreamer(*OutStreamer, Row);
  }

  bool PrintAsmOperand(const MachineInstr *MI, unsigned Index, const char *Modifier, raw_ostream &Out) override {
    const MachineOperand &Operand = MI->getOperand(Index);
    if (Modifier && *Modifier)
      return AsmPrinter::PrintAsmOperand(MI, Index, Modifier, Out);
    if (Operand.isReg())
      Out << registerName(Operand.getReg());
    else if (Operand.isImm())
      Out << Operand.getImm();
    else
      MAI->printExpr(Out, *address(Operand));
    return false;
  }

private:
  const MCExpr *address(const MachineOperand &Operand) {
    MCSymbol *Symbol = Operand.isMBB()      ? Operand.getMBB()->getSymbol()
                       : Operand.isGlobal() ? getSymbol(Operand.getGlobal())
                       : Operand.isSymbol() ? GetExternalSymbolSymbol(Operand.getSymbolName())
                       : Operand.isJTI()    ? GetJTISymbol(Operand.getIndex())
                       : Operand.isCPI()    ? GetCPISymbol(Operand.getIndex())
                                            : GetBlockAddressSymbol(Operand.getBlockAddress());
    const MCExpr *Value = MCSymbolRefExpr::create(Symbol, OutContext);
    if (!Operand.isMBB() && !Operand.isJTI() && Operand.getOffset())
      Value = MCBinaryExpr::createAdd(Value, MCConstantExpr::create(Operand.getOffset(), OutContext), OutContext);
    return Operand.getTargetFlags() ? MCSpecifierExpr::create(Value, Operand.getTargetFlags(), OutContext) : Value;
  }

  /// The assembler makes the table of lines, and there is no other debug information.
  void emitLine(const DILocation *Place) {
    if (!Place || !Place->getLine())
      return;
    SmallString<128> Path(Place->getFilename());
    if (!Place->getDirectory().empty() && Place->getDirectory() != ".")
      sys::path::make_absolute(Place->getDirectory(), Path);
    auto [File, IsNew] = Files.try_emplace(Path, Files.size() + 1);
    if (IsNew) {
      std::string Quoted;
      for (unsigned char Each : Path)
        Quoted += isPrint(Each) && Each != '"' && Each != '\\'
                      ? std::string(1, Each)
                      : std::string{'\\', char('0' + (Each >> 6)), char('0' + (Each >> 3 & 7)), char('0' + (Each & 7))};
      OutStreamer->emitRawText("\t.file\t" + Twine(File->second) + " \"" + Quoted + "\"");
    }
    if (std::pair Line(File->second, Place->getLine()); std::exchange(Last, Line) != Line)
      OutStreamer->emitRawText("\t.loc\t" + Twine(Line.first) + " " + Twine(Line.second));
  }

  StringMap<unsigned> Files;
  std::pair<unsigned, unsigned> Last;
};

} // namespace

void registerPrinter(Target &T) {
  RegisterAsmPrinter<Emitter> Registered(T);
  TargetRegistry::RegisterMCAsmInfo(
      T, [](const MCRegisterInfo &, const Triple &, const MCTargetOptions &) -> MCAsmInfo * { return new Syntax; });
  TargetRegistry::RegisterMCInstPrinter(T, [](const Triple &, unsigned, const MCAsmInfo &Syntax, const MCInstrInfo &Instructions,
                                              const MCRegisterInfo &Registers) { return createPrinter(Syntax, Instructions, Registers); });
}

} // namespace tram::table

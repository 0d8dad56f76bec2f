// Writes the selected program as the text that tram's compiler reads: one item a line, in words parted by spaces.
//
//   file PATH                                  numbered in the order in which they appear
//   forges                                     some function makes a pointer from an integer
//   absolute                                   some pointer is a constant, or may come from outside the program
//   used NAME                                  it belongs in the program even if nothing refers to it
//   link even NAME                             the function must start at an even address
//   data NAME SIZE ALIGN SPACE KIND HEX        followed by its lines `pointer OFFSET @NAME,ADDEND`; the kind is
//                                              `plain`, `constant`, or `kept` if nothing was assumed of its contents
//   function NAME ARGUMENTS [CALLS]            followed by its lines `local NUMBER SIZE ALIGN` and its blocks; a profile
//                                              gives the calls
//   block NUMBER FREQUENCY HINT...             followed by its instructions; the header of a loop may be `rolled`,
//                                              `unpipelined` and `independent`
//   OUTPUT... = OPCODE OPERAND... NOTE...
//   probes NAME SHAPE COUNT                    the function that the next so many probes were put in
//   source JSON                                a type, a scope, a variable, a mark or a symbol; each kind is numbered
//   scope NUMBER                               the scope of the function before it
//   note stepwise                              in the first block of a function whose lines must not overlap
//   note mark ORDER NUMBER                     in a block: it has this mark,
//   note store ORDER                           it had a store before selection,
//   note bind ORDER SLOT OPERAND FORMULA       or it gives a slot a value, in whose formula s0 is the operand
//   stale NAME                                 a function that the profile does not fit
//
// A %value that is wider than a word ends in :BITS. A number is unsigned with 32-bit words, and signed with 64.
// Operands are %value, #number, @symbol,offset, &routine, $local,offset, ^block, "text and ? for any word. Notes are
// !line,FILE,LINE,SCOPE, !order,ORDER, !taken,PROBABILITY, !access,SPACE,OBJECT,CLASS,VOLATILE,SAFE and !barrier.
#include "Debug.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/CodeGen/MachineBlockFrequencyInfo.h"
#include "llvm/CodeGen/MachineBranchProbabilityInfo.h"
#include "llvm/CodeGen/MachineJumpTableInfo.h"
#include "llvm/CodeGen/MachineLoopInfo.h"
#include "llvm/CodeGen/PseudoSourceValue.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"

#define GET_INSTRINFO_ENUM
#include "FixedInstructions.inc"

namespace tram {

std::string word(StringRef Text) {
  std::string Word;
  for (char C : Text)
    Word += isAlnum(C) || StringRef("_./-").contains(C) ? std::string(1, C) : "\\" + toHex(StringRef(&C, 1));
  return Word;
}

void addNote(Module &M, const Twine &Line) {
  LLVMContext &Context = M.getContext();
  M.getOrInsertNamedMetadata("tram.notes")->addOperand(MDNode::get(Context, MDString::get(Context, Line.str())));
}

namespace {

/// Whether a constant holds a pointer that is made from a number.
bool isAbsolute(const Value *V) {
  auto *Sum = dyn_cast<ConstantExpr>(V);
  if (Sum && (Sum->getOpcode() == Instruction::IntToPtr || isa<ConstantPointerNull>(Sum->getOperand(0))))
    return true;
  return isa<ConstantExpr, ConstantAggregate>(V) && any_of(cast<Constant>(V)->operands(), isAbsolute);
}

bool holdsPointer(const Type *T) { return T->isPointerTy() || any_of(T->subtypes(), holdsPointer); }

bool hasAbsolutePointer(const Instruction &I) {
  return any_of(I.operands(), isAbsolute) || (I.isVolatile() && holdsPointer(I.getType()));
}

/// The address `Offset` bytes after a constant pointer, or nothing if it is not a symbol's.
std::optional<std::string> address(const Constant *Pointer, int64_t Offset, const DataLayout &Layout) {
  GlobalValue *Global;
  APInt Extra;
  if (auto *Cast = dyn_cast<AddrSpaceCastOperator>(Pointer))
    return address(cast<Constant>(Cast->getPointerOperand()), Offset, Layout);
  if (auto *Sum = dyn_cast<ConstantExpr>(Pointer); Sum && Sum->isCast() && Layout.getTypeSizeInBits(Sum->getType()) >= Layout.getPointerSizeInBits())
    return address(Sum->getOperand(0), Offset, Layout);
  if (auto *Sum = dyn_cast<AddOperator>(Pointer); Sum && isa<ConstantInt>(Sum->getOperand(1)))
    return address(cast<Constant>(Sum->getOperand(0)), Offset + cast<ConstantInt>(Sum->getOperand(1))->getSExtValue(),
                   Layout);
  if (!IsConstantOffsetFromGlobal(const_cast<Constant *>(Pointer), Global, Extra, Layout))
    return std::nullopt;
  Offset += Extra.getSExtValue();
  if (auto *Alias = dyn_cast<GlobalAlias>(Global))
    return address(Alias->getAliasee(), Offset, Layout);
  if (Layout.getPointerSizeInBits() == 64 && !isInt<32>(Offset))
    return std::nullopt;
  return "@" + word(Global->getName()) + "," + itostr(int32_t(Offset));
}

/// The bytes and the addresses that a global variable starts with.
struct Image {
  const GlobalVariable &Variable;
  const DataLayout &Layout;
  std::vector<uint8_t> Bytes;
  std::string Pointers;

  void place(const Constant *C, uint64_t Offset) {
    if (C->isNullValue() || isa<UndefValue>(C))
      return;
    if (isa<ConstantExpr>(C))
      C = ConstantFoldConstant(C, Layout);
    Type *T = C->getType();
    if (auto *Struct = dyn_cast<StructType>(T)) {
      for (unsigned I = 0; I < Struct->getNumElements(); ++I)
        place(C->getAggregateElement(I), Offset + Layout.getStructLayout(Struct)->getElementOffset(I));
    } else if (T->isVectorTy() && !Layout.typeSizeEqualsStoreSize(T->getScalarType())) {
      placePacked(C, Offset);
    } else if (T->isArrayTy() || T->isVectorTy()) {
      for (unsigned I = 0; const Constant *Element = C->getAggregateElement(I); ++I)
        place(Element, Offset + I * Layout.getTypeAllocSize(Element->getType()));
    } else if (auto *Integer = dyn_cast<ConstantInt>(C)) {
      placeBits(Integer->getValue(), Offset);
    } else if (auto *Float = dyn_cast<ConstantFP>(C)) {
      placeBits(Float->getValueAPF().bitcastToAPInt(), Offset);
    } else if (auto Target = address(C, 0, Layout); Target && Layout.getTypeSizeInBits(T) == Layout.getPointerSizeInBits()) {
      Pointers += "pointer " + utostr(Offset) + " " + *Target + "\n";
    } else if (auto *Cast = dyn_cast<ConstantExpr>(C); Cast && Cast->isCast() &&
                                                       Layout.getTypeSizeInBits(Cast->getOperand(0)->getType()) ==
                                                           Layout.getTypeSizeInBits(T)) {
      place(Cast->getOperand(0), Offset);
    } else if (!C->isNullValue()) {
      refuse(nullptr, "unsupported",
             "the initial value of `" + Variable.getName() + "` is neither a number nor a whole address plus a number",
             "assign it when the program starts");
    }
  }

  /// A vector has no padding between its elements, so it lies in memory as one integer does. clang reads a byte at least.
  void placePacked(const Constant *Vector, uint64_t Offset) {
    unsigned Width = Vector->getType()->getScalarSizeInBits();
    APInt Bits(std::max<unsigned>(Layout.getTypeSizeInBits(Vector->getType()), 8), 0);
    for (unsigned I = 0; I * Width < Bits.getBitWidth(); ++I)
      if (auto *Element = dyn_cast_or_null<ConstantInt>(Vector->getAggregateElement(I)))
        Bits.insertBits(Element->getValue(), Layout.isBigEndian() ? Bits.getBitWidth() - (I + 1) * Width : I * Width);
    placeBits(Bits, Offset);
  }

  void placeBits(const APInt &Bits, uint64_t Offset) {
    unsigned Size = divideCeil(Bits.getBitWidth(), 8);
    APInt Whole = Bits.zext(Size * 8);
    Bytes.resize(std::max<size_t>(Bytes.size(), Offset + Size));
    for (unsigned I = 0; I < Size; ++I)
      Bytes[Offset + (Layout.isBigEndian() ? Size - 1 - I : I)] = Whole.extractBitsAsZExtValue(8, 8 * I);
  }
};

class Printer : public MachineFunctionPass {
public:
  static inline char ID = 0;
  explicit Printer(raw_ostream &Out) : MachineFunctionPass(ID), Out(Out) {}
  StringRef getPassName() const override { return "tram printer"; }

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    Usage.addRequired<MachineBlockFrequencyInfoWrapperPass>();
    Usage.addRequired<MachineBranchProbabilityInfoWrapperPass>();
    Usage.addRequired<MachineLoopInfoWrapperPass>();
    Usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    unsigned Arguments = MF.getInfo<FunctionState>()->ExtraArguments + MF.getFunction().isVarArg();
    if (any_of(instructions(MF.getFunction()), IsaPred<IntToPtrInst>))
      Out << "forges\n";
    if (any_of(instructions(MF.getFunction()), hasAbsolutePointer))
      Out << "absolute\n";
    if (MF.getFunction().getAlign() == Align(2) && MF.getFunction().hasAddressTaken())
      Out << "link even " << word(named(MF.getFunction()).getName()) << "\n";
    auto Calls = MF.getFunction().getEntryCount();
    Out << "function " << word(named(MF.getFunction()).getName()) << " " << Arguments
        << (Calls ? " " + utostr(Calls->getCount()) : "") << "\n";
    if (const DISubprogram *Source = MF.getFunction().getSubprogram())
      Out << "scope " << Tables.scope(Source, nullptr) << "\n";
    Objects.clear();
    Distinct = 0;
    const MachineFrameInfo &Frame = MF.getFrameInfo();
    for (int I = 0; I < Frame.getObjectIndexEnd(); ++I) {
      if (Frame.isDeadObjectIndex(I) || Frame.isVariableSizedObjectIndex(I))
        continue;
      Out << "local " << I << " " << Frame.getObjectSize(I) << " " << Frame.getObjectAlign(I).value() << "\n";
      Objects[Frame.getObjectAllocation(I)] = "$" + itostr(I);
    }
    auto &Frequencies = getAnalysis<MachineBlockFrequencyInfoWrapperPass>().getMBFI();
    for (MachineBasicBlock &Block : MF) {
      const MachineLoop *Around = getAnalysis<MachineLoopInfoWrapperPass>().getLI().getLoopFor(&Block);
      Out << "block " << Block.getNumber() << " " << Frequencies.getBlockFreqRelativeToEntryBlock(&Block)
          << (Around && Around->getHeader() == &Block ? loopHints(Around->getLoopID()) : "") << "\n";
      // Of the blocks that selection has made of one, the first has its instructions.
      Out << std::exchange(Tables.Notes[Block.getBasicBlock()], "");
      for (const MachineInstr &MI : Block)
        if (MI.isDebugValue())
          printBinding(MI);
        else if (!MI.isMetaInstruction() || MI.isImplicitDef() || MI.getOpcode() == TargetOpcode::MEMBARRIER)
          printInstruction(MI);
      MachineBasicBlock *Next = Block.getNextNode();
      auto Last = Block.getLastNonDebugInstr();
      if (Next && Block.isSuccessor(Next) && (Last == Block.end() || !Last->isBarrier()))
        Out << "  = JUMP ^" << Next->getNumber() << "\n";
    }
    Tables.Notes.clear();
    Tables.Orders.clear();
    return false;
  }

  bool doFinalization(Module &M) override {
    for (GlobalValue &Global : M.global_values())
      named(Global);
    SmallVector<GlobalValue *> Used;
    for (bool OnlyForCompiler : {false, true})
      collectUsedGlobalVariables(M, Used, OnlyForCompiler);
    for (GlobalValue *Global : Used)
      if (GlobalObject *Object = Global->getAliaseeObject(); Object && !Object->isDeclaration())
        Out << "used " << word(Object->getName()) << "\n";
    const DataLayout &Layout = M.getDataLayout();
    for (const GlobalVariable &Variable : M.globals()) {
      if (!Variable.hasInitializer() || Variable.getName().starts_with("llvm."))
        continue;
      if (isAbsolute(Variable.getInitializer()) || (Variable.isExternallyInitialized() && holdsPointer(Variable.getValueType())))
        Out << "absolute\n";
      Image Start{Variable, Layout, {}, {}};
      Start.place(Variable.getInitializer(), 0);
      Out << "data " << word(Variable.getName()) << " " << Layout.getTypeAllocSize(Variable.getValueType()) << " "
          << Layout.getValueOrABITypeAlignment(Variable.getAlign(), Variable.getValueType())
                 .value()
          << " " << Variable.getAddressSpace() << " " << kind(Variable) << " " << toHex(Start.Bytes) << "\n"
          << Start.Pointers;
    }
    if (const NamedMDNode *Notes = M.getNamedMetadata("tram.notes"))
      for (const MDNode *Note : Notes->operands())
        Out << cast<MDString>(Note->getOperand(0))->getString() << "\n";
    Tables.print(M, Out);
    return false;
  }

private:
  static StringRef kind(const GlobalVariable &Variable) {
    return Variable.isExternallyInitialized() ? "kept" : Variable.isConstant() ? "constant" : "plain";
  }

  static const GlobalValue &named(const GlobalValue &Global) {
    if (!Global.hasName())
      const_cast<GlobalValue &>(Global).setName("unnamed");
    return Global;
  }

  void printInstruction(const MachineInstr &MI) {
    std::string Line = lineNote(MI.getDebugLoc());
    Out << " ";
    for (const MachineOperand &Output : MI.all_defs())
      printOperand(Output, 0);
    Out << " = " << MI.getMF()->getSubtarget().getInstrInfo()->getName(MI.getOpcode());
    if (MI.isInlineAsm())
      printAssembly(MI);
    else if (MI.getOpcode() == Tram::OPERAND)
      printOperand(MI.getOperand(1), MI.getOperand(2).getImm());
    else
      for (const MachineOperand &Input : MI.explicit_uses())
        printOperand(Input, 0);

    if (MI.getOpcode() == Tram::BRANCH) {
      BranchProbability Taken = getAnalysis<MachineBranchProbabilityInfoWrapperPass>().getMBPI().getEdgeProbability(
          MI.getParent(), MI.getOperand(1).getMBB());
      Out << " !taken," << double(Taken.getNumerator()) / Taken.getDenominator();
    }
    if (!MI.memoperands_empty())
      printAccess(**MI.memoperands_begin());
    Out << Line << "\n";
  }

  void printBinding(const MachineInstr &MI) {
    if (MI.getNumDebugOperands() != 1)
      return;
    const MachineOperand &Value = MI.getDebugOperand(0);
    if (Value.isReg() && Value.getReg().isVirtual())
      Out << bindingNote(MI, " %" + utostr(Value.getReg().virtRegIndex()));
    else if (Value.isFI())
      Out << bindingNote(MI, " $" + itostr(Value.getIndex()) + ",0");
    else if (Value.isImm())
      Out << bindingNote(MI, " #" + itostr(Value.getImm()));
  }

  /// The text, then the inputs. With no text, what each output holds comes first, and only `volatile` needs inputs.
  void printAssembly(const MachineInstr &MI) {
    StringRef Text = MI.getOperand(InlineAsm::MIOp_AsmString).getSymbolName();
    bool NeedsInputs = !Text.empty() || MI.hasUnmodeledSideEffects();
    Out << " \"" << word(Text);
    for (unsigned I = InlineAsm::MIOp_FirstOperand; I < MI.getNumOperands() && MI.getOperand(I).isImm();) {
      InlineAsm::Flag Group(MI.getOperand(I++).getImm());
      for (unsigned End = I + Group.getNumOperandRegisters(); I < End; ++I)
        if (Text.empty() && Group.isRegDefKind())
          printTiedInput(MI, I);
        else if (NeedsInputs && Group.isRegUseKind())
          printOperand(MI.getOperand(I), 0);
    }
    if (MI.mayStore())
      Out << " !barrier";
  }

  /// An `asm` with no text leaves in each output what its tied input held.
  void printTiedInput(const MachineInstr &MI, unsigned Output) {
    unsigned Input;
    if (MI.isRegTiedToUseOperand(Output, &Input))
      printOperand(MI.getOperand(Input), 0);
    else
      Out << " ?";
  }

  void printRegister(Register Value, const MachineFunction &MF) {
    Out << " %" << Value.virtRegIndex();
    for (const WideRegisters &Class : capabilities().Wide)
      if (MF.getRegInfo().getRegClass(Value) == registerClass(Class.Bits))
        Out << ":" << Class.Bits;
  }

  void printOperand(const MachineOperand &Operand, int64_t Offset) {
    const MachineFunction &MF = *Operand.getParent()->getMF();
    if (Operand.isReg() && Operand.getReg().isVirtual())
      printRegister(Operand.getReg(), MF);
    else if (Operand.isImm() && capabilities().WordBits == 64)
      Out << " #" << Operand.getImm();
    else if (Operand.isImm())
      Out << " #" << uint32_t(Operand.getImm());
    else if (Operand.isGlobal())
      Out << " " << address(&named(*Operand.getGlobal()), Operand.getOffset() + Offset, MF.getDataLayout()).value_or("?");
    else if (Operand.isSymbol())
      Out << " &" << word(Operand.getSymbolName());
    else if (Operand.isFI())
      Out << " $" << Operand.getIndex() << "," << int32_t(Offset);
    else if (Operand.isMBB())
      Out << " ^" << Operand.getMBB()->getNumber();
    else if (Operand.isJTI())
      for (const MachineBasicBlock *Target : MF.getJumpTableInfo()->getJumpTables()[Operand.getIndex()].MBBs)
        Out << " ^" << Target->getNumber();
    else
      Out << " ?";
  }

  void printAccess(const MachineMemOperand &Access) {
    Out << " !access," << Access.getAddrSpace() << "," << object(Access) << "," << typeClass(Access.getAAInfo().TBAA)
        << "," << Access.isVolatile() << "," << (Access.isDereferenceable() && !Access.isVolatile());
  }

  /// The variable that an access stays within: @symbol, $local, *number for any other that is known, or ?.
  std::string object(const MachineMemOperand &Access) {
    if (auto *Slot = dyn_cast_or_null<FixedStackPseudoSourceValue>(Access.getPseudoValue()))
      return "$" + itostr(Slot->getFrameIndex());
    if (!Access.getValue())
      return "?";
    const Value *Object = getUnderlyingObjectAggressive(Access.getValue());
    if (auto *Variable = dyn_cast<GlobalVariable>(Object))
      return "@" + word(named(*Variable).getName());
    if (isa<AllocaInst>(Object))
      return Objects.count(Object) ? Objects[Object] : "?";
    if (!isIdentifiedFunctionLocal(Object))
      return "?";
    if (!Objects.count(Object))
      Objects[Object] = "*" + utostr(Distinct++);
    return Objects[Object];
  }

  /// Numbers C's types just below `char` in the tree of alias types; those under one of them may overlap.
  unsigned typeClass(const MDNode *Tag) {
    auto Parent = [](const MDNode *Type) {
      return Type && Type->getNumOperands() > 1 ? dyn_cast<MDNode>(Type->getOperand(1)) : nullptr;
    };
    const MDNode *Type = Parent(Tag);
    if (!Parent(Parent(Type)))
      return 0;
    while (Parent(Parent(Parent(Type))))
      Type = Parent(Type);
    return Classes.try_emplace(Type, Classes.size() + 1).first->second;
  }

  std::string lineNote(const DebugLoc &Place) {
    unsigned Order = Tables.Orders.lookup(Place.get());
    std::string Note = Order ? " !order," + utostr(Order) : "";
    if (!Place || Place.getLine() == 0)
      return Note;
    return Note + " !line," + utostr(Tables.file(Place->getFile())) + "," + utostr(Place.getLine()) + "," +
           utostr(Tables.scope(Place->getScope()->getSubprogram(), Place->getInlinedAt()));
  }

  raw_ostream &Out;
  SourceTables &Tables = SourceTables::get();
  DenseMap<const MDNode *, unsigned> Classes;
  DenseMap<const Value *, std::string> Objects;
  unsigned Distinct = 0;
};

} // namespace

MachineFunctionPass *createPrinter(raw_ostream &Out) { return new Printer(Out); }

} // namespace tram

// What LLVM's passes ask of instructions: copies, spills, sizes, and the branches that end a block.
//
// A branch's condition is its opcode, followed by all its operands but the target.
#include "Table.h"

namespace tram::table {

MachineInstr &appendBranch(MachineBasicBlock &Block, unsigned Opcode, ArrayRef<MachineOperand> Operands,
                           MachineBasicBlock *Target, const DebugLoc &DL) {
  const MCInstrDesc &Shape = Block.getParent()->getSubtarget().getInstrInfo()->get(Opcode);
  Step Branch{Opcode, {}};
  int64_t Next = 0;
  for (const MCOperandInfo &Each : Shape.operands())
    Branch.Terms.push_back({Term::Given, Each.OperandType == MCOI::OPERAND_PCREL ? int64_t(Operands.size()) : Next++});
  SmallVector<MachineOperand> Given(Operands);
  Given.push_back(MachineOperand::CreateMBB(Target));
  return *Writer(Block, Block.end(), DL).follow({Branch}, Given);
}

namespace {

class Instructions : public TargetInstrInfo {
public:
  explicit Instructions(const TargetRegisterInfo &Registers)
      : TargetInstrInfo(Registers, description().CallStart, description().CallEnd) {
    initInstructions(*this);
  }

  void copyPhysReg(MachineBasicBlock &Block, MachineBasicBlock::iterator Place, const DebugLoc &DL, Register To,
                   Register From, bool, bool, bool) const override {
    if (&Has.fileOf(To) != &Has.fileOf(From))
      refuse(nullptr, "asm-operands", "an operand of `asm` is in the wrong kind of register",
             "give it a variable of the type that the instruction takes");
    Writer(Block, Place, DL).copy(To, From);
  }

  void storeRegToStackSlot(MachineBasicBlock &Block, MachineBasicBlock::iterator Place, Register From, bool, int Slot,
                           const TargetRegisterClass *Class, Register, MachineInstr::MIFlag) const override {
    access(Block, Place, Has.fileOf(*Class->begin()).Store, From, Slot, MachineMemOperand::MOStore);
  }

  void loadRegFromStackSlot(MachineBasicBlock &Block, MachineBasicBlock::iterator Place, Register To, int Slot,
                            const TargetRegisterClass *Class, Register, unsigned, MachineInstr::MIFlag) const override {
    access(Block, Place, Has.fileOf(*Class->begin()).Load, To, Slot, MachineMemOperand::MOLoad);
  }

  Register isLoadFromStackSlot(const MachineInstr &MI, int &Slot) const override { return moved(MI, &File::Load, Slot); }
  Register isStoreToStackSlot(const MachineInstr &MI, int &Slot) const override { return moved(MI, &File::Store, Slot); }

  // The rows that make constants also compute on registers. Only the constants are worth making again.
  bool isAsCheapAsAMove(const MachineInstr &MI) const override { return MI.isAsCheapAsAMove() && readsNothing(MI); }
  bool isReMaterializableImpl(const MachineInstr &MI) const override {
    return MI.mayLoad() ? TargetInstrInfo::isReMaterializableImpl(MI) : readsNothing(MI);
  }

  unsigned getInstSizeInBytes(const MachineInstr &MI) const override {
    if (MI.isInlineAsm())
      return getInlineAsmLength(MI.getOperand(0).getSymbolName(), *MI.getMF()->getTarget().getMCAsmInfo());
    return MI.isMetaInstruction() ? 0 : sizeOf(MI.getOpcode());
  }

  bool analyzeBranch(MachineBasicBlock &Block, MachineBasicBlock *&Taken, MachineBasicBlock *&Otherwise,
                     SmallVectorImpl<MachineOperand> &Condition, bool MayModify) const override {
    Taken = Otherwise = nullptr;
    Condition.clear();
    MachineBasicBlock::iterator Next = Block.getFirstTerminator();
    if (Next != Block.end() && Next->isConditionalBranch()) {
      Taken = getBranchDestBlock(*Next);
      Condition.push_back(number(Next->getOpcode()));
      for (const MachineOperand &Each : Next->explicit_operands())
        if (!Each.isMBB())
          Condition.push_back(Each);
      ++Next;
    }
    if (Next == Block.end())
      return false;
    if (Next->getOpcode() != Has.Jump)
      return true;
    (Taken ? Otherwise : Taken) = getBranchDestBlock(*Next++);
    if (MayModify)
      Next = Block.erase(Next, Block.end());
    return Next != Block.end();
  }

  unsigned removeBranch(MachineBasicBlock &Block, int *Bytes) const override {
    unsigned Count = 0, Size = 0;
    for (; !Block.empty() && (Block.back().isConditionalBranch() || Block.back().getOpcode() == Has.Jump); ++Count) {
      Size += getInstSizeInBytes(Block.back());
      Block.back().eraseFromParent();
    }
    if (Bytes)
      *Bytes = Size;
    return Count;
  }

  unsigned insertBranch(MachineBasicBlock &Block, MachineBasicBlock *Taken, MachineBasicBlock *Otherwise,
                        ArrayRef<MachineOperand> Condition, const DebugLoc &DL, int *Bytes) const override {
    SmallVector<MachineInstr *> Added;
    if (!Condition.empty())
      Added.push_back(&appendBranch(Block, Condition[0].getImm(), Condition.drop_front(), Taken, DL));
    if (MachineBasicBlock *Target = Condition.empty() ? Taken : Otherwise)
      Added.push_back(BuildMI(&Block, DL, get(Has.Jump)).addMBB(Target));
    if (Bytes)
      *Bytes = getInstSizeInBytes(*Added[0]) + (Added.size() > 1 ? getInstSizeInBytes(*Added[1]) : 0);
    return Added.size();
  }

  bool reverseBranchCondition(SmallVectorImpl<MachineOperand> &Condition) const override {
    unsigned Opposite = Has.Forms[Condition[0].getImm()].Opposite;
    if (Opposite)
      Condition[0].setImm(Opposite);
    return !Opposite;
  }

  MachineBasicBlock *getBranchDestBlock(const MachineInstr &MI) const override {
    return find_if(MI.operands(), [](const MachineOperand &Each) { return Each.isMBB(); })->getMBB();
  }

  // The row that branches may come anywhere in the instruction.
  bool isBranchOffsetInRange(unsigned Opcode, int64_t Distance) const override {
    const Range &Reach = Has.Forms[Opcode].Reach;
    return Reach.Min + sizeOf(Opcode) <= Distance && Distance <= Reach.Max;
  }

  void insertIndirectBranch(MachineBasicBlock &Block, MachineBasicBlock &Target, MachineBasicBlock &,
                            const DebugLoc &DL, int64_t, RegScavenger *) const override {
    if (!Block.getParent()->getInfo<FunctionState>()->KeepsScratch)
      refuse(nullptr, "unsupported", "`" + Block.getParent()->getName() + "` is too long for the table's jumps",
             "split the function, or leave a register out of the calling convention for far jumps to use");
    Writer(Block, Block.end(), DL).constant(Has.Scratch, MachineOperand::CreateMBB(&Target));
    BuildMI(&Block, DL, get(Has.IndirectJump)).addReg(Has.Scratch);
  }

private:
  /// With its delay slots.
  int64_t sizeOf(unsigned Opcode) const {
    const Form &Known = Has.Forms[Opcode];
    int64_t Size = Known.Steps.empty() ? get(Opcode).getSize() : 0;
    for (const Step &Each : Known.Steps)
      Size += sizeOf(Each.Opcode);
    return Known.DelaySlots ? Size + Known.DelaySlots * sizeOf(Has.Nothing[0].Opcode) : Size;
  }

  bool readsNothing(const MachineInstr &MI) const {
    return all_of(MI.all_uses(), [&](const MachineOperand &Each) { return Each.getReg() == Has.Zero; });
  }

  static void access(MachineBasicBlock &Block, MachineBasicBlock::iterator Place, const Recipe &Steps, Register Value,
                     int Slot, MachineMemOperand::Flags Direction) {
    MachineFunction &MF = *Block.getParent();
    const MachineFrameInfo &Frame = MF.getFrameInfo();
    MachineInstr *Access = Writer(Block, Place).follow(Steps, {operand(Value), MachineOperand::CreateFI(Slot), number(0)});
    Access->addMemOperand(MF, MF.getMachineMemOperand(MachinePointerInfo::getFixedStack(MF, Slot), Direction,
                                                      Frame.getObjectSize(Slot), Frame.getObjectAlign(Slot)));
  }

  /// The register that the instruction moves whole to or from a slot, if it does.
  Register moved(const MachineInstr &MI, Recipe File::*Direction, int &Slot) const {
    const Form &Known = Has.Forms[MI.getOpcode()];
    for (const File &Each : Has.Files) {
      const Step &Access = (Each.*Direction)[0];
      if (Access.Opcode != MI.getOpcode() || !MI.getOperand(Known.Base).isFI() ||
          (Known.Offset >= 0 && MI.getOperand(Known.Offset).getImm() != 0))
        continue;
      Slot = MI.getOperand(Known.Base).getIndex();
      auto Value = find_if(Access.Terms, [](Term Each) { return Each.Kind == Term::Given && Each.Value == 0; });
      return MI.getOperand(Value - Access.Terms.begin()).getReg();
    }
    return {};
  }

  const Description &Has = description();
};

} // namespace

TargetInstrInfo *createInstructions(const TargetRegisterInfo &Registers) { return new Instructions(Registers); }

} // namespace tram::table

// The last step before printing: pseudo-instructions become their rows, and delay slots are filled.
#include "Table.h"

namespace tram::table {
namespace {

/// How many instructions before a branch are considered for its slot.
constexpr unsigned Window = 16;

/// What the instructions that a candidate would pass do.
class Passed {
public:
  void add(const MachineInstr &MI) {
    for (const MachineOperand &Each : MI.operands())
      if (Each.isReg())
        (Each.isDef() ? Written : Read).insert(Each.getReg());
    Loads |= MI.mayLoad();
    Stores |= MI.mayStore() || (MI.mayLoad() && MI.hasOrderedMemoryRef());
  }

  bool conflictsWith(const MachineInstr &MI) const {
    auto Conflicts = [&](const MachineOperand &Each) {
      return Each.isReg() && Each.getReg() != description().Zero &&
             (Written.contains(Each.getReg()) || (Each.isDef() && Read.contains(Each.getReg())));
    };
    bool IsOrdered = MI.mayStore() || (MI.mayLoad() && MI.hasOrderedMemoryRef());
    return any_of(MI.operands(), Conflicts) || (MI.mayLoadOrStore() && Stores) || (IsOrdered && Loads);
  }

private:
  SmallDenseSet<Register, 16> Read, Written;
  bool Loads = false, Stores = false;
};

/// An instruction from `First` up to `Owner` that may run after it instead. A call's arguments are not among the
/// operands of its row, so the slot may set one.
MachineInstr *findFiller(MachineInstr &Owner, MachineBasicBlock::iterator First, unsigned Size) {
  Passed Between;
  Between.add(Owner);
  MachineBasicBlock::iterator Next = Owner;
  for (unsigned Tried = 0; Next != First && Tried < Window; ++Tried) {
    MachineInstr &MI = *--Next;
    if (MI.isInlineAsm() || MI.isCall() || MI.isTerminator() || MI.isPosition() || MI.hasUnmodeledSideEffects())
      return nullptr;
    if (MI.isMetaInstruction())
      continue;
    if (MI.getDesc().getSize() == Size && !description().Forms[MI.getOpcode()].IsAnchored && !Between.conflictsWith(MI))
      return &MI;
    Between.add(MI);
  }
  return nullptr;
}

void fillSlots(MachineBasicBlock &Block) {
  const Description &Has = description();
  const TargetInstrInfo &Instructions = *Block.getParent()->getSubtarget().getInstrInfo();
  // The last instruction that is in a slot. Nothing up to it may move.
  MachineInstr *Settled = nullptr;
  for (auto Next = Block.begin(); Next != Block.end();) {
    MachineInstr &Owner = *Next++;
    unsigned Slots = Has.Forms[Owner.getOpcode()].DelaySlots;
    MachineBasicBlock::iterator After = Next;
    for (unsigned Slot = 0; Slot < Slots; ++Slot) {
      MachineBasicBlock::iterator First = Settled ? std::next(MachineBasicBlock::iterator(Settled)) : Block.begin();
      // Each filler is earlier in the program than the one found before it, so it goes in front.
      if (MachineInstr *Filler = findFiller(Owner, First, Instructions.get(Has.Nothing[0].Opcode).getSize()))
        Block.splice(After, &Block, Filler);
      else
        Writer(Block, After, Owner.getDebugLoc()).follow(Has.Nothing, {});
      --After;
    }
    if (Slots)
      Settled = &*std::prev(Next);
  }
}

} // namespace

void finish(MachineFunction &MF) {
  for (MachineBasicBlock &Block : MF) {
    for (MachineInstr &MI : make_early_inc_range(Block))
      if (const Recipe &Steps = description().Forms[MI.getOpcode()].Steps; !Steps.empty()) {
        Writer(MI).follow(Steps, SmallVector<MachineOperand>(MI.explicit_operands()));
        MI.eraseFromParent();
      }
    fillSlots(Block);
  }
}

} // namespace tram::table

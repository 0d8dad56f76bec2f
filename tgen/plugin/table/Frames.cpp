// Stack frames. From the top: a variadic function's argument registers, the saved registers, locals and spills, and the
// arguments of calls. The frame pointer, where there is one, holds the stack pointer as it was on entry.
#include "Table.h"

namespace tram::table {

/// clang lays out `double` and `long long` at multiples of 8, and the optimiser relies on that.
Frames::Frames() : TargetFrameLowering(StackGrowsDown, Align(std::max(8u, description().StackAlignment)), 0, Align(8),
                                       /*StackReal=*/false) {}

bool Frames::hasFPImpl(const MachineFunction &MF) const {
  return MF.getFrameInfo().hasVarSizedObjects() || MF.getFrameInfo().isFrameAddressTaken();
}

bool Frames::hasReservedCallFrame(const MachineFunction &MF) const { return !MF.getFrameInfo().hasVarSizedObjects(); }

/// Whether some offset may need a register of its own.
static bool isLarge(const MachineFunction &MF) {
  const Description &Has = description();
  const MachineFrameInfo &Frame = MF.getFrameInfo();
  // The estimate lacks the registers that are still to be saved.
  int64_t Size = Frame.estimateStackSize(MF) + 8 * Has.Free.size();
  for (int Fixed = Frame.getObjectIndexBegin(); Fixed < 0; ++Fixed)
    Size += Frame.getObjectSize(Fixed);
  auto Spans = [&](Range Offsets) { return Size <= Offsets.Max && (!Frame.hasVarSizedObjects() || Offsets.Min <= -Size); };
  auto Reaches = [&](const Form &Each) { return Each.Base < 0 || (Spans(Each.Reach) && Each.Reach.Step == 1); };
  return !(Has.AddImmediates.Min <= -Size && Spans(Has.AddImmediates) && all_of(Has.Forms, Reaches));
}

/// Only on entry and on return is a register sure to be free for a large frame's size.
bool Frames::enableShrinkWrapping(const MachineFunction &MF) const { return !hasFP(MF) && !isLarge(MF); }

bool Frames::allocateScavengingFrameIndexesNearIncomingSP(const MachineFunction &MF) const {
  return MF.getFrameInfo().hasVarSizedObjects();
}

void Frames::determineCalleeSaves(MachineFunction &MF, BitVector &Saved, RegScavenger *Scavenger) const {
  TargetFrameLowering::determineCalleeSaves(MF, Saved, Scavenger);
  if (hasFP(MF))
    Saved.set(description().FramePointer);
}

void Frames::processFunctionBeforeFrameFinalized(MachineFunction &MF, RegScavenger *Scavenger) const {
  MachineFrameInfo &Frame = MF.getFrameInfo();
  if (Frame.hasStackObjects() && isLarge(MF) && !MF.getInfo<FunctionState>()->KeepsScratch)
    Scavenger->addScavengingFrameIndex(Frame.CreateSpillStackObject(4, Align(4)));
}

/// One instruction saves each register, and one restores it.
static size_t savedCount(const MachineFunction &MF) { return MF.getFrameInfo().getCalleeSavedInfo().size(); }

void Frames::emitPrologue(MachineFunction &MF, MachineBasicBlock &Block) const {
  const Description &Has = description();
  MachineFrameInfo &Frame = MF.getFrameInfo();
  int64_t Size = alignTo(Frame.getStackSize(), getStackAlign());
  if (Size > INT32_MAX)
    refuse(nullptr, "unsupported", "the local variables of `" + MF.getName() + "` take more than 2 GiB",
           "make them smaller");
  Frame.setStackSize(Size);
  MachineBasicBlock::iterator Saves = Block.begin();
  Writer(Block, Saves).add(Has.StackPointer, Has.StackPointer, -Size);
  if (hasFP(MF))
    Writer(Block, std::next(Saves, savedCount(MF))).add(Has.FramePointer, Has.StackPointer, Size);
}

void Frames::emitEpilogue(MachineFunction &MF, MachineBasicBlock &Block) const {
  const Description &Has = description();
  int64_t Size = MF.getFrameInfo().getStackSize();
  MachineBasicBlock::iterator End = Block.getFirstTerminator();
  DebugLoc DL = Block.findDebugLoc(End);
  if (MF.getFrameInfo().hasVarSizedObjects())
    Writer(Block, std::prev(End, savedCount(MF)), DL).add(Has.StackPointer, Has.FramePointer, -Size);
  Writer(Block, End, DL).add(Has.StackPointer, Has.StackPointer, Size);
}

StackOffset Frames::getFrameIndexReference(const MachineFunction &MF, int Index, Register &Base) const {
  const MachineFrameInfo &Frame = MF.getFrameInfo();
  auto IsHere = [&](const CalleeSavedInfo &Saved) { return Saved.getFrameIdx() == Index; };
  bool FromTop = Frame.hasVarSizedObjects() && none_of(Frame.getCalleeSavedInfo(), IsHere);
  Base = FromTop ? description().FramePointer : description().StackPointer;
  return StackOffset::getFixed(Frame.getObjectOffset(Index) + (FromTop ? 0 : Frame.getStackSize()));
}

MachineBasicBlock::iterator Frames::eliminateCallFramePseudoInstr(MachineFunction &MF, MachineBasicBlock &Block,
                                                                  MachineBasicBlock::iterator Marker) const {
  const Description &Has = description();
  if (!hasReservedCallFrame(MF)) {
    int64_t Size = alignTo(Marker->getOperand(0).getImm(), getStackAlign());
    Writer(*Marker).add(Has.StackPointer, Has.StackPointer, Marker->getOpcode() == Has.CallStart ? -Size : Size);
  }
  return Block.erase(Marker);
}

BitVector reservedRegisters(const MachineFunction &MF) {
  const Description &Has = description();
  BitVector Reserved(MF.getSubtarget().getRegisterInfo()->getNumRegs(), true);
  Reserved.reset(0);
  for (MCPhysReg Free : Has.Free)
    Reserved.reset(Free);
  if (MF.getSubtarget().getFrameLowering()->hasFP(MF))
    Reserved.set(Has.FramePointer);
  if (MF.getInfo<FunctionState>()->KeepsScratch)
    Reserved.set(Has.Scratch);
  return Reserved;
}

bool replaceFrameIndex(MachineInstr &MI, unsigned Operand) {
  const Description &Has = description();
  MachineFunction &MF = *MI.getMF();
  Register Base;
  int Index = MI.getOperand(Operand).getIndex();
  int64_t Offset = MF.getSubtarget().getFrameLowering()->getFrameIndexReference(MF, Index, Base).getFixed();
  Writer Before(MI);
  if (MI.getOpcode() == Has.FrameAddress) {
    Before.add(MI.getOperand(0).getReg(), Base, SignExtend64<32>(Offset + MI.getOperand(2).getImm()));
    MI.eraseFromParent();
    return true;
  }

  const Form &Access = Has.Forms[MI.getOpcode()];
  if (Access.Offset >= 0)
    Offset += MI.getOperand(Access.Offset).getImm();
  if (!Access.Reach.holds(Offset)) {
    // What is left after the last piece takes one instruction less.
    int64_t Kept = Access.TakesLow ? Has.Pieces.back().of(Offset) : 0;
    Register Near = Before.scratch();
    Before.add(Near, Base, SignExtend64<32>(Offset - Kept));
    Base = Near, Offset = Kept;
  }
  MI.getOperand(Operand).ChangeToRegister(Base, /*isDef=*/false);
  if (Access.Offset >= 0)
    MI.getOperand(Access.Offset).setImm(Offset);
  return false;
}

} // namespace tram::table

// Selection of addresses, and what becomes of the pseudo-instructions that last only until selection ends.
#include "Table.h"

namespace tram::table {

void Selector::Select(SDNode *N) {
  if (N->isMachineOpcode())
    return N->setNodeId(-1);

  const Description &Has = description();
  SDLoc DL(N);
  auto BecomeLocal = [&](SDNode *Local, int64_t Offset) {
    CurDAG->SelectNodeTo(N, Has.FrameAddress, MVT::i32,
                         CurDAG->getTargetFrameIndex(cast<FrameIndexSDNode>(Local)->getIndex(), MVT::i32),
                         CurDAG->getSignedTargetConstant(Offset, DL, MVT::i32));
  };
  switch (N->getOpcode()) {
  case ISD::Constant:
    if (!Has.Zero || !isNullConstant(SDValue(N, 0)))
      break;
    return ReplaceNode(N, CurDAG->getCopyFromReg(CurDAG->getEntryNode(), DL, Has.Zero, MVT::i32).getNode());
  case ISD::FrameIndex:
    return BecomeLocal(N, 0);
  case ISD::ADD:
  case ISD::OR:
    if (N->getOperand(0).getOpcode() == ISD::FrameIndex && CurDAG->isBaseWithConstantOffset(SDValue(N, 0)))
      return BecomeLocal(N->getOperand(0).getNode(), N->getConstantOperandAPInt(1).getSExtValue());
    break;
  case ISD::INTRINSIC_WO_CHAIN:
  case ISD::INTRINSIC_W_CHAIN:
  case ISD::INTRINSIC_VOID: {
    Intrinsic::ID ID = N->getConstantOperandVal(N->getOpcode() != ISD::INTRINSIC_WO_CHAIN);
    refuse(nullptr, "unsupported",
           "`" + MF->getName() + "` uses " + Intrinsic::getBaseName(ID) + ", which has no meaning on this machine",
           "write it in plain C, or leave out the option that brings it in");
  }
  }
  match(N);
}

bool Selector::selectOffset(SDValue Address, Range Offsets, bool TakesLow, SDValue &Base, SDValue &Offset) {
  SDLoc DL(Address);
  int64_t Added = 0;
  Base = Address;
  if (CurDAG->isBaseWithConstantOffset(Address) && Offsets.holds(Address.getConstantOperandAPInt(1).getSExtValue())) {
    Base = Address.getOperand(0);
    Added = Address.getConstantOperandAPInt(1).getSExtValue();
  }
  Offset = CurDAG->getSignedTargetConstant(Added, DL, MVT::i32);
  if (auto *Local = dyn_cast<FrameIndexSDNode>(Base))
    Base = CurDAG->getTargetFrameIndex(Local->getIndex(), MVT::i32);
  if (!TakesLow || Base.getOpcode() != TableISD::LOW)
    return true;

  SDValue Symbol = Base.getOperand(1);
  if (Added) {
    // An offset below the alignment cannot carry into the other pieces.
    auto *Global = dyn_cast<GlobalAddressSDNode>(Symbol);
    if (!Global || Added < 0 || !isIntN(description().Pieces.back().Bits, Added) ||
        uint64_t(Added) >= commonAlignment(Global->getGlobal()->getPointerAlignment(CurDAG->getDataLayout()), Global->getOffset()).value())
      return true;
    Symbol = CurDAG->getTargetGlobalAddress(Global->getGlobal(), DL, MVT::i32, Global->getOffset() + Added,
                                            Global->getTargetFlags());
  }
  Base = Base.getOperand(0), Offset = Symbol;
  return true;
}

bool Selector::selectIndexed(SDValue Address, SDValue &Base, SDValue &Index) {
  if (Address.getOpcode() != ISD::ADD)
    return false;
  Base = Address.getOperand(0), Index = Address.getOperand(1);
  auto *Known = dyn_cast<ConstantSDNode>(Index);
  return !Known || !description().wordLoad().Reach.holds(Known->getSExtValue());
}

namespace {

/// The operands of a choice's branch.
ArrayRef<MachineOperand> testOf(const MachineInstr &Choice) {
  return {&Choice.getOperand(0) + 3, &Choice.getOperand(0) + Choice.getNumExplicitOperands()};
}

/// The choices from `First` on that can share its branch, as the halves of a 64-bit value do.
SmallVector<MachineInstr *> choicesLike(MachineInstr &First) {
  const std::vector<Form> &Forms = description().Forms;
  SmallVector<MachineInstr *> Choices{&First};
  for (MachineInstr *Next = First.getNextNode(); Next; Next = Next->getNextNode()) {
    auto IsRead = [&](MachineInstr *Choice) { return Next->readsVirtualRegister(Choice->getOperand(0).getReg()); };
    auto IsSame = [](const MachineOperand &A, const MachineOperand &B) { return A.isIdenticalTo(B); };
    if (any_of(Choices, IsRead))
      break;
    if (Forms[Next->getOpcode()].Test == Forms[First.getOpcode()].Test &&
        std::equal(testOf(First).begin(), testOf(First).end(), testOf(*Next).begin(), IsSame))
      Choices.push_back(Next);
    else if (Next->hasUnmodeledSideEffects() || Next->mayLoadOrStore() || Next->isCall() || Next->usesCustomInsertionHook() ||
             (Next->isCopy() && Next->getOperand(0).getReg().isPhysical()))
      break;
  }
  return Choices;
}

/// Branches round an empty block, into which later passes move what only the second values need.
MachineBasicBlock *chooseByBranch(MachineInstr &First, MachineBasicBlock &Head) {
  MachineFunction &MF = *Head.getParent();
  const TargetInstrInfo &Instructions = *MF.getSubtarget().getInstrInfo();
  SmallVector<MachineInstr *> Choices = choicesLike(First);
  MachineBasicBlock *Skipped = MF.CreateMachineBasicBlock(Head.getBasicBlock());
  MachineBasicBlock *Tail = MF.CreateMachineBasicBlock(Head.getBasicBlock());
  for (MachineBasicBlock *Added : {Tail, Skipped}) {
    MF.insert(std::next(Head.getIterator()), Added);
    Added->setCallFrameSize(Instructions.getCallFrameSizeAt(*Choices.back()));
  }
  Tail->splice(Tail->end(), &Head, std::next(Choices.back()->getIterator()), Head.end());
  Tail->transferSuccessorsAndUpdatePHIs(&Head);
  Head.addSuccessor(Skipped);
  Head.addSuccessor(Tail);
  Skipped->addSuccessor(Tail);
  appendBranch(Head, description().Forms[First.getOpcode()].Test, testOf(First), Tail, First.getDebugLoc());

  for (MachineInstr *Choice : Choices) {
    auto Value = [&](unsigned Index) {
      MF.getRegInfo().clearKillFlags(Choice->getOperand(Index).getReg());
      return Choice->getOperand(Index).getReg();
    };
    BuildMI(*Tail, Tail->begin(), Choice->getDebugLoc(), Instructions.get(TargetOpcode::PHI), Value(0))
        .addReg(Value(1))
        .addMBB(&Head)
        .addReg(Value(2))
        .addMBB(Skipped);
    Choice->eraseFromParent();
  }
  MF.getProperties().resetNoPHIs();
  return Tail;
}

} // namespace

MachineBasicBlock *Lowering::EmitInstrWithCustomInserter(MachineInstr &MI, MachineBasicBlock *Block) const {
  const Form &Known = Has.Forms[MI.getOpcode()];
  if (Known.Test)
    return chooseByBranch(MI, *Block);
  Writer(MI).follow(Known.Steps, SmallVector<MachineOperand>(MI.explicit_operands()));
  MI.eraseFromParent();
  return Block;
}

} // namespace tram::table

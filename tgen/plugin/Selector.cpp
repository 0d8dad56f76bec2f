// Selection of constants and addresses, and the builder that emulations are written against.
#include "Tram.h"

#define GET_INSTRINFO_ENUM
#include "FixedInstructions.inc"

namespace tram {

static SDValue immediate(SelectionDAG &DAG, const SDLoc &DL, uint64_t Value) {
  const Capabilities &Can = capabilities();
  return DAG.getTargetConstant(Value & maxUIntN(Can.WordBits), DL, Can.word());
}

/// The patterns are those of words in space 0, so they must not see any other access.
static void selectOtherAccess(LSBaseSDNode *Access, SelectionDAG &DAG) {
  SDLoc DL(Access);
  auto *Load = dyn_cast<LoadSDNode>(Access);
  bool IsWide = Access->getMemoryVT().isVector();
  SmallVector<SDValue> Operands;
  if (!IsWide)
    Operands = {immediate(DAG, DL, Access->getAddressSpace()), immediate(DAG, DL, Access->getMemoryVT().getStoreSize())};
  Operands.push_back(Access->getBasePtr());
  if (!Load || !IsWide)
    Operands.push_back(Load ? immediate(DAG, DL, Load->getExtensionType()) : Access->getOperand(1));
  Operands.push_back(Access->getChain());
  unsigned Opcode = IsWide ? (Load ? Tram::WIDE_LOAD : Tram::WIDE_STORE) : (Load ? Tram::SPACE_LOAD : Tram::SPACE_STORE);
  MachineSDNode *Plain = DAG.getMachineNode(Opcode, DL, Access->getVTList(), Operands);
  DAG.setNodeMemRefs(Plain, Access->getMemOperand());
  DAG.ReplaceAllUsesWith(Access, Plain);
}

/// The offset of an operand has 32 bits, so a longer one is added.
static void splitLongOffset(GlobalAddressSDNode *Global, SelectionDAG &DAG) {
  SDLoc DL(Global);
  SDNode *Start = DAG.getMachineNode(Tram::OPERAND, DL, MVT::i64, DAG.getTargetGlobalAddress(Global->getGlobal(), DL, MVT::i64),
                                     immediate(DAG, DL, 0));
  SDValue Sum = DAG.getNode(ISD::ADD, DL, MVT::i64, SDValue(Start, 0), DAG.getConstant(Global->getOffset(), DL, MVT::i64));
  DAG.ReplaceAllUsesWith(SDValue(Global, 0), Sum);
}

void Selector::PreprocessISelDAG() {
  for (auto Next = CurDAG->allnodes_begin(); Next != CurDAG->allnodes_end(); ++Next) {
    auto *Access = dyn_cast<LSBaseSDNode>(&*Next);
    auto *Global = dyn_cast<GlobalAddressSDNode>(&*Next);
    if (Access && (Access->getAddressSpace() != 0 || Access->getMemoryVT().isVector()))
      selectOtherAccess(Access, *CurDAG);
    else if (Global && Global->getValueType(0) == MVT::i64 && !isInt<32>(Global->getOffset()))
      splitLongOffset(Global, *CurDAG);
  }
  CurDAG->RemoveDeadNodes();
}

void Selector::Select(SDNode *N) {
  if (N->isMachineOpcode())
    return N->setNodeId(-1);

  SDLoc DL(N);
  MVT Word = capabilities().word();
  auto Number = [&](uint64_t Value) { return immediate(*CurDAG, DL, Value); };
  auto BecomeOperand = [&](SDValue Base, int64_t Offset = 0) {
    CurDAG->SelectNodeTo(N, Tram::OPERAND, N->getValueType(0), Base, Number(Offset));
  };
  auto Local = [&](SDNode *Index) { return CurDAG->getTargetFrameIndex(cast<FrameIndexSDNode>(Index)->getIndex(), Word); };

  switch (N->getOpcode()) {
  case ISD::Constant:
    return BecomeOperand(Number(N->getAsZExtVal()));
  case ISD::ConstantFP:
    return BecomeOperand(Number(cast<ConstantFPSDNode>(N)->getValueAPF().bitcastToAPInt().getZExtValue()));
  case ISD::GlobalAddress:
  case ISD::GlobalTLSAddress: {
    auto *Global = cast<GlobalAddressSDNode>(N);
    return BecomeOperand(CurDAG->getTargetGlobalAddress(Global->getGlobal(), DL, Word), Global->getOffset());
  }
  case ISD::ExternalSymbol:
    return BecomeOperand(CurDAG->getTargetExternalSymbol(cast<ExternalSymbolSDNode>(N)->getSymbol(), Word));
  case ISD::FrameIndex:
    return BecomeOperand(Local(N));
  case ISD::INTRINSIC_WO_CHAIN:
  case ISD::INTRINSIC_W_CHAIN:
  case ISD::INTRINSIC_VOID: {
    Intrinsic::ID ID = N->getConstantOperandVal(N->getOpcode() != ISD::INTRINSIC_WO_CHAIN);
    refuse(nullptr, "unsupported",
           "`" + MF->getName() + "` uses " + Intrinsic::getBaseName(ID) + ", which has no meaning on this machine",
           "write it in plain C, or leave out the option that brings it in");
  }
  case ISD::SELECT:
    if (!N->getValueType(0).isVector())
      break;
    CurDAG->SelectNodeTo(N, Tram::WIDE_SELECT, N->getValueType(0), N->getOperand(1), N->getOperand(2), N->getOperand(0));
    return;
  case ISD::ADD:
  case ISD::OR:
    if (N->getOperand(0).getOpcode() == ISD::FrameIndex && CurDAG->isBaseWithConstantOffset(SDValue(N, 0)) &&
        N->getConstantOperandAPInt(1).isSignedIntN(32))
      return BecomeOperand(Local(N->getOperand(0).getNode()), N->getConstantOperandVal(1));
    break;
  }
  match(N);
}

static MachineInstrBuilder insertBefore(MachineInstr &Place, unsigned Opcode) {
  const TargetInstrInfo *Instructions = Place.getMF()->getSubtarget().getInstrInfo();
  return BuildMI(*Place.getParent(), Place, Place.getDebugLoc(), Instructions->get(Opcode));
}

Register Expander::input(unsigned Index) const {
  return Emulation.getOperand(Emulation.getNumExplicitDefs() + Index).getReg();
}

Register Expander::constant(uint64_t Value) {
  Register Result = Emulation.getMF()->getRegInfo().createVirtualRegister(wordClass());
  insertBefore(Emulation, Tram::OPERAND).addDef(Result).addImm(Value).addImm(0);
  return Result;
}

Register Expander::emit(unsigned Opcode, std::initializer_list<Register> Inputs) {
  MachineRegisterInfo &Registers = Emulation.getMF()->getRegInfo();
  Register First = Register::index2VirtReg(Registers.getNumVirtRegs());
  MachineInstrBuilder Step = insertBefore(Emulation, Opcode);
  for (unsigned I = 0; I < Step->getDesc().getNumDefs(); ++I)
    Step.addDef(Registers.createVirtualRegister(wordClass()));
  for (Register Input : Inputs) {
    Registers.clearKillFlags(Input);
    Step.addUse(Input);
  }
  if (Step->mayLoadOrStore())
    Step.cloneMemRefs(Emulation);
  return First;
}

void Expander::yield(Register Result) {
  insertBefore(Emulation, TargetOpcode::COPY).addDef(Emulation.getOperand(0).getReg()).addUse(Result);
}

} // namespace tram

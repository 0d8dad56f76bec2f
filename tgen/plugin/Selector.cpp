// Selection of constants and addresses, and the builder that emulations are written against.
#include "Tram.h"

#define GET_INSTRINFO_ENUM
#include "FixedInstructions.inc"

namespace tram {

/// The patterns are those of space 0, so they must not see an access to any other.
void Selector::PreprocessISelDAG() {
  for (auto Next = CurDAG->allnodes_begin(); Next != CurDAG->allnodes_end(); ++Next) {
    auto *Access = dyn_cast<LSBaseSDNode>(&*Next);
    if (!Access || Access->getAddressSpace() == 0)
      continue;
    SDLoc DL(Access);
    auto Number = [&](uint64_t Value) { return CurDAG->getTargetConstant(Value, DL, MVT::i32); };
    auto *Load = dyn_cast<LoadSDNode>(Access);
    SDValue Operands[] = {Number(Access->getAddressSpace()), Number(Access->getMemoryVT().getStoreSize()),
                          Access->getBasePtr(), Load ? Number(Load->getExtensionType()) : Access->getOperand(1),
                          Access->getChain()};
    MachineSDNode *Plain =
        CurDAG->getMachineNode(Load ? Tram::SPACE_LOAD : Tram::SPACE_STORE, DL, Access->getVTList(), Operands);
    CurDAG->setNodeMemRefs(Plain, Access->getMemOperand());
    CurDAG->ReplaceAllUsesWith(Access, Plain);
  }
  CurDAG->RemoveDeadNodes();
}

void Selector::Select(SDNode *N) {
  if (N->isMachineOpcode())
    return N->setNodeId(-1);

  SDLoc DL(N);
  auto Number = [&](uint64_t Value) { return CurDAG->getTargetConstant(uint32_t(Value), DL, MVT::i32); };
  auto BecomeOperand = [&](SDValue Base, int64_t Offset = 0) {
    CurDAG->SelectNodeTo(N, Tram::OPERAND, N->getValueType(0), Base, Number(Offset));
  };
  auto Local = [&](SDNode *Index) {
    return CurDAG->getTargetFrameIndex(cast<FrameIndexSDNode>(Index)->getIndex(), MVT::i32);
  };

  switch (N->getOpcode()) {
  case ISD::Constant:
    return BecomeOperand(Number(N->getAsZExtVal()));
  case ISD::ConstantFP:
    return BecomeOperand(Number(cast<ConstantFPSDNode>(N)->getValueAPF().bitcastToAPInt().getZExtValue()));
  case ISD::GlobalAddress:
  case ISD::GlobalTLSAddress: {
    auto *Global = cast<GlobalAddressSDNode>(N);
    return BecomeOperand(CurDAG->getTargetGlobalAddress(Global->getGlobal(), DL, MVT::i32), Global->getOffset());
  }
  case ISD::ExternalSymbol:
    return BecomeOperand(CurDAG->getTargetExternalSymbol(cast<ExternalSymbolSDNode>(N)->getSymbol(), MVT::i32));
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
  case ISD::ADD:
  case ISD::OR:
    if (N->getOperand(0).getOpcode() == ISD::FrameIndex && CurDAG->isBaseWithConstantOffset(SDValue(N, 0)))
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

Register Expander::constant(uint32_t Value) {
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

// Calls, with no calling convention: arguments and results are lists of words, of any length.
#include "Tram.h"

#define GET_INSTRINFO_ENUM
#include "FixedInstructions.inc"

namespace tram {

static FunctionState &state(SelectionDAG &DAG) { return *DAG.getMachineFunction().getInfo<FunctionState>(); }

static SDValue argument(unsigned Index, EVT VT, const SDLoc &DL, SelectionDAG &DAG) {
  return {DAG.getMachineNode(Tram::ARGUMENT, DL, VT, DAG.getTargetConstant(Index, DL, MVT::i32)), 0};
}

SDValue Lowering::LowerFormalArguments(SDValue Chain, CallingConv::ID, bool, const SmallVectorImpl<ISD::InputArg> &Ins,
                                       const SDLoc &DL, SelectionDAG &DAG, SmallVectorImpl<SDValue> &Values) const {
  for (const ISD::InputArg &In : Ins)
    Values.push_back(argument(Values.size(), In.VT, DL, DAG));
  state(DAG).ExtraArguments = Ins.size();
  return Chain;
}

SDValue Lowering::lowerVAStart(SDValue Op, SelectionDAG &DAG) const {
  SDLoc DL(Op);
  MachinePointerInfo List(cast<SrcValueSDNode>(Op.getOperand(2))->getValue());
  SDValue Extras = argument(state(DAG).ExtraArguments, MVT::i32, DL, DAG);
  return DAG.getStore(Op.getOperand(0), DL, Extras, Op.getOperand(1), List);
}

namespace {
/// Hands out parts of the one local in which all calls of a function put what they pass through memory.
class OutgoingArea {
public:
  OutgoingArea(SelectionDAG &DAG, const SDLoc &DL) : DAG(DAG), DL(DL) {}

  std::pair<SDValue, MachinePointerInfo> take(uint64_t Size, Align Alignment) {
    MachineFunction &MF = DAG.getMachineFunction();
    MachineFrameInfo &Frame = MF.getFrameInfo();
    std::optional<int> &Local = state(DAG).Outgoing;
    if (!Local)
      Local = Frame.CreateStackObject(4, Align(8), /*isSpillSlot=*/false);
    uint64_t Offset = alignTo(Used, Alignment);
    Used = Offset + Size;
    Frame.setObjectSize(*Local, std::max<int64_t>(Frame.getObjectSize(*Local), Used));
    return {DAG.getMemBasePlusOffset(DAG.getFrameIndex(*Local, MVT::i32), TypeSize::getFixed(Offset), DL),
            MachinePointerInfo::getFixedStack(MF, *Local, Offset)};
  }

private:
  SelectionDAG &DAG;
  const SDLoc &DL;
  uint64_t Used = 0;
};
} // namespace

SDValue Lowering::LowerCall(CallLoweringInfo &Call, SmallVectorImpl<SDValue> &Results) const {
  SelectionDAG &DAG = Call.DAG;
  const SDLoc &DL = Call.DL;
  SDValue Chain = Call.Chain;
  Call.IsTailCall = false;

  OutgoingArea Area(DAG, DL);
  for (auto [Out, Value] : zip(Call.Outs, Call.OutVals)) {
    if (!Out.Flags.isByVal())
      continue;
    Align Alignment = std::min(Out.Flags.getNonZeroByValAlign(), Align(8));
    auto [Copy, Place] = Area.take(Out.Flags.getByValSize(), Alignment);
    Chain = DAG.getMemcpy(Chain, DL, Copy, Value, DAG.getConstant(Out.Flags.getByValSize(), DL, MVT::i32), Alignment,
                          /*isVol=*/false, /*AlwaysInline=*/false, nullptr, false, Place, MachinePointerInfo());
    Value = Copy;
  }

  SmallVector<SDValue> Operands{Call.Callee};
  SDValue Extras;
  for (auto [Out, Value] : zip(Call.Outs, Call.OutVals)) {
    // No C function can read a static chain.
    if (Out.Flags.isNest())
      continue;
    if (!Call.IsVarArg || !Out.Flags.isVarArg()) {
      Operands.push_back(Value);
      continue;
    }
    auto [Slot, Place] = Area.take(4, Align(4));
    Chain = DAG.getStore(Chain, DL, Value, Slot, Place, Align(4));
    Extras = Extras ? Extras : Slot;
  }
  if (Call.IsVarArg)
    Operands.push_back(Extras ? Extras : DAG.getUNDEF(MVT::i32));
  Operands.push_back(Chain);

  bool Twice = Call.CB && Call.CB->hasFnAttr(Attribute::ReturnsTwice);
  SDNode *Last = DAG.getMachineNode(Twice ? Tram::CALL_RETURNING_TWICE : Tram::CALL, DL, MVT::Other, MVT::Glue, Operands);
  auto Trailing = [&](unsigned FromEnd) { return SDValue(Last, Last->getNumValues() - FromEnd); };
  for (const ISD::InputArg &In : Call.Ins) {
    Last = DAG.getMachineNode(Tram::RESULT, DL, In.VT, MVT::Other, MVT::Glue, {Trailing(2), Trailing(1)});
    Results.emplace_back(Last, 0);
  }
  return Trailing(2);
}

SDValue Lowering::LowerReturn(SDValue Chain, CallingConv::ID, bool, const SmallVectorImpl<ISD::OutputArg> &,
                              const SmallVectorImpl<SDValue> &Values, const SDLoc &DL, SelectionDAG &DAG) const {
  SmallVector<SDValue> Operands(Values.begin(), Values.end());
  Operands.push_back(Chain);
  return {DAG.getMachineNode(Tram::RETURN, DL, MVT::Other, Operands), 0};
}

SDValue Lowering::callRoutine(const char *Name, SDValue Chain, ArrayRef<SDValue> Arguments, const SDLoc &DL,
                              SelectionDAG &DAG) const {
  SmallVector<SDValue> Operands{DAG.getExternalSymbol(Name, MVT::i32)};
  append_range(Operands, Arguments);
  Operands.push_back(Chain);
  return {DAG.getMachineNode(Tram::CALL, DL, MVT::Other, Operands), 0};
}

SDValue Lowering::callArithmetic(const char *Name, SDValue Op, SelectionDAG &DAG) const {
  SDLoc DL(Op);
  SDNode *Call = DAG.getMachineNode(
      Tram::CALL, DL, MVT::Other, MVT::Glue,
      {DAG.getExternalSymbol(Name, MVT::i32), Op.getOperand(0), Op.getOperand(1), DAG.getEntryNode()});
  return {DAG.getMachineNode(Tram::RESULT, DL, MVT::i32, MVT::Other, {SDValue(Call, 0), SDValue(Call, 1)}), 0};
}

} // namespace tram

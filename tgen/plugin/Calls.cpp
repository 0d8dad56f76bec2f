// Calls, with no calling convention: arguments and results are lists of words, of any length. The calls that are
// operations of the machine become instructions here.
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
  SDValue Extras = argument(state(DAG).ExtraArguments, Word, DL, DAG);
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
    return {DAG.getMemBasePlusOffset(DAG.getFrameIndex(*Local, capabilities().word()), TypeSize::getFixed(Offset), DL),
            MachinePointerInfo::getFixedStack(MF, *Local, Offset)};
  }

private:
  SelectionDAG &DAG;
  const SDLoc &DL;
  uint64_t Used = 0;
};
} // namespace

bool Lowering::passesInWords(LLVMContext &Context, CallingConv::ID Convention, EVT VT) const {
  return Convention != OperationConvention && getRegisterType(Context, VT).isVector();
}

MVT Lowering::getRegisterTypeForCallingConv(LLVMContext &Context, CallingConv::ID Convention, EVT VT) const {
  return passesInWords(Context, Convention, VT) ? Word : getRegisterType(Context, VT);
}

unsigned Lowering::getNumRegistersForCallingConv(LLVMContext &Context, CallingConv::ID Convention, EVT VT) const {
  return passesInWords(Context, Convention, VT) ? VT.getVectorNumElements() : getNumRegisters(Context, VT);
}

unsigned Lowering::getVectorTypeBreakdownForCallingConv(LLVMContext &Context, CallingConv::ID Convention, EVT VT, EVT &Part,
                                                        unsigned &Parts, MVT &Register) const {
  if (!passesInWords(Context, Convention, VT))
    return getVectorTypeBreakdown(Context, VT, Part, Parts, Register);
  Part = VT.getVectorElementType();
  Register = Word;
  return Parts = VT.getVectorNumElements();
}

/// One without effects is on no chain, so that it may be moved, merged and dropped.
static SDValue lowerOperationCall(TargetLowering::CallLoweringInfo &Call, SmallVectorImpl<SDValue> &Results) {
  StringRef Name = Call.CB->getCalledOperand()->getName();
  unsigned Opcode = capabilities().callable(Name.split('.').second);
  const MCInstrDesc &Form = Call.DAG.getSubtarget().getInstrInfo()->get(Opcode);
  if (!Opcode || Form.getNumDefs() != Call.Ins.size() || Form.getNumOperands() != Call.Ins.size() + Call.Outs.size())
    refuse(Call.CB, "unsupported", "the machine has no operation that fits this call of `" + Name + "`",
           "give each operand in the type of its register");

  SmallVector<EVT> Types(map_range(Call.Ins, [](const ISD::InputArg &In) { return EVT(In.VT); }));
  SmallVector<SDValue> Operands(Call.OutVals.begin(), Call.OutVals.end());
  bool IsChained = Form.hasUnmodeledSideEffects() || Form.mayLoad() || Form.mayStore();
  if (IsChained) {
    Types.push_back(MVT::Other);
    Operands.push_back(Call.Chain);
  }
  if (Types.empty())
    return Call.Chain;
  SDNode *Operation = Call.DAG.getMachineNode(Opcode, Call.DL, Types, Operands);
  for (unsigned I = 0; I < Call.Ins.size(); ++I)
    Results.emplace_back(Operation, I);
  return IsChained ? SDValue(Operation, Call.Ins.size()) : Call.Chain;
}

/// Stores the extra arguments of a variadic call, a word in each slot, and gives the address of the first.
static SDValue packExtras(TargetLowering::CallLoweringInfo &Call, OutgoingArea &Area, SDValue &Chain) {
  SelectionDAG &DAG = Call.DAG;
  MVT Word = capabilities().word();
  Align Slot(Word.getStoreSize());
  SmallVector<std::pair<SDValue, uint64_t>> Extras;
  uint64_t Size = 0;
  bool HasPairs = false;
  for (auto [Out, Value] : zip(Call.Outs, Call.OutVals)) {
    if (!Out.Flags.isVarArg())
      continue;
    // With 64-bit words, clang's `va_arg` looks for a 16-byte value at a multiple of 16.
    bool StartsPair = Slot == 8 && Out.Flags.isSplit() && Out.Flags.getNonZeroOrigAlign() >= 16;
    HasPairs |= StartsPair;
    Size = alignTo(Size, StartsPair ? Align(16) : Slot);
    Extras.emplace_back(Value, Size);
    Size += Slot.value();
  }
  if (Extras.empty())
    return DAG.getUNDEF(Word);
  auto [Start, Place] = Area.take(Size + 8 * HasPairs, Slot);
  if (HasPairs) {
    Start = DAG.getNode(ISD::AND, Call.DL, Word, DAG.getMemBasePlusOffset(Start, TypeSize::getFixed(8), Call.DL),
                        DAG.getSignedConstant(-16, Call.DL, Word));
    Place = MachinePointerInfo();
  }
  for (auto [Value, Offset] : Extras)
    Chain = DAG.getStore(Chain, Call.DL, Value, DAG.getMemBasePlusOffset(Start, TypeSize::getFixed(Offset), Call.DL),
                         Place.getWithOffset(Offset), Slot);
  return Start;
}

SDValue Lowering::LowerCall(CallLoweringInfo &Call, SmallVectorImpl<SDValue> &Results) const {
  SelectionDAG &DAG = Call.DAG;
  const SDLoc &DL = Call.DL;
  SDValue Chain = Call.Chain;
  Call.IsTailCall = false;
  if (Call.CallConv == OperationConvention)
    return lowerOperationCall(Call, Results);
  // A routine leaves anything above a result of 32 bits.
  if (!Call.CB && Can.WordBits == 64)
    Call.RetSExt = Call.RetZExt = false;

  OutgoingArea Area(DAG, DL);
  for (auto [Out, Value] : zip(Call.Outs, Call.OutVals)) {
    if (!Out.Flags.isByVal())
      continue;
    Align Alignment = std::min(Out.Flags.getNonZeroByValAlign(), Align(8));
    auto [Copy, Place] = Area.take(Out.Flags.getByValSize(), Alignment);
    Chain = DAG.getMemcpy(Chain, DL, Copy, Value, DAG.getConstant(Out.Flags.getByValSize(), DL, Word), Alignment,
                          /*isVol=*/false, /*AlwaysInline=*/false, nullptr, false, Place, MachinePointerInfo());
    Value = Copy;
  }

  SmallVector<SDValue> Operands{Call.Callee};
  // No C function can read a static chain.
  for (auto [Out, Value] : zip(Call.Outs, Call.OutVals))
    if (!Out.Flags.isNest() && !(Call.IsVarArg && Out.Flags.isVarArg()))
      Operands.push_back(Value);
  if (Call.IsVarArg)
    Operands.push_back(packExtras(Call, Area, Chain));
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
  SmallVector<SDValue> Operands{DAG.getExternalSymbol(Name, Word)};
  append_range(Operands, Arguments);
  Operands.push_back(Chain);
  return {DAG.getMachineNode(Tram::CALL, DL, MVT::Other, Operands), 0};
}

SDValue Lowering::callArithmetic(const char *Name, SDValue Op, SelectionDAG &DAG) const {
  SDLoc DL(Op);
  SDNode *Call = DAG.getMachineNode(
      Tram::CALL, DL, MVT::Other, MVT::Glue,
      {DAG.getExternalSymbol(Name, Word), Op.getOperand(0), Op.getOperand(1), DAG.getEntryNode()});
  return {DAG.getMachineNode(Tram::RESULT, DL, Word, MVT::Other, {SDValue(Call, 0), SDValue(Call, 1)}), 0};
}

} // namespace tram

// Calls and returns. The table's convention assigns the registers. A structure is passed as the address of the caller's
// copy, and the extra arguments of a variadic call as words, like any others.
#include "Table.h"

namespace tram::table {
namespace {

cl::opt<bool> FarCalls("tram-far-calls", cl::desc("Call every function through a register"));

using Locations = SmallVector<CCValAssign, 16>;

/// A variadic function stores the registers that no named argument took just below the arguments on the stack, so that
/// all the extra ones lie in a row.
SDValue saveExtraArguments(const CCState &Assigned, SDValue Chain, const SDLoc &DL, SelectionDAG &DAG) {
  const Description &Has = description();
  MachineFunction &MF = DAG.getMachineFunction();
  ArrayRef<MCPhysReg> Rest = ArrayRef(Has.Arguments).drop_front(Assigned.getFirstUnallocated(Has.Arguments));
  if (!Rest.empty() && Assigned.getStackSize() > Has.ArgumentArea)
    refuse(nullptr, "unsupported", "`" + MF.getName() + "` is variadic, and has more floats than registers to take them",
           "pass fewer named floats");
  int64_t Size = 4 * Rest.size();
  int Area = MF.getFrameInfo().CreateFixedObject(std::max<int64_t>(Size, 4), Assigned.getStackSize() - Size,
                                                 /*IsImmutable=*/false, /*isAliased=*/true);
  MF.getInfo<FunctionState>()->ExtraArguments = Area;
  SmallVector<SDValue> Stores{Chain};
  for (auto [Index, Each] : enumerate(Rest)) {
    SDValue Value = DAG.getCopyFromReg(Chain, DL, MF.addLiveIn(Each, Has.Word.Class), MVT::i32);
    SDValue Slot = DAG.getMemBasePlusOffset(DAG.getFrameIndex(Area, MVT::i32), TypeSize::getFixed(4 * Index), DL);
    Stores.push_back(DAG.getStore(Chain, DL, Value, Slot, MachinePointerInfo()));
  }
  return DAG.getTokenFactor(DL, Stores);
}

/// The runtime's arithmetic takes and gives floats as integers, since it is written for machines that have none.
bool takesFloatsAsWords(const TargetLowering::CallLoweringInfo &Call) {
  auto *Routine = dyn_cast<ExternalSymbolSDNode>(Call.Callee);
  StringRef Name = Routine ? Routine->getSymbol() : "";
  return Name.starts_with("__") && !Name.starts_with("__powi");
}

/// The same bytes as values of other types, in the order of memory. That is also the order of an integer's parts.
SmallVector<SDValue> recast(ArrayRef<SDValue> Values, MVT To, const SDLoc &DL, SelectionDAG &DAG) {
  unsigned From = Values[0].getValueType().getStoreSize(), Size = From * Values.size();
  if (From == To.getStoreSize())
    return {DAG.getBitcast(To, Values[0])};
  SDValue Room = DAG.CreateStackTemporary(TypeSize::getFixed(Size), Align(Size)), Chain = DAG.getEntryNode();
  auto At = [&](unsigned Offset) { return DAG.getMemBasePlusOffset(Room, TypeSize::getFixed(Offset), DL); };
  for (auto [Index, Value] : enumerate(Values))
    Chain = DAG.getStore(Chain, DL, Value, At(Index * From), MachinePointerInfo());
  SmallVector<SDValue> Parts;
  for (unsigned Offset = 0; Offset < Size; Offset += To.getStoreSize())
    Parts.push_back(DAG.getLoad(To, DL, Chain, At(Offset), MachinePointerInfo()));
  return Parts;
}

/// Replaces each float by as many words.
template <class Argument> void retypeAsWords(SmallVectorImpl<Argument> &Arguments) {
  SmallVector<Argument> Words;
  for (Argument Each : Arguments) {
    unsigned Count = Each.VT.getStoreSize() / 4;
    Each.ArgVT = Each.VT = MVT::i32;
    Words.append(Count, Each);
  }
  Arguments = std::move(Words);
}

void copyStructures(TargetLowering::CallLoweringInfo &Call) {
  SelectionDAG &DAG = Call.DAG;
  for (auto [Out, Value] : zip(Call.Outs, Call.OutVals)) {
    if (!Out.Flags.isByVal())
      continue;
    Align Alignment = std::min(Out.Flags.getNonZeroByValAlign(), Align(8));
    unsigned Size = Out.Flags.getByValSize();
    SDValue Copy = DAG.CreateStackTemporary(TypeSize::getFixed(std::max(Size, 1u)), Alignment);
    Call.Chain = DAG.getMemcpy(Call.Chain, Call.DL, Copy, Value, DAG.getConstant(Size, Call.DL, MVT::i32), Alignment,
                               /*isVol=*/false, /*AlwaysInline=*/false, nullptr, false, MachinePointerInfo(),
                               MachinePointerInfo());
    Value = Copy;
    Call.IsTailCall = false;
  }
}

/// The symbol that a direct call names, if it can be one.
SDValue directCallee(const TargetLowering::CallLoweringInfo &Call) {
  const Description &Has = description();
  if (FarCalls || !(Call.IsTailCall ? Has.HasDirectTailCalls : Has.HasDirectCalls))
    return {};
  if (auto *Global = dyn_cast<GlobalAddressSDNode>(Call.Callee); Global && isa<Function>(Global->getGlobal()))
    return Call.DAG.getTargetGlobalAddress(Global->getGlobal(), Call.DL, MVT::i32, Global->getOffset());
  if (auto *Routine = dyn_cast<ExternalSymbolSDNode>(Call.Callee))
    return Call.DAG.getTargetExternalSymbol(Routine->getSymbol(), MVT::i32);
  return {};
}

/// Copies values to their registers, glued so that nothing comes between them and the node that uses them.
struct Passing {
  SelectionDAG &DAG;
  const SDLoc &DL;
  SDValue Chain, Glue = {};
  SmallVector<SDValue> Registers = {};

  void pass(Register To, SDValue Value) {
    Chain = DAG.getCopyToReg(Chain, DL, To, Value, Glue);
    Glue = Chain.getValue(1);
    Registers.push_back(DAG.getRegister(To, Value.getValueType()));
  }

  SDValue node(unsigned Opcode, SDVTList Types, ArrayRef<SDValue> Before, ArrayRef<SDValue> After) {
    SmallVector<SDValue> Operands{Chain};
    append_range(Operands, Before);
    append_range(Operands, Registers);
    append_range(Operands, After);
    if (Glue)
      Operands.push_back(Glue);
    return DAG.getNode(Opcode, DL, Types, Operands);
  }
};

SDValue lowerCall(TargetLowering::CallLoweringInfo &Call, SmallVectorImpl<SDValue> &Results) {
  const Description &Has = description();
  SelectionDAG &DAG = Call.DAG;
  MachineFunction &MF = DAG.getMachineFunction();
  const SDLoc &DL = Call.DL;
  copyStructures(Call);
  Locations Arguments;
  CCState Assigned(Call.CallConv, Call.IsVarArg, MF, Arguments, *DAG.getContext());
  Assigned.AllocateStack(Has.ArgumentArea, Align(4));
  Assigned.AnalyzeCallOperands(Call.Outs, Has.AssignArgument);
  uint64_t Size = Assigned.getStackSize();

  if (Size > Has.ArgumentArea || MF.exposesReturnsTwice() || (!directCallee(Call) && !Has.HasIndirectTailCalls))
    Call.IsTailCall = false;
  if (!Call.IsTailCall && Call.CB && Call.CB->isMustTailCall())
    refuse(Call.CB, "unsupported", "a `musttail` call passes arguments on the stack",
           "pass fewer or smaller arguments, or drop the attribute");
  SDValue Chain = Call.IsTailCall ? Call.Chain : DAG.getCALLSEQ_START(Call.Chain, Size, 0, DL);
  SmallVector<SDValue> Stores{Chain};
  for (auto [Place, Value] : zip(Arguments, Call.OutVals))
    if (Place.isMemLoc()) {
      SDValue Top = DAG.getCopyFromReg(Chain, DL, Has.StackPointer, MVT::i32);
      Stores.push_back(DAG.getStore(Chain, DL, Value, DAG.getMemBasePlusOffset(Top, TypeSize::getFixed(Place.getLocMemOffset()), DL),
                                    MachinePointerInfo::getStack(MF, Place.getLocMemOffset())));
    }
  Passing Passed{DAG, DL, DAG.getTokenFactor(DL, Stores)};
  for (auto [Place, Value] : zip(Arguments, Call.OutVals))
    if (Place.isRegLoc())
      Passed.pass(Place.getLocReg(), Value);

  SDValue Direct = directCallee(Call);
  SDVTList Types = DAG.getVTList(MVT::Other, MVT::Glue);
  if (Call.IsTailCall) {
    MF.getFrameInfo().setHasTailCall();
    return Passed.node(TableISD::TAIL_CALL, Types, Direct ? Direct : Call.Callee, {});
  }
  // `longjmp` restores no register, so a function that calls `setjmp` must save them all and keep nothing in one.
  bool Twice = Call.CB && Call.CB->hasFnAttr(Attribute::ReturnsTwice);
  Chain = Passed.node(TableISD::CALL, Types, Direct ? Direct : Call.Callee,
                      DAG.getRegisterMask(Twice ? Has.NonePreserved : Has.PreservedByCalls));
  Chain = DAG.getCALLSEQ_END(Chain, Size, 0, Chain.getValue(1), DL);

  Locations Returned;
  CCState(Call.CallConv, Call.IsVarArg, MF, Returned, *DAG.getContext()).AnalyzeCallResult(Call.Ins, Has.AssignResult);
  SDValue Glue = Chain.getValue(1);
  for (const CCValAssign &Place : Returned) {
    Results.push_back(DAG.getCopyFromReg(Chain, DL, Place.getLocReg(), Place.getLocVT(), Glue));
    Chain = Results.back().getValue(1), Glue = Results.back().getValue(2);
  }
  return Chain;
}

} // namespace

SDValue Lowering::LowerFormalArguments(SDValue Chain, CallingConv::ID Convention, bool Variadic,
                                       const SmallVectorImpl<ISD::InputArg> &Ins, const SDLoc &DL, SelectionDAG &DAG,
                                       SmallVectorImpl<SDValue> &Values) const {
  MachineFunction &MF = DAG.getMachineFunction();
  Locations Arguments;
  CCState Assigned(Convention, Variadic, MF, Arguments, *DAG.getContext());
  Assigned.AllocateStack(Has.ArgumentArea, Align(4));
  Assigned.AnalyzeFormalArguments(Ins, Has.AssignArgument);
  for (const CCValAssign &Place : Arguments) {
    MVT VT = Place.getLocVT();
    if (Place.isRegLoc()) {
      Values.push_back(DAG.getCopyFromReg(Chain, DL, MF.addLiveIn(Place.getLocReg(), getRegClassFor(VT)), VT));
      continue;
    }
    int Slot = MF.getFrameInfo().CreateFixedObject(VT.getStoreSize(), Place.getLocMemOffset(), /*IsImmutable=*/true);
    Values.push_back(DAG.getLoad(VT, DL, Chain, DAG.getFrameIndex(Slot, MVT::i32), MachinePointerInfo::getFixedStack(MF, Slot)));
  }
  return Variadic && MF.getFrameInfo().hasVAStart() ? saveExtraArguments(Assigned, Chain, DL, DAG) : Chain;
}

SDValue Lowering::LowerCall(CallLoweringInfo &Call, SmallVectorImpl<SDValue> &Results) const {
  if (!takesFloatsAsWords(Call))
    return lowerCall(Call, Results);

  SmallVector<SDValue> Words;
  for (SDValue Value : Call.OutVals)
    append_range(Words, recast(Value, MVT::i32, Call.DL, Call.DAG));
  Call.OutVals.assign(Words);
  retypeAsWords(Call.Outs);
  if (Call.Ins.size() != 1 || !Call.Ins[0].VT.isFloatingPoint())
    return lowerCall(Call, Results);

  ISD::InputArg Float = Call.Ins[0];
  retypeAsWords(Call.Ins);
  Call.IsTailCall = false;
  Words.clear();
  SDValue Chain = lowerCall(Call, Words);
  Call.Ins.assign(1, Float);
  append_range(Results, recast(Words, Float.VT, Call.DL, Call.DAG));
  return Chain;
}

bool Lowering::CanLowerReturn(CallingConv::ID Convention, MachineFunction &MF, bool Variadic,
                              const SmallVectorImpl<ISD::OutputArg> &Outs, LLVMContext &Context, const Type *) const {
  Locations Returned;
  return CCState(Convention, Variadic, MF, Returned, Context).CheckReturn(Outs, Has.AssignResult);
}

SDValue Lowering::LowerReturn(SDValue Chain, CallingConv::ID Convention, bool Variadic,
                              const SmallVectorImpl<ISD::OutputArg> &Outs, const SmallVectorImpl<SDValue> &Values,
                              const SDLoc &DL, SelectionDAG &DAG) const {
  Locations Returned;
  CCState(Convention, Variadic, DAG.getMachineFunction(), Returned, *DAG.getContext()).AnalyzeReturn(Outs, Has.AssignResult);
  Passing Passed{DAG, DL, Chain};
  for (auto [Place, Value] : zip(Returned, Values))
    Passed.pass(Place.getLocReg(), Value);
  return Passed.node(TableISD::RETURN, DAG.getVTList(MVT::Other), {}, {});
}

} // namespace tram::table

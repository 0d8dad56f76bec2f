// Legalisation: tells LLVM which nodes have patterns and what is cheap, and rewrites addresses.
#include "Table.h"

namespace tram::table {

Lowering::Lowering(const TargetMachine &TM, const TargetSubtargetInfo &STI)
    : TargetLowering(TM, STI), Has(description()) {
  for (MVT VT : {MVT::i32, MVT::f32, MVT::f64})
    if (const TargetRegisterClass *Class = Has.kind(VT).Class)
      addRegisterClass(VT, Class);
  computeRegisterProperties(STI.getRegisterInfo());

  setStackPointerRegisterToSaveRestore(Has.StackPointer);
  setBooleanContents(ZeroOrOneBooleanContent);
  setMinFunctionAlignment(Align(Has.CodeAlignment));
  setMinimumJumpTableEntries(5);
  setMaxDivRemBitWidthSupported(64);
  setMaxLargeFPConvertBitWidthSupported(64);
  // Extra arguments lie in slots of a word; claiming more than any type has keeps va_arg from aligning them.
  setMinStackArgumentAlignment(Align(Value::MaximumAlignment));
  setTargetDAGCombine(ISD::ADD);
  MaxStoresPerMemcpy = MaxStoresPerMemset = 16;
  MaxStoresPerMemmove = 8;

  setOperationAction({ISD::BR_JT, ISD::VAARG, ISD::VACOPY, ISD::VAEND, ISD::STACKSAVE, ISD::STACKRESTORE}, MVT::Other,
                     Expand);
  setOperationAction(ISD::VASTART, MVT::Other, Custom);
  setOperationAction({ISD::BR_CC, ISD::SELECT_CC}, {MVT::i32, MVT::f32, MVT::f64}, Expand);
  setOperationAction(ISD::DYNAMIC_STACKALLOC, MVT::i32, Expand);
  setOperationAction({ISD::GlobalAddress, ISD::ExternalSymbol, ISD::BlockAddress, ISD::JumpTable, ISD::ConstantPool,
                      ISD::RETURNADDR, ISD::FRAMEADDR},
                     MVT::i32, Custom);
  setIntegerActions();
  for (MVT VT : {MVT::f32, MVT::f64})
    if (Has.kind(VT).Class)
      setFloatActions(VT);
}

void Lowering::setIntegerActions() {
  auto Otherwise = [&](LegalizeAction Action, std::initializer_list<unsigned> Nodes) {
    for (unsigned Node : Nodes)
      setOperationAction(Node, MVT::i32, Has.Word.Nodes[Node] ? Legal : Has.Word.ByConstant[Node] ? Custom : Action);
  };
  Otherwise(Expand, {ISD::SDIVREM, ISD::UDIVREM, ISD::SMUL_LOHI, ISD::UMUL_LOHI, ISD::MULHS, ISD::MULHU, ISD::SHL_PARTS,
                     ISD::SRL_PARTS, ISD::SRA_PARTS, ISD::ROTL, ISD::ROTR, ISD::BSWAP, ISD::CTPOP, ISD::CTLZ, ISD::CTTZ,
                     ISD::ABS, ISD::SMIN, ISD::SMAX, ISD::UMIN, ISD::UMAX, ISD::SDIV, ISD::UDIV, ISD::SREM, ISD::UREM,
                     ISD::BITREVERSE, ISD::CTLZ_ZERO_UNDEF, ISD::CTTZ_ZERO_UNDEF});
  Otherwise(LibCall, {ISD::MUL});
  Otherwise(Custom, {ISD::SHL, ISD::SRL, ISD::SRA});

  setOperationAction(ISD::SIGN_EXTEND_INREG, MVT::i1, Expand);
  setLoadExtAction({ISD::EXTLOAD, ISD::ZEXTLOAD, ISD::SEXTLOAD}, MVT::i32, MVT::i1, Promote);
  for (MVT VT : {MVT::i8, MVT::i16}) {
    unsigned Bits = VT.getSizeInBits();
    bool Signed = Has.SignedLoads[Bits], Unsigned = Has.UnsignedLoads[Bits];
    setOperationAction(ISD::SIGN_EXTEND_INREG, VT, Has.SignExtensions[Bits] ? Legal : Expand);
    // Bytes are always there, and half words can be made of them.
    setLoadExtAction(ISD::EXTLOAD, MVT::i32, VT, Signed || Unsigned ? Legal : Custom);
    setLoadExtAction(ISD::SEXTLOAD, MVT::i32, VT, Signed ? Legal : Unsigned ? Expand : Custom);
    setLoadExtAction(ISD::ZEXTLOAD, MVT::i32, VT, Unsigned ? Legal : Signed ? Expand : Custom);
    setTruncStoreAction(MVT::i32, VT, Has.Stores[Bits] ? Legal : Custom);
  }
}

void Lowering::setFloatActions(MVT VT) {
  const Kind &Floats = Has.kind(VT);
  for (unsigned Node : {ISD::FADD, ISD::FSUB, ISD::FMUL, ISD::FDIV, ISD::FSQRT, ISD::FREM})
    setOperationAction(Node, VT, Floats.Nodes[Node] ? Legal : LibCall);
  for (unsigned Node : {ISD::FNEG, ISD::FABS, ISD::FCOPYSIGN, ISD::FMA, ISD::FSIN, ISD::FCOS, ISD::FSINCOS, ISD::FPOW,
                        ISD::FP16_TO_FP, ISD::FP_TO_FP16, ISD::BF16_TO_FP, ISD::FP_TO_BF16, ISD::FCANONICALIZE,
                        ISD::ConstantFP})
    setOperationAction(Node, VT, Floats.Nodes[Node] ? Legal : Expand);
  setOperationAction({ISD::SINT_TO_FP, ISD::UINT_TO_FP, ISD::FP_TO_SINT, ISD::FP_TO_UINT}, MVT::i32, Custom);
  for (unsigned Test = ISD::SETOEQ; Test < ISD::SETTRUE2; ++Test)
    setCondCodeAction(ISD::CondCode(Test), VT, Floats.Tests[Test] ? Legal : Expand);
  for (MVT Narrower : {MVT::f16, MVT::bf16, MVT::f32})
    if (Narrower != VT) {
      setLoadExtAction(ISD::EXTLOAD, VT, Narrower, Expand);
      setTruncStoreAction(VT, Narrower, Expand);
    }
  if (VT == MVT::f64) {
    setOperationAction(ISD::FP_EXTEND, MVT::f64, Floats.Nodes[ISD::FP_EXTEND] ? Legal : LibCall);
    setOperationAction(ISD::FP_ROUND, MVT::f32, Floats.Nodes[ISD::FP_ROUND] ? Legal : LibCall);
  } else if (!Floats.Nodes[ISD::BITCAST]) {
    setOperationAction(ISD::BITCAST, {MVT::i32, MVT::f32}, Expand);
  }
}

SDValue Lowering::LowerOperation(SDValue Op, SelectionDAG &DAG) const {
  SDLoc DL(Op);
  MachineFunction &MF = DAG.getMachineFunction();
  switch (Op.getOpcode()) {
  case ISD::GlobalAddress:
  case ISD::ExternalSymbol:
  case ISD::BlockAddress:
  case ISD::JumpTable:
  case ISD::ConstantPool:
    return lowerAddress(Op, DAG);
  case ISD::SHL:
  case ISD::SRL:
  case ISD::SRA:
    return lowerShift(Op, DAG);
  case ISD::ROTL:
  case ISD::ROTR:
    if (auto *Count = dyn_cast<ConstantSDNode>(Op.getOperand(1)))
      return DAG.getNode(Op.getOpcode(), DL, MVT::i32, Op.getOperand(0), DAG.getConstant(Count->getZExtValue() % 32, DL, MVT::i32));
    return {};
  case ISD::SINT_TO_FP:
  case ISD::UINT_TO_FP:
  case ISD::FP_TO_SINT:
  case ISD::FP_TO_UINT:
    return lowerConversion(Op, DAG);
  case ISD::LOAD: {
    auto [Value, Chain] = expandUnalignedLoad(cast<LoadSDNode>(Op), DAG);
    return DAG.getMergeValues({Value, Chain}, DL);
  }
  case ISD::STORE:
    return expandUnalignedStore(cast<StoreSDNode>(Op), DAG);
  case ISD::VASTART:
    return DAG.getStore(Op.getOperand(0), DL, DAG.getFrameIndex(MF.getInfo<FunctionState>()->ExtraArguments, MVT::i32),
                        Op.getOperand(1), MachinePointerInfo(cast<SrcValueSDNode>(Op.getOperand(2))->getValue()));
  // Frames are not chained, so those of callers cannot be found.
  case ISD::RETURNADDR:
    if (!isNullConstant(Op.getOperand(0)))
      return DAG.getConstant(0, DL, MVT::i32);
    MF.getFrameInfo().setReturnAddressIsTaken(true);
    return DAG.getCopyFromReg(DAG.getEntryNode(), DL, MF.addLiveIn(Has.Link, Has.Word.Class), MVT::i32);
  case ISD::FRAMEADDR:
    if (!isNullConstant(Op.getOperand(0)))
      return DAG.getConstant(0, DL, MVT::i32);
    MF.getFrameInfo().setFrameAddressIsTaken(true);
    return DAG.getCopyFromReg(DAG.getEntryNode(), DL, Has.FramePointer, MVT::i32);
  default:
    return {};
  }
}

/// A symbol carries the number of its piece, from 1, as its flags.
SDValue Lowering::lowerAddress(SDValue Op, SelectionDAG &DAG) const {
  SDLoc DL(Op);
  auto Symbol = [&](unsigned Flags) {
    if (auto *Global = dyn_cast<GlobalAddressSDNode>(Op))
      return DAG.getTargetGlobalAddress(Global->getGlobal(), DL, MVT::i32, Global->getOffset(), Flags);
    if (auto *Routine = dyn_cast<ExternalSymbolSDNode>(Op))
      return DAG.getTargetExternalSymbol(Routine->getSymbol(), MVT::i32, Flags);
    if (auto *Label = dyn_cast<BlockAddressSDNode>(Op))
      return DAG.getTargetBlockAddress(Label->getBlockAddress(), MVT::i32, Label->getOffset(), Flags);
    if (auto *Table = dyn_cast<JumpTableSDNode>(Op))
      return DAG.getTargetJumpTable(Table->getIndex(), MVT::i32, Flags);
    auto *Pooled = cast<ConstantPoolSDNode>(Op);
    return DAG.getTargetConstantPool(Pooled->getConstVal(), MVT::i32, Pooled->getAlign(), Pooled->getOffset(), Flags);
  };
  SmallVector<SDValue> Pieces(map_range(seq_inclusive<unsigned>(1, Has.Pieces.size()), Symbol));
  if (Pieces.size() == 1)
    return DAG.getNode(TableISD::HIGH, DL, MVT::i32, Pieces);
  SDValue High = DAG.getNode(TableISD::HIGH, DL, MVT::i32, ArrayRef(Pieces).drop_back());
  return DAG.getNode(TableISD::LOW, DL, MVT::i32, High, Pieces.back());
}

/// Every constant count has a pattern, but with no shifter at all most are too long to repeat.
SDValue Lowering::lowerShift(SDValue Op, SelectionDAG &DAG) const {
  bool Left = Op.getOpcode() == ISD::SHL, Signed = Op.getOpcode() == ISD::SRA;
  bool Serial = !Left && !Has.HasRightShifter;
  auto *Count = dyn_cast<ConstantSDNode>(Op.getOperand(1));
  if (Count && (!Serial || Count->getZExtValue() >= 28))
    return Op;
  const char *Name = Serial ? (Signed ? "__tram_serial_ashr" : "__tram_serial_lshr")
                            : (Left ? "__ashlsi3" : Signed ? "__ashrsi3" : "__lshrsi3");
  Type *Word = Type::getInt32Ty(*DAG.getContext());
  CallLoweringInfo Call(DAG);
  Call.setDebugLoc(SDLoc(Op)).setChain(DAG.getEntryNode()).setIsPostTypeLegalization();
  Call.setLibCallee(CallingConv::C, Word, DAG.getExternalSymbol(Name, MVT::i32),
                    {{Op.getOperand(0), Word}, {Op.getOperand(1), Word}});
  return LowerCallTo(Call).first;
}

/// LLVM knows the action of these by the integer type alone.
SDValue Lowering::lowerConversion(SDValue Op, SelectionDAG &DAG) const {
  EVT From = Op.getOperand(0).getValueType(), To = Op.getValueType();
  unsigned Node = Op.getOpcode();
  if (Has.kind(To.isInteger() ? From : To).Nodes[Node])
    return Op;
  auto Routine = Node == ISD::SINT_TO_FP   ? RTLIB::getSINTTOFP
                 : Node == ISD::UINT_TO_FP ? RTLIB::getUINTTOFP
                 : Node == ISD::FP_TO_SINT ? RTLIB::getFPTOSINT
                                           : RTLIB::getFPTOUINT;
  return makeLibCall(DAG, Routine(From, To), To, Op.getOperand(0), MakeLibCallOptions(), SDLoc(Op)).first;
}

/// Near parts of a variable share its address. A far one gets an address of its own.
SDValue Lowering::PerformDAGCombine(SDNode *N, DAGCombinerInfo &Info) const {
  if (N->getOpcode() != ISD::ADD)
    return {};
  auto *Global = dyn_cast<GlobalAddressSDNode>(N->getOperand(0));
  auto *Offset = dyn_cast<ConstantSDNode>(N->getOperand(1));
  if (!Info.isBeforeLegalizeOps() || !Global || !Offset || Has.AddImmediates.holds(Offset->getSExtValue()))
    return {};
  return Info.DAG.getGlobalAddress(Global->getGlobal(), SDLoc(N), MVT::i32, Global->getOffset() + Offset->getSExtValue());
}

void Lowering::finalizeLowering(MachineFunction &MF) const {
  // How far allocation, frames and delay slots can swell the code, and the offsets that leave no room for a spill.
  constexpr int64_t Growth = 8, FewOffsets = 255;
  int64_t Bytes = Growth * Has.LongestInstruction * (MF.getInstructionCount() + Has.Free.size());
  for (MachineBasicBlock &Block : MF)
    for (MachineInstr &MI : Block)
      Bytes += MI.isInlineAsm() ? MF.getSubtarget().getInstrInfo()->getInstSizeInBytes(MI) : 0;
  Range Offsets = Has.wordLoad().Reach;
  MF.getFrameInfo().computeMaxCallFrameSize(MF);
  bool IsCramped = Offsets.Max < FewOffsets || (MF.getFrameInfo().hasVarSizedObjects() && Offsets.Min > -FewOffsets) ||
                   Offsets.Max < int64_t(MF.getFrameInfo().getMaxCallFrameSize()) + FewOffsets / 2;
  MF.getInfo<FunctionState>()->KeepsScratch = Has.Scratch && (IsCramped || Bytes > Has.Forms[Has.Jump].Reach.Max);
  TargetLowering::finalizeLowering(MF);
}

TargetLowering::ConstraintType Lowering::getConstraintType(StringRef Constraint) const {
  return Constraint == "f" ? C_RegisterClass : TargetLowering::getConstraintType(Constraint);
}

std::pair<unsigned, const TargetRegisterClass *>
Lowering::getRegForInlineAsmConstraint(const TargetRegisterInfo *TRI, StringRef Constraint, MVT VT) const {
  if (Constraint != "r" && Constraint != "f")
    return TargetLowering::getRegForInlineAsmConstraint(TRI, Constraint, VT);
  return {0, Constraint == "f" ? Has.kind(VT).Class : Has.Word.Class};
}

bool Lowering::isLegalAddressingMode(const DataLayout &, const AddrMode &Mode, Type *, unsigned, Instruction *) const {
  if (Mode.BaseGV || Mode.ScalableOffset || Mode.Scale < 0 || Mode.Scale > 1)
    return false;
  if (Mode.Scale && Mode.HasBaseReg)
    return Has.HasIndexedAccess && !Mode.BaseOffs;
  return Has.wordLoad().Reach.holds(Mode.BaseOffs);
}

bool Lowering::isZExtFree(SDValue Value, EVT) const {
  auto *Load = dyn_cast<LoadSDNode>(Value);
  if (!Load || Load->getExtensionType() == ISD::SEXTLOAD)
    return false;
  EVT VT = Load->getMemoryVT();
  return (VT == MVT::i8 || VT == MVT::i16) && Has.UnsignedLoads[VT.getSizeInBits()];
}

/// Whether an addend that fits an instruction still does once it is multiplied.
static bool staysImmediate(SDValue Addend, int64_t Factor) {
  auto *Known = dyn_cast<ConstantSDNode>(Addend);
  const Range &Fits = description().AddImmediates;
  return !Known || Addend.getValueSizeInBits() > 32 || !Fits.holds(Known->getSExtValue()) ||
         Fits.holds(Known->getSExtValue() * Factor);
}

bool Lowering::isMulAddWithConstProfitable(SDValue Sum, SDValue Factor) const {
  auto *Known = dyn_cast<ConstantSDNode>(Factor);
  return !Known || Factor.getValueSizeInBits() > 32 || staysImmediate(Sum.getOperand(1), Known->getSExtValue());
}

bool Lowering::isDesirableToCommuteWithShift(const SDNode *Shift, CombineLevel Level) const {
  SDValue Shifted = Shift->getOperand(0);
  auto *Count = dyn_cast<ConstantSDNode>(Shift->getOperand(1));
  bool IsSum = Shifted.getOpcode() == ISD::ADD || Shifted.getOpcode() == ISD::OR;
  if (IsSum && Count && Count->getAPIntValue().ult(32) &&
      !staysImmediate(Shifted.getOperand(1), int64_t(1) << Count->getZExtValue()))
    return false;
  return TargetLowering::isDesirableToCommuteWithShift(Shift, Level);
}

void chooseRoutines(LibcallLoweringInfo &Info) {
  // LLVM knows no library for the triple that the plugin takes, so borrow the names of an ordinary 32-bit target.
  static const RTLIB::RuntimeLibcallsInfo Usual(Triple("mipsel-unknown-elf"));
  for (RTLIB::LibcallImpl Routine : RTLIB::libcall_impls())
    if (Usual.isAvailable(Routine))
      if (auto Call = Usual.getLibcallFromImpl(Routine); Info.getLibcallImpl(Call) == RTLIB::Unsupported)
        Info.setLibcallImpl(Call, Routine);
  // Without a routine, LLVM spells these out in operations on words.
  if (!description().shiftsQuickly())
    return;
  for (RTLIB::Libcall Shift : {RTLIB::SHL_I64, RTLIB::SRL_I64, RTLIB::SRA_I64})
    Info.setLibcallImpl(Shift, RTLIB::Unsupported);
  if (description().Word.Nodes[ISD::MUL])
    Info.setLibcallImpl(RTLIB::MUL_I64, RTLIB::Unsupported);
}

} // namespace tram::table

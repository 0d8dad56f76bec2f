// Legalisation: tells LLVM which nodes have patterns, and rewrites those that LLVM would expand badly or not at all.
#include "Tram.h"

#define GET_INSTRINFO_ENUM
#include "FixedInstructions.inc"

namespace tram {

Lowering::Lowering(const TargetMachine &TM, const TargetSubtargetInfo &STI) : TargetLowering(TM, STI) {
  addRegisterClass(Word, wordClass());
  if (Can.Floats)
    addRegisterClass(MVT::f32, wordClass());
  for (const WideRegisters &Class : Can.Wide)
    addRegisterClass(MVT::getVectorVT(MVT::i32, Class.Bits / 32), registerClass(Class.Bits));
  computeRegisterProperties(STI.getRegisterInfo());

  setBooleanContents(ZeroOrOneBooleanContent);
  setSchedulingPreference(Sched::Source);
  setJumpIsExpensive();
  setMinimumJumpTableEntries(5);
  setMaxDivRemBitWidthSupported(64);
  setMaxLargeFPConvertBitWidthSupported(64);
  // Extra arguments lie in slots of a word; claiming more than any type has keeps va_arg from aligning them.
  setMinStackArgumentAlignment(Align(Value::MaximumAlignment));

  setOperationAction({ISD::BR_JT, ISD::VASTART, ISD::STACKSAVE, ISD::STACKRESTORE}, MVT::Other, Custom);
  setOperationAction({ISD::VAARG, ISD::VACOPY, ISD::VAEND, ISD::BRIND}, MVT::Other, Expand);
  setOperationAction({ISD::DYNAMIC_STACKALLOC, ISD::RETURNADDR}, Word, Custom);
  setOperationAction({ISD::BR_CC, ISD::SELECT_CC}, {Word, MVT::f32}, Expand);
  setIntegerActions();
  setMemoryActions();
  if (Can.Floats)
    setFloatActions();
  for (const WideRegisters &Class : Can.Wide)
    setWideActions(MVT::getVectorVT(MVT::i32, Class.Bits / 32));
}

/// The integer types in memory that are narrower than a word.
static SmallVector<MVT> narrowTypes() {
  SmallVector<MVT> Types;
  for (unsigned Bits = 8; Bits < capabilities().WordBits; Bits *= 2)
    Types.push_back(MVT::getIntegerVT(Bits));
  return Types;
}

void Lowering::setIntegerActions() {
  auto Otherwise = [&](LegalizeAction Action, std::initializer_list<unsigned> Nodes) {
    for (unsigned Node : Nodes)
      setOperationAction(Node, Word, Can.Nodes[Node] ? Legal : Action);
  };
  Otherwise(Expand, {ISD::SDIVREM, ISD::UDIVREM, ISD::SMUL_LOHI, ISD::UMUL_LOHI, ISD::MULHS, ISD::MULHU, ISD::SHL_PARTS,
                     ISD::SRL_PARTS, ISD::SRA_PARTS, ISD::ROTL, ISD::ROTR, ISD::BSWAP, ISD::CTPOP, ISD::CTLZ, ISD::ABS,
                     ISD::SMIN, ISD::SMAX, ISD::UMIN, ISD::UMAX, ISD::SDIV, ISD::UDIV, ISD::SREM, ISD::UREM,
                     ISD::BITREVERSE, ISD::CTLZ_ZERO_UNDEF, ISD::CTTZ_ZERO_UNDEF});
  Otherwise(Custom, {ISD::MUL, ISD::SHL, ISD::SRL, ISD::SRA});
  Otherwise(Can.Nodes[ISD::CTTZ_ZERO_UNDEF] ? Expand : Custom, {ISD::CTTZ});
  for (auto [High, Both] : {std::pair(ISD::MULHU, ISD::UMUL_LOHI), std::pair(ISD::MULHS, ISD::SMUL_LOHI)})
    if (Can.Nodes[ISD::MUL] && Can.shiftsQuickly() && !Can.Nodes[High])
      setOperationAction(Both, Word, Custom);
  if (Can.ConstantRotations)
    Otherwise(Custom, {ISD::ROTL});

  setOperationAction(ISD::SIGN_EXTEND_INREG, MVT::i1, Expand);
  for (MVT VT : narrowTypes())
    setOperationAction(ISD::SIGN_EXTEND_INREG, VT, Can.SignExtensions[VT.getSizeInBits()] ? Legal : Expand);
}

void Lowering::setMemoryActions() {
  setLoadExtAction({ISD::EXTLOAD, ISD::ZEXTLOAD, ISD::SEXTLOAD}, Word, MVT::i1, Promote);
  for (MVT VT : narrowTypes()) {
    unsigned Bits = VT.getSizeInBits();
    bool Signed = Can.SignedLoads[Bits], Unsigned = Can.UnsignedLoads[Bits];
    setLoadExtAction(ISD::EXTLOAD, Word, VT, Signed || Unsigned ? Legal : Custom);
    setLoadExtAction(ISD::SEXTLOAD, Word, VT, Signed ? Legal : Unsigned ? Expand : Custom);
    setLoadExtAction(ISD::ZEXTLOAD, Word, VT, Unsigned ? Legal : Signed ? Expand : Custom);
    setTruncStoreAction(Word, VT, Can.Stores[Bits] ? Legal : Custom);
  }
  MaxStoresPerMemcpy = MaxStoresPerMemset = 16;
  MaxStoresPerMemmove = 8;
}

void Lowering::setFloatActions() {
  for (unsigned Node : {ISD::FADD, ISD::FSUB, ISD::FMUL, ISD::FDIV, ISD::FSQRT, ISD::FREM})
    setOperationAction(Node, MVT::f32, Can.Nodes[Node] ? Legal : LibCall);
  for (unsigned Node : {ISD::SINT_TO_FP, ISD::UINT_TO_FP, ISD::FP_TO_SINT, ISD::FP_TO_UINT})
    setOperationAction(Node, Word, Can.Nodes[Node] ? Legal : LibCall);
  for (unsigned Node : {ISD::FNEG, ISD::FABS, ISD::FCOPYSIGN, ISD::FMA, ISD::FSIN, ISD::FCOS, ISD::FSINCOS, ISD::FPOW,
                        ISD::FP16_TO_FP, ISD::FP_TO_FP16, ISD::BF16_TO_FP, ISD::FP_TO_BF16, ISD::FCANONICALIZE})
    setOperationAction(Node, MVT::f32, Can.Nodes[Node] ? Legal : Expand);
  setOperationAction(ISD::SETCC, MVT::f32, Custom);
  setOperationAction(ISD::ConstantFP, MVT::f32, Legal);
  setOperationPromotedToType({ISD::LOAD, ISD::STORE}, MVT::f32, Word);
  for (MVT Half : {MVT::f16, MVT::bf16}) {
    setLoadExtAction(ISD::EXTLOAD, MVT::f32, Half, Expand);
    setTruncStoreAction(MVT::f32, Half, Expand);
  }
}

/// Both words of a product, from four products of half words.
static SDValue lowerWideMultiply(SDValue Op, SelectionDAG &DAG) {
  SDLoc DL(Op);
  EVT Word = Op.getValueType();
  unsigned Half = Word.getSizeInBits() / 2, Down = Op.getOpcode() == ISD::SMUL_LOHI ? ISD::SRA : ISD::SRL;
  auto Node = [&](unsigned Opcode, SDValue A, SDValue B) { return DAG.getNode(Opcode, DL, Word, A, B); };
  auto Low = [&](SDValue X) { return Node(ISD::AND, X, DAG.getConstant(maxUIntN(Half), DL, Word)); };
  auto High = [&](unsigned Shift, SDValue X) { return Node(Shift, X, DAG.getConstant(Half, DL, Word)); };
  SDValue A = Op.getOperand(0), B = Op.getOperand(1);
  SDValue First = Node(ISD::ADD, Node(ISD::MUL, High(Down, A), Low(B)), High(ISD::SRL, Node(ISD::MUL, Low(A), Low(B))));
  SDValue Second = Node(ISD::ADD, Node(ISD::MUL, Low(A), High(Down, B)), Low(First));
  SDValue Top = Node(ISD::ADD, Node(ISD::MUL, High(Down, A), High(Down, B)), High(Down, First));
  return DAG.getMergeValues({Node(ISD::MUL, A, B), Node(ISD::ADD, Top, High(Down, Second))}, DL);
}

SDValue Lowering::LowerOperation(SDValue Op, SelectionDAG &DAG) const {
  SDLoc DL(Op);
  auto In = [&](unsigned Index) { return Op.getOperand(Index); };
  auto Fixed = [&](unsigned Opcode, ArrayRef<SDValue> Operands) {
    return SDValue(DAG.getMachineNode(Opcode, DL, Op->getVTList(), Operands), 0);
  };

  auto IsVector = [](SDValue Value) { return Value.getValueType().isVector(); };
  if (IsVector(Op) || any_of(Op->op_values(), IsVector))
    return lowerWide(Op, DAG);

  switch (Op.getOpcode()) {
  case ISD::SHL:
  case ISD::SRL:
  case ISD::SRA:
    return lowerShift(Op, DAG);
  case ISD::ROTL:
    if (isa<ConstantSDNode>(In(1)))
      return DAG.getNode(ISD::ROTL, DL, Word, In(0), DAG.getConstant(In(1)->getAsZExtVal() % Can.WordBits, DL, Word));
    return expandROT(Op.getNode(), true, DAG);
  case ISD::MUL:
    return lowerMultiply(Op, DAG);
  case ISD::UMUL_LOHI:
  case ISD::SMUL_LOHI:
    return lowerWideMultiply(Op, DAG);
  case ISD::CTTZ: {
    // LLVM's own expansion wants a constant pool.
    SDValue Less = DAG.getNode(ISD::ADD, DL, Word, In(0), DAG.getAllOnesConstant(DL, Word));
    SDValue Below = DAG.getNode(ISD::AND, DL, Word, DAG.getNOT(DL, In(0), Word), Less);
    if (Can.Nodes[ISD::CTPOP] || !Can.Nodes[ISD::CTLZ_ZERO_UNDEF])
      return DAG.getNode(ISD::CTPOP, DL, Word, Below);
    return DAG.getNode(ISD::SUB, DL, Word, DAG.getConstant(Can.WordBits, DL, Word), DAG.getNode(ISD::CTLZ, DL, Word, Below));
  }
  case ISD::SETCC:
    return lowerFloatTest(Op, DAG);
  case ISD::LOAD:
    return lowerNarrowLoad(cast<LoadSDNode>(Op), DAG);
  case ISD::STORE:
    return lowerNarrowStore(cast<StoreSDNode>(Op), DAG);
  case ISD::VASTART:
    return lowerVAStart(Op, DAG);
  case ISD::BR_JT:
    return Fixed(Tram::SWITCH, {In(2), DAG.getTargetJumpTable(cast<JumpTableSDNode>(In(1))->getIndex(), Word), In(0)});
  case ISD::STACKSAVE:
    return Fixed(Tram::SAVE_STACK, {In(0)});
  case ISD::STACKRESTORE:
    return Fixed(Tram::RESTORE_STACK, {In(1), In(0)});
  case ISD::DYNAMIC_STACKALLOC:
    return Fixed(Tram::ALLOCATE, {In(1), In(0)});
  case ISD::RETURNADDR:
    return isNullConstant(In(0)) ? Fixed(Tram::RETURN_ADDRESS, {}) : DAG.getConstant(0, DL, Word);
  default:
    return {};
  }
}

/// Every constant count has a pattern of its own, but with no shifter at all most are too long to repeat.
SDValue Lowering::lowerShift(SDValue Op, SelectionDAG &DAG) const {
  bool Left = Op.getOpcode() == ISD::SHL, Signed = Op.getOpcode() == ISD::SRA;
  auto *Count = dyn_cast<ConstantSDNode>(Op.getOperand(1));
  if (!Left && !Can.RightShifter && !(Count && Count->getZExtValue() >= Can.WordBits - 4))
    return callArithmetic(Signed ? "__tram_serial_ashr" : "__tram_serial_lshr", Op, DAG);
  if (Count)
    return Op;
  if (Can.WordBits == 64)
    return callArithmetic(Left ? "__ashldi3" : Signed ? "__ashrdi3" : "__lshrdi3", Op, DAG);
  return callArithmetic(Left ? "__ashlsi3" : Signed ? "__ashrsi3" : "__lshrsi3", Op, DAG);
}

/// With no multiplier, a constant factor becomes one addition or subtraction for each of its signed digits.
SDValue Lowering::lowerMultiply(SDValue Op, SelectionDAG &DAG) const {
  auto *Factor = dyn_cast<ConstantSDNode>(Op.getOperand(1));
  if (!Factor)
    return callArithmetic(Can.WordBits == 64 ? "__muldi3" : "__mulsi3", Op, DAG);

  SmallVector<std::pair<unsigned, bool>> Digits;
  uint64_t Rest = Factor->getZExtValue();
  while (Rest) {
    unsigned Place = countr_zero(Rest);
    bool Negative = (Rest >> Place & 3) == 3 && Rest >> Place != 3;
    Digits.emplace_back(Place, Negative);
    Rest = (Negative ? Rest + (1ull << Place) : Rest - (1ull << Place)) & maxUIntN(Can.WordBits);
  }

  SDLoc DL(Op);
  SDValue X = DAG.getFreeze(Op.getOperand(0)), Sum = DAG.getConstant(0, DL, Word);
  auto Shifted = [&](SDValue Value, unsigned Count) {
    return DAG.getNode(ISD::SHL, DL, Word, Value, DAG.getConstant(Count, DL, Word));
  };
  // Each term is shifted from the one before where long shifts are slow, and from X where they can run side by side.
  SDValue Term = X;
  unsigned Reached = 0;
  for (auto [Place, Negative] : Digits) {
    Term = Can.Nodes[ISD::SHL] ? Shifted(X, Place) : DAG.getFreeze(Shifted(Term, Place - Reached));
    Reached = Place;
    Sum = DAG.getNode(Negative ? ISD::SUB : ISD::ADD, DL, Word, Sum, Term);
  }
  return Sum;
}

SDValue Lowering::lowerFloatTest(SDValue Op, SelectionDAG &DAG) const {
  ISD::CondCode Test = cast<CondCodeSDNode>(Op.getOperand(2))->get();
  if (Can.FloatTests[Test])
    return Op;
  SDLoc DL(Op);
  SDValue A = DAG.getBitcast(Word, Op.getOperand(0)), B = DAG.getBitcast(Word, Op.getOperand(1));
  softenSetCCOperands(DAG, MVT::f32, A, B, Test, DL, Op.getOperand(0), Op.getOperand(1));
  return B ? DAG.getSetCC(DL, Word, A, B, Test) : A;
}

/// What space 0 lacks says nothing of another space, whose aligned accesses become `SPACE_LOAD` and `SPACE_STORE`.
static bool isLeftToCompiler(const LSBaseSDNode &Access) {
  return Access.getAddressSpace() != 0 && Access.getAlign() >= Access.getMemoryVT().getStoreSize();
}

/// Takes a narrower integer out of the word that holds it.
SDValue Lowering::lowerNarrowLoad(LoadSDNode *Load, SelectionDAG &DAG) const {
  SDLoc DL(Load);
  EVT VT = Load->getMemoryVT();
  if (isLeftToCompiler(*Load))
    return {};
  if (VT != MVT::i8 && (Load->getAlign() < VT.getStoreSize() || Can.SignedLoads[8] || Can.UnsignedLoads[8])) {
    auto [Value, Chain] = expandUnalignedLoad(Load, DAG);
    return DAG.getMergeValues({Value, Chain}, DL);
  }
  auto With = [&](unsigned Opcode, SDValue A, int B) {
    return DAG.getNode(Opcode, DL, Word, A, DAG.getSignedConstant(B, DL, Word));
  };
  SDValue Address = Load->getBasePtr();
  int Bytes = Can.WordBits / 8;
  SDValue Whole = DAG.getLoad(Word, DL, Load->getChain(), With(ISD::AND, Address, -Bytes), MachinePointerInfo(), Align(Bytes),
                              Load->getMemOperand()->getFlags() & MachineMemOperand::MOVolatile);
  SDValue Byte = With(ISD::XOR, With(ISD::AND, Address, Bytes - 1), Can.BigEndian ? Bytes - VT.getStoreSize() : 0);
  SDValue Value = DAG.getNode(ISD::SRL, DL, Word, Whole, With(ISD::SHL, Byte, 3));
  if (Load->getExtensionType() == ISD::SEXTLOAD)
    Value = DAG.getNode(ISD::SIGN_EXTEND_INREG, DL, Word, Value, DAG.getValueType(VT));
  else if (Load->getExtensionType() == ISD::ZEXTLOAD)
    Value = DAG.getZeroExtendInReg(Value, DL, VT);
  return DAG.getMergeValues({Value, Whole.getValue(1)}, DL);
}

/// A byte is stored by rewriting its word. That takes a call, or two stores to one word could be interleaved.
SDValue Lowering::lowerNarrowStore(StoreSDNode *Store, SelectionDAG &DAG) const {
  if (isLeftToCompiler(*Store))
    return {};
  if (Store->getMemoryVT() != MVT::i8)
    return expandUnalignedStore(Store, DAG);
  return callRoutine("__tram_store_byte", Store->getChain(), {Store->getBasePtr(), Store->getValue()}, SDLoc(Store), DAG);
}

MachineBasicBlock *Lowering::EmitInstrWithCustomInserter(MachineInstr &MI, MachineBasicBlock *MBB) const {
  Expander E(MI);
  expand(MI.getOpcode(), E);
  MI.eraseFromParent();
  return MBB;
}

std::pair<unsigned, const TargetRegisterClass *>
Lowering::getRegForInlineAsmConstraint(const TargetRegisterInfo *, StringRef Constraint, MVT VT) const {
  return {0, Constraint != "r" ? nullptr : VT.isVector() ? registerClass(VT.getSizeInBits()) : wordClass()};
}

bool Lowering::isLegalAddressingMode(const DataLayout &, const AddrMode &Mode, Type *, unsigned, Instruction *) const {
  if (Mode.ScalableOffset || Mode.Scale < 0 || Mode.Scale > 1)
    return false;
  int Terms = Mode.HasBaseReg + Mode.Scale + (Mode.BaseGV || Mode.BaseOffs);
  return Terms <= (Can.IndexedAccess ? 2 : 1);
}

bool Lowering::isZExtFree(SDValue Value, EVT) const {
  auto *Load = dyn_cast<LoadSDNode>(Value);
  if (!Load || Load->getExtensionType() == ISD::SEXTLOAD)
    return false;
  EVT VT = Load->getMemoryVT();
  return VT.isScalarInteger() && VT.bitsLT(Word) && VT.getSizeInBits() <= 32 && Can.UnsignedLoads[VT.getSizeInBits()];
}

} // namespace tram

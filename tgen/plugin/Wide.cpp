// Legalisation for the registers that are wider than a word, whose types are vectors of `i32`.
//
// Such a value can be loaded, stored, chosen and given to an operation. Everything else LLVM does element by element,
// and the elements get in and out through memory or, where no operation moves the whole register, a word at a time.
#include "Tram.h"

#define GET_INSTRINFO_ENUM
#include "FixedInstructions.inc"

namespace tram {

void Lowering::setWideActions(MVT VT) {
  // LLVM makes the elements of a vector condition into scalar conditions as they are.
  setBooleanVectorContents(ZeroOrOneBooleanContent);
  for (unsigned Node = 0; Node < ISD::BUILTIN_OP_END; ++Node)
    setOperationAction(Node, VT, Expand);
  setOperationAction({ISD::UNDEF, ISD::POISON, ISD::FREEZE, ISD::SELECT, ISD::BITCAST, ISD::CopyFromReg, ISD::CopyToReg,
                      ISD::Register, ISD::MERGE_VALUES},
                     VT, Legal);
  setOperationAction({ISD::LOAD, ISD::STORE, ISD::BUILD_VECTOR, ISD::EXTRACT_VECTOR_ELT}, VT, Custom);
  for (MVT Narrower : MVT::fixedlen_vector_valuetypes()) {
    setLoadExtAction({ISD::EXTLOAD, ISD::ZEXTLOAD, ISD::SEXTLOAD}, VT, Narrower, Expand);
    setTruncStoreAction(VT, Narrower, Expand);
  }
}

/// By default a narrow vector would be stretched to fill a register, only to be taken apart again.
TargetLoweringBase::LegalizeTypeAction Lowering::getPreferredVectorAction(MVT VT) const {
  LegalizeTypeAction Usual = TargetLowering::getPreferredVectorAction(VT);
  return Usual == TypePromoteInteger && !Can.Wide.empty() ? TypeSplitVector : Usual;
}

/// Any is allowed, since `lowerWide` splits those that the machine cannot make.
bool Lowering::allowsMisalignedMemoryAccesses(EVT VT, unsigned, Align, MachineMemOperand::Flags, unsigned *Fast) const {
  bool IsWide = VT.isVector() && isTypeLegal(VT);
  if (Fast && IsWide)
    *Fast = 1;
  return IsWide;
}

namespace {

cl::list<std::string> FarAccesses("tram-wide-access",
                                  cl::desc("SPACE,BITS,ALIGNMENT: another space that moves such registers whole"));

/// Marks the stores by which elements are got out of a register.
constexpr auto Unpacking = MachineMemOperand::MOTargetFlag1;

/// Lowers the nodes on one type of wide register.
class Wide {
public:
  Wide(SelectionDAG &DAG, const SDLoc &DL, EVT VT) : DAG(DAG), DL(DL), VT(VT), Count(VT.getVectorNumElements()) {
    Alignment = find_if(Can.Wide, [&](const WideRegisters &Class) { return Class.Bits == VT.getSizeInBits(); })->Alignment;
  }

  SDValue load(LoadSDNode *Load) {
    if (isWhole(*Load))
      return {};
    SmallVector<SDValue> Elements, Chains;
    for (unsigned I = 0; I < Count; ++I) {
      Elements.push_back(loadElement(*Load, I));
      Chains.push_back(Elements.back().getValue(1));
    }
    return DAG.getMergeValues({DAG.getBuildVector(VT, DL, Elements), DAG.getTokenFactor(DL, Chains)}, DL);
  }

  SDValue store(StoreSDNode *Store) {
    SDValue Value = Store->getValue();
    bool IsInPieces = Value.getOpcode() == ISD::BUILD_VECTOR && !isConstant(Value) && Store->isSimple();
    if (isWhole(*Store) && (!IsInPieces || Store->getMemOperand()->getFlags() & Unpacking))
      return {};
    SmallVector<SDValue> Chains;
    for (unsigned I = 0; I < Count; ++I)
      Chains.push_back(DAG.getTruncStore(Store->getChain(), DL,
                                         DAG.getNode(ISD::EXTRACT_VECTOR_ELT, DL, Word, Value, number(I)),
                                         element(Store->getBasePtr(), I), MVT::i32, elementOf(*Store, I)));
    return DAG.getTokenFactor(DL, Chains);
  }

  SDValue build(SDValue Elements) {
    if (!Alignment)
      return insertWords(Elements);
    if (isConstant(Elements))
      return loadConstant(Elements);
    auto [Slot, Place] = slot();
    SmallVector<SDValue> Chains{DAG.getEntryNode()};
    for (auto [I, Value] : enumerate(Elements->op_values()))
      if (!Value.isUndef())
        Chains.push_back(DAG.getTruncStore(DAG.getEntryNode(), DL, Value, element(Slot, I), Place.getWithOffset(4 * I),
                                           MVT::i32, Align(4)));
    return DAG.getLoad(VT, DL, DAG.getTokenFactor(DL, Chains), Slot, Place, slotAlignment());
  }

  SDValue extract(SDValue Vector, SDValue Index) {
    auto *Known = dyn_cast<ConstantSDNode>(Index);
    if (auto *Load = dyn_cast<LoadSDNode>(Vector); Load && Load->isSimple() && Known && Known->getZExtValue() < Count) {
      SDValue Element = loadElement(*Load, Known->getZExtValue());
      DAG.makeEquivalentMemoryOrdering(Load, Element);
      return Element;
    }
    Index = node(ISD::AND, Index, number(Count - 1));
    if (!Alignment)
      return extractFromWord(Vector, Index);
    StoreSDNode *Copy = copyInMemory(Vector);
    SDValue Address = node(ISD::ADD, Copy->getBasePtr(), node(ISD::SHL, Index, number(2)));
    MachinePointerInfo Place = Known ? Copy->getPointerInfo().getWithOffset(4 * (Known->getZExtValue() % Count))
                                     : MachinePointerInfo();
    return DAG.getExtLoad(ISD::EXTLOAD, DL, Word, SDValue(Copy, 0), Address, Place, MVT::i32, Align(4));
  }

private:
  SDValue number(int64_t Value) { return DAG.getSignedConstant(Value, DL, Word); }
  SDValue node(unsigned Opcode, SDValue A, SDValue B) { return DAG.getNode(Opcode, DL, Word, A, B); }
  SDValue element(SDValue Start, unsigned Index) { return DAG.getObjectPtrOffset(DL, Start, TypeSize::getFixed(4 * Index)); }
  static bool isConstant(SDValue Value) { return ISD::isBuildVectorOfConstantSDNodes(Value.getNode()); }

  bool isWhole(const LSBaseSDNode &Access) {
    if (unsigned Space = Access.getAddressSpace())
      return any_of(FarAccesses, [&](StringRef Offer) {
        unsigned Needed;
        return Offer.consume_front(utostr(Space) + "," + utostr(32 * Count) + ",") && !Offer.getAsInteger(10, Needed) &&
               Access.getAlign() >= Needed;
      });
    // LLVM claims a type's own alignment for its temporaries, whatever the stack has.
    SDValue Address = Access.getBasePtr();
    bool IsLocal = isa<FrameIndexSDNode>(DAG.isBaseWithConstantOffset(Address) ? Address.getOperand(0) : Address);
    return Alignment && Access.getAlign() >= Alignment && !(IsLocal && Alignment > 8);
  }

  MachineMemOperand *elementOf(const LSBaseSDNode &Access, unsigned Index) {
    return DAG.getMachineFunction().getMachineMemOperand(Access.getMemOperand(), 4 * Index, LocationSize::precise(4));
  }

  SDValue loadElement(LoadSDNode &Load, unsigned Index) {
    return DAG.getExtLoad(ISD::EXTLOAD, DL, Word, Load.getChain(), element(Load.getBasePtr(), Index), MVT::i32,
                          elementOf(Load, Index));
  }

  Align slotAlignment() const { return Align(std::max(Alignment, 4u)); }

  /// A new local that a whole register can be moved to.
  std::pair<SDValue, MachinePointerInfo> slot() {
    MachineFunction &MF = DAG.getMachineFunction();
    unsigned Slack = Alignment > 8 ? Alignment - 8 : 0;
    int Local = MF.getFrameInfo().CreateStackObject(4 * Count + Slack, std::min(slotAlignment(), Align(8)), false);
    SDValue Start = DAG.getFrameIndex(Local, Word);
    if (!Slack)
      return {Start, MachinePointerInfo::getFixedStack(MF, Local)};
    return {node(ISD::AND, node(ISD::ADD, Start, number(Slack)), number(-int(Alignment))), MachinePointerInfo()};
  }

  StoreSDNode *copyInMemory(SDValue Vector) {
    for (SDNode *User : Vector->users())
      if (auto *Store = dyn_cast<StoreSDNode>(User);
          Store && Store->getValue() == Vector && Store->getMemOperand()->getFlags() & Unpacking)
        return Store;
    auto [Slot, Place] = slot();
    return cast<StoreSDNode>(DAG.getStore(DAG.getEntryNode(), DL, Vector, Slot, Place, slotAlignment(), Unpacking));
  }

  SDValue loadConstant(SDValue Elements) {
    SmallVector<uint32_t> Words;
    for (SDValue Value : Elements->op_values())
      Words.push_back(Value.isUndef() ? 0 : Value->getAsZExtVal());
    // The name says the value, so that all uses share one variable.
    std::string Name = ".vector";
    for (uint32_t Value : all_equal(Words) ? ArrayRef(Words).take_front() : ArrayRef(Words))
      Name += "." + utohexstr(Value);
    Name += "x" + utostr(Count);
    Module &M = *DAG.getMachineFunction().getFunction().getParent();
    GlobalVariable *Data = M.getNamedGlobal(Name);
    if (!Data) {
      Constant *Value = ConstantDataArray::get(M.getContext(), Words);
      Data = new GlobalVariable(M, Value->getType(), /*isConstant=*/true, GlobalValue::PrivateLinkage, Value, Name);
      Data->setAlignment(slotAlignment());
    }
    return DAG.getLoad(VT, DL, DAG.getEntryNode(), DAG.getGlobalAddress(Data, DL, Word), MachinePointerInfo(Data),
                       slotAlignment(), MachineMemOperand::MODereferenceable | MachineMemOperand::MOInvariant);
  }

  /// Between an element and its 32 bits in the register, in the low part of a word.
  SDValue inRegisterOrder(SDValue Element) {
    return Can.BigEndian ? node(ISD::SRL, DAG.getNode(ISD::BSWAP, DL, Word, Element), number(Can.WordBits - 32)) : Element;
  }

  SDValue insertWords(SDValue Elements) {
    SDValue Value = DAG.getUNDEF(VT);
    for (unsigned I = 0; I < Count; I += PerWord) {
      SDValue Bits = inRegisterOrder(Elements.getOperand(I));
      if (PerWord == 2)
        Bits = node(ISD::OR, DAG.getZeroExtendInReg(Bits, DL, MVT::i32),
                    node(ISD::SHL, inRegisterOrder(Elements.getOperand(I + 1)), number(32)));
      Value = SDValue(DAG.getMachineNode(Tram::INSERT_WORD, DL, VT, Value, number(I / PerWord), Bits), 0);
    }
    return Value;
  }

  SDValue extractFromWord(SDValue Vector, SDValue Index) {
    SDValue Bits(DAG.getMachineNode(Tram::EXTRACT_WORD, DL, Word, Vector, node(ISD::SRL, Index, number(PerWord - 1))), 0);
    return inRegisterOrder(node(ISD::SRL, Bits, node(ISD::SHL, node(ISD::AND, Index, number(PerWord - 1)), number(5))));
  }

  const Capabilities &Can = capabilities();
  const MVT Word = Can.word();
  const unsigned PerWord = Can.WordBits / 32;
  SelectionDAG &DAG;
  const SDLoc &DL;
  EVT VT;
  unsigned Count, Alignment;
};

} // namespace

SDValue Lowering::lowerWide(SDValue Op, SelectionDAG &DAG) const {
  SDLoc DL(Op);
  switch (Op.getOpcode()) {
  case ISD::LOAD:
    return Wide(DAG, DL, Op.getValueType()).load(cast<LoadSDNode>(Op));
  case ISD::STORE:
    return Wide(DAG, DL, Op.getOperand(1).getValueType()).store(cast<StoreSDNode>(Op));
  case ISD::BUILD_VECTOR:
    return Wide(DAG, DL, Op.getValueType()).build(Op);
  case ISD::EXTRACT_VECTOR_ELT:
    return Wide(DAG, DL, Op.getOperand(0).getValueType()).extract(Op.getOperand(0), Op.getOperand(1));
  default:
    return {};
  }
}

} // namespace tram

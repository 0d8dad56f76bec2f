// Operations of the machine that the IR calls by name, and the registers in which they get their operands.
#include "Tram.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/Transforms/Utils/Local.h"

namespace tram {

unsigned Capabilities::registerBits(uint64_t Bits) const {
  auto Class = find_if(Wide, [&](const WideRegisters &Class) { return Class.Bits >= Bits; });
  return Bits <= WordBits ? WordBits : Class == Wide.end() ? 0 : Class->Bits;
}

unsigned Capabilities::callable(const Twine &Name) const {
  std::string Text = Name.str();
  auto Found = find_if(Callables, [&](const Callable &Each) { return Text == Each.Name; });
  return Found == Callables.end() ? 0 : Found->Opcode;
}

bool isOperationCall(const Instruction &I) {
  auto *Call = dyn_cast<CallInst>(&I);
  auto *Callee = Call ? dyn_cast<Function>(Call->getCalledOperand()) : nullptr;
  return Callee && (Callee->getName().starts_with("tram.op.") || Callee->getName().starts_with("tram.as."));
}

Type *registerType(Type *T) {
  const Capabilities &Can = capabilities();
  unsigned Needed = T->getPrimitiveSizeInBits(), Bits = Can.registerBits(Needed);
  if (Bits == Can.WordBits)
    return Type::getIntNTy(T->getContext(), Needed <= 32 ? 32 : 64);
  return Bits ? FixedVectorType::get(Type::getInt32Ty(T->getContext()), Bits / 32) : nullptr;
}

/// A cast to an integer puts the first lane in the highest bits on a big-endian machine.
static Value *inLaneOrder(IRBuilderBase &Build, Value *V) {
  return capabilities().BigEndian && V->getType()->isVectorTy() ? Build.CreateVectorReverse(V) : V;
}

/// A wide register is little-endian on any machine.
static Value *inByteOrder(IRBuilderBase &Build, Value *Bits, Type *Register) {
  return capabilities().BigEndian && Register->isVectorTy() ? Build.CreateUnaryIntrinsic(Intrinsic::bswap, Bits) : Bits;
}

static Type *integerLike(Type *T) { return Type::getIntNTy(T->getContext(), T->getPrimitiveSizeInBits()); }

static bool isOnlyCast(Type *T, Type *Register) {
  return !capabilities().BigEndian && T->getPrimitiveSizeInBits() == Register->getPrimitiveSizeInBits();
}

Value *toRegister(IRBuilderBase &Build, Value *V) {
  Type *Register = registerType(V->getType());
  if (isOnlyCast(V->getType(), Register))
    return Build.CreateBitCast(V, Register);
  Value *Bits = Build.CreateBitCast(inLaneOrder(Build, V), integerLike(V->getType()));
  return Build.CreateBitCast(inByteOrder(Build, Build.CreateZExt(Bits, integerLike(Register)), Register), Register);
}

Value *fromRegister(IRBuilderBase &Build, Value *Register, Type *T) {
  if (isOnlyCast(T, Register->getType()))
    return Build.CreateBitCast(Register, T);
  Value *Bits = inByteOrder(Build, Build.CreateBitCast(Register, integerLike(Register->getType())), Register->getType());
  return inLaneOrder(Build, Build.CreateBitCast(Build.CreateTrunc(Bits, integerLike(T)), T));
}

namespace {

bool isWideRegister(Type *T) { return T->isVectorTy() && T->getScalarType()->isIntegerTy(32) && registerType(T) == T; }

/// Selection would take a `double` or a `<16 x i8>` apart wherever it is loaded, stored or passed between blocks. So
/// casts to and from a register's type are pushed through those, until they meet and cancel.
class Holder {
public:
  void run(Function &F) {
    for (Instruction &I : instructions(F))
      if (isa<BitCastInst>(I) && isWideRegister(I.getType()) != isWideRegister(I.getOperand(0)->getType()))
        Casts.push_back(&I);
    for (size_t Next = 0; Next < Casts.size(); ++Next) {
      auto *Cast = cast<Instruction>(Casts[Next]);
      if (isWideRegister(Cast->getType()))
        pushUp(*Cast);
      else
        pushDown(*Cast);
    }
    SmallVector<WeakTrackingVH> Unused(Casts.begin(), Casts.end());
    Unused.append(Replaced.begin(), Replaced.end());
    RecursivelyDeleteTriviallyDeadInstructionsPermissive(Unused);
  }

private:
  Value *castAt(IRBuilder<> &Build, Value *V, Type *T) {
    Value *Cast = Build.CreateBitCast(V, T);
    if (Cast != V && isa<Instruction>(Cast))
      Casts.push_back(Cast);
    return Cast;
  }

  void pushUp(Instruction &Cast) {
    if (Cast.use_empty())
      return;
    Value *Source = Cast.getOperand(0);
    while (isa<BitCastInst>(Source))
      Source = cast<Instruction>(Source)->getOperand(0);
    if (Value *Held = Source->getType() == Cast.getType() ? Source : retype(Source, Cast.getType()))
      Cast.replaceAllUsesWith(Held);
  }

  void pushDown(Instruction &Cast) {
    Value *Held = Cast.getOperand(0);
    for (User *Reader : SmallVector<User *>(Cast.users()))
      if (auto *Store = dyn_cast<StoreInst>(Reader); Store && !Store->isAtomic())
        Store->setOperand(0, Held);
      else if (isa<BitCastInst>(Reader) && Reader->getType() == Held->getType())
        Reader->replaceAllUsesWith(Held);
      else if (isa<PHINode, SelectInst>(Reader) && Reader->getType() == Cast.getType())
        retype(Reader, Held->getType());
  }

  /// The same load, phi or select in the register's type, or null for anything else.
  Value *retype(Value *V, Type *Register) {
    auto *Old = dyn_cast<Instruction>(V);
    if (!Old || !isa<LoadInst, PHINode, SelectInst>(Old) || Old->isAtomic() || is_contained(Replaced, Old) ||
        (isa<SelectInst>(Old) && Old->getOperand(0)->getType()->isVectorTy()))
      return nullptr;
    IRBuilder<> Build(Old);
    Value *New;
    if (auto *Load = dyn_cast<LoadInst>(Old)) {
      New = Build.CreateAlignedLoad(Register, Load->getPointerOperand(), Load->getAlign(), Load->isVolatile());
      copyMetadataForLoad(*cast<LoadInst>(New), *Load);
      Load->setVolatile(false);
    } else if (auto *Phi = dyn_cast<PHINode>(Old)) {
      PHINode *Join = Build.CreatePHI(Register, Phi->getNumIncomingValues());
      for (auto [Incoming, From] : zip(Phi->incoming_values(), Phi->blocks())) {
        IRBuilder<> AtEnd(From->getTerminator());
        int Earlier = Join->getBasicBlockIndex(From);
        Join->addIncoming(Earlier < 0 ? castAt(AtEnd, Incoming, Register) : Join->getIncomingValue(Earlier), From);
      }
      New = Join;
      Build.SetInsertPoint(Phi->getParent()->getFirstInsertionPt());
    } else {
      Value *Yes = castAt(Build, Old->getOperand(1), Register), *No = castAt(Build, Old->getOperand(2), Register);
      New = Build.CreateSelect(Old->getOperand(0), Yes, No);
    }
    Old->replaceAllUsesWith(castAt(Build, New, Old->getType()));
    Replaced.insert(Old);
    return New;
  }

  SmallVector<Value *> Casts;
  SetVector<Value *> Replaced;
};

struct OperationCalls : FunctionPass {
  static inline char ID = 0;
  OperationCalls() : FunctionPass(ID) {}
  StringRef getPassName() const override { return "tram operation calls"; }

  bool runOnFunction(Function &F) override {
    callOperations(F);
    if (!capabilities().Wide.empty())
      holdInRegisters(F);
    for (Instruction &I : instructions(F))
      if (isOperationCall(I))
        cast<CallInst>(I).setCallingConv(OperationConvention);
    return true;
  }
};

} // namespace

void holdInRegisters(Function &F) { Holder().run(F); }

FunctionPass *createOperationCalls() { return new OperationCalls(); }

} // namespace tram

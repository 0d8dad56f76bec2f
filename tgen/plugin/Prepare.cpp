// llc's first pass. It rewrites what selection would get wrong, and refuses by name what has no meaning on the machine.
// It runs after the optimiser, so that code which is never reached is not refused.
#include "Tram.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace tram {

void refuse(const Instruction *Place, StringRef Code, const Twine &Cause, const Twine &Remedy) {
  errs() << "refused: " << Code << "\n  cause: " << Cause << "\n  remedy: " << Remedy << "\n";
  if (const DILocation *Location = Place ? Place->getDebugLoc().get() : nullptr)
    errs() << "  line: " << Location->getLine() << "\n  file: " << Location->getFilename() << "\n";
  std::_Exit(1);
}

void alignByHand(AllocaInst &Local) {
  IRBuilder<> Build(&Local);
  Type *Word = Build.getIntNTy(capabilities().WordBits);
  auto Number = [&](int64_t Value) { return ConstantInt::getSigned(Word, Value); };
  int64_t Alignment = Local.getAlign().value();
  Value *Size = Build.CreateMul(Build.CreateZExtOrTrunc(Local.getArraySize(), Word),
                                Number(Local.getDataLayout().getTypeAllocSize(Local.getAllocatedType())));
  AllocaInst *Room = Build.CreateAlloca(Build.getInt8Ty(), Build.CreateAdd(Size, Number(Alignment)));
  Room->setAlignment(Align(8));
  Value *Within = Build.CreateIntrinsic(Intrinsic::ptrmask, {Local.getType(), Word},
                                        {Build.CreatePtrAdd(Room, Number(Alignment)), Number(-Alignment)});
  Local.replaceUsesWithIf(Room, [](Use &U) { return cast<Instruction>(U.getUser())->isLifetimeStartOrEnd(); });
  Local.replaceAllUsesWith(Within);
  Local.eraseFromParent();
}

void alignParameters(Function &F) {
  for (Argument &Parameter : F.args()) {
    Align Wanted = Parameter.getParamAlign().valueOrOne();
    if (!Parameter.hasByValAttr() || Wanted <= 8)
      continue;
    Parameter.removeAttr(Attribute::Alignment);
    Parameter.addAttr(Attribute::getWithAlignment(F.getContext(), Align(8)));
    IRBuilder<> Build(&F.getEntryBlock(), F.getEntryBlock().begin());
    AllocaInst *Local = Build.CreateAlloca(Parameter.getParamByValType());
    Local->setAlignment(Wanted);
    Parameter.replaceAllUsesWith(Local);
    uint64_t Size = Parameter.getPassPointeeByValueCopySize(F.getDataLayout());
    Build.CreateMemCpy(Local, Wanted, &Parameter, Align(8), Build.getIntN(capabilities().WordBits, Size));
    alignByHand(*Local);
  }
}

namespace {

/// A copy or a fill of up to this many elements needs no loop.
constexpr unsigned MostUnrolled = 8;

bool isInOtherSpace(const MemIntrinsic &Block) {
  auto *Transfer = dyn_cast<MemTransferInst>(&Block);
  return Block.getDestAddressSpace() != 0 || Transfer && Transfer->getSourceAddressSpace() != 0;
}

/// The library's `memcpy`, `memmove` and `memset` work on space 0 alone, so elsewhere they are spelled out.
void expandInPlace(MemIntrinsic &Block) {
  auto *Transfer = dyn_cast<MemTransferInst>(&Block);
  IRBuilder<> Build(&Block);
  Value *Length = Build.CreateZExtOrTrunc(Block.getLength(), Build.getInt32Ty());
  Align Unit = std::min(Block.getDestAlign().valueOrOne(), Transfer ? Transfer->getSourceAlign().valueOrOne() : Align(4));
  unsigned ZeroBits = computeKnownBits(Length, Block.getDataLayout()).countMinTrailingZeros();
  Unit = std::min(Unit, Align(1 << std::min(ZeroBits, 2u)));
  Type *Element = Build.getIntNTy(8 * Unit.value());
  Value *Count = Build.CreateLShr(Length, Log2(Unit));

  Value *Pattern = Transfer ? nullptr : Build.CreateZExt(cast<MemSetInst>(Block).getValue(), Element);
  for (unsigned Bits = 8; Pattern && Bits < Element->getIntegerBitWidth(); Bits *= 2)
    Pattern = Build.CreateOr(Pattern, Build.CreateShl(Pattern, Bits));
  auto Read = [&](Value *Index) -> Value * {
    if (!Transfer)
      return Pattern;
    return Build.CreateAlignedLoad(Element, Build.CreateGEP(Element, Transfer->getRawSource(), Index), Unit,
                                   Block.isVolatile());
  };
  auto Write = [&](Value *Index, Value *V) {
    Build.CreateAlignedStore(V, Build.CreateGEP(Element, Block.getRawDest(), Index), Unit, Block.isVolatile());
  };

  if (auto *Known = dyn_cast<ConstantInt>(Count); Known && Known->getZExtValue() <= MostUnrolled) {
    SmallVector<Value *> Values;
    for (unsigned I = 0; I < Known->getZExtValue(); ++I)
      Values.push_back(Read(Build.getInt32(I)));
    for (auto [I, V] : enumerate(Values))
      Write(Build.getInt32(I), V);
    Block.eraseFromParent();
    return;
  }

  // With all bits of `Backwards` set, (I ^ Backwards) + (Count & Backwards) is Count - 1 - I.
  Value *Backwards = nullptr, *Start = nullptr;
  if (isa<MemMoveInst>(Block)) {
    auto Address = [&](Value *Pointer) { return Build.CreatePtrToInt(Pointer, Build.getInt32Ty()); };
    Value *IsAbove = Build.CreateICmpUGT(Address(Block.getRawDest()), Address(Transfer->getRawSource()));
    Backwards = Build.CreateSExt(IsAbove, Build.getInt32Ty());
    Start = Build.CreateAnd(Count, Backwards);
  }
  BasicBlock::iterator Place = Block.getIterator();
  if (!isa<ConstantInt>(Count))
    Place = SplitBlockAndInsertIfThen(Build.CreateIsNotNull(Count), Place, /*Unreachable=*/false)->getIterator();
  auto [Body, Index] = SplitBlockAndInsertSimpleForLoop(Count, Place);
  Build.SetInsertPoint(Body);
  Build.SetCurrentDebugLocation(Block.getDebugLoc());
  Index = Backwards ? Build.CreateAdd(Build.CreateXor(Index, Backwards), Start) : Index;
  Write(Index, Read(Index));
  Block.eraseFromParent();
}

/// There is one thread, but devices and a host share the memory, so atomics and fences keep accesses in order.
void keepOrder(Instruction &Atomic) {
  auto *Barrier = InlineAsm::get(FunctionType::get(Type::getVoidTy(Atomic.getContext()), false), "", "~{memory}", true);
  IRBuilder<>(&Atomic).CreateCall(Barrier);
  if (isa<FenceInst>(Atomic))
    Atomic.eraseFromParent();
  else
    IRBuilder<>(Atomic.getNextNode()).CreateCall(Barrier);
}

/// Selection takes equal integers for one address, whatever their spaces, and would merge stores to them.
void hideAddress(IntToPtrInst &Pointer) {
  auto *Identity = InlineAsm::get(FunctionType::get(Pointer.getType(), Pointer.getType(), false), "", "=r,0", false);
  CallInst *Hidden = IRBuilder<>(Pointer.getNextNode()).CreateCall(Identity, &Pointer);
  Pointer.replaceUsesWithIf(Hidden, [&](Use &U) { return U.getUser() != Hidden; });
}

Type *integerLike(Type *T) { return Type::getIntNTy(T->getContext(), T->getPrimitiveSizeInBits()); }

/// Selection cannot read a vector or a half by `va_arg`, so one is passed and read as an integer.
bool goesAsInteger(Type *T) { return T->isVectorTy() || T->isHalfTy(); }

void passExtrasAsIntegers(CallBase &Call) {
  for (Use &Extra : drop_begin(Call.args(), Call.getFunctionType()->getNumParams()))
    if (goesAsInteger(Extra->getType()))
      Extra = IRBuilder<>(&Call).CreateBitCast(Extra, integerLike(Extra->getType()));
}

void readExtraAsInteger(VAArgInst &Read) {
  IRBuilder<> Build(&Read);
  Value *Bits = Build.CreateVAArg(Read.getPointerOperand(), integerLike(Read.getType()));
  Read.replaceAllUsesWith(Build.CreateBitCast(Bits, Read.getType()));
  Read.eraseFromParent();
}

void checkIntrinsic(const IntrinsicInst &Call) {
  auto Refuse = [&](const Twine &What, const Twine &Remedy) {
    refuse(&Call, "unsupported", What + " cannot be compiled for a transport-triggered machine", Remedy);
  };
  switch (Call.getIntrinsicID()) {
  case Intrinsic::frameaddress:
    Refuse("__builtin_frame_address", "most functions have no frame; take the address of a variable");
  case Intrinsic::eh_dwarf_cfa:
    Refuse("__builtin_dwarf_cfa", "most functions have no frame; take the address of a variable");
  case Intrinsic::stackaddress:
    Refuse("__builtin_stack_address", "most functions have no frame; take the address of a variable");
  case Intrinsic::readcyclecounter:
    Refuse("__builtin_readcyclecounter", "add ECC to a unit, and call _OA_ECC");
  case Intrinsic::readsteadycounter:
    Refuse("__builtin_readsteadycounter", "add RTC to a unit, and call _OA_RTC");
  case Intrinsic::read_register:
  case Intrinsic::read_volatile_register:
  case Intrinsic::write_register:
    Refuse("a global register variable", "make it an ordinary variable");
  case Intrinsic::thread_pointer:
    Refuse("__builtin_thread_pointer", "there is one thread; use a global variable");
  case Intrinsic::eh_return_i32:
  case Intrinsic::eh_return_i64:
    Refuse("__builtin_eh_return", "use longjmp");
  case Intrinsic::sincospi:
    Refuse("__builtin_sincospi", "call sin and cos");
  case Intrinsic::set_rounding:
    Refuse("__builtin_set_flt_rounds", "floats always round to nearest");
  default:
    if (Call.getCalledFunction()->getName().starts_with("llvm.matrix."))
      Refuse("a matrix type", "use arrays and loops");
  }
}

void prepareCall(CallBase &Call) {
  passExtrasAsIntegers(Call);
  const Function *Callee = Call.getCalledFunction();
  if (Callee && Callee->hasFnAttribute("dontcall-error"))
    refuse(&Call, "c", "`" + Callee->getName() + "` is called, but is declared with the attribute `error`",
           Callee->getFnAttribute("dontcall-error").getValueAsString());
  // Without recursion the stack is not used, and an ordinary call does as well.
  if (Call.isMustTailCall() && !Call.getFunction()->doesNotRecurse())
    refuse(&Call, "unsupported", "a `musttail` call that may recur would make the stack grow",
           "write a loop, or drop the attribute if the calls never nest deeply");
}

void checkFunction(const Function &F) {
  auto Refuse = [&](const Twine &Attribute, const Twine &Remedy) {
    auto First = find_if(instructions(F), [](const Instruction &I) { return bool(I.getDebugLoc()); });
    refuse(First == inst_end(F) ? nullptr : &*First, "unsupported",
           "the attribute `" + Attribute + "` of the function `" + F.getName() + "` cannot be honoured", Remedy);
  };
  if (F.hasFnAttribute(Attribute::Naked))
    Refuse("naked", "only the compiler knows the calling convention; write the function in C");
  if (F.getAlign().valueOrOne() > 2 && F.hasAddressTaken())
    Refuse("aligned", "a function's address counts instructions, which need no alignment; remove the attribute");
}

/// Nothing is assumed of the bits above an `int` in a 64-bit word, since the calls that LLVM invents do not set them.
void dropExtensions(Function &F) {
  for (Argument &Parameter : F.args())
    if (Parameter.getType()->isIntegerTy(32))
      Parameter.removeAttrs(AttributeMask().addAttribute(Attribute::SExt).addAttribute(Attribute::ZExt));
  auto DropOfResult = [](auto &Owner, Type *Result) {
    if (Result->isIntegerTy(32))
      Owner.removeRetAttrs(AttributeMask().addAttribute(Attribute::SExt).addAttribute(Attribute::ZExt));
  };
  DropOfResult(F, F.getReturnType());
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallBase>(&I)) {
      DropOfResult(*Call, Call->getType());
      for (Use &Given : Call->args())
        if (Given->getType()->isIntegerTy(32) && Given.getOperandNo() < Call->getFunctionType()->getNumParams())
          Call->removeParamAttr(Given.getOperandNo(), Attribute::SExt);
    }
}

/// Where strength reduction replaces a record's operand, it rewrites the expression only if that names its operands.
void nameOperands(Instruction &I) {
  for (DbgVariableRecord &Record : filterDbgVars(I.getDbgRecordRange()))
    if (Record.isDbgValue() && !Record.hasArgList() && !Record.isKillLocation()) {
      Record.setRawLocation(DIArgList::get(I.getContext(), ValueAsMetadata::get(Record.getValue())));
      Record.setExpression(const_cast<DIExpression *>(DIExpression::convertToVariadicExpression(Record.getExpression())));
    }
}

struct Prepare : FunctionPass {
  static inline char ID = 0;
  Prepare() : FunctionPass(ID) {}
  StringRef getPassName() const override { return "tram preparation"; }

  bool doInitialization(Module &M) override {
    if (capabilities().WordBits == 64)
      for_each(M, dropExtensions);
    return true;
  }

  bool runOnFunction(Function &F) override {
    checkFunction(F);
    alignParameters(F);
    for (Instruction *I : SmallVector<Instruction *>(make_pointer_range(instructions(F)))) {
      nameOperands(*I);
      auto *Call = dyn_cast<CallBase>(I);
      if (Call && Call->isInlineAsm())
        normaliseAssembly(*Call);
      else if (auto *Block = dyn_cast<MemIntrinsic>(I); Block && isInOtherSpace(*Block))
        expandInPlace(*Block);
      else if (auto *Intrinsic = dyn_cast<IntrinsicInst>(I))
        checkIntrinsic(*Intrinsic);
      else if (Call && !isOperationCall(*Call))
        prepareCall(*Call);
      else if (auto *Local = dyn_cast<AllocaInst>(I); Local && Local->getAlign() > 8)
        alignByHand(*Local);
      else if (isa<VAArgInst>(I) && goesAsInteger(I->getType()))
        readExtraAsInteger(*cast<VAArgInst>(I));
      else if (I->isAtomic())
        keepOrder(*I);
      else if (auto *Pointer = dyn_cast<IntToPtrInst>(I); Pointer && Pointer->getAddressSpace() != 0)
        hideAddress(*Pointer);
    }
    return true;
  }
};

} // namespace

FunctionPass *createPreparation() { return new Prepare(); }

} // namespace tram

// `tram-spaces`: makes every access use the address space that its pointer came from, or refuses the program.
//
// An address is a bare word, and a load takes its space from the pointer's type. But a cast, an extra argument or a
// wrong declaration gives a pointer the type of another space. Such a pointer is *foreign*: its *origin* differs from
// its type. Origins are followed through arithmetic, choices, calls and returns, and a function gets a copy for each
// combination of foreign arguments. So `strlen((char *)far)` calls a copy of `strlen` that loads from the far space.
//
// Invariant: a foreign pointer is never stored, or passed to an unknown function. That is what is refused, and it is
// why every other pointer can be taken to be what its type says.
//
// Integers have origins too, as far as they stay out of memory, because macros take addresses as integers and library
// code aligns pointers as integers. A pointer that is made from one is in the space of its type, unless the integer
// was made from a foreign pointer.
#include "Tram.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"
#include <map>

namespace tram {
namespace {

cl::list<unsigned> Synonyms("tram-same-space", cl::CommaSeparated, cl::desc("A,B: space A is the memory of space B"));

/// The number of a space, which has 24 bits, or one of the two values below.
using Origin = unsigned;
/// Of the null pointer, of a plain number, and of a value that has not been reached yet.
constexpr Origin Nowhere = 1 << 24;
constexpr Origin Unclear = 2 << 24;
/// Added to the origin of an integer that was made from a foreign pointer.
constexpr Origin Disguised = 4 << 24;

constexpr const char *KeepTheType = "keep the address_space in the pointer's type, or copy the data to the other space";

Origin join(Origin A, Origin B) {
  Origin Mark = (A | B) & Disguised;
  A &= ~Disguised, B &= ~Disguised;
  return Mark | (A == Nowhere ? B : B == Nowhere || A == B ? A : Unclear);
}

/// The origin of the result of integer arithmetic.
Origin combine(const Operator &Step, Origin Left, Origin Right) {
  auto *Mask = dyn_cast<ConstantInt>(Step.getOperand(1));
  switch (Step.getOpcode()) {
  case Instruction::Sub:
    // The distance between two addresses of one space is a number.
    if (Right != Nowhere && (Left | Disguised) == (Right | Disguised))
      return Nowhere;
    [[fallthrough]];
  case Instruction::Add:
  case Instruction::Or:
    return join(Left, Right);
  case Instruction::And:
    // A mask either rounds an address down, or leaves only an offset of it. No address has more than 32 bits.
    if (Mask)
      return Mask->getValue().sextOrTrunc(32).isNegative() ? Left : Nowhere;
    return join(Left, Right);
  default:
    return join(Left, Right) & Disguised ? Unclear | Disguised : join(Left, Right);
  }
}

/// The origin that a type claims.
Origin home(const Type *T) {
  if (!T->isPointerTy())
    return Nowhere;
  for (size_t I = 0; I + 1 < Synonyms.size(); I += 2)
    if (Synonyms[I] == T->getPointerAddressSpace())
      return Synonyms[I + 1];
  return T->getPointerAddressSpace();
}

/// The origin of a pointer that is made from an integer.
Origin pointerFrom(Origin Integer, const Type *T) { return Integer & Disguised ? Integer & ~Disguised : home(T); }

bool isForeign(Origin From, const Type *T) { return T->isPointerTy() && From != Nowhere && From != home(T); }

std::string describe(Origin From) {
  return From == Unclear ? "a pointer that was cast between address spaces" : "a pointer into address space " + utostr(From);
}

bool mentionsOtherSpace(const Value *V) {
  if (V->getType()->isPointerTy() && V->getType()->getPointerAddressSpace() != 0)
    return true;
  return isa<ConstantExpr, ConstantAggregate>(V) && any_of(cast<User>(V)->operand_values(), mentionsOtherSpace);
}

/// The name of the operation that a macro asks for, if the instruction is one. The runtime's own texts start with a dot.
StringRef requestIn(const Instruction &I) {
  auto *Asm = isa<CallBase>(I) ? dyn_cast<InlineAsm>(cast<CallBase>(I).getCalledOperand()) : nullptr;
  return Asm && !Asm->getAsmString().starts_with(".") ? Asm->getAsmString().trim() : "";
}

bool usesOtherSpace(const Function &F) {
  return any_of(instructions(F), [](const Instruction &I) { return mentionsOtherSpace(&I) || any_of(I.operand_values(), mentionsOtherSpace); });
}

bool hasRequest(const Function &F) {
  return any_of(instructions(F), [](const Instruction &I) { return !requestIn(I).empty(); });
}

/// The function that a call names, whether or not the call has its type.
Function *calleeOf(const CallBase &Call) {
  return dyn_cast<Function>(Call.getCalledOperand()->stripPointerCastsAndAliases());
}

/// At -O0 every variable is in memory, where no pointer can be followed.
void promoteLocals(Function &F) {
  SmallVector<AllocaInst *> Locals;
  for (Instruction &I : F.getEntryBlock())
    if (auto *Local = dyn_cast<AllocaInst>(&I); Local && isAllocaPromotable(Local))
      Locals.push_back(Local);
  DominatorTree Dominators(F);
  PromoteMemToReg(Locals, Dominators);
}

/// The spaces of the pointers that `va_arg` reads in a function and in all that it calls by name.
void collectExtraPointers(const Function &F, SmallPtrSetImpl<const Function *> &Seen, DenseSet<uint64_t> &Spaces) {
  if (!Seen.insert(&F).second)
    return;
  for (const Instruction &I : instructions(F))
    if (isa<VAArgInst>(I) && I.getType()->isPointerTy())
      Spaces.insert(home(I.getType()));
    else if (auto *Call = dyn_cast<CallBase>(&I); Call && calleeOf(*Call))
      collectExtraPointers(*calleeOf(*Call), Seen, Spaces);
}

/// A function as it is for one combination of the origins of its arguments.
struct Variant {
  Function *F = nullptr;
  DenseMap<const Value *, Origin> Origins;
  DenseMap<CallBase *, Variant *> Callees;
  Origin Result = Nowhere;
  /// Whether the origin of some argument is not what its type says.
  bool NeedsCopy = false;
  bool IsSolved = false;
  /// A recursive call took its result to be what its type says.
  bool IsResultAssumed = false;
  /// The pointers through which it accesses a space other than that of their type.
  SmallVector<Use *> Redirected;
  /// The comparisons of pointers into two different spaces.
  SmallSetVector<ICmpInst *, 2> Comparisons;

  Origin of(const Value *V) const {
    if (!isa<Constant>(V))
      return Origins.lookup_or(V, Nowhere);
    if (isa<ConstantExpr>(V))
      return computed(*cast<Operator>(V));
    // Outside space 0, zero is an address like any other.
    bool IsNull = isa<ConstantPointerNull>(V) && home(V->getType()) == 0;
    return IsNull || isa<UndefValue>(V) ? Nowhere : home(V->getType());
  }

  /// The origin of what an instruction or a constant expression gives, unless it is a call.
  Origin computed(const Operator &Step) const {
    unsigned Opcode = Step.getOpcode();
    if (Instruction::isBinaryOp(Opcode))
      return combine(Step, of(Step.getOperand(0)), of(Step.getOperand(1)));
    switch (Opcode) {
    case Instruction::AddrSpaceCast:
      return converted(cast<AddrSpaceCastOperator>(Step));
    case Instruction::PtrToInt:
      return asInteger(Step.getOperand(0));
    case Instruction::IntToPtr:
      return pointerFrom(of(Step.getOperand(0)), Step.getType());
    case Instruction::ExtractValue:
      return Step.getType()->isPointerTy() ? pointerFrom(of(Step.getOperand(0)), Step.getType()) : of(Step.getOperand(0));
    case Instruction::GetElementPtr:
    case Instruction::Freeze:
    case Instruction::ZExt:
    case Instruction::SExt:
    case Instruction::Trunc:
      return of(Step.getOperand(0));
    case Instruction::PHI:
    case Instruction::Select: {
      Origin Joined = Nowhere;
      for (const Value *Choice : drop_begin(Step.operand_values(), Opcode == Instruction::Select))
        Joined = join(Joined, of(Choice));
      return Joined;
    }
    default:
      return home(Step.getType());
    }
  }

  /// A pointer of space 0 may be a bare address of any space, so only one that is seen to be a variable's counts.
  Origin asInteger(const Value *Pointer) const {
    Origin From = of(Pointer);
    if (isForeignValue(Pointer))
      return From | Disguised;
    return From != 0 || isIdentifiedObject(getUnderlyingObject(Pointer)) ? From : Nowhere;
  }

  /// C has no type for a bare address but a pointer of space 0, so a cast from that may mean either space.
  Origin converted(const AddrSpaceCastOperator &Cast) const {
    Origin From = of(Cast.getPointerOperand());
    if (From != 0 || home(Cast.getPointerOperand()->getType()) != 0 || home(Cast.getType()) == 0)
      return From;
    const Value *Object = getUnderlyingObject(Cast.getPointerOperand());
    if (Operator::getOpcode(Object) == Instruction::IntToPtr)
      return home(Cast.getType());
    return isIdentifiedObject(Object) ? 0 : Unclear;
  }

  bool isForeignValue(const Value *V) const { return isForeign(of(V), V->getType()); }
};

class Resolver {
public:
  explicit Resolver(Module &M) : M(M) {}

  void run() {
    for (GlobalVariable &Variable : M.globals())
      if (Variable.hasInitializer() && !Variable.getName().starts_with("llvm."))
        checkInitialValue(Variable, Variable.getInitializer());
    for (Function &F : M) {
      auto IsCall = [&](const Use &U) { return isa<CallBase>(U.getUser()) && cast<CallBase>(U.getUser())->isCallee(&U); };
      if (F.isDeclaration() || (F.hasLocalLinkage() && all_of(F.uses(), IsCall)))
        continue;
      Variant &Entry = solve(F, {});
      check(Entry, nullptr);
      checkResult(Entry, nullptr);
    }
    rewrite();
  }

private:
  static void checkInitialValue(const GlobalVariable &Variable, const Constant *Part) {
    if (isa<ConstantAggregate>(Part))
      for (const Value *Element : Part->operand_values())
        checkInitialValue(Variable, cast<Constant>(Element));
    else if (Variant Empty; Empty.isForeignValue(Part))
      refuse(nullptr, "space-mismatch",
             "`" + Variable.getName() + "` starts with " + describe(Empty.of(Part)) + ", as a pointer of another space",
             KeepTheType);
  }

  /// What a parameter or a call's result makes of an origin. Space 0 alone is not worth a copy of a function.
  static Origin received(Origin From, const Type *T) {
    if (T->isPointerTy())
      return From == Nowhere ? home(T) : From & ~Disguised;
    return From == 0 ? Nowhere : From;
  }

  /// Finds the origin of every value. Arguments beyond those given are what their types say.
  Variant &solve(Function &F, std::vector<Origin> Arguments) {
    Arguments.resize(F.arg_size(), Nowhere);
    for (Argument &A : F.args())
      Arguments[A.getArgNo()] = received(Arguments[A.getArgNo()], A.getType());
    auto [Place, IsNew] = Variants.try_emplace({&F, Arguments});
    Variant &V = Place->second;
    if (!IsNew)
      return V;
    V.F = &F;
    for (Argument &A : F.args()) {
      V.Origins[&A] = Arguments[A.getArgNo()];
      V.NeedsCopy |= V.of(&A) != home(A.getType());
    }
    for (bool Changed = true; Changed;) {
      Changed = false;
      for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
        for (Instruction &I : *Block) {
          Origin Old = V.of(&I), New = join(Old, derive(V, I));
          Changed |= Old != New;
          V.Origins[&I] = New;
        }
    }
    V.IsSolved = true;
    return V;
  }

  Origin derive(Variant &V, Instruction &I) {
    if (auto *Return = dyn_cast<ReturnInst>(&I); Return && Return->getReturnValue())
      V.Result = join(V.Result, V.of(Return->getReturnValue()));
    return isa<CallBase>(I) ? deriveFromCall(V, cast<CallBase>(I)) : V.computed(cast<Operator>(I));
  }

  /// An empty `asm` may give back any of its inputs.
  static Origin passedThrough(const Variant &V, const CallBase &Call) {
    Origin Joined = Nowhere;
    for (const Value *Input : Call.args())
      Joined = join(Joined, Input->getType()->isPointerTy() ? V.asInteger(Input) : V.of(Input));
    return Call.getType()->isPointerTy() ? pointerFrom(Joined, Call.getType()) : Joined;
  }

  Origin deriveFromCall(Variant &V, CallBase &Call) {
    Function *Callee = calleeOf(Call);
    if (Call.isInlineAsm() && requestIn(Call).empty())
      return passedThrough(V, Call);
    if (Callee && Callee->isIntrinsic() && Call.getType()->isPointerTy() && !Call.arg_empty() &&
        Call.getArgOperand(0)->getType() == Call.getType())
      return V.of(Call.getArgOperand(0));
    if (!Callee || Callee->isDeclaration())
      return home(Call.getType());
    std::vector<Origin> Arguments;
    for (Value *Argument : Call.args())
      Arguments.push_back(V.of(Argument));
    Variant &Called = solve(*Callee, Arguments);
    V.Callees[&Call] = &Called;
    Called.IsResultAssumed |= !Called.IsSolved;
    if (!Called.IsSolved)
      return home(Callee->getReturnType());
    return Called.Result == Nowhere ? Nowhere : received(Called.Result, Call.getType());
  }

  /// `Caller` is the nearest call that has a place in the source, which the library's own code lacks.
  void check(Variant &V, const Instruction *Caller) {
    if (!Reached.insert(&V))
      return;
    if (V.IsResultAssumed)
      checkResult(V, Caller);
    for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(V.F))
      for (Instruction &I : *Block) {
        const Instruction *Place = I.getDebugLoc() ? &I : Caller;
        if (auto *Call = dyn_cast<CallBase>(&I); Call && !isa<IntrinsicInst>(Call))
          checkCall(V, *Call, Place);
        else
          for (Use &Operand : I.operands())
            if (V.isForeignValue(Operand))
              checkUse(V, Operand, Place);
      }
  }

  static void checkResult(const Variant &V, const Instruction *Place) {
    if (isForeign(V.Result, V.F->getReturnType()))
      refuse(Place, "space-mismatch",
             "`" + V.F->getName() + "` returns " + describe(V.Result) + " as a pointer of another space, and is " +
                 (V.IsResultAssumed ? "recursive" : "called through a pointer"),
             KeepTheType);
  }

  /// Within the library, the fault is that of the function that the program called.
  [[noreturn]] static void refuseUse(const Instruction &User, const Instruction *Place, const Twine &Cause,
                                     const Twine &Remedy) {
    auto *Entry = dyn_cast_or_null<CallBase>(Place);
    if (Entry && Place != &User && calleeOf(*Entry))
      refuse(Place, "space-mismatch", "the library's `" + calleeOf(*Entry)->getName() + "` " + Cause,
             "copy the data to a variable of space 0 for this call");
    refuse(Place, "space-mismatch", "`" + User.getFunction()->getName() + "` " + Cause, Remedy);
  }

  static void checkUse(Variant &V, Use &Pointer, const Instruction *Place) {
    auto *User = cast<Instruction>(Pointer.getUser());
    if (isa<GetElementPtrInst, CastInst, PHINode, SelectInst, FreezeInst, ReturnInst>(User) ||
        !User->mayReadOrWriteMemory() && isa<IntrinsicInst>(User) || isAssumeLikeIntrinsic(User))
      return;
    if (auto *Intrinsic = dyn_cast<IntrinsicInst>(User); Intrinsic && Intrinsic->getIntrinsicID() == Intrinsic::prefetch)
      return;
    bool IsAddress = isa<LoadInst, MemIntrinsic>(User) ||
                     Pointer.getOperandNo() == 0 && isa<AtomicRMWInst, AtomicCmpXchgInst>(User) ||
                     Pointer.getOperandNo() == 1 && isa<StoreInst>(User);
    Origin From = V.of(Pointer);
    auto *Comparison = dyn_cast<ICmpInst>(User);
    Origin Other = Comparison ? V.of(Comparison->getOperand(1 - Pointer.getOperandNo())) : Nowhere;
    if (Comparison && (Other == Nowhere || Other == From && From != Unclear))
      return;
    if (!IsAddress && !Comparison)
      refuseUse(*User, Place, "keeps " + describe(From) + " in memory as a pointer of another space",
                Twine(KeepTheType) + "; a uintptr_t can hold the address for a cast back");
    if (From == Unclear)
      refuseUse(*User, Place, "uses " + describe(From) + ", and it is not known which one it points into",
                Twine(KeepTheType) + "; a bare address can be held in a uintptr_t");
    if (Comparison)
      return void(V.Comparisons.insert(Comparison));
    V.Redirected.push_back(&Pointer);
  }

  void checkCall(Variant &V, CallBase &Call, const Instruction *Place) {
    if (Call.isInlineAsm())
      return;
    Function *Callee = calleeOf(Call);
    unsigned Fixed = (Callee ? Callee->getFunctionType() : Call.getFunctionType())->getNumParams();
    for (auto [Index, Argument] : enumerate(Call.args())) {
      if (!Argument->getType()->isPointerTy())
        continue;
      Origin From = V.of(Argument);
      if (Call.isByValArgument(Index) ? From != Nowhere && From != 0 : !Callee && V.isForeignValue(Argument))
        refuseUse(Call, Place,
                  "passes " + describe(From) + " to a function that takes another space, and " +
                      (Callee ? "copies what it points to" : "that it calls through a pointer"),
                  KeepTheType);
      if (Index >= Fixed && From != Nowhere && !Call.isByValArgument(Index) && !isPrintedAsNumber(Call, Index))
        checkExtraArgument(Callee, From, home(Argument->getType()), Place);
      else if (Index < Fixed && !Callee && From != Nowhere && From != 0 && !someFunctionTakes(Index, From))
        refuse(Place, "space-mismatch",
               describe(From) + " is passed through a pointer to a function, but no such function takes one", KeepTheType);
    }
    if (Variant *Called = V.Callees.lookup(&Call))
      check(*Called, Place);
  }

  /// Whether an indirect call can reach a function with a pointer of this space as this parameter.
  bool someFunctionTakes(unsigned Index, Origin Space) const {
    return any_of(M, [&](const Function &F) {
      return F.hasAddressTaken() && Index < F.arg_size() && home(F.getArg(Index)->getType()) == Space;
    });
  }

  /// An extra argument goes through memory, so the callee must read it with a type of the right space.
  void checkExtraArgument(const Function *Callee, Origin From, Origin Claimed, const Instruction *Place) {
    auto [Entry, IsNew] = ExtraPointers.try_emplace(Callee);
    DenseSet<uint64_t> &Read = Entry->second;
    SmallPtrSet<const Function *, 16> Seen;
    for (const Function &F : M)
      if (IsNew && (&F == Callee || !Callee && F.isVarArg()))
        collectExtraPointers(F, Seen, Read);
    bool IsReadRightly = Read.contains(From) && (From == Claimed || !Read.contains(Claimed));
    if (IsReadRightly || From == 0 && Read.empty() || Callee && Callee->isDeclaration())
      return;
    std::string Name = Callee ? "`" + Callee->getName().str() + "`" : "a function that is called through a pointer";
    refuse(Place, "space-mismatch",
           describe(From) + " is an extra argument of " + Name + ", which would read it in another space",
           "copy the data to a variable of the space that the function reads, and pass that");
  }

  /// Copies are all made first, while the functions are still as they were analysed.
  void rewrite() {
    std::map<Variant *, ValueToValueMapTy> Copies;
    for (Variant *V : Reached)
      if (V->NeedsCopy) {
        Function *Copy = CloneFunction(V->F, Copies[V]);
        Copy->setName(V->F->getName() + ".spaces");
        Copy->setLinkage(GlobalValue::InternalLinkage);
        Copied[V] = Copy;
      }
    // Origins are looked up in the original, so nothing in it may change before every copy is done.
    for (bool IsCopy : {true, false})
      for (Variant *V : Reached)
        if (V->NeedsCopy == IsCopy)
          rewrite(*V, [&](Value *I) { return cast<Instruction>(IsCopy ? &*Copies[V][I] : I); });
  }

  void rewrite(Variant &V, function_ref<Instruction *(Value *)> Own) {
    for (Instruction &I : instructions(V.F))
      if (!requestIn(I).empty())
        noteSpaces(V, cast<CallBase>(I), *cast<CallBase>(Own(&I)));
    for (auto [Call, Called] : V.Callees)
      if (Called->NeedsCopy)
        cast<CallBase>(Own(Call))->setCalledOperand(Copied[Called]);
    for (Use *Pointer : V.Redirected)
      redirect(*Own(Pointer->getUser()), Pointer->getOperandNo(), V.of(*Pointer));
    for (ICmpInst *Comparison : V.Comparisons)
      orderBySpace(*cast<ICmpInst>(Own(Comparison)), V.of(Comparison->getOperand(0)), V.of(Comparison->getOperand(1)));
  }

  /// Two spaces share their addresses, but no object. So their pointers are equal only if both are null.
  static void orderBySpace(ICmpInst &Comparison, Origin Left, Origin Right) {
    IRBuilder<> Build(Comparison.getNextNode());
    Value *BySpace = Build.CreateICmp(Comparison.getPredicate(), Build.getInt32(Left), Build.getInt32(Right));
    Value *Result = Build.CreateSelect(Build.CreateIsNull(Comparison.getOperand(0)), &Comparison, BySpace);
    Comparison.replaceUsesWithIf(Result, [&](Use &U) { return U.getUser() != Result; });
  }

  static void redirect(Instruction &Access, unsigned Operand, Origin Space) {
    IRBuilder<> Build(&Access);
    Access.setOperand(Operand, Build.CreateAddrSpaceCast(Access.getOperand(Operand), Build.getPtrTy(Space)));
    // An intrinsic has the types of its pointers in its name.
    if (auto *Block = dyn_cast<MemIntrinsic>(&Access)) {
      SmallVector<Type *> Types{Block->getRawDest()->getType(), Block->getLength()->getType()};
      if (auto *Transfer = dyn_cast<MemTransferInst>(Block))
        Types.insert(Types.begin() + 1, Transfer->getRawSource()->getType());
      Block->setCalledFunction(Intrinsic::getOrInsertDeclaration(Access.getModule(), Block->getIntrinsicID(), Types));
    }
  }

  /// Appends `@INPUT=SPACE` to the name of an operation for each input that is known to point into a space. The
  /// compiler knows which inputs are addresses, and chooses the unit by that.
  static void noteSpaces(const Variant &V, const CallBase &Original, CallBase &Call) {
    auto *Asm = cast<InlineAsm>(Call.getCalledOperand());
    std::string Text = requestIn(Original).str();
    for (auto [Index, Argument] : enumerate(Original.args())) {
      Origin From = (Argument->getType()->isPointerTy() ? V.asInteger(Argument) : V.of(Argument)) & ~Disguised;
      if (From != Nowhere)
        Text += "@" + utostr(Index) + "=" + (From == Unclear ? "?" : utostr(From));
    }
    Call.setCalledOperand(InlineAsm::get(Asm->getFunctionType(), Text, Asm->getConstraintString(), Asm->hasSideEffects()));
  }

  Module &M;
  std::map<std::pair<Function *, std::vector<Origin>>, Variant> Variants;
  SetVector<Variant *> Reached;
  DenseMap<Variant *, Function *> Copied;
  std::map<const Function *, DenseSet<uint64_t>> ExtraPointers;
};

} // namespace

bool resolveSpaces(Module &M) {
  auto HasOtherSpace = [](const GlobalVariable &Variable) { return mentionsOtherSpace(&Variable); };
  bool HasSpaces = any_of(M.globals(), HasOtherSpace) || any_of(M, usesOtherSpace);
  // An operation may be on a unit of any space.
  if (!HasSpaces && none_of(M, hasRequest))
    return false;
  // The debugger can change only the variables that stay in memory.
  for (Function &F : M)
    if (HasSpaces && F.hasOptNone() && !F.isDeclaration())
      promoteLocals(F);
  Resolver(M).run();
  return true;
}

} // namespace tram

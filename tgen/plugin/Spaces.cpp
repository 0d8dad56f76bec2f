// `tram-spaces`: makes every access use the address space that its pointer came from, or refuses the program.
//
// An address is a bare word, and a load takes its space from the pointer's type. But a cast, an extra argument or a
// wrong declaration gives a pointer the type of another space. Such a pointer is *foreign*: its *origin* differs from
// its type. Origins are followed through arithmetic, choices, calls and returns, and a function gets a copy for each
// combination of foreign arguments. So `strlen((char *)far)` calls a copy of `strlen` that loads from the far space.
//
// Invariant: a foreign pointer never reaches memory or an unknown function. That is what is refused, and it is why
// every other pointer can be taken to be what its type says.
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

/// The number of a space, or one of the two values below.
using Origin = unsigned;
/// Of the null pointer, of a plain number, and of a value that has not been reached yet.
constexpr Origin Nowhere = ~0u;
constexpr Origin Unclear = ~1u;

constexpr const char *KeepTheType = "keep the address_space in the pointer's type, or copy the data to the other space";

Origin join(Origin A, Origin B) { return A == Nowhere ? B : B == Nowhere || A == B ? A : Unclear; }

/// The origin that a type claims.
Origin home(const Type *T) {
  if (!T->isPointerTy())
    return Nowhere;
  for (size_t I = 0; I + 1 < Synonyms.size(); I += 2)
    if (Synonyms[I] == T->getPointerAddressSpace())
      return Synonyms[I + 1];
  return T->getPointerAddressSpace();
}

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

/// An operation may be on a unit of any space.
bool mayUseOtherSpace(const Function &F) {
  return any_of(instructions(F), [](const Instruction &I) {
    return mentionsOtherSpace(&I) || any_of(I.operand_values(), mentionsOtherSpace) || !requestIn(I).empty();
  });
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

/// Whether the literal format of a `printf` prints an extra argument as a number, and so never follows it.
bool isPrintedAsNumber(const CallBase &Call, unsigned Fixed, unsigned Index) {
  StringRef Format;
  if (!calleeOf(Call) || !calleeOf(Call)->getName().contains("printf") || Fixed == 0 ||
      !getConstantStringInfo(Call.getArgOperand(Fixed - 1), Format) || Format.contains('$'))
    return false;
  for (unsigned Next = Fixed; Format.contains('%');) {
    Format = Format.split('%').second;
    StringRef Rest = Format.ltrim("-+ #'*.0123456789hlLjzt");
    Next += Format.drop_back(Rest.size()).count('*');
    if (Rest.empty() || Rest[0] == 'w')
      return false;
    if (!StringRef("%m").contains(Rest[0]) && Next++ == Index)
      return StringRef("pdiouxX").contains(Rest[0]);
    Format = Rest.drop_front();
  }
  return false;
}

/// A function as it is for one combination of the origins of its arguments.
struct Variant {
  Function *F = nullptr;
  DenseMap<const Value *, Origin> Origins;
  DenseMap<CallBase *, Variant *> Callees;
  Origin Result = Nowhere;
  bool HasForeignArgument = false;
  bool IsSolved = false;
  /// A recursive call took its result to be what its type says.
  bool IsResultAssumed = false;
  /// The pointers through which it accesses a space other than that of their type.
  SmallVector<Use *> Redirected;

  Origin of(const Value *V) const {
    if (!isa<Constant>(V))
      return Origins.lookup_or(V, Nowhere);
    if (auto *Cast = dyn_cast<AddrSpaceCastOperator>(V))
      return converted(*Cast);
    if (auto *Element = dyn_cast<GEPOperator>(V))
      return of(Element->getPointerOperand());
    // Outside space 0, zero is an address like any other.
    bool IsNull = isa<ConstantPointerNull>(V) && home(V->getType()) == 0;
    return IsNull || isa<UndefValue>(V) ? Nowhere : home(V->getType());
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

  /// Finds the origin of every value. Arguments beyond those given are what their types say.
  Variant &solve(Function &F, std::vector<Origin> Arguments) {
    Arguments.resize(F.arg_size(), Nowhere);
    for (Argument &A : F.args())
      if (!isForeign(Arguments[A.getArgNo()], A.getType()))
        Arguments[A.getArgNo()] = home(A.getType());
    auto [Place, IsNew] = Variants.try_emplace({&F, Arguments});
    Variant &V = Place->second;
    if (!IsNew)
      return V;
    V.F = &F;
    for (Argument &A : F.args()) {
      V.Origins[&A] = Arguments[A.getArgNo()];
      V.HasForeignArgument |= V.isForeignValue(&A);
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

  /// An integer has no origin, unless it is made from a foreign pointer: a pointer made of that is then unclear.
  Origin derive(Variant &V, Instruction &I) {
    if (auto *Cast = dyn_cast<AddrSpaceCastOperator>(&I))
      return V.converted(*Cast);
    if (isa<GetElementPtrInst>(I))
      return V.of(I.getOperand(0));
    if (isa<PtrToIntInst>(I))
      return V.isForeignValue(I.getOperand(0)) ? Unclear : Nowhere;
    if (isa<IntToPtrInst>(I))
      return V.of(I.getOperand(0)) == Unclear ? Unclear : home(I.getType());
    if (auto *Call = dyn_cast<CallBase>(&I))
      return deriveFromCall(V, *Call);
    if (auto *Return = dyn_cast<ReturnInst>(&I); Return && Return->getReturnValue())
      V.Result = join(V.Result, V.of(Return->getReturnValue()));
    if (!isa<PHINode, SelectInst, FreezeInst, BinaryOperator, CastInst>(I))
      return home(I.getType());
    Origin Joined = Nowhere;
    for (Value *Operand : I.operand_values())
      Joined = join(Joined, V.of(Operand));
    return Joined;
  }

  Origin deriveFromCall(Variant &V, CallBase &Call) {
    Function *Callee = calleeOf(Call);
    if (Callee && Callee->isIntrinsic() && Call.getType()->isPointerTy() && !Call.arg_empty() &&
        Call.getArgOperand(0)->getType() == Call.getType())
      return V.of(Call.getArgOperand(0));
    if (!Callee || Callee->isDeclaration())
      return home(Call.getType());
    std::vector<Origin> Arguments;
    for (Value *Argument : Call.args())
      Arguments.push_back(Argument->getType()->isPointerTy() ? V.of(Argument) : Nowhere);
    Variant &Called = solve(*Callee, Arguments);
    V.Callees[&Call] = &Called;
    Called.IsResultAssumed |= !Called.IsSolved;
    if (!Call.getType()->isPointerTy())
      return Nowhere;
    return Called.IsSolved ? Called.Result : home(Callee->getReturnType());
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

  static void checkUse(Variant &V, Use &Pointer, const Instruction *Place) {
    auto *User = cast<Instruction>(Pointer.getUser());
    if (isa<GetElementPtrInst, CastInst, PHINode, SelectInst, FreezeInst, ICmpInst, ReturnInst>(User) ||
        !User->mayReadOrWriteMemory() && isa<IntrinsicInst>(User) || isAssumeLikeIntrinsic(User))
      return;
    if (auto *Intrinsic = dyn_cast<IntrinsicInst>(User); Intrinsic && Intrinsic->getIntrinsicID() == Intrinsic::prefetch)
      return;
    bool IsAddress = isa<LoadInst, MemIntrinsic>(User) ||
                     Pointer.getOperandNo() == 0 && isa<AtomicRMWInst, AtomicCmpXchgInst>(User) ||
                     Pointer.getOperandNo() == 1 && isa<StoreInst>(User);
    Origin From = V.of(Pointer);
    if (!IsAddress)
      refuse(Place, "space-mismatch",
             "`" + V.F->getName() + "` keeps " + describe(From) + " in memory as a pointer of another space",
             Twine(KeepTheType) + "; a uintptr_t can hold the address for a cast back");
    if (From == Unclear)
      refuse(Place, "space-mismatch",
             "`" + V.F->getName() + "` follows " + describe(From) + ", and it is not known which one it points into",
             Twine(KeepTheType) + "; cast a bare address through uintptr_t");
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
        refuse(Place, "space-mismatch",
               "`" + V.F->getName() + "` passes " + describe(From) + " to a function that takes another space, and " +
                   (Callee ? "copies what it points to" : "that it calls through a pointer"),
               KeepTheType);
      if (Index >= Fixed && From != Nowhere && !Call.isByValArgument(Index) && !isPrintedAsNumber(Call, Fixed, Index))
        checkExtraArgument(Callee, From, Place);
    }
    if (Variant *Called = V.Callees.lookup(&Call))
      check(*Called, Place);
  }

  /// An extra argument goes through memory, so the callee must read it with a type of the right space.
  void checkExtraArgument(const Function *Callee, Origin From, const Instruction *Place) {
    auto [Entry, IsNew] = ExtraPointers.try_emplace(Callee);
    DenseSet<uint64_t> &Read = Entry->second;
    SmallPtrSet<const Function *, 16> Seen;
    for (const Function &F : M)
      if (IsNew && (&F == Callee || !Callee && F.isVarArg()))
        collectExtraPointers(F, Seen, Read);
    if (Read.contains(From) || From == 0 && Read.empty() || Callee && Callee->isDeclaration())
      return;
    std::string Name = Callee ? "`" + Callee->getName().str() + "`" : "a function that is called through a pointer";
    refuse(Place, "space-mismatch",
           describe(From) + " is an extra argument of " + Name + ", which reads no such pointer",
           "copy the data to a variable of the space that the function reads, and pass that");
  }

  /// Copies are all made first, while the functions are still as they were analysed.
  void rewrite() {
    std::map<Variant *, ValueToValueMapTy> Copies;
    for (Variant *V : Reached)
      if (V->HasForeignArgument) {
        Function *Copy = CloneFunction(V->F, Copies[V]);
        Copy->setName(V->F->getName() + ".spaces");
        Copy->setLinkage(GlobalValue::InternalLinkage);
        Copied[V] = Copy;
      }
    // Origins are looked up in the original, so nothing in it may change before every copy is done.
    for (bool IsCopy : {true, false})
      for (Variant *V : Reached)
        if (V->HasForeignArgument == IsCopy)
          rewrite(*V, [&](Value *I) { return cast<Instruction>(IsCopy ? &*Copies[V][I] : I); });
  }

  void rewrite(Variant &V, function_ref<Instruction *(Value *)> Own) {
    for (Instruction &I : instructions(V.F))
      if (!requestIn(I).empty())
        noteSpaces(V, cast<CallBase>(I), *cast<CallBase>(Own(&I)));
    for (auto [Call, Called] : V.Callees)
      if (Called->HasForeignArgument)
        cast<CallBase>(Own(Call))->setCalledOperand(Copied[Called]);
    for (Use *Pointer : V.Redirected)
      redirect(*Own(Pointer->getUser()), Pointer->getOperandNo(), V.of(*Pointer));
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
  /// compiler knows which inputs are addresses, and chooses the unit by that. Macros pass pointers as integers.
  static void noteSpaces(const Variant &V, const CallBase &Original, CallBase &Call) {
    auto *Asm = cast<InlineAsm>(Call.getCalledOperand());
    std::string Text = requestIn(Original).str();
    for (auto [Index, Argument] : enumerate(Original.args())) {
      const Value *Pointer = Argument;
      while (isa<PtrToIntOperator, AddOperator>(Pointer))
        Pointer = cast<User>(Pointer)->getOperand(0);
      Origin From = Pointer->getType()->isPointerTy() ? V.of(Pointer) : Nowhere;
      if (From != Nowhere && (From != 0 || isIdentifiedObject(getUnderlyingObject(Pointer))))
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
  if (none_of(M.globals(), HasOtherSpace) && none_of(M, mayUseOtherSpace))
    return false;
  for (Function &F : M)
    if (F.hasOptNone() && !F.isDeclaration())
      promoteLocals(F);
  Resolver(M).run();
  return true;
}

} // namespace tram

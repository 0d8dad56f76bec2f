// Puts a mark where each line starts and before each call, and after it what the variables hold there.
#include "Debug.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/GlobalStatus.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

namespace tram {
namespace {

/// A mark records the variables that were declared last, up to this many, so that the work stays linear.
constexpr unsigned MostVariables = 128;
/// At -O0 a variable that nothing uses is kept if it has at most so many bytes.
constexpr uint64_t LargestUnused = 1024;
/// An arm with more blocks in a row than this is not run ahead of its branch.
constexpr unsigned LongestArm = 16;

using Line = std::pair<const DIFile *, unsigned>;
constexpr Line NoLine = {nullptr, 0};

Line lineOf(const Instruction &I) {
  const DebugLoc &Place = I.getDebugLoc();
  bool IsSilent = isa<AllocaInst, PHINode, UnreachableInst>(I) || I.isLifetimeStartOrEnd();
  return Place && Place.getLine() && !IsSilent ? Line(Place->getFile(), Place.getLine()) : NoLine;
}

/// LLVM drops a record whose block has no code left, so records are given the whole function as their scope.
DILocation *inFunction(const DILocation *Place) {
  return DILocation::get(Place->getContext(), Place->getLine(), Place->getColumn(), Place->getScope()->getSubprogram(), Place->getInlinedAt());
}

bool isJump(const Instruction &I) { return isa<BranchInst>(I) && I.getNumSuccessors() == 1; }

template <typename Range> Line firstLine(Range &&Instructions, bool WithJumps) {
  for (const Instruction &I : Instructions)
    if (lineOf(I) != NoLine && (WithJumps || !isJump(I)))
      return lineOf(I);
  return NoLine;
}

/// clang gives the jumps to the test of a `while` the line of the test. That starts the line, unless the whole loop is on it.
bool leavesLineToTarget(const Instruction &I) {
  if (!isJump(I) || firstLine(*I.getSuccessor(0), true) != lineOf(I))
    return false;
  return !all_of(predecessors(I.getSuccessor(0)), [&](const BasicBlock *Other) {
    return Other == I.getParent() || firstLine(reverse(*Other), false) == lineOf(I);
  });
}

Line lastLine(const BasicBlock &Block) { return firstLine(reverse(Block), !leavesLineToTarget(Block.back())); }

class Marker {
public:
  Marker(Function &F, unsigned &Count) : F(F), Count(Count), Dominators(F), Loops(Dominators) {}

  void run() {
    for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F)) {
      Line Current = firstLine(*Block, true);
      if (pred_empty(Block) || any_of(predecessors(Block), [&](BasicBlock *From) { return lastLine(*From) != Current; }))
        Current = NoLine;
      // What was recorded before a loop does not hold within it, even on the same line.
      bool IsStale = Loops.isLoopHeader(Block);
      for (Instruction &I : *Block) {
        if (lineOf(I) == NoLine)
          continue;
        StringRef Kind = lineOf(I) == Current || leavesLineToTarget(I) ? "" : kindOfStart(I);
        Current = lineOf(I);
        if (!Kind.empty() && isStepwise(F))
          fence(I);
        if (!Kind.empty() || IsStale)
          mark(I, Kind.empty() ? "within" : Kind);
        IsStale = false;
        if (auto *Call = dyn_cast<CallBase>(&I); Call && !isa<IntrinsicInst>(Call) && !Call->isInlineAsm())
          mark(I, "call");
      }
    }
  }

private:
  /// A line that control has already passed starts `again` only in a loop, as the step of a `for` does.
  StringRef kindOfStart(Instruction &I) {
    BasicBlock *Block = I.getParent();
    const Loop *Around = Loops.getLoopFor(Block);
    StringRef Kind = Starts.empty() ? "first" : "line";
    for (BasicBlock *Earlier : Starts[lineOf(I)])
      if (Dominators.dominates(Earlier, Block)) {
        if (!Around || Around->contains(Earlier))
          return "";
        Kind = "again";
      }
    Starts[lineOf(I)].push_back(Block);
    return Kind;
  }

  void fence(Instruction &I) {
    auto *Signature = FunctionType::get(Type::getVoidTy(F.getContext()), false);
    CallInst::Create(InlineAsm::get(Signature, "", "~{memory}", /*hasSideEffects=*/true), "", I.getIterator())
        ->setDebugLoc(I.getDebugLoc());
  }

  void mark(Instruction &I, StringRef Kind) {
    const DebugLoc &Place = I.getDebugLoc();
    auto *Label = DILabel::get(F.getContext(), Place->getScope(), Kind, Place->getFile(), ++Count, 0, true, std::nullopt);
    I.getParent()->insertDbgRecordBefore(new DbgLabelRecord(Label, DebugLoc(inFunction(Place))), I.getIterator());
  }

  Function &F;
  unsigned &Count;
  DominatorTree Dominators;
  LoopInfo Loops;
  DenseMap<Line, SmallVector<BasicBlock *, 2>> Starts;
};

/// At -O0 every variable is in memory, and may be changed from outside.
void keepGlobals(Module &M) {
  SmallPtrSet<const MDNode *, 32> Wanted;
  for (const DICompileUnit *Unit : M.debug_compile_units())
    if (!Unit->isOptimized())
      for (const DIGlobalVariableExpression *Described : Unit->getGlobalVariables())
        if (!Described->getVariable()->getName().empty())
          Wanted.insert(Described);
  SmallVector<GlobalValue *> Kept;
  for (GlobalVariable &Variable : M.globals()) {
    if (!Variable.hasInitializer() || !Wanted.contains(Variable.getMetadata(LLVMContext::MD_dbg)))
      continue;
    // Such a table would bring in all that it points to.
    bool IsSmall = M.getDataLayout().getTypeAllocSize(Variable.getValueType()) <= LargestUnused;
    if (Variable.use_empty() && (!IsSmall || Variable.getInitializer()->needsRelocation()))
      continue;
    if (!Variable.isConstant())
      Variable.setExternallyInitialized(true);
    Kept.push_back(&Variable);
  }
  if (!Kept.empty())
    appendToCompilerUsed(M, Kept);
}

bool encloses(const DIScope *Outer, const DIScope *Inner) {
  while (Inner != Outer && isa<DILexicalBlockBase>(Inner))
    Inner = Inner->getScope();
  return Inner == Outer;
}

/// Follows LLVM's records through a function. They are exact as long as nothing but `sroa` has run.
class Photographer {
public:
  Photographer(Function &F, unsigned &Stores) : F(F), Stores(Stores), Context(F.getContext()), Dominators(F), PostDominators(F) {}

  void run() {
    for (Instruction &I : instructions(F))
      for (DbgVariableRecord &Record : filterDbgVars(I.getDbgRecordRange())) {
        Originals.push_back(&Record);
        Numbers.try_emplace(DebugVariable(&Record), Numbers.size());
      }
    State Start(Numbers.size());
    for (DbgVariableRecord *Record : Originals)
      if (Record->isDbgDeclare())
        Start[Numbers[DebugVariable(Record)]] = Record;
    ReversePostOrderTraversal<Function *> Order(&F);
    for (bool Changed = true; std::exchange(Changed, false);)
      for (BasicBlock *Block : Order) {
        State Held = pass(*Block, Start, false);
        auto [Known, IsNew] = AtEnd.try_emplace(Block, Held);
        Changed |= IsNew || !std::equal(Held.begin(), Held.end(), Known->second.begin(), agree);
        Known->second = std::move(Held);
      }
    for (BasicBlock *Block : Order)
      pass(*Block, Start, true);
    for (DbgVariableRecord *Record : Originals)
      Record->eraseFromParent();
    for (Instruction &I : instructions(F))
      if (isa<StoreInst, MemIntrinsic>(I) && I.getDebugLoc())
        recordStore(I);
  }

private:
  /// The record that holds for each variable, or part of one.
  using State = std::vector<DbgVariableRecord *>;

  static bool agree(const DbgVariableRecord *A, const DbgVariableRecord *B) {
    return A == B || (A && B && A->getRawLocation() == B->getRawLocation() && A->getExpression() == B->getExpression());
  }

  State pass(BasicBlock &Block, const State &Start, bool Records) {
    std::optional<State> Held;
    for (BasicBlock *From : predecessors(&Block))
      if (auto Other = AtEnd.find(From); Other != AtEnd.end() && !Held)
        Held = Other->second;
      else if (Other != AtEnd.end())
        for (auto [Own, Theirs] : zip(*Held, Other->second))
          Own = agree(Own, Theirs) ? Own : nullptr;
    State Now = Held.value_or(Start);
    for (Instruction &I : Block)
      for (DbgRecord &Record : make_early_inc_range(I.getDbgRecordRange()))
        if (auto *Change = dyn_cast<DbgVariableRecord>(&Record); Change && !Change->isDbgDeclare())
          Now[Numbers[DebugVariable(Change)]] = Change->isDbgValue() && !Change->isKillLocation() ? Change : nullptr;
        else if (!Change && Records && isMark(cast<DbgLabelRecord>(Record)))
          snapshot(cast<DbgLabelRecord>(Record), Now);
    return Now;
  }

  void snapshot(DbgLabelRecord &Mark, const State &Now) {
    const DILocation *Place = Mark.getDebugLoc();
    auto Add = [&](const Twine &Role, Metadata *Location, DIExpression *Expression, DILocalVariable *Source) {
      auto *Record = create(Role, Mark.getLabel()->getLine(), Location, Expression, Source, Place);
      Mark.getMarker()->insertDbgRecordAfter(Record, &Mark);
    };
    unsigned Count = 0;
    for (DbgVariableRecord *Held : reverse(Now)) {
      DILocalVariable *Source = Held ? Held->getVariable() : nullptr;
      if (!Source || !encloses(Source->getScope(), Mark.getLabel()->getScope()) || Held->isKillLocation() ||
          Held->getDebugLoc()->getInlinedAt() != Place->getInlinedAt())
        continue;
      // Before its declaration, a variable's memory may be another's.
      bool IsEarly = Source->getFile() == Mark.getLabel()->getFile() && Source->getLine() > Place->getLine();
      if (Held->isDbgDeclare() && (IsEarly || Held->getExpression()->startsWithDeref()))
        continue;
      if (++Count > MostVariables)
        break;
      if (Held->getExpression()->isDeref())
        Add(role::Address, Held->getRawLocation(), DIExpression::get(Context, {}), Source);
      else
        Add(Held->isDbgDeclare() ? role::Address : role::Value, Held->getRawLocation(), Held->getExpression(), Source);
    }
    // LLVM may run a small block ahead of its branch, marks and all, and may then turn the comparison round in place.
    BasicBlock *Block = armOf(Mark.getParent()), *From = Block->getSinglePredecessor();
    auto *Branch = From ? dyn_cast<BranchInst>(From->getTerminator()) : nullptr;
    if (!Branch || !Branch->isConditional())
      return;
    Value *Sides[] = {Branch->getCondition(), ConstantInt::getTrue(Context)};
    CmpInst::Predicate Test = CmpInst::ICMP_EQ;
    if (auto *Compare = dyn_cast<ICmpInst>(Sides[0]))
      Sides[0] = Compare->getOperand(0), Sides[1] = Compare->getOperand(1), Test = Compare->getPredicate();
    else if (isa<CmpInst>(Sides[0]))
      return;
    if (Branch->getSuccessor(0) != Block)
      Test = CmpInst::getInversePredicate(Test);
    for (auto [Role, Side] : {std::pair(role::Left, Sides[0]), {role::Right, Sides[1]}})
      Add(Role + " " + utostr(Test), ValueAsMetadata::get(Side), DIExpression::get(Context, {}), nullptr);
  }

  /// The first block of the innermost arm or loop body that holds this one.
  BasicBlock *armOf(BasicBlock *Block) const {
    for (unsigned Steps = 0; Steps < LongestArm; ++Steps) {
      DomTreeNode *Above = Dominators.getNode(Block)->getIDom();
      if (!Above || !PostDominators.dominates(Block, Above->getBlock()))
        break;
      Block = Above->getBlock();
    }
    return Block;
  }

  void recordStore(Instruction &I) {
    auto *Block = dyn_cast<MemIntrinsic>(&I);
    auto *Length = Block ? dyn_cast<ConstantInt>(Block->getLength()) : nullptr;
    uint64_t Size = !Block ? F.getDataLayout().getTypeStoreSize(getLoadStoreType(&I)).getFixedValue()
                           : Length ? Length->getZExtValue() : 0;
    Value *Pointer = Block ? Block->getRawDest() : getLoadStorePointerOperand(&I);
    ++Stores;
    for (auto [Role, Operand] : {std::pair(role::Object, const_cast<Value *>(getUnderlyingObjectAggressive(Pointer))),
                                 {role::Pointer, Pointer}})
      I.getParent()->insertDbgRecordBefore(create(Role + " " + utostr(Size), Stores, ValueAsMetadata::get(Operand),
                                                  DIExpression::get(Context, {}), nullptr, inFunction(I.getDebugLoc())),
                                           I.getIterator());
  }

  DbgVariableRecord *create(const Twine &Role, unsigned Number, Metadata *Location, DIExpression *Expression,
                            DILocalVariable *Source, const DILocation *Place) {
    // Where LLVM narrows a value and sees a sign in its variable's type, it makes up the lost bits by extending the rest.
    DIType *Signless = DIBuilder(*F.getParent()).createQualifiedType(dwarf::DW_TAG_const_type, Source ? Source->getType() : nullptr);
    auto *Variable = DILocalVariable::get(Context, Place->getScope(), Role.str(), Place->getFile(), Number, Signless, 0,
                                          DINode::FlagArtificial, 0,
                                          Source ? MDTuple::get(Context, {Source}) : nullptr);
    return new DbgVariableRecord(Location, Variable, Expression, Place);
  }

  Function &F;
  unsigned &Stores;
  LLVMContext &Context;
  DominatorTree Dominators;
  PostDominatorTree PostDominators;
  std::vector<DbgVariableRecord *> Originals;
  DenseMap<DebugVariable, unsigned> Numbers;
  DenseMap<BasicBlock *, State> AtEnd;
};

} // namespace

bool placeMarks(Module &M) {
  unsigned Count = 0;
  for (Function &F : M) {
    if (!isDescribed(F))
      continue;
    for (Instruction &I : instructions(F))
      for (DbgRecord &Record : make_early_inc_range(I.getDbgRecordRange()))
        if (isa<DbgLabelRecord>(Record))
          Record.eraseFromParent();
    Marker(F, Count).run();
  }
  keepGlobals(M);
  return any_of(M, isStepwise);
}

bool isNeverStored(const GlobalVariable &Variable) {
  GlobalStatus Status;
  return !GlobalStatus::analyzeGlobal(&Variable, Status) && Status.StoredType == GlobalStatus::NotStored;
}

bool takeSnapshots(Module &M) {
  unsigned Stores = 0;
  auto HasValue = [](Instruction &I) {
    return any_of(filterDbgVars(I.getDbgRecordRange()), [](DbgVariableRecord &Record) { return !Record.isDbgDeclare(); });
  };
  // Even at -O0, variables leave memory in a program with several address spaces.
  for (Function &F : M)
    if (isDescribed(F) && (!isStepwise(F) || any_of(instructions(F), HasValue))) {
      Photographer(F, Stores).run();
      M.getOrInsertNamedMetadata(Photographed);
    }
  if (NamedMDNode *Written = M.getNamedMetadata(Photographed))
    for (GlobalVariable &Variable : M.globals())
      if (auto *Described = cast_or_null<DIGlobalVariableExpression>(Variable.getMetadata(LLVMContext::MD_dbg)))
        if (!Variable.isConstant() && !isNeverStored(Variable))
          Written->addOperand(Described->getVariable());
  return false;
}

} // namespace tram

// Copies loops, for the iterations that whole and aligned vectors would not fit.
//
// The remainder of a loop becomes one more vector, which ends at the last iteration and so overlaps the one before.
// Running an iteration twice does no harm if nothing that the loop stores is loaded in it, nor to a minimum or a
// maximum. A sum leaves out the terms that it has had. No access lies outside those of the original loop.
#include "Vectorise.h"
#include "llvm/Analysis/IVDescriptors.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

namespace tram {
namespace {

/// So few iterations of an innermost loop are as quick one by one.
constexpr unsigned ShortRemainder = 1;

bool loadsWhatItStores(const Loop &L, AAResults &Aliases) {
  auto Anywhere = [](Instruction *I) { return MemoryLocation::getBeforeOrAfter(getLoadStorePointerOperand(I)); };
  SmallVector<Instruction *> Accesses = accessesOf(L);
  return any_of(Accesses, [&](Instruction *Store) {
    auto Meets = [&](Instruction *Load) { return isa<LoadInst>(Load) && !Aliases.isNoAlias(Anywhere(Store), Anywhere(Load)); };
    return isa<StoreInst>(Store) && any_of(Accesses, Meets);
  });
}

/// Finds the terms of the loop's sums. Says whether all else that it carries bears an iteration twice.
bool findTerms(Loop &L, ScalarEvolution &SE, SmallVectorImpl<Use *> &Terms) {
  for (PHINode &Phi : L.getHeader()->phis()) {
    RecurrenceDescriptor Reduction;
    if (isInduction(Phi, L, SE))
      continue;
    if (!RecurrenceDescriptor::isReductionPHI(&Phi, &L, Reduction))
      return false;
    RecurKind Kind = Reduction.getRecurrenceKind();
    if (RecurrenceDescriptor::isIntMinMaxRecurrenceKind(Kind) || Kind == RecurKind::And || Kind == RecurKind::Or)
      continue;
    auto Chain = Reduction.getReductionOpChain(&Phi, &L);
    if (Kind != RecurKind::Add || Chain.empty() || any_of(Chain, [](Instruction *I) { return I->getOpcode() != Instruction::Add; }))
      return false;
    Value *Sum = &Phi;
    for (Instruction *Step : Chain) {
      Terms.push_back(&Step->getOperandUse(Step->getOperand(0) == Sum));
      Sum = Step;
    }
  }
  return true;
}

/// A copy of a loop, before its preheader and with one of its own. Nothing leads to it yet.
Loop *copyOf(Loop &L, ValueToValueMapTy &Copies, const Analyses &Around) {
  SmallVector<BasicBlock *> Blocks;
  BasicBlock *Preheader = L.getLoopPreheader();
  Loop *Copy = cloneLoopWithPreheader(Preheader, Preheader->getSinglePredecessor(), &L, Copies, ".copy", &Around.Loops,
                                      &Around.Dominators, Blocks);
  remapInstructionsInBlocks(Blocks, Copies);
  return Copy;
}

Value *inCopy(Value *V, ValueToValueMapTy &Copies) { return Copies.count(V) ? &*Copies[V] : V; }

/// Splits the preheader, which is then empty. Gives the jump to it.
Instruction *freshPreheader(Loop &L, const Analyses &Around) {
  BasicBlock *Before = L.getLoopPreheader();
  SplitBlock(Before, Before->getTerminator(), &Around.Dominators, &Around.Loops);
  return Before->getTerminator();
}

/// Runs a scalar copy in place of the loop where the condition holds, and gives the copy.
Loop *bypassIf(Value *Condition, Loop &L, const Analyses &Around) {
  ValueToValueMapTy Copies;
  Instruction *Jump = freshPreheader(L, Around);
  Loop *Scalar = copyOf(L, Copies, Around);
  for_each(Scalar->getLoopsInPreorder(), keepScalar);
  for (PHINode &Result : L.getExitBlock()->phis())
    Result.addIncoming(inCopy(Result.getIncomingValueForBlock(L.getLoopLatch()), Copies), Scalar->getLoopLatch());
  ReplaceInstWithInst(Jump, BranchInst::Create(Scalar->getLoopPreheader(), L.getLoopPreheader(), Condition));
  Around.Dominators.recalculate(*L.getHeader()->getParent());
  return Scalar;
}

} // namespace

bool isCounted(const Loop &L, ScalarEvolution &SE) {
  return L.isLoopSimplifyForm() && L.getExitingBlock() == L.getLoopLatch() && isa<BranchInst>(L.getLoopLatch()->getTerminator()) &&
         SE.hasLoopInvariantBackedgeTakenCount(&L) && SE.getTypeSizeInBits(SE.getBackedgeTakenCount(&L)->getType()) >= 32;
}

PHINode *setCount(Loop &L, Value *Count) {
  auto *End = cast<BranchInst>(L.getLoopLatch()->getTerminator());
  PHINode *Counter = PHINode::Create(Count->getType(), 2, "", L.getHeader()->begin());
  IRBuilder<> Build(End);
  Value *Next = Build.CreateAdd(Counter, ConstantInt::get(Count->getType(), 1));
  for (BasicBlock *From : predecessors(L.getHeader()))
    Counter->addIncoming(From == L.getLoopLatch() ? Next : Constant::getNullValue(Count->getType()), From);
  End->setCondition(End->getSuccessor(0) == L.getHeader() ? Build.CreateICmpNE(Next, Count) : Build.CreateICmpEQ(Next, Count));
  return Counter;
}

SmallVector<Loop *, 2> splitRemainder(Loop &L, unsigned Lanes, const Analyses &Around) {
  ScalarEvolution &SE = Around.SE;
  SmallVector<Use *> Terms;
  auto HasEffect = [](Instruction &I) { return I.mayHaveSideEffects() && !isa<StoreInst>(I); };
  if (!isCounted(L, SE) || !findTerms(L, SE, Terms) || any_of(L.blocks(), [&](BasicBlock *Block) { return any_of(*Block, HasEffect); }))
    return {};
  const SCEV *Last = SE.getBackedgeTakenCount(&L);
  Type *Index = Last->getType();
  unsigned Known = SE.getSmallConstantTripCount(&L);
  bool Overlaps = vectorAlign() == 1 && !loadsWhatItStores(L, Around.Aliases);
  // LLVM gives an innermost loop a scalar remainder by itself.
  bool IsNeeded = L.isInnermost() ? Overlaps && (!Known || Known % Lanes > ShortRemainder) : Overlaps || Known;
  Instruction *Entry = L.getLoopPreheader()->getTerminator();
  SCEVExpander Expander(SE, "remainder");
  if (!IsNeeded || SE.getSmallConstantTripMultiple(&L) % Lanes == 0 || (Known && Known < Lanes) || !Expander.isSafeToExpandAt(Last, Entry))
    return {};

  // The first loop leaves from one iteration to a whole vector's, unless there is only one vector.
  IRBuilder<> Build(Entry);
  Value *Final = Expander.expandCodeFor(Last, Index, Entry), *Step = ConstantInt::get(Index, Lanes);
  Value *Count = Build.CreateAdd(Final, ConstantInt::get(Index, 1));
  Value *Whole = Build.CreateAnd(Final, ConstantInt::getSigned(Index, -int64_t(Lanes)));
  Whole = Known ? Whole : Build.CreateBinaryIntrinsic(Intrinsic::umax, Whole, Step);
  Value *Resumed = Overlaps ? Build.CreateSub(Count, Step) : Whole;
  Value *Repeated = Build.CreateTrunc(Build.CreateSub(Whole, Resumed), Build.getInt8Ty());
  SmallDenseMap<PHINode *, Value *> Starts;
  for (PHINode &Phi : L.getHeader()->phis())
    if (isInduction(Phi, L, SE))
      Starts[&Phi] = Expander.expandCodeFor(cast<SCEVAddRecExpr>(SE.getSCEV(&Phi))->evaluateAtIteration(SE.getSCEV(Resumed), SE), Phi.getType(), Entry);
  Value *Rest = Overlaps ? Step : Build.CreateSub(Count, Whole);
  SE.forgetLoop(&L);
  if (!Known)
    addStringMetadataToLoop(bypassIf(Build.CreateICmpULT(Count, Step), L, Around), "llvm.loop.unroll.disable", 1);

  ValueToValueMapTy Copies;
  Instruction *Jump = freshPreheader(L, Around);
  BasicBlock *Between = L.getLoopPreheader(), *Exit = L.getExitBlock();
  Loop *First = copyOf(L, Copies, Around);
  Jump->setSuccessor(0, First->getLoopPreheader());
  First->getLoopLatch()->getTerminator()->replaceSuccessorWith(Exit, Between);
  for (PHINode &Phi : L.getHeader()->phis()) {
    Value *Carried = inCopy(Phi.getIncomingValueForBlock(L.getLoopLatch()), Copies);
    Phi.setIncomingValueForBlock(Between, Starts.contains(&Phi) ? Starts[&Phi] : Carried);
  }
  setCount(*First, Whole);
  PHINode *Counter = setCount(L, Rest);
  for (Use *Term : Terms) {
    Build.SetInsertPoint(cast<Instruction>(Term->getUser()));
    Value *IsNew = Build.CreateICmpUGE(Build.CreateTrunc(Counter, Build.getInt8Ty()), Repeated);
    Term->set(Build.CreateSelect(IsNew, Term->get(), Constant::getNullValue(Term->get()->getType())));
  }
  Around.Dominators.recalculate(*Between->getParent());
  SE.forgetAllLoops();
  return Overlaps ? SmallVector<Loop *, 2>{First, &L} : SmallVector<Loop *, 2>{First};
}

bool testAlignment(Loop &L, const Analyses &Around) {
  ScalarEvolution &SE = Around.SE;
  Instruction *Entry = L.getLoopPreheader()->getTerminator();
  SCEVExpander Expander(SE, "start");
  SmallVector<std::pair<Instruction *, const SCEVAddRecExpr *>> Doubtful;
  for (Instruction *Access : accessesOf(L)) {
    auto *Address = dyn_cast<SCEVAddRecExpr>(SE.getSCEV(getLoadStorePointerOperand(Access)));
    if (!Address || Address->getLoop() != &L || SE.getMinTrailingZeros(Address->getStart()) >= Log2(vectorAlign()))
      continue;
    auto IsOutOfStep = [&](auto &Earlier) {
      std::optional<APInt> Distance = SE.computeConstantDifference(Address->getStart(), Earlier.second->getStart());
      return Distance && Distance->countr_zero() < Log2(vectorAlign());
    };
    // A window that slides along would fail the test more often than not.
    auto Slides = [&](const SCEV *Part) {
      auto *Step = isa<SCEVAddRecExpr>(Part) ? dyn_cast<SCEVConstant>(cast<SCEVAddRecExpr>(Part)->getStepRecurrence(SE)) : nullptr;
      return Step && Step->getAPInt().countr_zero() < Log2(vectorAlign());
    };
    if (SCEVExprContains(Address->getStart(), Slides))
      return false;
    if (strideOf(*Access, L, SE) != 1 || any_of(Doubtful, IsOutOfStep) || !Expander.isSafeToExpandAt(Address->getStart(), Entry))
      return false;
    Doubtful.emplace_back(Access, Address);
  }
  if (Doubtful.empty() || !isCounted(L, SE))
    return false;

  IRBuilder<> Build(Entry);
  Type *Index = Entry->getDataLayout().getIndexType(Build.getPtrTy());
  Value *Bits = Constant::getNullValue(Index), *Mask = ConstantInt::getSigned(Index, -int64_t(vectorAlign().value()));
  SmallVector<Value *> Addresses;
  for (auto [Access, Address] : Doubtful) {
    Value *Start = Expander.expandCodeFor(Address->getStart(), Build.getPtrTy(), Entry);
    Bits = Build.CreateOr(Bits, Build.CreatePtrToInt(Start, Index));
    // The same address where the loop runs, but now it can be seen to be aligned.
    Start = Build.CreateIntrinsic(Intrinsic::ptrmask, {Start->getType(), Index}, {Start, Mask});
    const SCEV *Aligned = SE.getAddRecExpr(SE.getSCEV(Start), Address->getStepRecurrence(SE), &L, SCEV::FlagAnyWrap);
    Addresses.push_back(Expander.expandCodeFor(Aligned, Build.getPtrTy(), Access));
  }
  bypassIf(Build.CreateIsNotNull(Build.CreateAnd(Bits, Build.CreateNot(Mask))), L, Around);
  for (auto [Entry, Address] : zip(Doubtful, Addresses))
    Entry.first->setOperand(isa<StoreInst>(Entry.first), Address);
  return true;
}

} // namespace tram

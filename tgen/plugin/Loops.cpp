// Tells tram's back end, which unrolls and pipelines, what LLVM knows of each loop: how often it runs, and whether its
// iterations share memory.
#include "Tram.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ScopedNoAliasAA.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/ProfDataUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include <numeric>

namespace tram {
namespace {

/// The iterations of a loop of which nothing is known, as LLVM has it.
constexpr unsigned UsualTrips = 32;
/// Those of an inner loop that the data ends, as over a word, a run or a list.
constexpr unsigned FewTrips = 5;
/// Comparing all pairs of more accesses would take too long.
constexpr unsigned MostAccesses = 64;

/// Whether a value is computed from what a loop loads from changing places, or gets from calls.
bool comesFromData(const Value *V, const Loop &L, unsigned Depth = 0) {
  auto *I = dyn_cast<Instruction>(V);
  if (!I || !L.contains(I) || isa<PHINode>(I) || Depth > 4)
    return false;
  if (auto *Load = dyn_cast<LoadInst>(I))
    return !L.isLoopInvariant(Load->getPointerOperand());
  return (isa<CallBase>(I) && !isa<IntrinsicInst>(I) && !isOperationCall(*I)) ||
         any_of(I->operands(), [&](const Value *Operand) { return comesFromData(Operand, L, Depth + 1); });
}

unsigned guessTrips(const Loop &L, ScalarEvolution &SE) {
  if (unsigned Exact = SE.getSmallConstantTripCount(&L))
    return Exact;
  const SCEV *Count = SE.getBackedgeTakenCount(&L);
  auto IsData = [&](const SCEV *Part) {
    return isa<SCEVUnknown>(Part) && comesFromData(cast<SCEVUnknown>(Part)->getValue(), *L.getParentLoop());
  };
  bool IsShort = L.getParentLoop() && (isa<SCEVCouldNotCompute>(Count) || SCEVExprContains(Count, IsData));
  unsigned Guess = IsShort ? FewTrips : UsualTrips, Most = SE.getSmallConstantMaxTripCount(&L);
  return Most ? std::min(Guess, Most / 2 + 1) : Guess;
}

/// The fewest and the most iterations that a loop's counter allows.
std::pair<uint64_t, uint64_t> tripBounds(const Loop &L, ScalarEvolution &SE) {
  const SCEV *Count = SE.getBackedgeTakenCount(&L);
  if (isa<SCEVCouldNotCompute>(Count))
    return {1, UINT32_MAX};
  ConstantRange Range = SE.getUnsignedRange(Count);
  return {Range.getUnsignedMin().getLimitedValue(UINT32_MAX - 1) + 1, Range.getUnsignedMax().getLimitedValue(UINT32_MAX - 1) + 1};
}

/// A profile has one average for all the copies that inlining and unrolling make of a loop. Drops it where this copy's
/// counter shows it to be wrong.
void dropFalseAverage(Loop &L, ScalarEvolution &SE) {
  Instruction *End = L.getExitingBlock() ? L.getExitingBlock()->getTerminator() : nullptr;
  uint64_t Stays, Leaves;
  if (!isa_and_present<BranchInst>(End) || !extractBranchWeights(*End, Stays, Leaves))
    return;
  if (!L.contains(End->getSuccessor(0)))
    std::swap(Stays, Leaves);
  auto [Fewest, Most] = tripBounds(L, SE);
  if (uint64_t Average = 1 + divideNearest(Stays, std::max<uint64_t>(Leaves, 1)); Average < Fewest || Average > Most)
    End->setMetadata(LLVMContext::MD_prof, nullptr);
}

/// Weighs the edges of a block that leaves a loop, unless a profile or `__builtin_expect` has. `Chances` has, for each
/// loop, that of each of its exits. An edge out of several loops ends them all.
void weighExits(BasicBlock &Block, const Loop &Innermost, const DenseMap<const Loop *, double> &Chances) {
  Instruction *End = Block.getTerminator();
  auto IsDeadEnd = [](BasicBlock *Next) { return isa<UnreachableInst>(Next->getTerminator()); };
  auto Stays = [&](BasicBlock *Next) { return Innermost.contains(Next); };
  unsigned Staying = count_if(successors(&Block), Stays), Leaving = End->getNumSuccessors() - Staying;
  if (!isa<BranchInst, SwitchInst>(End) || hasBranchWeightMD(*End) || !Staying || !Leaving || any_of(successors(&Block), IsDeadEnd))
    return;
  constexpr double Whole = 1 << 20, Least = 8;
  SmallVector<uint32_t> Weights;
  for (BasicBlock *Next : successors(&Block)) {
    double Chance = Stays(Next) ? (1 - Chances.lookup(&Innermost)) / Staying : 1.0 / Leaving;
    for (const Loop *L = &Innermost; L && !L->contains(Next); L = L->getParentLoop())
      Chance *= Chances.lookup(L);
    Weights.push_back(std::max(Chance * Whole, Least));
  }
  setBranchWeights(*End, Weights, /*IsExpected=*/false);
}

/// Whether `restrict` or the variables keep two accesses apart, in whichever iterations they run.
bool neverMeet(const Instruction &A, const Instruction &B) {
  const Value *First = getUnderlyingObject(getLoadStorePointerOperand(&A));
  const Value *Second = getUnderlyingObject(getLoadStorePointerOperand(&B));
  auto MayAlias = [](const Instruction &X, const Instruction &Y) {
    return ScopedNoAliasAAResult::mayAliasInScopes(X.getAAMetadata().Scope, Y.getAAMetadata().NoAlias);
  };
  return (First != Second && isIdentifiedObject(First) && isIdentifiedObject(Second)) || !MayAlias(A, B) || !MayAlias(B, A);
}

/// Whether two accesses are to one place, which is another in each iteration.
bool stayTogether(Instruction &A, Instruction &B, const Loop &L, ScalarEvolution &SE) {
  auto *Address = dyn_cast<SCEVAddRecExpr>(SE.getSCEV(getLoadStorePointerOperand(&A)));
  if (!Address || Address->getLoop() != &L || Address != SE.getSCEV(getLoadStorePointerOperand(&B)))
    return false;
  auto *Step = dyn_cast<SCEVConstant>(Address->getStepRecurrence(SE));
  auto Size = [](Instruction &I) { return I.getDataLayout().getTypeStoreSize(getLoadStoreType(&I)).getFixedValue(); };
  return Step && Step->getAPInt().abs().uge(std::max(Size(A), Size(B)));
}

/// Whether no iteration loads what another stores. A `restrict` that begins within the loop says nothing of that.
bool isIndependent(const Loop &L, ScalarEvolution &SE) {
  SmallVector<Instruction *> Loads, Stores;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      if (isa<LoadInst, StoreInst>(I))
        (isa<LoadInst>(I) ? Loads : Stores).push_back(&I);
      else if (I.mayReadOrWriteMemory())
        return false;
  auto MissesLoads = [&](Instruction *Store) {
    return all_of(Loads, [&](Instruction *Load) { return neverMeet(*Store, *Load) || stayTogether(*Store, *Load, L, SE); });
  };
  return Loads.size() + Stores.size() <= MostAccesses && all_of(Stores, MissesLoads);
}

/// Whether a long loop is known to skip a third or more of its body in nearly every iteration. It then keeps its
/// branch, and its copies share the jump back.
bool scansForRareCases(Loop &L, ScalarEvolution &SE) {
  constexpr unsigned LongLoop = 16, Rarity = 8;
  unsigned Trips = std::max(SE.getSmallConstantTripCount(&L), getLoopEstimatedTripCount(&L).value_or(0));
  if (Trips < LongLoop)
    return false;
  size_t Usual = 0, All = 0;
  for (BasicBlock *Block : L.blocks())
    All += Block->size();
  SmallPtrSet<BasicBlock *, 8> Seen;
  for (BasicBlock *Block = L.getHeader(); Usual += Block->size(), Block != L.getLoopLatch();) {
    SmallVector<uint32_t> Weights{1};
    Instruction *End = Block->getTerminator();
    if (!Seen.insert(Block).second || (End->getNumSuccessors() > 1 && !extractBranchWeights(*End, Weights)))
      return false;
    uint64_t Total = std::accumulate(Weights.begin(), Weights.end(), uint64_t(0));
    uint32_t *Most = max_element(Weights);
    Block = End->getSuccessor(Most - Weights.begin());
    if ((Total - *Most) * Rarity > Total || !L.contains(Block))
      return false;
  }
  return 3 * Usual <= 2 * All;
}

/// After how many iterations the branches on the low bits of a counter repeat, or 0. So many copies decide them all.
unsigned periodOfBranches(Loop &L, ScalarEvolution &SE) {
  constexpr unsigned MostBits = 3;
  unsigned Period = 0;
  for (BasicBlock *Block : L.blocks()) {
    auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
    auto *Test = Branch && Branch->isConditional() ? dyn_cast<ICmpInst>(Branch->getCondition()) : nullptr;
    if (!Test || !isa<ConstantInt>(Test->getOperand(1)) || L.isLoopExiting(Block))
      continue;
    auto *Bits = dyn_cast<SCEVZeroExtendExpr>(SE.getSCEV(Test->getOperand(0)));
    auto *Counter = Bits ? dyn_cast<SCEVAddRecExpr>(Bits->getOperand()) : nullptr;
    if (Counter && Counter->getLoop() == &L && all_of(Counter->operands(), IsaPred<SCEVConstant>))
      if (unsigned Width = SE.getTypeSizeInBits(Counter->getType()); Width <= MostBits)
        Period = std::max(Period, 1u << Width);
  }
  return Period;
}

} // namespace

unsigned copiesForBranches(Loop &L, ScalarEvolution &SE) {
  constexpr unsigned CopiesOfScan = 4;
  if (!L.isInnermost() || !SE.hasLoopInvariantBackedgeTakenCount(&L))
    return 0;
  unsigned Period = periodOfBranches(L, SE);
  return Period ? Period : scansForRareCases(L, SE) ? CopiesOfScan : 0;
}

void describeLoops(LoopInfo &Loops, ScalarEvolution &SE) {
  DenseMap<const Loop *, double> Chances;
  for (Loop *L : Loops.getLoopsInPreorder()) {
    SmallVector<BasicBlock *> Exiting;
    L->getExitingBlocks(Exiting);
    dropFalseAverage(*L, SE);
    Chances[L] = 1 / std::max(2.0, double(std::max<uint64_t>(guessTrips(*L, SE), tripBounds(*L, SE).first)) * Exiting.size());
    for (BasicBlock *Block : Exiting)
      if (Loops.getLoopFor(Block) == L)
        weighExits(*Block, *L, Chances);
    if (L->isInnermost() && (L->isAnnotatedParallel() || isIndependent(*L, SE)))
      addStringMetadataToLoop(L, "tram.independent", 1);
  }
}

std::string loopHints(MDNode *Properties) {
  auto Has = [&](StringRef Name) { return Properties && findOptionMDForLoopID(Properties, Name); };
  std::string Hints;
  if (Has("llvm.loop.unroll.disable") || Has("llvm.loop.unroll.count"))
    Hints += " rolled";
  if (Has("llvm.loop.pipeline.disable"))
    Hints += " unpipelined";
  if (Has("tram.independent"))
    Hints += " independent";
  return Hints;
}

} // namespace tram

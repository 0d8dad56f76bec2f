// Decides which loops get vectors, and along which of their levels.
//
// LLVM's vectorisers do the innermost loops and like statements. Before they run, a nest whose inner loop would gain
// nothing is vectorised along an outer one, and a loop's remainder is made one more vector. What then has no quick
// operations is found by tram-lanes, which has `opt` run again with those accesses named in `-tram-scalar-at`.
//
// Each loop that is looked at prints a line for the report: `tram-loop`, what was done, its lanes, its line, the
// places of its accesses with commas between, and its file.
#include "Vectorise.h"
#include "llvm/Analysis/IVDescriptors.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/DJB.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Utils/InstructionNamer.h"
#include "llvm/Transforms/Utils/LCSSA.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Vectorize/SLPVectorizer.h"

namespace tram {
namespace {

cl::opt<unsigned> VectorBits("tram-vector-bits", cl::desc("The width of the registers that the vectorisers fill"));
cl::opt<unsigned> VectorAlign("tram-vector-align", cl::init(1), cl::desc("The alignment that an access of one needs"));
cl::list<std::string> ScalarAt("tram-scalar-at", cl::CommaSeparated, cl::desc("The place of an access to keep scalar"));
cl::list<std::string> ScalarCodeAt("tram-scalar-code-at", cl::desc("The same for code whose vectors have no accesses"));

/// Of a function in which the vectorisers have had their turn.
constexpr StringRef Passed = "tram-vectorised";
/// Of a loop that has been looked at.
constexpr const char *Settled = "tram.settled";
/// LLVM takes groups of up to so many neighbouring elements apart.
constexpr int64_t WidestStride = 4;

std::string placeOf(const Instruction &I) {
  const DILocation *Place = I.getDebugLoc();
  return Place ? (Twine(djbHash(Place->getFilename())) + ":" + Twine(Place->getLine()) + ":" + Twine(Place->getColumn())).str() : "";
}

bool staysScalar(const Instruction *Access) { return is_contained(ScalarAt, placeOf(*Access)); }

bool hasScalarCode(const BasicBlock *Block) {
  return !ScalarCodeAt.empty() && any_of(*Block, [](const Instruction &I) { return is_contained(ScalarCodeAt, placeOf(I)); });
}

bool isDeclined(const Loop &L) { return any_of(accessesOf(L), staysScalar) || any_of(L.blocks(), hasScalarCode); }

/// The library's loops have no lines. They are written by words, and are left so.
bool mayVectorise(const Loop &L) {
  bool IsForbidden = (hasVectorizeTransformation(&L) & TM_Disable) || getOptionalIntLoopAttribute(&L, "llvm.loop.vectorize.width") == 1;
  return L.getStartLoc() && !IsForbidden && !isDeclined(L);
}

/// The lanes that the narrowest of a loop's moving accesses fills a register with, or 0 if any moves too far.
unsigned lanesOf(Loop &L, ScalarEvolution &SE, int64_t LeastStride, int64_t MostStride) {
  uint64_t Narrowest = VectorBits;
  for (Instruction *Access : accessesOf(L)) {
    std::optional<int64_t> Stride = strideOf(*Access, L, SE);
    if (!Stride || *Stride < LeastStride || *Stride > MostStride || !hasVectorForm(*Access))
      return 0;
    if (*Stride != 0)
      Narrowest = std::min<uint64_t>(Narrowest, getLoadStoreType(Access)->getPrimitiveSizeInBits());
  }
  unsigned Lanes = VectorBits / Narrowest, Most = SE.getSmallConstantMaxTripCount(&L);
  return Lanes > 1 && (Most == 0 || Most >= Lanes) ? Lanes : 0;
}

/// The lanes that LLVM is likely to give an innermost loop, or 0.
unsigned innerLanes(Loop &L, ScalarEvolution &SE) {
  if (!L.isInnermost() || !L.getLoopPreheader() || !L.getLoopLatch() || !SE.hasLoopInvariantBackedgeTakenCount(&L))
    return 0;
  auto IsSimple = [&](PHINode &Phi) {
    RecurrenceDescriptor Reduction;
    return isInduction(Phi, L, SE) || (RecurrenceDescriptor::isReductionPHI(&Phi, &L, Reduction) && !Reduction.hasExactFPMath());
  };
  auto IsCall = [](Instruction &I) { return isa<CallBase>(I) && !hasVectorForm(I) && !isAssumeLikeIntrinsic(&I); };
  bool HasCall = any_of(L.blocks(), [&](BasicBlock *Block) { return any_of(*Block, IsCall); });
  return !HasCall && all_of(L.getHeader()->phis(), IsSimple) ? lanesOf(L, SE, -1, WidestStride) : 0;
}

/// The lanes for a loop whose inner loops get none, or 0.
unsigned outerLanes(Loop &L, ScalarEvolution &SE) {
  auto GetsLanes = [&](Loop *Inner) { return innerLanes(*Inner, SE) && mayVectorise(*Inner); };
  if (L.isInnermost() || !isCounted(L, SE) || any_of(L.getLoopsInPreorder(), GetsLanes))
    return 0;
  unsigned Lanes = lanesOf(L, SE, 0, 1);
  return Lanes && runsInStep(L, SE) ? Lanes : 0;
}

void report(const Loop &L, StringRef Outcome, unsigned Lanes) {
  if (!L.getStartLoc())
    return;
  errs() << "tram-loop " << Outcome << ' ' << Lanes << ' ' << L.getStartLoc().getLine() << " ,";
  interleave(accessesOf(L), errs(), [](Instruction *Access) { errs() << placeOf(*Access); }, ",");
  errs() << ' ' << L.getStartLoc()->getFilename() << '\n';
}

/// Says whether it changed more than metadata.
bool prepare(Loop &L, const Analyses &Around) {
  addStringMetadataToLoop(&L, Settled, 1);
  if (!mayVectorise(L)) {
    if (L.isInnermost() || isDeclined(L))
      report(L, isDeclined(L) ? "declined" : "disabled", 0);
    keepScalar(&L);
    return false;
  }
  if (L.isInnermost()) {
    unsigned Lanes = innerLanes(L, Around.SE);
    report(L, "inner", Lanes);
    if (Lanes && VectorAlign > 1)
      return testAlignment(L, Around);
    // A pragma may ask for other lanes.
    bool Splits = Lanes && L.getNumBlocks() == 1 && hasVectorizeTransformation(&L) == TM_Unspecified;
    return Splits && !splitRemainder(L, Lanes, Around).empty();
  }
  unsigned Lanes = outerLanes(L, Around.SE), Count = Around.SE.getSmallConstantTripCount(&L);
  if (!Lanes || !areIterationsApart(L, Around))
    return false;
  SmallVector<Loop *, 2> Whole = Count && Count % Lanes == 0 ? SmallVector<Loop *, 2>{&L} : splitRemainder(L, Lanes, Around);
  if (!Whole.empty())
    report(L, "outer", Lanes);
  for (Loop *Nest : Whole) {
    widenNest(*Nest, Lanes, Around.SE);
    for_each(Nest->getLoopsInPreorder(), keepScalar);
  }
  return !Whole.empty();
}

struct PrepareLoops : PassInfoMixin<PrepareLoops> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &Manager) {
    F.addFnAttr(Passed);
    for (bool Changed = true; Changed;) {
      FunctionPassManager Tidy;
      Tidy.addPass(LoopSimplifyPass());
      Tidy.addPass(LCSSAPass());
      Tidy.run(F, Manager);
      Analyses Around{Manager.getResult<LoopAnalysis>(F), Manager.getResult<DominatorTreeAnalysis>(F),
                          Manager.getResult<ScalarEvolutionAnalysis>(F), Manager.getResult<AAManager>(F)};
      auto InnerFirst = Around.Loops.getLoopsInPreorder();
      Changed = any_of(reverse(InnerFirst), [&](Loop *L) { return !getBooleanLoopAttribute(L, Settled) && prepare(*L, Around); });
      Manager.invalidate(F, PreservedAnalyses::none());
    }
    ADCEPass().run(F, Manager);
    return PreservedAnalyses::none();
  }
};

/// `tram-slp`: LLVM's vectoriser of like statements, which leaves volatile accesses alone, and so the scalar ones.
struct Statements : PassInfoMixin<Statements> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &Manager) {
    SmallVector<Instruction *> Hidden;
    for (Instruction &I : instructions(F))
      if (isa<LoadInst, StoreInst>(I) && !I.isVolatile() && (!I.getDebugLoc() || staysScalar(&I)))
        Hidden.push_back(&I);
    auto Hide = [&](bool IsHidden) {
      for (Instruction *I : Hidden)
        isa<LoadInst>(I) ? cast<LoadInst>(I)->setVolatile(IsHidden) : cast<StoreInst>(I)->setVolatile(IsHidden);
      // The option is off otherwise, which keeps the pass from running unguarded in LLVM's own pipeline.
      static_cast<cl::opt<bool> *>(cl::getRegisteredOptions()["vectorize-slp"])->setValue(IsHidden);
    };
    Hide(true);
    if (none_of(make_pointer_range(F), hasScalarCode))
      SLPVectorizerPass().run(F, Manager);
    Hide(false);
    // LLVM finds alignment from known bits, which see less of a loop's addresses.
    ScalarEvolution &SE = Manager.getResult<ScalarEvolutionAnalysis>(F);
    for (Instruction &I : instructions(F))
      if (Value *Address = getLoadStorePointerOperand(&I); Address && getLoadStoreType(&I)->isVectorTy())
        if (SE.getMinTrailingZeros(SE.getSCEV(Address)) >= Log2(vectorAlign()))
          setLoadStoreAlignment(&I, std::max(getLoadStoreAlignment(&I), vectorAlign()));
    return PreservedAnalyses::none();
  }
};

/// Arrays start where a vector may, so that loops over them are seen to be aligned.
struct AlignArrays : PassInfoMixin<AlignArrays> {
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    for (GlobalVariable &Variable : M.globals())
      if (Variable.hasInitializer() && M.getDataLayout().getTypeAllocSizeInBits(Variable.getValueType()) >= VectorBits)
        Variable.setAlignment(std::max(M.getDataLayout().getPreferredAlign(&Variable), Align(VectorAlign)));
    return PreservedAnalyses::none();
  }
};

/// `tram-names`: gives every value and block the name that tram-lanes needs, also in functions that are not optimised.
struct Names : InstructionNamerPass {
  static bool isRequired() { return true; }
};

} // namespace

unsigned vectorBits() { return VectorBits; }

Align vectorAlign() { return Align(VectorAlign); }

void keepScalar(Loop *L) {
  addStringMetadataToLoop(L, Settled, 1);
  addStringMetadataToLoop(L, "llvm.loop.isvectorized", 1);
}

bool awaitsVectors(Loop &L, ScalarEvolution &SE) {
  return VectorBits && !L.getHeader()->getParent()->hasFnAttribute(Passed) && mayVectorise(L) &&
         (innerLanes(L, SE) || outerLanes(L, SE));
}

SmallVector<Instruction *> accessesOf(const Loop &L) {
  SmallVector<Instruction *> Accesses;
  for (BasicBlock *Block : L.blocks())
    append_range(Accesses, make_filter_range(make_pointer_range(*Block), IsaPred<LoadInst, StoreInst>));
  return Accesses;
}

std::optional<int64_t> strideOf(Instruction &Access, const Loop &L, ScalarEvolution &SE) {
  const SCEV *Address = SE.getSCEV(getLoadStorePointerOperand(&Access));
  // An inner loop moves the accesses of all lanes alike.
  for (auto *Moving = dyn_cast<SCEVAddRecExpr>(Address); Moving && L.contains(Moving->getLoop()) && Moving->isAffine();
       Moving = dyn_cast<SCEVAddRecExpr>(Address)) {
    const SCEV *Step = Moving->getStepRecurrence(SE);
    if (Moving->getLoop() == &L) {
      int64_t Size = Access.getDataLayout().getTypeAllocSize(getLoadStoreType(&Access));
      auto *Bytes = dyn_cast<SCEVConstant>(Step);
      if (!Bytes || Size == 0 || Bytes->getAPInt().srem(Size) != 0)
        return std::nullopt;
      return Bytes->getAPInt().getSExtValue() / Size;
    }
    if (!SE.isLoopInvariant(Step, &L))
      return std::nullopt;
    Address = Moving->getStart();
  }
  return SE.isLoopInvariant(Address, &L) ? std::optional<int64_t>(0) : std::nullopt;
}

bool hasVectorForm(const Instruction &I) {
  auto IsNumber = [](Type *T) { return T->isIntegerTy() || T->isFloatingPointTy(); };
  if (isa<LoadInst, StoreInst>(I)) {
    Type *T = getLoadStoreType(&I);
    return !I.isVolatile() && !I.isAtomic() && getLoadStoreAddressSpace(&I) == 0 && IsNumber(T) &&
           T->getPrimitiveSizeInBits() == I.getDataLayout().getTypeAllocSizeInBits(T);
  }
  auto *Call = dyn_cast<IntrinsicInst>(&I);
  if (Call ? !isTriviallyVectorizable(Call->getIntrinsicID()) : !isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst, PHINode>(I))
    return false;
  return IsNumber(I.getType()) && IsNumber(I.getOperand(0)->getType());
}

bool isInduction(PHINode &Phi, const Loop &L, ScalarEvolution &SE) {
  auto *Counter = SE.isSCEVable(Phi.getType()) ? dyn_cast<SCEVAddRecExpr>(SE.getSCEV(&Phi)) : nullptr;
  return Counter && Counter->getLoop() == &L && Counter->isAffine() && isa<SCEVConstant>(Counter->getStepRecurrence(SE));
}

void registerVectorPasses(PassBuilder &Builder) {
  Builder.registerPipelineParsingCallback([](StringRef Name, FunctionPassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
    if (Name == "tram-slp")
      Passes.addPass(Statements());
    else if (Name == "tram-names")
      Passes.addPass(Names());
    else
      return false;
    return true;
  });
  if (!VectorBits)
    return;
  Builder.registerPipelineStartEPCallback([](ModulePassManager &Passes, OptimizationLevel) { Passes.addPass(AlignArrays()); });
  Builder.registerVectorizerStartEPCallback([](FunctionPassManager &Passes, OptimizationLevel) { Passes.addPass(PrepareLoops()); });
}

} // namespace tram

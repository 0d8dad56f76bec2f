// Two passes for opt, which do for the whole program what a linker and start-up code do elsewhere.
#include "Tram.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Transforms/Scalar/LoopDeletion.h"
#include "llvm/Transforms/Scalar/LoopIdiomRecognize.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

namespace tram {
namespace {

cl::list<std::string> Kept("tram-keep", cl::desc("A variable that a simulation may load or dump"));
cl::list<std::string> Unrolled("tram-unroll-at", cl::desc("COUNT,LINE,FILE: unroll the innermost loops around a line"));

/// Gives a function that the runtime mentions a new, empty body.
std::optional<IRBuilder<>> redefine(Module &M, StringRef Name) {
  Function *F = M.getFunction(Name);
  if (!F)
    return std::nullopt;
  F->deleteBody();
  return std::optional<IRBuilder<>>(std::in_place, BasicBlock::Create(M.getContext(), "", F));
}

/// `main` may take any of its arguments or none, and may return nothing.
void defineMainCall(Module &M) {
  Function *Main = M.getFunction("main");
  if (!Main)
    return;
  auto Build = redefine(M, "__tram_call_main");
  if (!Build)
    return;
  // Inlined before the call of `exit`, which never returns, all of `main` would be taken for cold code.
  Main->removeFnAttr(Attribute::AlwaysInline);
  Main->addFnAttr(Attribute::NoInline);
  Function *Caller = Build->GetInsertBlock()->getParent();
  SmallVector<Value *> Arguments;
  for (Argument &Wanted : Main->args()) {
    Argument *Given = Wanted.getArgNo() < Caller->arg_size() ? Caller->getArg(Wanted.getArgNo()) : nullptr;
    Arguments.push_back(Given && Given->getType() == Wanted.getType() ? cast<Value>(Given)
                                                                      : Constant::getNullValue(Wanted.getType()));
  }
  Value *Status = Build->CreateCall(Main, Arguments);
  Build->CreateRet(Status->getType()->isIntegerTy() ? Build->CreateSExtOrTrunc(Status, Build->getInt32Ty())
                                                    : Build->getInt32(0));
}

/// Turns the list of constructors or of destructors into plain calls.
void defineCallsOf(Module &M, StringRef ListName, StringRef Caller, bool Backwards) {
  auto Build = redefine(M, Caller);
  if (!Build)
    return;
  SmallVector<std::pair<uint64_t, Constant *>> Entries;
  if (GlobalVariable *List = M.getNamedGlobal(ListName)) {
    for (unsigned I = 0; Constant *Entry = List->getInitializer()->getAggregateElement(I); ++I)
      Entries.emplace_back(cast<ConstantInt>(Entry->getAggregateElement(0u))->getZExtValue(),
                           Entry->getAggregateElement(1));
    List->eraseFromParent();
  }
  stable_sort(Entries, less_first());
  if (Backwards)
    std::reverse(Entries.begin(), Entries.end());
  for (auto [Priority, Callee] : Entries)
    Build->CreateCall(FunctionType::get(Build->getVoidTy(), false), Callee);
  Build->CreateRetVoid();
}

/// For big-endian SPARC, clang passes a `long double` by its address, but its `va_arg` reads one in place.
void passExtraLongDoublesByValue(Function &F) {
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallBase>(&I))
      for (unsigned Index = Call->getFunctionType()->getNumParams(); Index < Call->arg_size(); ++Index)
        if (Type *T = Call->getParamByValType(Index); T && T->isDoubleTy()) {
          Call->setArgOperand(Index, IRBuilder<>(Call).CreateLoad(T, Call->getArgOperand(Index)));
          Call->setAttributes(Call->getAttributes().removeParamAttributes(F.getContext(), Index));
        }
}

/// The stack is aligned to 8 bytes. A local that wants more is found within a larger one.
void alignByHand(AllocaInst &Local) {
  IRBuilder<> Build(&Local);
  int64_t Alignment = Local.getAlign().value();
  Value *Size = Build.CreateMul(Build.CreateZExtOrTrunc(Local.getArraySize(), Build.getInt32Ty()),
                                Build.getInt32(Local.getDataLayout().getTypeAllocSize(Local.getAllocatedType())));
  AllocaInst *Room = Build.CreateAlloca(Build.getInt8Ty(), Build.CreateAdd(Size, Build.getInt32(Alignment)));
  Room->setAlignment(Align(8));
  Value *Within = Build.CreateIntrinsic(Intrinsic::ptrmask, {Local.getType(), Build.getInt32Ty()},
                                        {Build.CreatePtrAdd(Room, Build.getInt32(Alignment)), Build.getInt32(-Alignment)});
  Local.replaceUsesWithIf(Room, [](Use &U) { return cast<Instruction>(U.getUser())->isLifetimeStartOrEnd(); });
  Local.replaceAllUsesWith(Within);
  Local.eraseFromParent();
}

/// Has the effect of `#pragma unroll` on each loop that a target interface named.
void markUnrolledLoops(Function &F) {
  DominatorTree Dominators(F);
  LoopInfo Loops(Dominators);
  for (StringRef Request : Unrolled) {
    unsigned Count = 0, Line = 0;
    if (Request.consumeInteger(10, Count) || !Request.consume_front(",") || Request.consumeInteger(10, Line) ||
        !Request.consume_front(","))
      continue;
    auto Surrounds = [&](Loop *L) {
      Loop::LocRange Range = L->getLocRange();
      return Range && Range.getStart()->getFilename() == Request && Range.getStart().getLine() <= Line &&
             Line <= Range.getEnd().getLine();
    };
    for (Loop *L : Loops.getLoopsInPreorder())
      if (Surrounds(L) && none_of(L->getSubLoops(), Surrounds))
        addStringMetadataToLoop(L, "llvm.loop.unroll.count", Count);
  }
}

/// Arrays start on a word, so that they are copied and filled by words, and old C can read words from them.
Align arrayAlignment(Type *T, Align Wanted, const DataLayout &Layout) {
  return T->isArrayTy() && Layout.getTypeAllocSize(T) >= 4 ? std::max(Wanted, Align(4)) : Wanted;
}

void alignVariables(Module &M) {
  const DataLayout &Layout = M.getDataLayout();
  for (GlobalVariable &Variable : M.globals())
    if (Variable.getAlign() && Variable.hasInitializer() && !Variable.hasGlobalUnnamedAddr())
      Variable.setAlignment(arrayAlignment(Variable.getValueType(), *Variable.getAlign(), Layout));
  for (Function &F : M)
    for (Instruction &I : make_early_inc_range(instructions(F)))
      if (auto *Local = dyn_cast<AllocaInst>(&I)) {
        Local->setAlignment(arrayAlignment(Local->getAllocatedType(), Local->getAlign(), Layout));
        if (Local->getAlign() > 8)
          alignByHand(*Local);
      }
}

/// `tram-close`: draws the consequences of having the whole program.
struct Close : PassInfoMixin<Close> {
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    defineMainCall(M);
    defineCallsOf(M, "llvm.global_ctors", "__tram_call_constructors", false);
    defineCallsOf(M, "llvm.global_dtors", "__tram_call_destructors", true);
    for_each(M, passExtraLongDoublesByValue);
    for (GlobalValue &Global : M.global_values())
      if (Global.hasExternalWeakLinkage())
        Global.replaceAllUsesWith(Constant::getNullValue(Global.getType()));
    for (StringRef Name : Kept)
      if (GlobalVariable *Variable = M.getNamedGlobal(Name); Variable && Variable->hasInitializer()) {
        Variable->setLinkage(GlobalValue::ExternalLinkage);
        Variable->setConstant(false);
        Variable->setExternallyInitialized(true);
      }
    for (Function &F : M) {
      F.removeFnAttr("target-cpu");
      F.removeFnAttr("target-features");
      if (!Unrolled.empty() && !F.isDeclaration())
        markUnrolledLoops(F);
    }
    specialiseFormatters(M);
    alignVariables(M);
    return PreservedAnalyses::none();
  }
};

/// `tram-hide-library`: renames the functions of the C library that the module defines. The optimiser specialises a
/// function for the calls that it sees, so it must not later invent another call of it, say of `puts` for `printf`.
struct HideLibrary : PassInfoMixin<HideLibrary> {
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    TargetLibraryInfoImpl Library(M.getTargetTriple());
    for (Function &F : M)
      if (LibFunc Known; !F.isDeclaration() && F.hasLocalLinkage() && Library.getLibFunc(F.getName(), Known))
        F.setName(F.getName() + ".linked");
    return PreservedAnalyses::none();
  }
};

/// Makes calls of the loops that copy memory, but only once the short ones have been unrolled away.
struct LateCopyLoops : PassInfoMixin<LateCopyLoops> {
  PreservedAnalyses run(Loop &L, LoopAnalysisManager &Analyses, LoopStandardAnalysisResults &Results,
                        LPMUpdater &Updater) {
    // Only narrow elements gain, by going a word at a time.
    auto IsWide = [&](Instruction &I) {
      return isa<StoreInst>(I) && I.getDataLayout().getTypeStoreSize(getLoadStoreType(&I)) >= 4;
    };
    if (any_of(L.blocks(), [&](BasicBlock *Block) { return any_of(*Block, IsWide); }))
      return PreservedAnalyses::all();
    SaveAndRestore<bool> Allowed(DisableLIRP::Memcpy, false);
    return LoopIdiomRecognizePass().run(L, Analyses, Results, Updater);
  }
};

} // namespace

void registerProgramPasses(PassBuilder &Builder) {
  Builder.registerVectorizerStartEPCallback([](FunctionPassManager &Passes, OptimizationLevel) {
    LoopPassManager Loops;
    Loops.addPass(LateCopyLoops());
    Loops.addPass(LoopDeletionPass());
    Passes.addPass(createFunctionToLoopPassAdaptor(std::move(Loops)));
  });
  Builder.registerPipelineParsingCallback(
      [](StringRef Name, ModulePassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (Name == "tram-close")
          Passes.addPass(Close());
        else if (Name == "tram-hide-library")
          Passes.addPass(HideLibrary());
        else
          return false;
        return true;
      });
}

} // namespace tram

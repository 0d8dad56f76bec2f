// The passes for opt, which do for the whole program what a linker and start-up code do elsewhere.
#include "Debug.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Transforms/Scalar/LoopDeletion.h"
#include "llvm/Transforms/Scalar/LoopIdiomRecognize.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

namespace tram {
namespace {

cl::list<std::string> Kept("tram-keep", cl::desc("A variable that a simulation may load or dump"));
cl::list<std::string> Unrolled("tram-unroll-at", cl::desc("COUNT,LINE,FILE: unroll the innermost loops around a line"));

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

/// The length of an array, or `Limit` if that is less. clang multiplies the dimensions, and assumes that that fits.
Value *atMost(Value *Length, Value *Limit, IRBuilder<> &Build) {
  if (auto *Product = dyn_cast<BinaryOperator>(Length);
      Product && Product->getOpcode() == Instruction::Mul && Product->hasNoUnsignedWrap()) {
    Value *Checked = Build.CreateBinaryIntrinsic(Intrinsic::umul_with_overflow, atMost(Product->getOperand(0), Limit, Build),
                                                 atMost(Product->getOperand(1), Limit, Build));
    Length = Build.CreateSelect(Build.CreateExtractValue(Checked, 1), Limit, Build.CreateExtractValue(Checked, 0));
  }
  return Build.CreateBinaryIntrinsic(Intrinsic::umin, Length, Limit);
}

/// A size that wrapped round would pass for a small one. At this limit the stack is seen to overflow.
void limitLength(AllocaInst &Local) {
  uint64_t Each = Local.getDataLayout().getTypeAllocSize(Local.getAllocatedType());
  Value *Length = Local.getArraySize();
  if (isa<Constant>(Length) || Each == 0)
    return;
  IRBuilder<> Build(&Local);
  Local.setOperand(0, atMost(Length, ConstantInt::get(Length->getType(), divideCeil(uint64_t(INT32_MAX), Each)), Build));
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
      return Range && Request.ends_with(Range.getStart()->getFilename()) && Range.getStart().getLine() <= Line &&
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
    if (Variable.getAlign() && Variable.hasInitializer() && !Variable.hasGlobalUnnamedAddr() && !Variable.hasSection())
      Variable.setAlignment(arrayAlignment(Variable.getValueType(), *Variable.getAlign(), Layout));
  for (Function &F : M)
    for (Instruction &I : make_early_inc_range(instructions(F)))
      if (auto *Local = dyn_cast<AllocaInst>(&I)) {
        // These are from `alloca`, which must suit any type, and the attribute `aligned` asks for 16.
        if (Local->getAllocatedType()->isIntegerTy(8) && Local->getAlign() == 8)
          Local->setAlignment(Align(16));
        Local->setAlignment(arrayAlignment(Local->getAllocatedType(), Local->getAlign(), Layout));
        limitLength(*Local);
        if (Local->getAlign() > 8)
          alignByHand(*Local);
      }
}

void refuseLinkerFeatures(Module &M) {
  if (!StringRef(M.getModuleInlineAsm()).trim().empty())
    refuse(nullptr, "unsupported", "an `asm` outside any function cannot be compiled",
           "write it in C; the attributes `alias`, `weak` and `section` replace the usual directives");
}

/// The address of a label becomes its number, and a jump to one a switch. LLVM's own pass for this misses the labels
/// whose jumps the optimiser has folded.
void numberLabels(Module &M) {
  uint32_t Count = 0;
  for (Function &F : M) {
    IRBuilder<> Build(M.getContext());
    DenseMap<BasicBlock *, ConstantInt *> Numbers;
    for (BasicBlock &Block : F)
      if (BlockAddress *Address = BlockAddress::lookup(&Block)) {
        Numbers[&Block] = Build.getIntN(capabilities().WordBits, ++Count);
        Address->replaceAllUsesWith(ConstantExpr::getIntToPtr(Numbers[&Block], Address->getType()));
        Address->destroyConstant();
      }
    for (BasicBlock &Block : F)
      if (auto *Jump = dyn_cast<IndirectBrInst>(Block.getTerminator())) {
        BasicBlock *Nowhere = BasicBlock::Create(M.getContext(), "", &F);
        new UnreachableInst(M.getContext(), Nowhere);
        Build.SetInsertPoint(Jump);
        Value *Label = Build.CreatePtrToInt(Jump->getAddress(), Build.getIntNTy(capabilities().WordBits));
        SwitchInst *Switch = Build.CreateSwitch(Label, Nowhere);
        for (BasicBlock *Target : Jump->successors())
          if (ConstantInt *Number = Numbers.lookup(Target); Number && Switch->findCaseValue(Number) == Switch->case_default())
            Switch->addCase(Number, Target);
          else
            Target->removePredecessor(&Block, /*KeepOneInputPHIs=*/true);
        Jump->eraseFromParent();
      }
  }
}

/// How a variable is accessed, as far as its address can be followed. The IR keeps no other trace of `volatile`.
struct Accesses {
  bool Volatile = false, Plain = false;
  SmallPtrSet<const Value *, 16> Seen;

  void follow(const Value *Pointer) {
    if (!Seen.insert(Pointer).second)
      return;
    for (const Use &U : Pointer->uses()) {
      const User *Next = U.getUser();
      auto *Call = dyn_cast<CallBase>(Next);
      if (isa<GEPOperator, AddrSpaceCastOperator, PHINode, SelectInst>(Next))
        follow(Next);
      else if (getLoadStorePointerOperand(Next) == Pointer || isa<MemIntrinsic>(Next))
        (cast<Instruction>(Next)->isVolatile() ? Volatile : Plain) = true;
      else if (isa<StoreInst>(Next))
        followLoadsOf(Next->getOperand(1));
      else if (isa<GlobalVariable>(Next))
        followLoadsOf(Next);
      else if (Call && Call->getCalledFunction() && U.getOperandNo() < Call->getCalledFunction()->arg_size())
        follow(Call->getCalledFunction()->getArg(U.getOperandNo()));
    }
  }

  void followLoadsOf(const Value *Holder) {
    if (isa<AllocaInst, GlobalVariable>(Holder))
      for (const User *Next : Holder->users())
        if (isa<LoadInst>(Next))
          follow(Next);
  }
};

/// Marks the variables of whose contents nothing may be assumed: those named, and the `used` and `volatile` ones.
void keepVariables(Module &M) {
  auto Keep = [](GlobalVariable &Variable) {
    Variable.setConstant(false);
    Variable.setExternallyInitialized(true);
  };
  SmallVector<GlobalValue *> Used;
  for (bool OnlyForCompiler : {false, true})
    collectUsedGlobalVariables(M, Used, OnlyForCompiler);
  for (GlobalValue *Global : Used)
    if (auto *Variable = dyn_cast<GlobalVariable>(Global); Variable && Variable->hasInitializer() && !Variable->isConstant())
      Keep(*Variable);
  for (GlobalVariable &Variable : M.globals()) {
    if (!Variable.hasInitializer())
      continue;
    Accesses Found;
    Found.follow(&Variable);
    // clang may have folded a plain read of a constant.
    if (Found.Volatile && !(Found.Plain && Variable.isConstant()))
      Keep(Variable);
    // Linking numbers the second `static` of a name.
    auto [Name, Number] = Variable.getName().rsplit('.');
    if (is_contained(Kept, Name) && !Number.empty() && all_of(Number, isDigit))
      refuse(nullptr, "symbol-ambiguous", "`" + Name + "` is to be kept, but several files have a variable of that name",
             "rename all but one of them");
    if (is_contained(Kept, Variable.getName())) {
      Variable.setLinkage(GlobalValue::ExternalLinkage);
      Keep(Variable);
    }
  }
}

/// `tram-answer`: replaces each `HAS(feature)` of the runtime by whether the machine has it. The module
/// also learns the machine's own stack alignment and integer width.
bool answerQuestions(Module &M) {
  bool IsWholeProgram = M.getFunction("_start");
  const Capabilities &Can = capabilities();
  M.setDataLayout(dataLayout());
  unsigned Block = 0;
  for (const WideRegisters &Class : Can.Wide)
    Block = Class.Alignment == 1 ? Class.Bits / 8 : Block;
  for (Function &F : M)
    for (Instruction &I : make_early_inc_range(instructions(F))) {
      auto *Call = dyn_cast<CallInst>(&I);
      StringRef Feature = Call && Call->isInlineAsm() ? cast<InlineAsm>(Call->getCalledOperand())->getAsmString() : "";
      if (!Feature.consume_front(".has ") || !Call->getType()->isIntegerTy())
        continue;
      bool Has = (Feature == "multiplier" && Can.Nodes[ISD::MUL]) || (Feature == "shifter" && Can.shiftsQuickly()) ||
                 (Feature == "right_shift" && Can.RightShifter) || (Feature == "clz" && Can.Nodes[ISD::CTLZ_ZERO_UNDEF]) ||
                 (Feature == "narrow_multiplier" && Can.callable("as.MUL")) ||
                 (Feature == "narrow_divider" && Can.callable("as.DIVU")) ||
                 (Feature == "stdout" && Can.callable("op.STDOUT")) || (Feature == "state" && IsWholeProgram);
      Call->replaceAllUsesWith(ConstantInt::get(Call->getType(), Feature == "block" ? Block : Has));
      Call->eraseFromParent();
    }
  return true;
}

/// `tram-close`: draws the consequences of having the whole program.
struct Close : PassInfoMixin<Close> {
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    refuseLinkerFeatures(M);
    answerQuestions(M);
    defineStartAndEnd(M);
    placeVariables(M);
    numberLabels(M);
    for_each(M, passExtraLongDoublesByValue);
    for (GlobalValue &Global : M.global_values())
      if (Global.hasExternalWeakLinkage())
        Global.replaceAllUsesWith(Constant::getNullValue(Global.getType()));
    keepVariables(M);
    for (Function &F : M) {
      for (Instruction *I : SmallVector<Instruction *>(make_pointer_range(instructions(F))))
        if (auto *Call = dyn_cast<CallBase>(I); Call && Call->isInlineAsm()) {
          declareEffects(*Call);
          castOperands(*Call);
        }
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

/// A pass that is one function, which says whether it changed the module.
template <bool (*Work)(Module &)> struct Rewrite : PassInfoMixin<Rewrite<Work>> {
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    return Work(M) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

struct VirtualCalls : PassInfoMixin<VirtualCalls> {
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) { return resolveVirtualCalls(M, Analyses); }
};

struct DescribeLoops : PassInfoMixin<DescribeLoops> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &Analyses) {
    describeLoops(Analyses.getResult<LoopAnalysis>(F), Analyses.getResult<ScalarEvolutionAnalysis>(F));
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
  if (PassInstrumentationCallbacks *Callbacks = Builder.getPassInstrumentationCallbacks()) {
    renewGhosts(*Callbacks);
    auditRecords(*Callbacks);
  }
  Builder.registerOptimizerEarlyEPCallback([](ModulePassManager &Passes, OptimizationLevel, ThinOrFullLTOPhase) {
    Passes.addPass(Rewrite<inlineRecursion>());
  });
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
        else if (Name == "tram-virtual")
          Passes.addPass(VirtualCalls());
        else if (Name == "tram-spaces")
          Passes.addPass(Rewrite<resolveSpaces>());
        else if (Name == "tram-answer")
          Passes.addPass(Rewrite<answerQuestions>());
        else if (Name == "tram-profile")
          Passes.addPass(Rewrite<profile>());
        else if (Name == "tram-marks")
          Passes.addPass(Rewrite<placeMarks>());
        else if (Name == "tram-snapshots")
          Passes.addPass(Rewrite<takeSnapshots>());
        else if (Name == "tram-steps")
          Passes.addPass(Rewrite<keepSteps>());
        else if (Name == "tram-loops")
          Passes.addPass(createModuleToFunctionPassAdaptor(DescribeLoops()));
        else if (Name == "tram-addresses")
          Passes.addPass(Rewrite<noteConstantAddresses>());
        else if (Name == "tram-hide-library")
          Passes.addPass(HideLibrary());
        else
          return false;
        return true;
      });
}

} // namespace tram

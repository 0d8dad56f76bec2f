// Counts branches, and feeds the counts back. Both happen before the optimiser, so a profile belongs to the source and
// serves any machine.
//
// A function has a count for its entry and one for each edge of each branch and switch, in order. Its *shape* is a hash
// of its blocks and edges. Counts for another shape are left unused.
#include "Tram.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/ProfDataUtils.h"
#include "llvm/ProfileData/ProfileCommon.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/xxhash.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace tram {
namespace {

cl::opt<bool> Probes("tram-probes", cl::desc("Put a probe on each entry and each edge"));
cl::opt<std::string> CountsFile("tram-counts", cl::desc("A file with a line for each function: NAME SHAPE COUNT..."));

SmallVector<Instruction *> branchesOf(Function &F) {
  SmallVector<Instruction *> Branches;
  for (BasicBlock &Block : F)
    if (Instruction *End = Block.getTerminator(); isa<BranchInst, SwitchInst>(End) && End->getNumSuccessors() > 1)
      Branches.push_back(End);
  return Branches;
}

std::string shapeOf(Function &F) {
  DenseMap<BasicBlock *, unsigned> Numbers;
  for (BasicBlock &Block : F)
    Numbers.try_emplace(&Block, Numbers.size());
  std::string Edges;
  for (BasicBlock &Block : F) {
    for (BasicBlock *Next : successors(&Block))
      Edges += utostr(Numbers[Next]) + ",";
    Edges += ";";
  }
  return utohexstr(xxh3_64bits(Edges), /*LowerCase=*/true);
}

void addProbes(Module &M) {
  unsigned Count = 0;
  auto Probe = [&](BasicBlock &Block) {
    IRBuilder<> Build(&Block, Block.getFirstNonPHIOrDbgOrAlloca());
    auto *Asm = InlineAsm::get(FunctionType::get(Build.getVoidTy(), false), ".probe " + utostr(Count++), "", true);
    CallInst *Call = Build.CreateCall(Asm);
    Call->setDoesNotThrow();
    Call->setOnlyAccessesInaccessibleMemory();
  };
  for (Function &F : M) {
    if (F.isDeclaration())
      continue;
    std::string Shape = shapeOf(F);
    unsigned First = Count;
    Probe(F.getEntryBlock());
    for (Instruction *Branch : branchesOf(F))
      for (unsigned I = 0; I < Branch->getNumSuccessors(); ++I) {
        BasicBlock *Own = SplitCriticalEdge(Branch, I);
        Probe(Own ? *Own : *Branch->getSuccessor(I));
      }
    addNote(M, "probes " + word(F.getName()) + " " + Shape + " " + utostr(Count - First));
  }
}

/// Says whether the counts fit.
bool applyCounts(Function &F, ArrayRef<uint64_t> Counts) {
  SmallVector<Instruction *> Branches = branchesOf(F);
  size_t Edges = 0;
  for (Instruction *Branch : Branches)
    Edges += Branch->getNumSuccessors();
  if (Counts.size() != 1 + Edges)
    return false;

  F.setEntryCount(Counts.consume_front());
  if (F.getEntryCount()->getCount() == 0 && !F.hasOptNone() && !F.hasFnAttribute(Attribute::Hot)) {
    F.addFnAttr(Attribute::Cold);
    F.addFnAttr(Attribute::OptimizeForSize);
  }
  for (Instruction *Branch : Branches) {
    ArrayRef<uint64_t> Own = Counts.take_front(Branch->getNumSuccessors());
    Counts = Counts.drop_front(Own.size());
    if (*max_element(Own) > 0)
      setFittedBranchWeights(*Branch, Own, /*IsExpected=*/false);
  }
  return true;
}

void useCounts(Module &M) {
  auto File = MemoryBuffer::getFile(CountsFile);
  if (!File)
    report_fatal_error("cannot read " + Twine(CountsFile));
  InstrProfSummaryBuilder Summary(ProfileSummaryBuilder::DefaultCutoffs);
  bool HasAny = false;
  for (StringRef Line : split((*File)->getBuffer(), '\n')) {
    SmallVector<StringRef> Words;
    Line.split(Words, ' ');
    Function *F = Words.size() > 2 ? M.getFunction(fromHex(Words[0])) : nullptr;
    if (!F || F->isDeclaration())
      continue;
    std::vector<uint64_t> Counts(Words.size() - 2);
    for (auto [Word, Count] : zip(drop_begin(Words, 2), Counts))
      Word.getAsInteger(10, Count);
    if (Words[1] == shapeOf(*F) && applyCounts(*F, Counts)) {
      Summary.addRecord(InstrProfRecord(Counts));
      HasAny = true;
    } else {
      addNote(M, "stale " + word(F->getName()));
    }
  }
  if (HasAny)
    M.setProfileSummary(Summary.getSummary()->getMD(M.getContext()), ProfileSummary::PSK_Instr);
}

} // namespace

bool profile(Module &M) {
  if (Probes)
    addProbes(M);
  else if (!CountsFile.empty())
    useCounts(M);
  return Probes || !CountsFile.empty();
}

} // namespace tram

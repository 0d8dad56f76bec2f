// Counts branches, and feeds the counts back. Both happen before the optimiser, so a profile belongs to the source and
// serves any machine.
//
// A function has a count for its entry and one for each edge of each branch and switch, in order. Its *shape* is a hash
// of its blocks and edges. Counts for another shape are left unused.
#include "Tram.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/ProfDataUtils.h"
#include "llvm/ProfileData/ProfileCommon.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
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

/// The functions by their names in a profile. The linker numbers like-named ones in the order of the sources, so those
/// go by as much of their sources' paths as tells them apart, as in `b/util.c:step`.
std::map<std::string, Function *> byName(Module &M) {
  std::map<StringRef, SmallVector<std::pair<Function *, SmallString<64>>>> Namesakes;
  for (Function &F : M) {
    if (F.isDeclaration())
      continue;
    DISubprogram *Source = F.getSubprogram();
    SmallString<64> Path(Source ? Source->getUnit()->getFilename() : "");
    if (Source && !sys::fs::make_absolute(Path))
      sys::path::remove_dots(Path, /*remove_dot_dot=*/true);
    Namesakes[Source ? Source->getName() : F.getName()].push_back({&F, Path});
  }
  std::map<std::string, Function *> Named;
  for (auto &[Name, Group] : Namesakes)
    for (auto &[F, Path] : Group) {
      size_t Shared = 0;
      for (auto &[Other, Theirs] : Group)
        if (Other != F)
          Shared = std::max<size_t>(Shared, std::mismatch(Path.rbegin(), Path.rend(), Theirs.rbegin(), Theirs.rend()).first - Path.rbegin());
      StringRef Tail = Path.str().substr(Path.str().drop_back(Shared).rfind('/') + 1);
      if (!Named.try_emplace(Group.size() == 1 ? Name.str() : (Tail + ":" + Name).str(), F).second)
        Named.try_emplace((Tail + ":" + F->getName()).str(), F);
    }
  return Named;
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
  for (auto &[Name, F] : byName(M)) {
    std::string Shape = shapeOf(*F);
    unsigned First = Count;
    Probe(F->getEntryBlock());
    for (Instruction *Branch : branchesOf(*F))
      for (unsigned I = 0; I < Branch->getNumSuccessors(); ++I) {
        BasicBlock *Own = SplitCriticalEdge(Branch, I);
        Probe(Own ? *Own : *Branch->getSuccessor(I));
      }
    addNote(M, "probes " + word(Name) + " " + Shape + " " + utostr(Count - First));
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
  auto Named = byName(M);
  bool HasAny = false;
  for (StringRef Line : split((*File)->getBuffer(), '\n')) {
    SmallVector<StringRef> Words;
    Line.split(Words, ' ');
    auto Found = Words.size() > 2 ? Named.find(fromHex(Words[0])) : Named.end();
    if (Found == Named.end())
      continue;
    auto &[Name, F] = *Found;
    std::vector<uint64_t> Counts(Words.size() - 2);
    for (auto [Word, Count] : zip(drop_begin(Words, 2), Counts))
      Word.getAsInteger(10, Count);
    if (Words[1] == shapeOf(*F) && applyCounts(*F, Counts)) {
      Summary.addRecord(InstrProfRecord(Counts));
      HasAny = true;
    } else {
      addNote(M, "stale " + word(Name));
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

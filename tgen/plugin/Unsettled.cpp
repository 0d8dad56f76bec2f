// Finds the memory that may not hold at a mark what the source says.
//
// Each store of the source has left a *ghost*, a record that stays where the store was. A ghost with its store before
// the next mark is fine. Otherwise the store was dropped or is still to come, so its bytes are unsettled from the ghost
// until something writes them. A store that is away from its line may stand for ghosts that are lost, so its bytes are
// unsettled back to where they were last loaded or stored.
//
// LLVM deletes a block that has only records left, and may later delete the store that stood for it. So between passes,
// a store without a ghost gets a *moved* one, and what is unsettled where paths join gets an *owed* one there.
#include "Debug.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PassInstrumentation.h"

namespace tram {
namespace {

/// More stretches of one object than this count as all of it.
constexpr unsigned MostStretches = 6;

struct Event {
  enum { Mark, Ghost, Store, Load } Kind;
  DbgRecord *Record;
  Instruction *At;
  const DILocation *Place;
  Stretch Bytes;
  bool IsInPlace = false;
  /// Of a ghost: its store has been made, as part of a wider one.
  bool IsLate = false;
  /// Of a store: a ghost would be left if it went.
  bool HasGhost = false;
  unsigned Number = 0;

  StringRef role() const { return Kind == Ghost ? roleOf(*cast<DbgVariableRecord>(Record)) : ""; }
  /// Whether it is a ghost of the source's own.
  bool isOriginal() const { return role() == role::Object || role() == role::Pointer; }
};

Stretch stretchOf(Value *Pointer, uint64_t Size, int64_t Extra, const DataLayout &Layout) {
  APInt Offset(Layout.getIndexTypeSizeInBits(Pointer->getType()), 0);
  Value *Base = Pointer->stripAndAccumulateConstantOffsets(Layout, Offset, /*AllowNonInbounds=*/true);
  auto *Object = const_cast<Value *>(getUnderlyingObjectAggressive(Base));
  return Size && Base == Object ? Stretch{Base, Offset.getSExtValue() + Extra, Size} : Stretch{Object, 0, 0};
}

bool covers(const Stretch &Outer, const Stretch &Inner) {
  return Outer.Base == Inner.Base && Outer.Size && Inner.Size && Outer.Offset <= Inner.Offset &&
         Inner.Offset + int64_t(Inner.Size) <= Outer.Offset + int64_t(Outer.Size);
}

bool isSameLine(const DILocation *A, const DILocation *B) {
  return A && B && A->getLine() == B->getLine() && A->getInlinedAt() == B->getInlinedAt();
}

/// Where a loop has folded into records with no code between them, LLVM keeps only the ghosts of its last round. They
/// stand for the others too, which may have written anywhere in the same objects.
void restoreGhosts(std::vector<Event> &Events, size_t First) {
  SmallDenseMap<std::pair<const DILabel *, const DILocation *>, size_t> Seen;
  size_t Start = Events.size();
  for (size_t Index = First; Index < Events.size(); ++Index)
    if (const auto *Mark = dyn_cast<DbgLabelRecord>(Events[Index].Record))
      if (auto [Earlier, IsNew] = Seen.try_emplace({Mark->getLabel(), Events[Index].Place}, Index); !IsNew)
        Start = std::min(Start, Earlier->second);
  SmallVector<Event> Lost;
  for (const Event &Kept : drop_begin(Events, Start))
    if (Kept.isOriginal())
      Lost.push_back({Event::Ghost, Kept.Record, Kept.At, Kept.Place, {Kept.Bytes.Base, 0, 0}});
  Events.insert(Events.begin() + Start, Lost.begin(), Lost.end());
}

/// Of the copies of a ghost in one block, LLVM drops those that repeat the one before. Their marks stay.
void restoreRepeats(std::vector<Event> &Events) {
  auto IsMark = [](const Event &Next) { return Next.Kind == Event::Mark; };
  auto Variable = [](const Event &Ghost) { return cast<DbgVariableRecord>(Ghost.Record)->getVariable(); };
  DenseMap<std::pair<const DILabel *, const DILocation *>, SmallVector<Event, 2>> Earlier;
  std::vector<Event> Whole(Events.begin(), find_if(Events, IsMark));
  for (auto Mark = Events.begin() + Whole.size(), End = Mark; Mark != Events.end(); Mark = End) {
    End = std::find_if(Mark + 1, Events.end(), IsMark);
    auto &Ghosts = Earlier[{cast<DbgLabelRecord>(Mark->Record)->getLabel(), Mark->Place}];
    auto Present = make_filter_range(make_range(Mark, End), [](const Event &Next) { return Next.Kind == Event::Ghost; });
    SmallPtrSet<const DILocalVariable *, 8> Kept(from_range, map_range(Present, Variable));
    erase_if(Ghosts, [&](const Event &Ghost) { return Kept.contains(Variable(Ghost)); });
    Whole.push_back(*Mark);
    for (const Event &Ghost : Ghosts)
      Whole.push_back(Ghost), Whole.back().At = Mark->At;
    Whole.insert(Whole.end(), Mark + 1, End);
    append_range(Ghosts, make_filter_range(Present, [](const Event &Ghost) { return Ghost.isOriginal(); }));
  }
  Events = std::move(Whole);
}

/// Finds each store's ghost, among those since the last mark.
void pair(std::vector<Event> &Events) {
  const DILocation *Line = nullptr;
  SmallVector<Event *> Ghosts;
  for (Event &Next : Events) {
    if (Next.Kind == Event::Mark)
      Line = Next.Place, Ghosts.clear();
    else if (Next.Kind == Event::Ghost)
      Ghosts.push_back(&Next);
    if (Next.Kind != Event::Store)
      continue;
    Next.IsInPlace = isSameLine(Line, Next.Place);
    for (Event *Ghost : Ghosts)
      if (Ghost->isOriginal() && isSameLine(Ghost->Place, Next.Place) && Ghost->Place->getColumn() == Next.Place->getColumn()) {
        // A wider store has taken in its neighbours.
        bool IsWider = Ghost->Bytes.Size && Next.Bytes.Size > Ghost->Bytes.Size;
        Ghost->IsInPlace = true, Next.IsInPlace = Next.HasGhost = !IsWider;
      }
    for (Event *Ghost : reverse(Ghosts))
      if (!Next.HasGhost && !Ghost->IsInPlace && Ghost->role() == role::Moved && Ghost->Bytes.Base == Next.Bytes.Base &&
          (!Ghost->Bytes.Size || !Next.Bytes.Size || covers(Next.Bytes, Ghost->Bytes)))
        Ghost->IsInPlace = Next.HasGhost = true;
  }
}

std::vector<Event> eventsOf(BasicBlock &Block) {
  const DataLayout &Layout = Block.getDataLayout();
  std::vector<Event> Events;
  for (Instruction &I : Block) {
    size_t First = Events.size();
    for (DbgRecord &Record : I.getDbgRecordRange()) {
      auto *Ghost = dyn_cast<DbgVariableRecord>(&Record);
      if (!Ghost) {
        if (isMark(cast<DbgLabelRecord>(Record)))
          Events.push_back({Event::Mark, &Record, &I, Record.getDebugLoc(), {}});
        continue;
      }
      if (!isGhost(*Ghost) || Ghost->isKillLocation() || !Ghost->getVariableLocationOp(0)->getType()->isPointerTy())
        continue;
      bool IsExact = roleOf(*Ghost) != role::Object;
      int64_t Offset = 0;
      SmallVector<uint64_t> Rest;
      IsExact &= Ghost->getNumVariableLocationOps() == 1 && Ghost->getExpression()->extractLeadingOffset(Offset, Rest) &&
                 all_of(Rest, [](uint64_t Word) { return Word == dwarf::DW_OP_stack_value; });
      Stretch Bytes = stretchOf(Ghost->getVariableLocationOp(0), IsExact ? numberOf(*Ghost) : 0, Offset, Layout);
      // The pointer follows the object, and says more.
      if (roleOf(*Ghost) == role::Pointer && !Events.empty() && Events.back().role() == role::Object &&
          Events.back().Place == Record.getDebugLoc().get())
        Events.back().Bytes = IsExact ? Bytes : Events.back().Bytes;
      else
        Events.push_back({Event::Ghost, &Record, &I, Record.getDebugLoc(), Bytes});
    }
    restoreGhosts(Events, First);
    if (auto *Run = dyn_cast<MemIntrinsic>(&I)) {
      auto *Length = dyn_cast<ConstantInt>(Run->getLength());
      Events.push_back({Event::Store, nullptr, &I, I.getDebugLoc(),
                        stretchOf(Run->getRawDest(), Length ? Length->getZExtValue() : 0, 0, Layout)});
    } else if (Value *Pointer = getLoadStorePointerOperand(&I)) {
      Events.push_back({isa<LoadInst>(I) ? Event::Load : Event::Store, nullptr, &I, I.getDebugLoc(),
                        stretchOf(Pointer, Layout.getTypeStoreSize(getLoadStoreType(&I)), 0, Layout)});
    }
  }
  restoreRepeats(Events);
  pair(Events);
  return Events;
}

/// Puts it before a record of the instruction, or after them all.
void addGhost(StringRef Role, const Stretch &Bytes, unsigned Number, Instruction &At, DbgRecord *Before) {
  LLVMContext &Context = At.getContext();
  DISubprogram *Scope = At.getFunction()->getSubprogram();
  auto *Variable = DILocalVariable::get(Context, Scope, (Role + " " + utostr(Bytes.Size)).str(), Scope->getFile(), Number,
                                        nullptr, 0, DINode::FlagArtificial, 0, nullptr);
  auto *Offset = DIExpression::prepend(DIExpression::get(Context, {}), DIExpression::StackValue, Bytes.Offset);
  auto *Ghost = new DbgVariableRecord(ValueAsMetadata::get(Bytes.Base), Variable, Offset, DILocation::get(Context, 0, 0, Scope));
  if (Before)
    Before->getMarker()->insertDbgRecord(Ghost, Before);
  else
    At.getParent()->insertDbgRecordBefore(Ghost, At.getIterator());
}

class Analysis {
public:
  Analysis(Function &F, const DominatorTree &Dominators) {
    for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
      Events.insert({Block, eventsOf(*Block)});
    DenseMap<const Value *, SmallVector<const Event *, 2>> Wide;
    std::map<std::tuple<Value *, int64_t, uint64_t>, unsigned> Numbers;
    for (auto &[Block, Own] : Events)
      for (Event &Next : Own) {
        if (Next.IsInPlace || (Next.Kind != Event::Ghost && Next.Kind != Event::Store))
          continue;
        auto [Base, Offset, Size] = Next.Bytes;
        auto [Known, IsNew] = Numbers.try_emplace({Base, Offset, Size}, Stretches.size());
        Next.Number = Known->second;
        if (IsNew)
          ByBase[Base].push_back(Next.Number), Stretches.push_back(Next.Bytes);
        if (Next.Kind == Event::Store && (isa<MemIntrinsic>(Next.At) || getLoadStoreType(Next.At)->isVectorTy()))
          Wide[Base].push_back(&Next);
        Next.IsLate = Next.isOriginal() && any_of(Wide[Base], [&](const Event *Store) {
          return (!Size || covers(Store->Bytes, Next.Bytes)) && Dominators.dominates(Store->At, Next.At);
        });
      }
  }

  DenseMap<const DbgRecord *, SmallVector<Stretch, 2>> run() {
    DenseMap<const DbgRecord *, SmallVector<Stretch, 2>> Found;
    if (Stretches.empty())
      return Found;
    solve(true);
    solve(false);
    for (auto &[Mark, Open] : AtMarks) {
      MapVector<Value *, SmallVector<Stretch, 2>> Objects;
      for (unsigned Number : Open.set_bits())
        Objects[Stretches[Number].Base].push_back(Stretches[Number]);
      for (auto &[Base, Own] : Objects)
        if (Own.size() > MostStretches)
          Found[Mark].push_back({Base, 0, 0});
        else
          Found[Mark].append(Own);
    }
    return Found;
  }

  /// Adds the moved and the owed ghosts that are missing. `Count` gives each a variable of its own.
  void renew(unsigned &Count) {
    solve(true);
    SmallVector<DbgRecord *> Repeated;
    for (auto &[Block, Own] : Events) {
      BitVector Owed = Block->getUniquePredecessor() ? BitVector(Stretches.size()) : Entering[Block];
      BitVector Present(Stretches.size());
      auto Settle = [&](Instruction &At, DbgRecord *Before) {
        for (unsigned Number : Owed.reset(Present).set_bits())
          addGhost(role::Owed, Stretches[Number], ++Count, At, Before);
        Owed.reset(), Present.reset();
      };
      for (const Event &Next : Own) {
        if (Next.Kind != Event::Ghost)
          Settle(*Next.At, Next.Record);
        else if (Next.role() == role::Owed && Present.test(Next.Number))
          Repeated.push_back(Next.Record);
        else if (Next.role() == role::Owed)
          Present.set(Next.Number);
        // The records of an inlined function go with the last of its code.
        else if (!Next.IsInPlace && !Next.IsLate && Next.Place->getInlinedAt())
          Owed.set(Next.Number);
        if (Next.Kind == Event::Store && !Next.HasGhost)
          addGhost(role::Moved, Next.Bytes, ++Count, *Next.At, nullptr);
      }
      Settle(Block->back(), nullptr);
    }
    for (DbgRecord *Ghost : Repeated)
      Ghost->eraseFromParent();
  }

private:
  void apply(const Event &Next, bool Forwards, BitVector &Open) {
    if (Next.Kind == Event::Store || (Next.Kind == Event::Load && !Forwards))
      if (auto Own = ByBase.find(Next.Bytes.Base); Own != ByBase.end())
        for (unsigned Number : Own->second)
          if (Stretches[Number].Size ? covers(Next.Bytes, Stretches[Number]) : Next.Kind == Event::Store && !Next.IsInPlace)
            Open.reset(Number);
    bool Opens = Next.Kind == Event::Ghost ? Next.IsLate != Forwards || Next.role() == role::Moved
                                           : Next.Kind == Event::Store && !Forwards;
    if (Opens && !Next.IsInPlace)
      Open.set(Next.Number);
  }

  void solve(bool Forwards) {
    DenseMap<const BasicBlock *, BitVector> Leaving;
    for (bool Changed = true; std::exchange(Changed, false);)
      for (size_t Index = 0; Index < Events.size(); ++Index) {
        auto &[Block, Own] = Events.begin()[Forwards ? Index : Events.size() - 1 - Index];
        BitVector Open(Stretches.size());
        auto Join = [&](const BasicBlock *Other) { Open |= Leaving[Other]; };
        Forwards ? for_each(predecessors(Block), Join) : for_each(successors(Block), Join);
        Entering[Block] = Open;
        for (size_t At = 0; At < Own.size(); ++At)
          if (const Event &Next = Own[Forwards ? At : Own.size() - 1 - At]; Next.Kind == Event::Mark)
            AtMarks[Next.Record] |= Open;
          else
            apply(Next, Forwards, Open);
        Changed |= Open.test(Leaving[Block]);
        Leaving[Block] = std::move(Open);
      }
  }

  MapVector<BasicBlock *, std::vector<Event>> Events;
  std::vector<Stretch> Stretches;
  DenseMap<const Value *, SmallVector<unsigned, 2>> ByBase;
  DenseMap<const DbgRecord *, BitVector> AtMarks;
  DenseMap<const BasicBlock *, BitVector> Entering;
};

} // namespace

DenseMap<const DbgRecord *, SmallVector<Stretch, 2>> findUnsettled(Function &F, const DominatorTree &Dominators) {
  return Analysis(F, Dominators).run();
}

void renewGhosts(PassInstrumentationCallbacks &Callbacks) {
  struct State {
    /// The function that no pass has changed since it was renewed.
    const Function *Renewed = nullptr;
    unsigned Count = 0;
  };
  auto Own = std::make_shared<State>();
  Callbacks.registerBeforeNonSkippedPassCallback([=](StringRef, Any Unit) {
    auto *Next = any_cast<const Function *>(&Unit);
    if (!Next || std::exchange(Own->Renewed, *Next) == *Next)
      return;
    auto &F = const_cast<Function &>(**Next);
    if (isPhotographed(F) && F.getSubprogram() && !isStepwise(F) &&
        any_of(instructions(F), [](Instruction &I) { return I.hasDbgRecords(); }))
      Analysis(F, DominatorTree(F)).renew(Own->Count);
  });
  Callbacks.registerAfterPassCallback([=](StringRef, Any, const PreservedAnalyses &Kept) {
    if (!Kept.areAllPreserved())
      Own->Renewed = nullptr;
  });
}

} // namespace tram

// Debugging by source. docs/design/debugger.md gives the design.
//
// LLVM says where a variable changes, and what it loses of that leaves an older value standing. So before anything is
// optimised, each line gets a *mark*, a label record, followed by a record of its own for every variable in scope.
// What is lost then is only missing. Records are no instructions, so none of this changes the code.
#ifndef TRAM_DEBUG_H
#define TRAM_DEBUG_H

#include "Tram.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/DebugInfoMetadata.h"

namespace llvm {
class DominatorTree;
class PassInstrumentationCallbacks;
}

namespace tram {

/// What a record after a mark says. It is the first word of the name of its variable, whose line is the mark's number.
namespace role {
/// Of the source's variable, which is the record's annotation.
constexpr StringLiteral Value = "value", Address = "address";
/// The operands of the comparison that leads to the mark. The predicate follows in the name.
constexpr StringLiteral Left = "left", Right = "right";
/// These stand before a store, and outlive it. Its size follows in the name.
constexpr StringLiteral Object = "object", Pointer = "pointer";
/// Likewise, for a store that has left those behind, and for a store that is still owed from further back.
constexpr StringLiteral Moved = "moved", Owed = "owed";
} // namespace role

inline StringRef roleOf(const DbgVariableRecord &Record) { return Record.getVariable()->getName().split(' ').first; }

/// The named metadata of a module whose records have been given these roles. It lists the globals that the source may write.
constexpr StringLiteral Photographed = "tram.photographed";
inline bool isPhotographed(const Function &F) { return F.getParent()->getNamedMetadata(Photographed); }

/// Whether it tells of a store, and so belongs to no mark.
inline bool isGhost(const DbgVariableRecord &Record) {
  return is_contained({role::Object, role::Pointer, role::Moved, role::Owed}, roleOf(Record));
}

inline uint64_t numberOf(const DbgVariableRecord &Record) {
  uint64_t Number = 0;
  Record.getVariable()->getName().split(' ').second.getAsInteger(10, Number);
  return Number;
}

/// Passes add labels of their own, as where a coroutine resumes. A mark's name is its kind.
inline bool isMark(const DbgLabelRecord &Record) {
  static constexpr StringLiteral Kinds[] = {"first", "line", "again", "within", "call"};
  const DILabel &Label = *Record.getLabel();
  return Label.isArtificial() && is_contained(Kinds, Label.getName());
}

/// Whether it was compiled with its variables.
inline bool isDescribed(const Function &F) {
  const DISubprogram *Source = F.getSubprogram();
  return !F.isDeclaration() && Source && Source->getUnit() && Source->getUnit()->getEmissionKind() == DICompileUnit::FullDebug;
}

/// Whether it was also compiled at -O0. Its lines then run one after the other, and its variables stay in memory.
inline bool isStepwise(const Function &F) {
  return isDescribed(F) && F.hasOptNone() && !F.getSubprogram()->getUnit()->isOptimized();
}

// Marks.cpp: the passes for opt, before and after variables first leave memory.
bool placeMarks(Module &M);
bool takeSnapshots(Module &M);
bool isNeverStored(const GlobalVariable &Variable);

// Audit.cpp: has opt drop the records whose values its passes change.
void auditRecords(PassInstrumentationCallbacks &Callbacks);

// Unsettled.cpp
/// Bytes of memory. With a size of 0 they are anywhere in the object that `Base` points into.
struct Stretch {
  Value *Base;
  int64_t Offset;
  uint64_t Size;
};
/// For each mark, the memory that may not hold what the source says, because its stores were moved or dropped.
DenseMap<const DbgRecord *, SmallVector<Stretch, 2>> findUnsettled(Function &F, const DominatorTree &Dominators);
/// Has opt renew the records that this rests on, before each pass that could lose the last of them.
void renewGhosts(PassInstrumentationCallbacks &Callbacks);

/// SourceTables.cpp: numbers what the listing says of the source. Its JSON is that of the crate `tram-source`.
class SourceTables {
public:
  /// The tables of this run of llc.
  static SourceTables &get();

  /// `[FILE,LINE]`.
  std::string location(const DIFile *File, unsigned Line) { return "[" + utostr(file(File)) + "," + utostr(Line) + "]"; }
  unsigned file(const DIFile *File);
  unsigned scope(const DILocalScope *Scope, const DILocation *InlinedAt);
  unsigned variable(const DILocalVariable *Variable, const DILocation *InlinedAt);
  unsigned symbol(const GlobalValue *Global);
  unsigned addMark(std::string Fields);
  /// Says where a variable is throughout its scope.
  void addHome(unsigned Variable, StringRef Piece);
  /// Writes them all, with the module's global variables.
  void print(Module &M, raw_ostream &Out);

  /// The variables that some mark found unsettled.
  SmallPtrSet<const Value *, 8> Doubted;
  /// The place of each instruction among the marks of its function.
  DenseMap<const DILocation *, unsigned> Orders;
  /// The lines of the listing for the marks and the stores of each block.
  DenseMap<const BasicBlock *, std::string> Notes;

private:
  unsigned type(const DIType *Type);
  unsigned addType(std::string Text);
  std::string describe(const DIType *Type);
  std::string describeArray(const DICompositeType &Array);
  std::string describeRecord(const DICompositeType &Record);
  unsigned addVariable(const DIVariable &Variable, StringRef Name, const Twine &More);
  void addGlobals(Module &M);

  StringMap<unsigned> FileNumbers;
  DenseMap<const DIType *, unsigned> TypeNumbers;
  MapVector<std::pair<const DILocalScope *, const DILocation *>, unsigned> ScopeNumbers;
  DenseMap<std::pair<const DILocalVariable *, const DILocation *>, unsigned> VariableNumbers;
  MapVector<const GlobalValue *, unsigned> Symbols;
  std::vector<std::string> Files, Types, Scopes, Variables, Homes, Marks;
};

// Notes.cpp
/// How the debugger computes a number. Of its `Bits`, only the low `Good` are sure to be as in the source.
struct Formula {
  std::string Text;
  unsigned Bits, Good;
};
/// Applies an expression of LLVM's to its operands.
std::optional<Formula> translate(const DIExpression &Expression, ArrayRef<Formula> Operands);
/// A piece of a variable: the part that the expression names, with its value or its address.
std::optional<std::string> piece(const DIVariable &Variable, const DIExpression &Expression, const Formula &Place, bool IsAddress);
/// The last pass on the IR. It turns the marks into tables and notes, and leaves one record for each value that they need.
FunctionPass *createNotes();
/// The line of the listing for such a record, given how its operand is written.
std::string bindingNote(const MachineInstr &Record, StringRef Operand);

} // namespace tram

#endif

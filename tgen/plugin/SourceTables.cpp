// Writes the files, scopes, types and variables of LLVM's debug information.
#include "Debug.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

namespace tram {
namespace {

using namespace dwarf;

std::string quoted(const Twine &Text) {
  std::string Quoted;
  raw_string_ostream(Quoted) << json::Value(json::fixUTF8(Text.str()));
  return Quoted;
}

/// With the namespaces and classes around it, as a user would write them.
std::string qualified(StringRef Name, const DIScope *Scope) {
  std::string Whole = Name.str();
  for (; isa_and_nonnull<DINamespace, DICompositeType>(Scope); Scope = Scope->getScope())
    if (auto *Space = dyn_cast<DINamespace>(Scope); !Scope->getName().empty() && !(Space && Space->getExportSymbols()))
      Whole = Scope->getName().str() + "::" + Whole;
  return Whole;
}

std::string nameOf(const DIScope &Named) { return Named.getName().empty() ? "" : qualified(Named.getName(), Named.getScope()); }

StringRef encodingOf(unsigned Encoding) {
  switch (Encoding) {
  case DW_ATE_signed:
    return "signed";
  case DW_ATE_signed_char:
    return "signed_char";
  case DW_ATE_unsigned_char:
    return "unsigned_char";
  case DW_ATE_boolean:
    return "bool";
  case DW_ATE_float:
    return "float";
  case DW_ATE_complex_float:
    return "complex";
  default:
    return "unsigned";
  }
}

} // namespace

SourceTables &SourceTables::get() {
  static SourceTables Tables;
  return Tables;
}

unsigned SourceTables::file(const DIFile *File) {
  SmallString<128> Path(File ? File->getFilename() : "");
  if (File && !sys::path::is_absolute(Path) && !File->getDirectory().empty() && File->getDirectory() != ".") {
    Path = File->getDirectory();
    sys::path::append(Path, File->getFilename());
  }
  auto [Known, IsNew] = FileNumbers.try_emplace(Path, Files.size());
  if (IsNew)
    Files.push_back(Path.str().str());
  return Known->second;
}

unsigned SourceTables::scope(const DILocalScope *Scope, const DILocation *InlinedAt) {
  Scope = Scope->getNonLexicalBlockFileScope();
  if (auto Known = ScopeNumbers.find({Scope, InlinedAt}); Known != ScopeNumbers.end())
    return Known->second;
  auto *Function = dyn_cast<DISubprogram>(Scope);
  SmallVector<std::string> Fields;
  // What clang makes up, such as the function that constructs a file's globals, has only a symbol.
  if (Function)
    Fields.push_back("\"function\":" + quoted(Function->getName().empty() ? Function->getLinkageName().str() : nameOf(*Function)) +
                     ",\"at\":" + location(Function->getFile(), Function->getLine()));
  if (Function && InlinedAt)
    Fields.push_back("\"parent\":" + utostr(scope(InlinedAt->getScope(), InlinedAt->getInlinedAt())) +
                     ",\"call\":" + location(InlinedAt->getFile(), InlinedAt->getLine()));
  if (!Function)
    Fields.push_back("\"parent\":" + utostr(scope(cast<DILocalScope>(Scope->getScope()), InlinedAt)));
  // A block of this function may have come by here, and asked for its variables.
  auto [Known, IsNew] = ScopeNumbers.insert({{Scope, InlinedAt}, unsigned(Scopes.size())});
  unsigned Number = Known->second;
  if (IsNew)
    Scopes.push_back("{" + join(Fields, ",") + "}");
  if (IsNew && Function)
    for (const MDNode *Retained : Function->getRetainedNodes())
      if (auto *Variable = dyn_cast<DILocalVariable>(Retained))
        variable(Variable, InlinedAt);
  return Number;
}

unsigned SourceTables::variable(const DILocalVariable *Variable, const DILocation *InlinedAt) {
  unsigned Scope = scope(Variable->getScope(), InlinedAt);
  if (auto Known = VariableNumbers.find({Variable, InlinedAt}); Known != VariableNumbers.end())
    return Known->second;
  std::string More = ",\"scope\":" + utostr(Scope) + ",\"argument\":" + utostr(Variable->getArg());
  return VariableNumbers[{Variable, InlinedAt}] = addVariable(*Variable, Variable->getName(), More);
}

unsigned SourceTables::addVariable(const DIVariable &Variable, StringRef Name, const Twine &More) {
  std::string Fields = "\"name\":" + quoted(Name) + ",\"type\":" + utostr(type(Variable.getType())) + More.str();
  if (Variable.getFile() && Variable.getLine())
    Fields += ",\"at\":" + location(Variable.getFile(), Variable.getLine());
  Variables.push_back(Fields);
  Homes.emplace_back();
  return Variables.size() - 1;
}

void SourceTables::addHome(unsigned Variable, StringRef Piece) { Homes[Variable] += (Homes[Variable].empty() ? "" : ",") + Piece.str(); }

unsigned SourceTables::symbol(const GlobalValue *Global) { return Symbols.insert({Global, unsigned(Symbols.size())}).first->second; }

unsigned SourceTables::addMark(std::string Fields) {
  Marks.push_back("{" + Fields + "}");
  return Marks.size() - 1;
}

unsigned SourceTables::addType(std::string Text) {
  Types.push_back(std::move(Text));
  return Types.size() - 1;
}

unsigned SourceTables::type(const DIType *Type) {
  if (auto Known = TypeNumbers.find(Type); Known != TypeNumbers.end())
    return Known->second;
  // It has its number first, since it may point to itself.
  unsigned Number = TypeNumbers[Type] = addType("");
  std::string Text = describe(Type);
  Types[Number] = std::move(Text);
  return Number;
}

std::string SourceTables::describe(const DIType *Type) {
  if (!Type)
    return "\"void\"";
  auto Base = [&](const Twine &Name, StringRef Encoding, uint64_t Bits) {
    return "{\"base\":{\"name\":" + quoted(Name) + ",\"encoding\":\"" + Encoding.str() + "\",\"size\":" + utostr(divideCeil(Bits, 8)) + "}}";
  };
  if (auto *Basic = dyn_cast<DIBasicType>(Type))
    return Base(Basic->getName(), encodingOf(Basic->getEncoding()), Basic->getSizeInBits() ? Basic->getSizeInBits() : capabilities().WordBits);
  if (auto *Function = dyn_cast<DISubroutineType>(Type)) {
    SmallVector<std::string> Parts;
    for (const DIType *Part : Function->getTypeArray())
      Parts.push_back(utostr(type(Part)));
    return "{\"function\":[" + join(Parts, ",") + "]}";
  }
  if (auto *Composite = dyn_cast<DICompositeType>(Type))
    return Composite->getTag() == DW_TAG_array_type ? describeArray(*Composite) : describeRecord(*Composite);
  auto *Derived = dyn_cast<DIDerivedType>(Type);
  if (!Derived || Derived->getTag() == DW_TAG_ptr_to_member_type)
    return Base("pointer to member", "unsigned", Type->getSizeInBits());
  std::string Of = utostr(type(Derived->getBaseType()));
  switch (Derived->getTag()) {
  case DW_TAG_pointer_type:
    return "{\"pointer\":" + Of + "}";
  case DW_TAG_reference_type:
  case DW_TAG_rvalue_reference_type:
    return "{\"reference\":" + Of + "}";
  case DW_TAG_typedef:
  case DW_TAG_template_alias:
    return "{\"alias\":[" + quoted(nameOf(*Derived)) + "," + Of + "]}";
  default:
    StringRef Word = TagString(Derived->getTag());
    Word.consume_front("DW_TAG_"), Word.consume_back("_type");
    return "{\"qualified\":[" + quoted(Word) + "," + Of + "]}";
  }
}

std::string SourceTables::describeArray(const DICompositeType &Array) {
  std::string Text;
  for (unsigned Dimension = Array.getElements().size(); Dimension--;) {
    auto *Range = dyn_cast<DISubrange>(Array.getElements()[Dimension]);
    auto *Fixed = Range ? dyn_cast_if_present<ConstantInt *>(Range->getCount()) : nullptr;
    auto *Held = Range ? dyn_cast_if_present<DIVariable *>(Range->getCount()) : nullptr;
    std::string Length = Held ? "{\"variable\":" + quoted(Held->getName()) + "}"
                         : Fixed && !Fixed->isNegative() ? "{\"fixed\":" + utostr(Fixed->getZExtValue()) + "}" : "\"unknown\"";
    Text = "{\"array\":[" + utostr(Text.empty() ? type(Array.getBaseType()) : addType(Text)) + "," + Length + "]}";
  }
  return Text.empty() ? describe(nullptr) : Text;
}

std::string SourceTables::describeRecord(const DICompositeType &Record) {
  SmallVector<std::string> Parts;
  bool IsSigned = false;
  for (const DINode *Element : Record.getElements()) {
    if (auto *Constant = dyn_cast<DIEnumerator>(Element)) {
      APInt Value = Constant->isUnsigned() ? Constant->getValue().zextOrTrunc(64) : Constant->getValue().sextOrTrunc(64);
      IsSigned |= !Constant->isUnsigned();
      Parts.push_back("[" + quoted(Constant->getName()) + "," + itostr(Value.getSExtValue()) + "]");
    }
    // Only the object's own class knows where a virtual base is.
    auto *Member = dyn_cast<DIDerivedType>(Element);
    if (!Member || Member->isStaticMember() || Member->isVirtual() || Member->isArtificial() ||
        (Member->getTag() != DW_TAG_member && Member->getTag() != DW_TAG_inheritance))
      continue;
    Parts.push_back("{\"name\":" + quoted(Member->getName()) + ",\"type\":" + utostr(type(Member->getBaseType())) + ",\"offset\":" +
                    utostr(Member->getOffsetInBits()) + (Member->isBitField() ? ",\"bits\":" + utostr(Member->getSizeInBits()) : "") +
                    (Member->getTag() == DW_TAG_inheritance ? ",\"is_base\":true" : "") + "}");
  }
  std::string Head = "{\"name\":" + quoted(nameOf(Record)) + ",\"size\":" + utostr(Record.getSizeInBits() / 8);
  if (Record.getTag() == DW_TAG_enumeration_type)
    return "{\"enum\":" + Head + ",\"is_signed\":" + (IsSigned ? "true" : "false") + ",\"values\":[" + join(Parts, ",") + "]}}";
  // C++ needs no keyword, and only C++ gives a type an identifier.
  StringRef Keyword = Record.getRawIdentifier() ? "" : Record.getTag() == DW_TAG_union_type ? "union" : "struct";
  return "{\"record\":" + Head + ",\"keyword\":" + quoted(Keyword) + ",\"members\":[" + join(Parts, ",") + "]}}";
}

void SourceTables::addGlobals(Module &M) {
  MapVector<const DIGlobalVariable *, SmallVector<std::string, 1>> Pieces;
  auto Add = [&](const DIGlobalVariableExpression &Described, ArrayRef<Formula> Address) {
    const DIExpression &Expression = *Described.getExpression();
    auto &Own = Pieces[Described.getVariable()];
    if (auto Place = translate(Expression, Address))
      if (auto Piece = piece(*Described.getVariable(), Expression, *Place, !Expression.isImplicit()))
        Own.push_back(*Piece);
  };
  // LLVM describes a variable as a constant once the stores that are left all store its first value.
  SmallPtrSet<const MDNode *, 32> Written;
  if (const NamedMDNode *Listed = M.getNamedMetadata(Photographed))
    Written.insert_range(Listed->operands());
  for (const DICompileUnit *Unit : M.debug_compile_units()) {
    for (const DIGlobalVariableExpression *Described : Unit->getGlobalVariables())
      if (Written.contains(Described->getVariable()))
        Pieces.try_emplace(Described->getVariable());
      else
        Add(*Described, {});
    for (const DICompositeType *Enumeration : Unit->getEnumTypes())
      type(Enumeration);
    for (const DIScope *Retained : Unit->getRetainedTypes())
      if (auto *Type = dyn_cast<DIType>(Retained))
        type(Type);
  }
  unsigned Word = capabilities().WordBits;
  for (const GlobalVariable &Variable : M.globals()) {
    SmallVector<DIGlobalVariableExpression *> All;
    Variable.getDebugInfo(All);
    // A variable that LLVM has split or shrunk has an expression. Its ghosts are gone, so nothing says when it is settled.
    for (const DIGlobalVariableExpression *Described : All)
      if (!Described->getExpression()->getNumElements() && !(Doubted.contains(&Variable) && isNeverStored(Variable)))
        Add(*Described, Formula{"g" + utostr(symbol(&Variable)), Word, Word});
  }
  DenseMap<const DIScope *, SmallVector<unsigned, 1>> Copies;
  for (auto [Key, Number] : ScopeNumbers)
    Copies[Key.first].push_back(Number);
  for (auto &[Variable, Own] : Pieces) {
    if (Variable->getName().empty())
      continue;
    const DIDerivedType *Declaration = Variable->getStaticDataMemberDeclaration();
    std::string Name = qualified(Variable->getName(), Declaration ? Declaration->getScope() : Variable->getScope());
    // A `static` belongs to each copy of its function, and from outside goes by the function's name.
    if (auto *Local = dyn_cast_or_null<DILocalScope>(Variable->getScope())) {
      for (unsigned Scope : Copies.lookup(Local->getNonLexicalBlockFileScope()))
        addHome(addVariable(*Variable, Name, ",\"scope\":" + utostr(Scope)), join(Own, ","));
      Name = nameOf(*Local->getSubprogram()) + "::" + Name;
    }
    addHome(addVariable(*Variable, Name, Variable->isLocalToUnit() ? ",\"is_static\":true" : ""), join(Own, ","));
  }
}

void SourceTables::print(Module &M, raw_ostream &Out) {
  addGlobals(M);
  for (const std::string &Path : Files)
    Out << "file " << word(Path) << "\n";
  for (auto [Global, _] : Symbols)
    Out << "source {\"symbol\":" << quoted(Global->getName()) << "}\n";
  for (auto [Name, Table] : {std::pair("type", &Types), {"scope", &Scopes}, {"mark", &Marks}})
    for (const std::string &Entry : *Table)
      Out << "source {\"" << Name << "\":" << Entry << "}\n";
  for (auto [Fields, Home] : zip(Variables, Homes))
    Out << "source {\"variable\":{" << Fields << ",\"home\":[" << Home << "]}}\n";
}

} // namespace tram

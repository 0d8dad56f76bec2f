// The only file that is compiled again for a new operation set.
#include "Tram.h"

#define GET_INSTRINFO_ENUM
#define GET_INSTRINFO_MC_DESC
// As enumerators, the flags would send each shift in the table through all of LLVM's overloads of `<<`.
#define MCID (int)MCID
#include "Instructions.inc"
#undef MCID

namespace tram {
using namespace llvm::Tram;

#include "Operations.inc"

namespace {
class Matcher : public Selector {
public:
  using Selector::Selector;

private:
  void match(SDNode *N) override { SelectCode(N); }
#include "Matcher.inc"
};
} // namespace

const Capabilities &capabilities() {
  static const Capabilities Described = describe();
  return Described;
}

void initInstructions(MCInstrInfo &Info) { InitTramMCInstrInfo(&Info); }

Selector *createSelector(TargetMachine &TM) { return new Matcher(TM); }

} // namespace tram

// The only file that is compiled again for a new operation set.
#include "Tram.h"

#define GET_INSTRINFO_ENUM
#define GET_INSTRINFO_MC_DESC
#include "Instructions.inc"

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

std::unique_ptr<Selector> createSelector(TargetMachine &TM) { return std::make_unique<Matcher>(TM); }

} // namespace tram

// Prepares loops for LLVM's vectorisers.
#include "Tram.h"

namespace tram {

void registerVectorPasses(PassBuilder &) {}

} // namespace tram

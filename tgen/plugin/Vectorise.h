// What the files that prepare loops for vectors share.
#ifndef TRAM_VECTORISE_H
#define TRAM_VECTORISE_H

#include "Tram.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"

namespace tram {

/// The analyses of one function.
struct Analyses {
  LoopInfo &Loops;
  DominatorTree &Dominators;
  ScalarEvolution &SE;
  AAResults &Aliases;
};

// Vectorise.cpp
/// The width of the registers that the vectorisers are to fill, or 0.
unsigned vectorBits();
/// What the address of such a register must be a multiple of.
Align vectorAlign();
/// Whether a loop should wait for the vectorisers, and not be unrolled away before them.
bool awaitsVectors(Loop &L, ScalarEvolution &SE);
/// Keeps the vectorisers from a loop.
void keepScalar(Loop *L);
/// The loads and stores of a loop, with those of the loops within it.
SmallVector<Instruction *> accessesOf(const Loop &L);
/// How many elements an access moves on from one iteration of a loop to the next, if that is a constant.
std::optional<int64_t> strideOf(Instruction &Access, const Loop &L, ScalarEvolution &SE);
/// Whether an instruction has a form that does the same to each lane.
bool hasVectorForm(const Instruction &I);
bool isInduction(PHINode &Phi, const Loop &L, ScalarEvolution &SE);

// VectoriseRemainders.cpp
/// Whether a loop has one way in, leaves at its end, and has a count that is known on entry.
bool isCounted(const Loop &L, ScalarEvolution &SE);
/// Makes a counted loop run so many times, and gives the number of the iteration.
PHINode *setCount(Loop &L, Value *Count);
/// Has a counted loop run in whole vectors, and gives the loops that then do. There are none if that cannot be done.
SmallVector<Loop *, 2> splitRemainder(Loop &L, unsigned Lanes, const Analyses &Around);

/// Runs a scalar copy in place of a counted loop unless its accesses start aligned. Says whether that was in doubt.
bool testAlignment(Loop &L, const Analyses &Around);

// VectoriseNests.cpp
/// Whether neighbouring iterations of a loop with inner loops could run side by side, if memory allowed.
bool runsInStep(Loop &L, ScalarEvolution &SE);
bool areIterationsApart(Loop &L, const Analyses &Around);
/// Runs so many iterations of such a loop at once. Its count is a multiple of that.
void widenNest(Loop &L, unsigned Lanes, ScalarEvolution &SE);

} // namespace tram

#endif

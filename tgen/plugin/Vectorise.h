// What the files that prepare loops for vectors share.
#ifndef TRAM_VECTORISE_H
#define TRAM_VECTORISE_H

#include "Tram.h"

#endif

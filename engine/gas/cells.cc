#include "engine/gas/cells.h"

#include <algorithm>

#include "engine/gas/parallel.h"

namespace theo::gas {

template <class Real>
void CopyCells(const Planes<Real>& from, const Planes<Real>& to, Cells cells) {
  ForPieces(cells, [&](Cells piece) {
    for (int part = 0; part < kCellParts; ++part) {
      std::copy_n(from.At(part, piece.first), piece.count(), to.At(part, piece.first));
    }
  });
}

template void CopyCells(const Planes<float>&, const Planes<float>&, Cells);
template void CopyCells(const Planes<double>&, const Planes<double>&, Cells);

}  // namespace theo::gas

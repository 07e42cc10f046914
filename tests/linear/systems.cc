#include "tests/linear/systems.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <random>

#include "tests/support/paths.h"

namespace theo::testing {
namespace {

using linear::Matrix;

std::vector<long double> LongProduct(const Matrix& a, std::span<const double> x) {
  std::vector<long double> product(x.size());
  tbb::parallel_for(0, a.size(), [&](int row) {
    const std::span<const double> entries = a.row(row);
    long double sum = 0;
    for (size_t i = 0; i < x.size(); ++i) sum += static_cast<long double>(entries[i]) * x[i];
    product[row] = sum;
  });
  return product;
}

}  // namespace

Matrix MatrixOf(const std::vector<std::vector<double>>& rows) {
  Matrix a = Matrix::Zeros(std::ssize(rows)).value();
  for (int row = 0; row < a.size(); ++row) std::ranges::copy(rows[row], a.row(row).begin());
  return a;
}

Matrix ShiftedRandom(int size, double shift) {
  Matrix a = Matrix::Zeros(size).value();
  const double scale = std::ldexp(std::sqrt(3.0 / size), -63);  // For a variance of 1 / size.
  tbb::parallel_for(0, size, [&](int row) {
    std::mt19937_64 bits(row);
    for (double& entry : a.row(row)) entry = scale * static_cast<int64_t>(bits());
    a.row(row)[row] += shift;
  });
  return a;
}

// Reads only what those files have: real values, general or symmetric, in either format.
std::optional<Matrix> SharedMatrix(const std::string& name) {
  const auto path = SharedFile("matrices/" + name + ".mtx");
  if (!path) return std::nullopt;
  std::ifstream file(*path);
  std::string banner;
  std::getline(file, banner);
  std::string line;
  while (std::getline(file, line) && line.starts_with('%')) continue;
  Matrix a = Matrix::Zeros(std::stoi(line)).value();

  double value = 0;
  if (banner.find("array") != std::string::npos) {
    for (int i = 0; file >> value; ++i) a.row(i % a.size())[i / a.size()] = value;
    return a;
  }
  const bool symmetric = banner.find("symmetric") != std::string::npos;
  for (int row = 0, column = 0; file >> row >> column >> value;) {
    a.row(row - 1)[column - 1] = value;
    if (symmetric) a.row(column - 1)[row - 1] = value;
  }
  return a;
}

std::vector<double> Wavy(int size) {
  std::vector<double> values(size);
  for (int i = 0; i < size; ++i) values[i] = 0.25 + std::cos(i * 0.7);
  return values;
}

std::vector<double> Times(const Matrix& a, std::span<const double> x) {
  const std::vector<long double> product = LongProduct(a, x);
  return {product.begin(), product.end()};
}

double RelativeResidual(const Matrix& a, std::span<const double> x, std::span<const double> b) {
  const std::vector<long double> product = LongProduct(a, x);
  long double residual = 0;
  long double norm = 0;
  for (size_t i = 0; i < b.size(); ++i) {
    residual += (b[i] - product[i]) * (b[i] - product[i]);
    norm += static_cast<long double>(b[i]) * b[i];
  }
  return residual == 0 ? 0 : static_cast<double>(std::sqrt(residual / norm));
}

}  // namespace theo::testing

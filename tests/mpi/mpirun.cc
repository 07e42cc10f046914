#include "tests/mpi/mpirun.h"

#include "tests/support/process.h"

namespace theo::testing {

bool HasMpirun() { return RunToEnd({"mpirun", "--version"}).status == 0; }

Command UnderMpirun(const std::vector<Command>& ranks) {
  // As variables, since each version of Open MPI refuses the other's flags.
  Command command = {"env",
                     "OMPI_MCA_pml=ob1",
                     "OMPI_MCA_btl=self,vader",
                     "OMPI_MCA_oob_tcp_if_include=lo",
                     "PRTE_MCA_oob_tcp_if_include=lo",
                     "mpirun",
                     "--allow-run-as-root",
                     "--oversubscribe",
                     "--bind-to",
                     "none"};
  for (const Command& rank : ranks) {
    command.insert(command.end(), {"-n", "1"});
    command.insert(command.end(), rank.begin(), rank.end());
    command.emplace_back(":");
  }
  command.pop_back();
  return command;
}

}  // namespace theo::testing

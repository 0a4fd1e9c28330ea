bugfixes:
  - An exec plugin, or the command of a source or an export, is killed with its child processes when the run is interrupted.
  - An export's command starts with its complete standard input. Before, an interrupted run could give it a truncated kubeconfig.
  - A command that exits with status 0 while a child process holds its standard output no longer counts as timed out.
    Child processes are killed when the command exits.
security_fixes:
  - The kubeconfig that a command source writes is removed when the run is terminated or its worker is killed.

# @summary A node that runs jobs
class groupshare::execute {
  require groupshare::agent

  groupshare::condor_config { 'execute': }
}

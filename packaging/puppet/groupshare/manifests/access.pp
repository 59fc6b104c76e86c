# @summary An access point
#
# @param allow_reconfig Whether to let HTCondor's own account reconfigure the schedd, as the agent must.
#   Turn it off if your own config allows that.
class groupshare::access (
  Boolean $allow_reconfig = true,
) {
  require groupshare::agent

  groupshare::condor_config { 'access': }

  $allowed = $allow_reconfig ? { true => file, false => absent }
  file { "${groupshare::condor_config_dir}/01-groupshare-reconfig.conf":
    ensure  => $allowed,
    content => "SCHEDD.ALLOW_ADMINISTRATOR = \$(ALLOW_ADMINISTRATOR) condor@\$(UID_DOMAIN)/\$(FULL_HOSTNAME)\n",
    mode    => '0644',
    notify  => Exec['groupshare access reconfig'],
  }

  # A schedd starts its agent only when it starts itself. Running jobs go on.
  exec { 'groupshare schedd restart':
    command     => 'condor_restart -fast -daemon schedd',
    onlyif      => 'condor_config_val -master LOG',
    creates     => "${groupshare::agent_dir}/loaded",
    path        => $facts['path'],
    refreshonly => true,
    subscribe   => Groupshare::Condor_config['access'],
  }
}

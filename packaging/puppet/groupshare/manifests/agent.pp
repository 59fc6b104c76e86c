# @summary What the agent of a node or an access point needs. HTCondor starts it.
#
# @api private
class groupshare::agent {
  require groupshare

  unless $groupshare::url and $groupshare::token {
    fail('An access point or a node needs groupshare::url and groupshare::token.')
  }

  # The agent keeps its own credential here, so the folder must not be purged.
  file { $groupshare::agent_dir:
    ensure => directory,
    owner  => $groupshare::condor_user,
    mode   => '0755',
  }

  file { "${groupshare::config_dir}/join.token":
    ensure  => file,
    content => $groupshare::token,
    owner   => $groupshare::condor_user,
    mode    => '0400',
  }

  file { "${groupshare::config_dir}/client.toml":
    ensure  => file,
    content => "url = '${groupshare::url}'\nca_file = '${groupshare::ca_file}'\ntoken_file = 'join.token'\n",
    mode    => '0644',
  }
}

# @summary The central manager, on which the controller runs
#
# @param secrets The files in the config's folder that only the controller may read, such as tokens and the TLS key, by their names
# @param observe Whether the controller only watches the pool. HTCondor's config is then left alone.
class groupshare::manager (
  Hash[Groupshare::Filename, Sensitive[String[1]]] $secrets = {},
  Boolean                                          $observe = false,
) {
  require groupshare

  $secrets.each |$file, $text| {
    file { "${groupshare::config_dir}/${file}":
      ensure  => file,
      content => $text,
      owner   => $groupshare::user,
      mode    => '0400',
      notify  => Exec['groupshare reload'],
    }
  }

  # This comes before the service, so that a controller which is only starting gets no signal.
  exec { 'groupshare reload':
    command     => 'systemctl try-reload-or-restart groupshare',
    path        => $facts['path'],
    refreshonly => true,
    subscribe   => Class['groupshare'],
    before      => Service['groupshare'],
  }

  $flags = $observe ? { true => '--observe', false => '' }
  file { "${groupshare::config_dir}/serve.env":
    ensure  => file,
    content => "GROUPSHARE_FLAGS=${flags}\n",
    mode    => '0644',
    notify  => Service['groupshare'],
  }

  service { 'groupshare':
    ensure => running,
    enable => true,
  }

  unless $observe {
    groupshare::condor_config { 'manager': }
  }
}

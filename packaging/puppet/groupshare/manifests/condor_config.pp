# @summary Generates HTCondor's config for the role in the title, and has HTCondor read it
#
# A config with a fault fails the run, and leaves HTCondor's config as it was.
#
# @api private
define groupshare::condor_config () {
  require groupshare

  $generate = "${groupshare::binary} condor-config --config ${groupshare::config_file} --role ${title}"
  $target = "${groupshare::condor_config_dir}/99-groupshare-${title}.conf"
  # HTCondor passes over hidden files.
  $draft = "${groupshare::condor_config_dir}/.groupshare-${title}"

  exec { "groupshare ${title} config":
    command  => "${generate} >${draft} && chmod 644 ${draft} && mv ${draft} ${target}",
    unless   => "${generate} | cmp -s - ${target}",
    provider => shell,
    path     => $facts['path'],
  }

  # This keeps the file where the site purges the folder.
  file { $target:
    require => Exec["groupshare ${title} config"],
  }

  # An HTCondor that is down reads the file when it starts.
  exec { "groupshare ${title} reconfig":
    command     => 'condor_reconfig',
    onlyif      => 'condor_config_val -master LOG',
    path        => $facts['path'],
    refreshonly => true,
    subscribe   => Exec["groupshare ${title} config"],
  }
}
